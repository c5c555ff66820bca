# From the root of the checkout: docker build -f deploy/Dockerfile -t registry.example/tributary:TAG .

# A builder with a newer glibc makes a binary that does not start on Debian 12 or RHEL 9.
ARG RUST_IMAGE=rust:1.95-slim-bookworm

FROM ${RUST_IMAGE} AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package tributary
RUN sh deploy/image-root target/release/tributary /image

# Only the binary, for releases: add --target binary --output FOLDER.
FROM scratch AS binary
COPY --from=build /source/target/release/tributary /

FROM scratch
LABEL org.opencontainers.image.title="Tributary" \
      org.opencontainers.image.description="Keeps a parent's status true to its children" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /image /
ENV TRIBUTARY_PRECOMPILED_DIR=/usr/local/lib/tributary
# A number, so that a kubelet can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/tributary"]
CMD ["serve"]
