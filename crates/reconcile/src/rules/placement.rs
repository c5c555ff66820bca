//! The clusters that a source reads.

use tributary_api as api;
use tributary_client::Selector;
use tributary_json::Pointer;

use crate::failure::{At, Invalid};

/// A source's validated `clusters` and `clustersFrom`.
#[derive(Clone, Debug)]
pub(crate) struct Placement {
    /// Selects the member clusters to read. With `None`, the source is in the local cluster.
    pub(crate) clusters: Option<Selector>,
    pub(crate) from: Option<Pointer>,
}

impl Placement {
    pub(super) fn new(spec: &api::Source, path: &str) -> Result<Self, Invalid> {
        let from = spec.clusters_from.as_ref().map(|pointer| pointer.0.parse()).transpose();
        let from = from.at(format!("{path}.clustersFrom"))?;
        let clusters = (spec.clusters.is_some() || from.is_some())
            .then(|| Selector::from_json(&serde_json::json!(spec.clusters)))
            .transpose()
            .at(format!("{path}.clusters"))?;
        Ok(Self { clusters, from })
    }
}
