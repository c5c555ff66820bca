//! Finds and verifies the signatures that cosign attaches to a manifest.
//!
//! [`find`] reads each [`Signature`] of a manifest from the registry, until a [`Policy`] accepts one.
//! The result is a [`Signed`] manifest, which a later policy can check again without the registry.
//! All cryptography is that of Sigstore's crates.

mod find;
mod layout;
mod policy;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub(crate) use self::find::find;
use self::layout::Signature;
pub use self::policy::{InvalidPolicy, Policy};
use crate::Digest;

/// A manifest with a signature. It proves nothing until a [`Policy`] has accepted it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Signed {
    pub(crate) manifest: Vec<u8>,
    signature: Signature,
}

impl Signed {
    /// The manifest's digest.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.manifest)
    }
}

/// Why one signature is not accepted.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("a signature is malformed: {0}")]
    Malformed(String),
    #[error("a signature is of another digest, {0}")]
    OtherDigest(String),
    #[error("an attestation of the type {0} is not a signature")]
    Attestation(String),
    #[error("a signature was made with none of the trusted keys")]
    OtherKey,
    #[error("a signature was made with a key, and not keyless")]
    NotKeyless,
    #[error("a signature is by another subject, {0}")]
    OtherSubject(String),
    #[error("a keyless signature is not valid: {0}")]
    Keyless(Box<sigstore_verify::Error>),
}

impl Refusal {
    fn malformed(cause: impl ToString) -> Self {
        Self::Malformed(cause.to_string())
    }
}
