//! Reduces the Secret of one revision of a Helm release to the names in its manifest.
//!
//! It runs as a transform, so a Secret is unpacked once, off the async threads, and neither the
//! release's values nor its objects are cached.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::read::GzDecoder;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tributary_cache::{Transform, TransformError};
use tributary_client::Key;
use tributary_manifests::{Identity, InvalidManifest, identities};

use super::MAX_REFERENCES;

/// A Secret holds at most 1 MiB, and the text of a chart shrinks to about a tenth.
const MAX_UNPACKED: u64 = 32 << 20;
/// A revision's status and description are cut to this.
const MAX_TEXT: usize = 512;
const GZIP_MAGIC: [u8; 3] = [0x1f, 0x8b, 0x08];

/// What is cached of a revision.
#[derive(Serialize, Deserialize)]
pub(super) enum Revision {
    Read {
        status: String,
        description: String,
        /// Each object's API version, kind, namespace and name. Hooks are not among them.
        objects: Vec<[String; 4]>,
    },
    Damaged(String),
}

/// No message quotes the Secret.
#[derive(Debug, thiserror::Error)]
enum Damage {
    #[error("it has no key `release` with base64 in it")]
    Base64,
    #[error("its gzip stream is corrupt or cut short")]
    Gzip,
    #[error("it unpacks to more than the limit of 32 MiB")]
    TooLarge,
    #[error("it does not hold a release")]
    Json,
    #[error("its manifest cannot be read: {0}")]
    Manifest(#[from] InvalidManifest),
    #[error("its manifest has more than {MAX_REFERENCES} objects")]
    TooMany,
}

#[derive(Deserialize)]
struct Release {
    info: Info,
    #[serde(default)]
    manifest: String,
}

#[derive(Deserialize)]
struct Info {
    status: String,
    #[serde(default)]
    description: String,
}

pub(super) struct Unpack;

impl Transform for Unpack {
    fn identity(&self) -> String {
        self.name().to_owned()
    }

    fn name(&self) -> &str {
        "for Helm releases"
    }

    fn apply(&self, _: &Key, secret: &str) -> Result<Option<String>, TransformError> {
        let revision =
            unpack(&secret.parse()?).unwrap_or_else(|why| Revision::Damaged(why.to_string()));
        Ok(Some(serde_json::to_string(&revision)?))
    }
}

/// Helm encodes a release in base64, and so does Kubernetes with every value of a Secret.
fn unpack(secret: &Value) -> Result<Revision, Damage> {
    let text = secret["data"]["release"].as_str().ok_or(Damage::Base64)?;
    let packed = STANDARD.decode(text).and_then(|inner| STANDARD.decode(inner));
    let json = decompress(packed.map_err(|_| Damage::Base64)?)?;
    let Release { info, manifest } = serde_json::from_slice(&json).map_err(|_| Damage::Json)?;
    drop(json);
    let objects = identities(&manifest)?;
    if objects.len() > MAX_REFERENCES {
        return Err(Damage::TooMany);
    }
    let cut = |text: String| text[..text.floor_char_boundary(MAX_TEXT)].to_owned();
    let names =
        |Identity { api_version, kind, namespace, name }| [api_version, kind, namespace, name];
    Ok(Revision::Read {
        status: cut(info.status),
        description: cut(info.description),
        objects: objects.into_iter().map(names).collect(),
    })
}

/// Helm also reads a release that is not compressed.
fn decompress(packed: Vec<u8>) -> Result<Vec<u8>, Damage> {
    if !packed.starts_with(&GZIP_MAGIC) {
        return Ok(packed);
    }
    let mut json = Vec::new();
    let mut unpacked = GzDecoder::new(&*packed).take(MAX_UNPACKED + 1);
    if unpacked.read_to_end(&mut json).map_err(|_| Damage::Gzip)? as u64 > MAX_UNPACKED {
        return Err(Damage::TooLarge);
    }
    Ok(json)
}
