//! One set of children, read in each of the ways in which `health` can come to judge them.

use std::collections::BTreeMap;

use anyhow::ensure;
use serde_json::{Value, json};

use super::allow_rollups;
use crate::support::{Cluster, Crd, TRIBUTARY, merged, text, wait_for};

/// Each has a parent `shop` of its own kind. No spec mentions a rule.
#[derive(Clone, Copy, Debug)]
pub(super) enum Reader {
    /// `health` aggregates sources that name their kinds.
    Named,
    /// `health` aggregates one `anyKind` source.
    Any,
    /// `health` is the transform of each source, and `cel` aggregates.
    Reduced,
    Rollup,
}

pub(super) struct Readers {
    pub(super) cluster: Cluster,
    readers: Vec<Reader>,
}

impl Readers {
    /// Starts no operator. The kinds have no status subresource, so a child is created with its status.
    pub(super) fn new(readers: &[Reader], kinds: &[&str]) -> Self {
        let parents = readers.iter().filter(|reader| !matches!(reader, Reader::Rollup));
        let parents = parents.map(|reader| Crd::new(&format!("{reader:?}")));
        let children = kinds.iter().map(|kind| Crd::new(kind).without_status_subresource());
        let cluster = Cluster::with_kinds(&parents.chain(children).collect::<Vec<_>>());
        for reader in readers {
            reader.create(&cluster, kinds);
        }
        Self { cluster, readers: readers.to_vec() }
    }

    /// Waits until every reader has `total` children, of which exactly these are not Healthy. Each is
    /// given by its name, and `VERDICT: MESSAGE`.
    #[track_caller]
    pub(super) fn await_unhealthy(&self, total: usize, expected: &[(&str, &str)]) {
        let expected: BTreeMap<_, _> =
            expected.iter().map(|(name, verdict)| (*name, (*verdict).to_owned())).collect();
        for reader in &self.readers {
            let kind = match reader {
                Reader::Rollup => {
                    self.cluster.client().resource(TRIBUTARY, "Rollup", self.cluster.namespace())
                }
                _ => self.cluster.kind(&format!("{reader:?}")),
            };
            wait_for(&format!("{reader:?} to have {expected:#?}"), || {
                let status = kind.get("shop")?["status"].take();
                let found: BTreeMap<_, _> =
                    status["unhealthy"].as_array().into_iter().flatten().map(describe).collect();
                ensure!(status["total"] == total && found == expected, "{found:#?} in {status}");
                Ok(())
            });
        }
    }
}

fn describe(child: &Value) -> (&str, String) {
    (text(&child["name"]), format!("{}: {}", text(&child["status"]), text(&child["message"])))
}

impl Reader {
    fn create(self, cluster: &Cluster, kinds: &[&str]) {
        let (make, group) = (&cluster.make, cluster.plane.group());
        let qualified: Vec<_> = kinds.iter().map(|kind| format!("{kind}.{group}")).collect();
        let named = |rest: Value| -> Value {
            let source = |kind: &&str| json!({"name": kind.to_lowercase(), "kind": kind});
            kinds.iter().map(|kind| merged(source(kind), rest.clone())).collect()
        };
        let health = json!({"builtin": "health"});
        let (sources, plugin) = match self {
            Self::Named => (named(json!({})), health),
            Self::Any => (json!([{"anyKind": {"include": qualified}}]), health),
            Self::Reduced => (named(json!({"transforms": [health]})), list_verdicts()),
            Self::Rollup => {
                allow_rollups(cluster);
                let selector = json!({"matchLabels": {"parent": "shop"}});
                cluster
                    .create(make.rollup("shop", json!({"selector": selector, "kinds": qualified})));
                return;
            }
        };
        let kind = format!("{self:?}");
        cluster.create(make.object(&make.api_version, &kind, "shop", json!({})));
        let status = json!({"fields": ["total", "unhealthy"], "conditions": null});
        let spec = json!({"parent": {"kind": kind}, "sources": sources, "plugin": plugin, "status": status});
        cluster.aggregate(&kind.to_lowercase(), spec);
    }
}

/// An aggregator that lists reduced children as `health` does.
fn list_verdicts() -> Value {
    let unhealthy = "variables.all.filter(o, o.health.status != 'Healthy').map(o, \
        {'name': o.metadata.name, 'status': o.health.status, 'message': o.health.message})";
    let config = json!({
        "variables": {"all": "groups.map(g, g.objects).flatten()"},
        "status": {"total": "size(variables.all)", "unhealthy": unhealthy},
    });
    json!({"builtin": "cel", "config": config})
}
