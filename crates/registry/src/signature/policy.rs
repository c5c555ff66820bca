//! Whose signatures are trusted.

use std::sync::Arc;

use rustls::pki_types::SubjectPublicKeyInfoDer;
use rustls::pki_types::pem::PemObject;
use sigstore_verify::crypto::{KeyAlgorithm, SigningScheme, verify_signature};
use sigstore_verify::trust_root::TrustedRoot;
use sigstore_verify::types::DerPublicKey;
use sigstore_verify::{VerificationPolicy, Verifier};
use wildmatch::WildMatchPattern;

use super::{Refusal, Signature, Signed};
use crate::{Digest, text};

/// Whose signatures are trusted. It is cheap to clone.
#[derive(Clone)]
pub struct Policy(Arc<Signer>);

enum Signer {
    Keys(Vec<(DerPublicKey, SigningScheme)>),
    Keyless { verifier: Box<Verifier>, issuer: String, subject: WildMatchPattern<'*', '\0'> },
}

/// Why a policy cannot be made. The message never quotes a key file, which may be a Secret's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum InvalidPolicy {
    #[error("it holds no public key in PEM; give the cosign.pub of `cosign generate-key-pair`")]
    NoKey,
    #[error("its key number {0} is not a valid ECDSA, Ed25519 or RSA public key")]
    Key(usize),
    #[error("it is not a Sigstore trusted root: {0}")]
    TrustedRoot(String),
}

impl Policy {
    /// Reads public keys, or a trusted root if an issuer and a subject are given.
    pub fn new(content: &[u8], identity: Option<&(String, String)>) -> Result<Self, InvalidPolicy> {
        match identity {
            Some((issuer, subject)) => Self::keyless(content, issuer, subject),
            None => Self::from_keys(content),
        }
    }

    /// Trusts each of the public keys in a PEM file. No transparency log is required.
    pub fn from_keys(pem: &[u8]) -> Result<Self, InvalidPolicy> {
        let (pem, mut keys) = (text::decode(pem), Vec::new());
        for (index, der) in SubjectPublicKeyInfoDer::pem_slice_iter(pem.as_bytes()).enumerate() {
            let invalid = || InvalidPolicy::Key(index + 1);
            let key = DerPublicKey::from_bytes(&der.map_err(|_| invalid())?);
            let algorithm = KeyAlgorithm::from_spki(&key).map_err(|_| invalid())?;
            keys.extend(schemes(algorithm).map(|scheme| (key.clone(), scheme)));
        }
        if keys.is_empty() {
            Err(InvalidPolicy::NoKey)
        } else {
            Ok(Self(Signer::Keys(keys).into()))
        }
    }

    /// Trusts the certificates that the root's authorities have given to an issuer's subject, in
    /// which `*` stands for any text. A signature must also be in one of the root's transparency logs.
    pub(super) fn keyless(
        trusted_root: &[u8],
        issuer: &str,
        subject: &str,
    ) -> Result<Self, InvalidPolicy> {
        let invalid = |cause: String| InvalidPolicy::TrustedRoot(text::sanitize(&cause));
        let root = TrustedRoot::from_json(&text::decode(trusted_root));
        let root = root.map_err(|error| invalid(error.to_string()))?;
        let verifier = Verifier::new(&root).map_err(|error| invalid(error.to_string()))?.into();
        let (issuer, subject) = (issuer.to_owned(), WildMatchPattern::new(subject));
        Ok(Self(Signer::Keyless { verifier, issuer, subject }.into()))
    }

    /// Whether the signature is valid, is of its manifest, and is by a trusted signer.
    pub fn accepts(&self, signed: &Signed) -> bool {
        self.check(&signed.signature, signed.digest()).is_ok()
    }

    pub(super) fn check(&self, signature: &Signature, manifest: Digest) -> Result<(), Refusal> {
        signature.check_subject(manifest)?;
        match &*self.0 {
            Signer::Keys(keys) => {
                let (content, signature) = signature.parts()?;
                let verify = |(key, scheme): &(_, _)| {
                    verify_signature(key, &content, &signature, *scheme).ok()
                };
                keys.iter().find_map(verify).ok_or(Refusal::OtherKey)
            }
            Signer::Keyless { verifier, issuer, subject } => {
                let (bundle, artifact) = signature.to_bundle(manifest)?;
                bundle.signing_certificate().ok_or(Refusal::NotKeyless)?;
                let policy = VerificationPolicy::any_identity().require_issuer(issuer);
                let verified = verifier.verify(artifact, &bundle, &policy);
                let verified = verified.map_err(|error| Refusal::Keyless(error.into()))?;
                match verified.identity().map(|name| name.as_str()) {
                    Some(name) if subject.matches(name) => Ok(()),
                    other => Err(Refusal::OtherSubject(other.unwrap_or("unnamed").to_owned())),
                }
            }
        }
    }
}

/// A signature does not say how its content was hashed, and that varies with cosign's version.
fn schemes(algorithm: KeyAlgorithm) -> impl Iterator<Item = SigningScheme> {
    let other = match algorithm {
        KeyAlgorithm::EcdsaP384 => Some(SigningScheme::EcdsaP384Sha256),
        KeyAlgorithm::Ed25519 => Some(SigningScheme::Ed25519Ph),
        _ => None,
    };
    other.into_iter().chain([algorithm.default_signing_scheme()])
}
