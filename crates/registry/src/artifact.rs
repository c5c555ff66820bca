//! An artifact's layout: a manifest, a config with the imports and exports, and one layer.
//!
//! It follows the CNCF's Wasm OCI Artifact layout. The order of the fields decides an artifact's
//! digest, so it must not change.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::text::sanitize;
use crate::{Digest, Error};

/// The sandbox has the same limit.
pub(crate) const MAX_COMPONENT_SIZE: u64 = 64 << 20;

pub(crate) const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
/// Tools used this type before the layout was standardized.
const OLD_LAYER_TYPE: &str = "application/vnd.wasm.content.layer.v1+wasm";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    schema_version: u8,
    media_type: &'static str,
    config: Descriptor,
    layers: [Descriptor; 1],
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    media_type: String,
    digest: String,
    size: i64,
    #[serde(skip_deserializing, skip_serializing_if = "BTreeMap::is_empty")]
    annotations: BTreeMap<&'static str, &'static str>,
}

impl Descriptor {
    fn of(media_type: &str, blob: &[u8]) -> Self {
        Self {
            media_type: media_type.to_owned(),
            digest: Digest::of(blob).to_string(),
            size: blob.len() as i64,
            annotations: BTreeMap::new(),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Config<'a> {
    created: &'a str,
    author: Option<&'a str>,
    architecture: &'a str,
    os: &'a str,
    layer_digests: [&'a str; 1],
    component: Interfaces,
}

#[derive(Serialize)]
struct Interfaces {
    exports: Vec<String>,
    imports: Vec<String>,
    target: Option<String>,
}

/// What a registry can answer when it is asked for a manifest.
#[derive(Deserialize)]
struct Pulled {
    layers: Option<Vec<Descriptor>>,
    manifests: Option<IgnoredAny>,
}

/// The content that a push uploads.
pub(crate) struct Artifact {
    pub(crate) blobs: [Bytes; 2],
    pub(crate) manifest: Bytes,
}

impl Artifact {
    /// The same component always gives the same artifact, so a second push keeps the digest.
    pub(crate) fn new(
        component: Vec<u8>,
        imports: Vec<String>,
        exports: Vec<String>,
    ) -> Result<Self, Error> {
        // Without a title, `oras pull` writes no file.
        let annotations = [("org.opencontainers.image.title", "plugin.wasm")].into();
        let layer = Descriptor { annotations, ..Descriptor::of(LAYER_TYPE, &component) };
        let config = Config {
            created: "1970-01-01T00:00:00Z",
            author: None,
            architecture: "wasm",
            os: "wasip2",
            layer_digests: [&layer.digest],
            component: Interfaces { exports, imports, target: None },
        };
        let config = serde_json::to_vec(&config).map_err(Error::refused)?;
        let manifest = Manifest {
            schema_version: 2,
            media_type: MANIFEST_TYPE,
            config: Descriptor::of(CONFIG_TYPE, &config),
            layers: [layer],
        };
        let manifest = serde_json::to_vec(&manifest).map_err(Error::refused)?;
        Ok(Self { blobs: [component.into(), config.into()], manifest: manifest.into() })
    }
}

/// Reads the component's digest and size from a manifest.
pub(crate) fn component_layer(manifest: &[u8]) -> Result<(Digest, u64), Error> {
    let layers = match serde_json::from_slice(manifest) {
        Ok(Pulled { layers: Some(layers), .. }) => layers,
        Ok(Pulled { manifests: Some(_), .. }) => {
            return Err(Error::refused("it is an index of images, not a WebAssembly artifact"));
        }
        _ => return Err(Error::refused("the answer is not an OCI manifest")),
    };
    let is_wasm = |layer: &&Descriptor| [LAYER_TYPE, OLD_LAYER_TYPE].contains(&&*layer.media_type);
    let [layer] = layers.iter().filter(is_wasm).collect::<Vec<_>>()[..] else {
        let found: Vec<_> = layers.iter().map(|layer| &*layer.media_type).collect();
        return Err(Error::Refused(format!(
            "it must have one layer of the type {LAYER_TYPE}, and has [{}]; push it with \
             `tributary plugin push`",
            sanitize(&found.join(", "))
        )));
    };
    let size =
        layer.size.try_into().map_err(|_| Error::refused("its manifest gives a negative size"))?;
    Ok((layer.digest.parse().map_err(Error::refused)?, size))
}
