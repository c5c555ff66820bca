//! Pushes and pulls Tributary plugins as OCI artifacts, in the CNCF's layout for WebAssembly.
//!
//! A [`Reference`] and the [`Access`] to its registry make an [`Image`]. A pull reads the manifest,
//! then the one layer that holds the component, each from the [`Cache`] if its digest is known and
//! there. Nothing that a registry sends is trusted: every response has a size limit and a deadline,
//! and all content is checked against its digest.
//!
//! References, manifests and the artifact's config come from `oci-client` and `oci-wasm`. Their HTTP
//! client is not used: it reads manifests, tokens and errors of any size, and logs tokens.
//!
//! This crate is a part of the `tributary` binary, and has no stable API of its own.

mod artifact;
mod cache;
mod credentials;
mod digest;
mod error;
mod image;
mod reference;
mod session;
mod transport;

pub use cache::Cache;
pub use credentials::Credentials;
pub use digest::Digest;
pub use error::Error;
pub use image::{Access, Image, Pulled};
pub use reference::Reference;
pub use transport::Authorities;

/// Reads UTF-8, or UTF-16 that has a byte-order mark.
fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Runs work on files, or on many bytes, off the async threads.
async fn blocking<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(job).await.map_err(|error| error.try_into_panic()) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}
