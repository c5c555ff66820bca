//! A small Sigstore: a certificate authority, a certificate log and a transparency log of one entry.

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CustomExtension, ExtendedKeyUsagePurpose,
    IsCa, KeyPair, KeyUsagePurpose, PublicKeyData, SanType, SigningKey,
};
use serde_json::{Value, json};
use sigstore_verify::crypto::sha256;
use sigstore_verify::types::pae;

use crate::Digest;
use crate::signature::Signature;

/// Noon on 1 January 2025, the only day on which the certificates are valid.
const SIGNED_AT: u64 = 1_735_732_800;
const ISSUER_OID: &[u64] = &[1, 3, 6, 1, 4, 1, 57264, 1, 1];
const SCT_LIST_OID: &[u64] = &[1, 3, 6, 1, 4, 1, 11129, 2, 4, 2];

pub(super) struct Sigstore {
    authority: CertifiedIssuer<'static, KeyPair>,
    /// The key of both logs.
    log: KeyPair,
}

pub(super) struct Signer<'a> {
    sigstore: &'a Sigstore,
    key: KeyPair,
    certificate: rcgen::Certificate,
}

impl Sigstore {
    pub(super) fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        params.distinguished_name.push(rcgen::DnType::CommonName, "authority");
        let authority = CertifiedIssuer::self_signed(params, new_key()).unwrap();
        Self { authority, log: new_key() }
    }

    pub(super) fn trusted_root(&self) -> String {
        let always = json!({"start": "2020-01-01T00:00:00Z"});
        let log = json!([{
            "baseUrl": "https://log.example",
            "hashAlgorithm": "SHA2_256",
            "publicKey": {
                "rawBytes": base64(self.log.subject_public_key_info()),
                "keyDetails": "PKIX_ECDSA_P256_SHA_256",
                "validFor": always,
            },
            "logId": {"keyId": base64(self.log_id())},
        }]);
        let chain = json!({"certificates": [{"rawBytes": base64(self.authority.der())}]});
        let root = json!({
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "certificateAuthorities":
                [{"uri": "https://ca.example", "certChain": chain, "validFor": always}],
            "tlogs": log,
            "ctlogs": log,
        });
        root.to_string()
    }

    pub(super) fn signer(&self, issuer: &str, subject: &str) -> Signer<'_> {
        let (key, mut params) = (new_key(), CertificateParams::default());
        params.not_before = rcgen::date_time_ymd(2025, 1, 1);
        params.not_after = rcgen::date_time_ymd(2025, 1, 2);
        params.subject_alt_names = vec![SanType::URI(subject.try_into().unwrap())];
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::CodeSigning];
        params.custom_extensions =
            vec![CustomExtension::from_oid_content(ISSUER_OID, issuer.into())];
        let timestamp = self.timestamp(params.signed_by(&key, &self.authority).unwrap().der());
        params.custom_extensions.push(CustomExtension::from_oid_content(SCT_LIST_OID, timestamp));
        let certificate = params.signed_by(&key, &self.authority).unwrap();
        Signer { sigstore: self, key, certificate }
    }

    /// The extension with the log's signed timestamp for a certificate (RFC 6962, section 3).
    fn timestamp(&self, certificate: &[u8]) -> Vec<u8> {
        // The certificate and its first field, which is what gets signed, have headers of four bytes.
        let body =
            &certificate[4..8 + usize::from(u16::from_be_bytes([certificate[6], certificate[7]]))];
        let (time, issuer) =
            ((SIGNED_AT * 1000).to_be_bytes(), self.authority.key().subject_public_key_info());
        let entry = [&[0, 1][..], sha256(&issuer).as_bytes(), &[0], &with_length(body)].concat();
        let signature = self.log.sign(&[&[0, 0][..], &time, &entry, &[0, 0]].concat()).unwrap();
        let stamp =
            [&[0][..], &self.log_id(), &time, &[0, 0, 4, 3], &with_length(&signature)].concat();
        let list = with_length(&with_length(&stamp));
        [&[4, list.len().try_into().unwrap()][..], &list].concat()
    }

    /// Returns an entry's fields, with their names in order, and the log's signature of them.
    fn promise(&self, body: &Value) -> (Value, String) {
        let entry = json!({
            "body": base64(body.to_string()),
            "integratedTime": SIGNED_AT,
            "logID": hex::encode(self.log_id()),
            "logIndex": 0,
        });
        let signature = base64(self.log.sign(entry.to_string().as_bytes()).unwrap());
        (entry, signature)
    }

    fn inclusion_proof(&self, body: &Value) -> Value {
        let root = base64(sha256(format!("\0{body}").as_bytes()).as_bytes());
        let note = format!("log.example - 1\n1\n{root}\n");
        let signature =
            base64([&self.log_id()[..4], &self.log.sign(note.as_bytes()).unwrap()].concat());
        let checkpoint = json!({"envelope": format!("{note}\n— log.example {signature}\n")});
        json!({"logIndex": "0", "treeSize": "1", "rootHash": root, "hashes": [], "checkpoint": checkpoint})
    }

    fn log_id(&self) -> [u8; 32] {
        *sha256(&self.log.subject_public_key_info()).as_bytes()
    }
}

impl Signer<'_> {
    pub(super) fn simple_signing(&self, manifest: Digest) -> Signature {
        let image = json!({"docker-manifest-digest": manifest.to_string()});
        let payload = json!({"critical": {"image": image}}).to_string();
        let signature = base64(self.key.sign(payload.as_bytes()).unwrap());
        let (entry, promise) = self.sigstore.promise(&json!({
            "apiVersion": "0.0.1",
            "kind": "hashedrekord",
            "spec": {
                "data": {"hash": hash(&payload)},
                "signature": {"content": signature, "publicKey": {"content": base64(self.certificate.pem())}},
            },
        }));
        let annotations = json!({
            "dev.cosignproject.cosign/signature": signature,
            "dev.sigstore.cosign/certificate": self.certificate.pem(),
            "dev.sigstore.cosign/bundle": json!({"SignedEntryTimestamp": promise, "Payload": entry}).to_string(),
        });
        Signature::SimpleSigning {
            payload,
            annotations: serde_json::from_value(annotations).unwrap(),
        }
    }

    pub(super) fn bundle(&self, manifest: Digest, predicate_type: &str) -> Signature {
        const TYPE: &str = "application/vnd.in-toto+json";
        let statement = json!({
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{"digest": {"sha256": manifest.hex()}}],
            "predicateType": predicate_type,
        });
        let payload = statement.to_string();
        let signature = base64(self.key.sign(&pae(TYPE, payload.as_bytes())).unwrap());
        let envelope = json!({"payload": base64(&payload), "payloadType": TYPE, "signatures": [{"sig": signature}]});
        let body = json!({
            "apiVersion": "0.0.1",
            "kind": "dsse",
            "spec": {
                "envelopeHash": hash(&envelope.to_string()),
                "payloadHash": hash(&payload),
                "signatures": [{"signature": signature, "verifier": base64(self.certificate.pem())}],
            },
        });
        let entry = json!({
            "logIndex": "0",
            "logId": {"keyId": base64(self.sigstore.log_id())},
            "kindVersion": {"kind": "dsse", "version": "0.0.1"},
            "integratedTime": SIGNED_AT.to_string(),
            "inclusionPromise": {"signedEntryTimestamp": self.sigstore.promise(&body).1},
            "inclusionProof": self.sigstore.inclusion_proof(&body),
            "canonicalizedBody": base64(body.to_string()),
        });
        let certificate = json!({"rawBytes": base64(self.certificate.der())});
        let bundle = json!({
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": {"certificate": certificate, "tlogEntries": [entry]},
            "dsseEnvelope": envelope,
        });
        Signature::Bundle(bundle.to_string())
    }
}

fn new_key() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap()
}

fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

fn hash(text: &str) -> Value {
    json!({"algorithm": "sha256", "value": Digest::of(text.as_bytes()).hex()})
}

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&u16::try_from(bytes.len()).unwrap().to_be_bytes(), bytes].concat()
}
