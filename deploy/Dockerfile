# From the root of the checkout: docker build -f deploy/Dockerfile -t registry.example/tributary:TAG .

ARG RUST_IMAGE=rust:1.95-slim-trixie

FROM ${RUST_IMAGE} AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package tributary
RUN sh deploy/image-root target/release/tributary /image

FROM scratch
LABEL org.opencontainers.image.title="Tributary" \
      org.opencontainers.image.description="Keeps a parent's status true to its children" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /image /
# A number, so that a kubelet can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/tributary"]
CMD ["serve"]
