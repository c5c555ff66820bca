//! The two forms in which cosign stores a signature.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sigstore_verify::types::{
    Bundle, DerCertificate, DsseEnvelope, Sha256Hash, SignatureBytes, SignatureContent, Statement,
};

use super::Refusal;
use crate::Digest;

/// cosign signs attestations with the same keys, and they say nothing of approval.
pub(super) const SIGNATURE_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";

const SIGNATURE: &str = "dev.cosignproject.cosign/signature";
const CERTIFICATE: &str = "dev.sigstore.cosign/certificate";
const LOG_ENTRY: &str = "dev.sigstore.cosign/bundle";
const TIMESTAMP: &str = "dev.sigstore.cosign/rfc3161timestamp";

pub(super) type Annotations = BTreeMap<String, String>;

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Signature {
    /// A Sigstore bundle, which cosign 3 writes.
    Bundle(String),
    /// A layer of the manifest at the tag `sha256-HEX.sig`, which cosign 2 writes.
    SimpleSigning { payload: String, annotations: Annotations },
}

impl Signature {
    /// Checks that what was signed is the approval of this manifest.
    pub(super) fn check_subject(&self, manifest: Digest) -> Result<(), Refusal> {
        let subjects: Vec<_> = match self {
            Self::Bundle(text) => {
                let statement: Statement = parse(envelope(text)?.payload.as_bytes())?;
                if statement.predicate_type != SIGNATURE_PREDICATE {
                    return Err(Refusal::Attestation(statement.predicate_type));
                }
                let hashes = statement.subject.iter().filter_map(|subject| subject.digest.sha256);
                hashes.map(|hash| format!("sha256:{}", hash.to_hex())).collect()
            }
            Self::SimpleSigning { payload, .. } => {
                let payload: Value = parse(payload.as_bytes())?;
                let digest = payload["critical"]["image"]["docker-manifest-digest"].as_str();
                digest.map(str::to_owned).into_iter().collect()
            }
        };
        match subjects.first() {
            _ if subjects.contains(&manifest.to_string()) => Ok(()),
            Some(other) => Err(Refusal::OtherDigest(other.clone())),
            None => Err(Refusal::malformed("it names no SHA-256")),
        }
    }

    /// Returns the bytes that were signed, and the signature itself.
    pub(super) fn parts(&self) -> Result<(Vec<u8>, SignatureBytes), Refusal> {
        match self {
            Self::Bundle(text) => envelope(text).map(|signed| (signed.pae(), signed.signature.sig)),
            Self::SimpleSigning { payload, annotations } => {
                let text = annotations.get(SIGNATURE).map_or("", String::as_str);
                let signature = SignatureBytes::from_base64(text).map_err(Refusal::malformed)?;
                Ok((payload.clone().into(), signature))
            }
        }
    }

    /// Returns the signature as a bundle, with the digest of the artifact that the bundle is for.
    pub(super) fn to_bundle(&self, manifest: Digest) -> Result<(Bundle, Sha256Hash), Refusal> {
        let (bundle, artifact) = match self {
            Self::Bundle(text) => (parse(text.as_bytes())?, manifest),
            Self::SimpleSigning { payload, annotations } => {
                let digest = Digest::of(payload.as_bytes());
                (bundle_from(annotations, digest)?, digest)
            }
        };
        Ok((bundle, artifact.to_bytes().into()))
    }
}

fn envelope(bundle: &str) -> Result<DsseEnvelope, Refusal> {
    match parse::<Bundle>(bundle.as_bytes())?.content {
        SignatureContent::DsseEnvelope(envelope) => Ok(envelope),
        _ => Err(Refusal::malformed("its bundle has no DSSE envelope")),
    }
}

/// The annotations hold what a bundle of version 0.1 does, which proves its entry in the transparency
/// log by the log's signed promise.
fn bundle_from(annotations: &Annotations, payload: Digest) -> Result<Bundle, Refusal> {
    let certificate = annotations.get(CERTIFICATE).filter(|pem| !pem.is_empty());
    let certificate = DerCertificate::from_pem(certificate.ok_or(Refusal::NotKeyless)?)
        .map_err(Refusal::malformed)?;
    let annotation = |key| annotations.get(key).map(|text| parse::<Value>(text.as_bytes()));
    let entries = annotation(LOG_ENTRY).transpose()?.map(|promise| {
        let entry = &promise["Payload"];
        let log = hex::decode(entry["logID"].as_str().unwrap_or_default()).unwrap_or_default();
        json!([{
            "logIndex": entry["logIndex"].to_string(),
            "logId": {"keyId": BASE64_STANDARD.encode(log)},
            "kindVersion": {"kind": "hashedrekord", "version": "0.0.1"},
            "integratedTime": entry["integratedTime"].to_string(),
            "inclusionPromise": {"signedEntryTimestamp": promise["SignedEntryTimestamp"]},
            "canonicalizedBody": entry["body"],
        }])
    });
    let timestamps = annotation(TIMESTAMP).transpose()?.map(|timestamp| {
        json!({"rfc3161Timestamps": [{"signedTimestamp": timestamp["SignedRFC3161Timestamp"]}]})
    });
    let digest = BASE64_STANDARD.encode(payload.to_bytes());
    let bundle = json!({
        "mediaType": "application/vnd.dev.sigstore.bundle+json;version=0.1",
        "verificationMaterial": {
            "x509CertificateChain": {"certificates": [{"rawBytes": certificate.to_base64()}]},
            "tlogEntries": entries.unwrap_or(json!([])),
            "timestampVerificationData": timestamps,
        },
        "messageSignature": {
            "messageDigest": {"algorithm": "SHA2_256", "digest": digest},
            "signature": annotations.get(SIGNATURE),
        },
    });
    parse(bundle.to_string().as_bytes())
}

fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Refusal> {
    serde_json::from_slice(json).map_err(Refusal::malformed)
}
