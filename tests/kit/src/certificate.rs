//! Certificates for servers and clients that a test sets up itself.

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, KeyPair};

/// A certificate and its private key.
pub struct Certificate {
    /// The certificate, in PEM.
    pub pem: String,
    /// The key, in PEM.
    pub key: String,
}

impl Certificate {
    /// A certificate for these names as `openssl req -x509` makes it, self-signed and marked as a
    /// CA. Its key is on the curve P-521.
    pub fn self_signed(names: &[&str]) -> Result<Self> {
        let names: Vec<_> = names.iter().map(|&name| name.to_owned()).collect();
        let mut params = CertificateParams::new(names)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self::sign(&params)
    }

    /// A self-signed client certificate for a user in a group, with a key on the curve P-521. An
    /// API server accepts it if it is in the server's `--client-ca-file`.
    pub fn for_user(user: &str, group: &str) -> Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, user);
        params.distinguished_name.push(DnType::OrganizationName, group);
        Self::sign(&params)
    }

    /// A request for a certificate, in PEM, as a CertificateSigningRequest holds it.
    pub fn request() -> Result<String> {
        Ok(CertificateParams::default().serialize_request(&KeyPair::generate()?)?.pem()?)
    }

    fn sign(params: &CertificateParams) -> Result<Self> {
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P521_SHA512)?;
        Ok(Self { pem: params.self_signed(&key)?.pem(), key: key.serialize_pem() })
    }
}
