//! The layout: a manifest, a config that lists imports and exports, and one layer of WebAssembly.

use bytes::Bytes;
use oci_client::annotations::ORG_OPENCONTAINERS_IMAGE_TITLE;
use oci_client::manifest::{self, OciImageManifest, OciManifest};
use oci_wasm::{ToConfig, WASM_LAYER_MEDIA_TYPE, WASM_MANIFEST_MEDIA_TYPE, WasmConfig};

use crate::Digest;
use crate::error::quote;

/// The second is what tools wrote before the layout was agreed.
const LAYER_TYPES: [&str; 2] = [WASM_LAYER_MEDIA_TYPE, manifest::WASM_LAYER_MEDIA_TYPE];

/// What is pushed.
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
    ) -> Result<Self, String> {
        // `from_raw_component` would refuse a valid component whose types WIT cannot express.
        let (mut config, mut layer) =
            WasmConfig::from_raw_module(component, None).map_err(|error| error.to_string())?;
        config.os = oci_wasm::COMPONENT_OS.to_owned();
        config.component = Some(oci_wasm::Component { imports, exports, target: None });
        config.created = Default::default();
        let config = config.to_config().map_err(|error| error.to_string())?;
        // Without a title, `oras pull` writes no file.
        layer.annotations =
            Some([(ORG_OPENCONTAINERS_IMAGE_TITLE.to_owned(), "plugin.wasm".to_owned())].into());
        let mut manifest = OciImageManifest::build(std::slice::from_ref(&layer), &config, None);
        manifest.media_type = Some(WASM_MANIFEST_MEDIA_TYPE.to_owned());
        let manifest = serde_json::to_vec(&manifest).map_err(|error| error.to_string())?;
        Ok(Self { blobs: [layer.data, config.data], manifest: manifest.into() })
    }
}

/// The digest and the size that a manifest gives for its component.
pub(crate) fn component(manifest: &[u8]) -> Result<(Digest, u64), String> {
    let layers = match serde_json::from_slice(manifest) {
        Ok(OciManifest::Image(manifest)) => manifest.layers,
        Ok(OciManifest::ImageIndex(_)) => {
            return Err("it is an index of images, not a WebAssembly artifact".to_owned());
        }
        Err(_) => return Err("the answer is not an OCI manifest".to_owned()),
    };
    let wasm = Vec::from_iter(layers.iter().filter(|it| LAYER_TYPES.contains(&&*it.media_type)));
    let [layer] = wasm[..] else {
        let found = Vec::from_iter(layers.iter().map(|layer| &*layer.media_type)).join(", ");
        return Err(format!(
            "it must have one layer of the type {WASM_LAYER_MEDIA_TYPE}, and has [{}]; push it \
             with `tributary plugin push`",
            quote(&found)
        ));
    };
    let size = layer.size.try_into().map_err(|_| "its manifest gives a negative size")?;
    Ok((layer.digest.parse()?, size))
}
