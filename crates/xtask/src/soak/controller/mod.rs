//! A Controller beside the Aggregation, which writes the ConfigMaps that each Pool's spec lists.
//!
//! [`Pools`] changes the specs, disturbs the children, and keeps a [`history`] of that. The
//! [`Findings`] compare the operator's requests with that history. At each pause, an [`audit`] checks
//! fresh lists, and that the operator is silent. A [`Plant`] shows that these checks can fail.

mod audit;
mod findings;
mod history;
mod plant;
mod pools;

use std::fs;

use anyhow::Result;
use serde_json::json;
use tributary_testkit::try_component;

pub(super) use self::findings::Findings;
pub(super) use self::plant::Plant;
pub(super) use self::pools::Pools;
use super::cluster::{Cluster, api_version, crd, tributary_resource};

pub(super) const POOLS: &str = "pools";
pub(super) const CONFIG_MAPS: &str = "configmaps";

/// Creates the Controller and its Pools, and starts the garbage collector.
pub(super) fn install(cluster: &mut Cluster, count: usize) -> Result<()> {
    cluster.objects.client.install_crd(&crd("Pool", POOLS))?;
    cluster.pools = Some(Pools::create(&cluster.objects.client, count)?.into());
    cluster.start_garbage_collector()?;

    let client = &cluster.objects.client;
    let file = "verbatim.wasm";
    fs::copy(
        try_component("tributary-test-controller")?,
        cluster.operator.plugin_dir().join(file),
    )?;
    client.create(&tributary_resource("Plugin", "verbatim", json!({"source": {"file": file}})))?;
    let spec = json!({
        "parent": {"apiVersion": api_version(), "kind": "Pool"},
        "children": [{"name": "members", "apiVersion": "v1", "kind": "ConfigMap"}],
        "plugin": {"name": "verbatim"},
        "status": {"fields": ["healthy", "total"], "conditions": ["Ready"], "unknownAfter": "1s"},
    });
    client.create(&tributary_resource("Controller", "soak", spec))?;
    Ok(())
}

/// The Pool that a child's name is for.
fn pool_of(child: &str) -> &str {
    child.rsplit_once('-').map_or(child, |(pool, _)| pool)
}

fn name(object: &serde_json::Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}
