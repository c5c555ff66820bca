//! Reads and edits users' YAML and JSON files, and gives them the meaning that kubectl does.
//!
//! [`read`] expands paths into files, decodes each file to text, and packs the text's values and
//! their lines into about as many bytes. It then unwraps `List`s, which leaves one [`Document`] for
//! each object. A document builds a tree of JSON values only when something reads it as one. It
//! keeps its lines, so an error that is found long after parsing can still name one.
//!
//! In the other direction, [`yaml`] writes values in kubectl's style, and [`Original::rewrite`]
//! changes the values in a file while it keeps the file's comments, layout and encoding.
//!
//! This crate is internal to Tributary, and is not offered as an API.
//!
//! ```
//! let text = "\
//! apiVersion: v1
//! kind: PodList
//! items:
//! - metadata: {name: web}
//!   spec: {hostNetwork: yes}
//! ";
//! let pods = tributary_manifests::read_bytes("pods.yaml", text.as_bytes())?;
//! assert_eq!((pods[0].kind(), pods[0].name()), ("Pod", Some("web")));
//! assert_eq!(pods[0].value["spec"]["hostNetwork"], true);
//!
//! let error = pods[0].error_at("spec.hostNetwork", "not allowed here");
//! assert_eq!(error.to_string(), "pods.yaml:5: spec.hostNetwork: not allowed here");
//! # Ok::<(), tributary_manifests::Error>(())
//! ```

mod document;
mod edit;
mod error;
mod files;
mod identities;
mod json;
mod lazy_value;
mod limits;
mod objects;
mod packed;
mod parse;
mod read;
mod rewrite;
#[cfg(test)]
mod tests;
mod text;
pub mod yaml;

pub use document::Document;
pub use error::Error;
pub use identities::{Identity, InvalidManifest, identities};
pub use json::Json;
pub use lazy_value::LazyValue;
pub use packed::Node;
pub use read::{read, read_bytes, read_list, read_project, read_text, read_values};
pub use rewrite::{Original, read_originals};
