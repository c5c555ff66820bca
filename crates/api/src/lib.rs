//! The resources of the `tributary.dev` API group, and their schemas.
//!
//! These types mirror what users write, so durations, sizes and pointers stay text. The schemas
//! refuse at apply time whatever they can express. The engine checks every rule again, because
//! `tributary eval` reads files that no API server has seen.

mod aggregation;
mod aggregation_status;
mod common;
mod member_cluster;
mod plugin;
mod prometheus;

pub use aggregation::*;
pub use aggregation_status::*;
pub use common::*;
pub use member_cluster::*;
pub use plugin::*;
pub use prometheus::*;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

/// The API group of every resource here.
pub const GROUP: &str = "tributary.dev";

/// The definitions that a cluster needs before the operator can run.
pub fn crds() -> Vec<CustomResourceDefinition> {
    vec![aggregation::crd(), Plugin::crd(), MemberCluster::crd()]
}
