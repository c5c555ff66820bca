//! Pushes and pulls Tributary plugins as OCI artifacts, in the CNCF's layout for WebAssembly.
//!
//! An [`Image`] is a [`Reference`] together with the [`Access`] settings for its registry. A pull
//! reads the manifest, and then the one layer that holds the component. Each comes from the
//! [`Cache`] if its digest is known and it is cached. Nothing that a registry sends is trusted:
//! every response has a size limit and a deadline, and content is verified against its digest.
//! Nothing is retried here; an [`Error`] tells the caller whether a retry can help.
//!
//! With a [`Policy`], a pull also requires a signature of the manifest, as cosign writes one.
//!
//! This crate is part of the `tributary` binary, and is not offered as an API.
//!
//! ```no_run
//! use std::time::Duration;
//! use tributary_registry::{Access, Authorities, Cache, Credentials, Image};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let reference = "registry.example/team/my-plugin:1.2".parse()?;
//! let access = Access {
//!     credentials: Credentials::from_docker(&reference),
//!     authorities: Authorities::default(),
//!     plain_http: false,
//!     timeout: Duration::from_secs(30),
//! };
//! let pulled = Image { reference, access }.pull(None, &Cache::new(None)).await?;
//! println!("{} has {} bytes", pulled.manifest, pulled.component.len());
//! # Ok(())
//! # }
//! ```

mod access;
mod artifact;
mod blocking;
mod cache;
mod content;
mod credentials;
mod digest;
mod error;
mod image;
mod reference;
mod session;
mod signature;
mod text;
mod transport;

pub use access::{Access, Authorities, InvalidPem};
pub use cache::Cache;
pub use credentials::{Credentials, CredentialsError};
pub use digest::{Digest, InvalidDigest};
pub use error::Error;
pub use image::{Image, Pulled};
pub use reference::{InvalidReference, Reference};
pub use signature::{InvalidPolicy, Policy, Signed};
