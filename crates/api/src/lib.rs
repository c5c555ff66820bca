//! Defines the resources of the `tributary.dev` API group, and their schemas.
//!
//! Manifests and objects from the API server are deserialized into these types, and [`crds`]
//! derives the CustomResourceDefinitions from them. The doc comments on the types become the
//! descriptions in those definitions.
//!
//! The types mirror what users write, so durations, sizes and pointers stay strings until they are
//! used. The API server enforces every rule that a schema can express. Code that uses a spec must
//! still validate it, because `tributary eval` reads files that no API server has seen.
//!
//! This crate is part of the `tributary` binary, and is not offered as an API.
//!
//! ```
//! use serde_json::json;
//! use tributary_api::PluginSpec;
//!
//! let spec: PluginSpec = serde_json::from_value(json!({
//!     "source": {"file": "plugin.wasm"},
//!     "limits": {"memory": "64Mi"},
//! }))?;
//! let memory = spec.limits.and_then(|limits| limits.memory).unwrap();
//! assert_eq!(memory.parse()?, 64 << 20);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod aggregation;
mod aggregation_status;
mod common;
mod controller;
mod crds;
mod error;
mod health_rule;
mod member_cluster;
mod plugin;
mod prometheus;
mod rollup;
mod source;

pub use aggregation::*;
pub use aggregation_status::*;
pub use common::*;
pub use controller::*;
pub use crds::crds;
pub use error::ValueError;
pub use health_rule::*;
pub use member_cluster::*;
pub use plugin::*;
pub use prometheus::*;
pub use rollup::*;
pub use source::*;

/// The API group of every resource here.
pub const GROUP: &str = "tributary.dev";

/// The kinds that [`crds`] defines.
pub const KINDS: [&str; 6] =
    ["Aggregation", "Plugin", "MemberCluster", "Rollup", "HealthRule", "Controller"];
