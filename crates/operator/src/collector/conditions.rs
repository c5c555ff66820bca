//! The metrics that mirror the conditions of parents and of Rollups. They are read from the cache at
//! each scrape, so they say what the API server has.

use std::collections::BTreeMap;
use std::fmt;

use prometheus_client::metrics::gauge::ConstGauge;
use tributary_client::Key;
use tributary_reconcile::{Parent, ServedKind};
use tributary_runtime::ControllerMetrics;

use super::{Labels, Page, family, gauge, with_label};
use crate::metrics::Metrics;

/// As in kube-state-metrics, a condition has a series for each of these, and one of them is 1.
const STATUSES: [&str; 3] = ["True", "False", "Unknown"];
/// The most series of conditions for one Aggregation or Controller, and for one namespace's Rollups.
const MAX_PARENT_SERIES: usize = 30_000;
const MAX_ROLLUP_SERIES: usize = 3_000;
/// The limit of Kubernetes' `metav1.Condition`. A plugin may choose any type, and a page with long
/// ones could grow too large to scrape.
const MAX_TYPE_BYTES: usize = 316;

/// The parents of one controller that get series, and how many do not.
struct Reported {
    /// The name of the Aggregation or the Controller, or the Rollups' namespace.
    name: String,
    parents: Vec<ReportedParent>,
    omitted: usize,
}

/// All that a scrape keeps of a parent.
struct ReportedParent {
    key: Key,
    /// The status of each type of condition, if it is one of [`STATUSES`].
    conditions: BTreeMap<String, Option<&'static str>>,
    health: Option<String>,
}

pub(super) fn add(page: &mut Page, metrics: &Metrics) -> fmt::Result {
    for kind in ServedKind::ALL {
        add_parents(page, metrics, kind)?;
    }
    add_rollups(page, metrics)
}

fn add_parents(page: &mut Page, metrics: &Metrics, kind: ServedKind) -> fmt::Result {
    let mut served = metrics.served(kind).in_use();
    served.retain(|(_, metrics)| metrics.summary.lock().is_some());
    let reported: Vec<_> = served
        .into_iter()
        .filter_map(|(name, one)| Reported::new(name, &one, MAX_PARENT_SERIES))
        .collect();
    let series = reported.iter().flat_map(|Reported { name, parents, .. }| {
        parents.iter().flat_map(|parent| parent.series(vec![(kind.lowercase(), name)]))
    });
    page.add(
        &family(kind, "parent_condition"),
        "Whether an owned condition has this status",
        series,
    )?;
    let omitted =
        reported.iter().map(|one| (vec![(kind.lowercase(), &*one.name)], gauge(one.omitted)));
    page.add(
        &family(kind, "unreported_parents"),
        "Parents that are past the cap on series",
        omitted,
    )
}

fn add_rollups(page: &mut Page, metrics: &Metrics) -> fmt::Result {
    let namespaces = metrics.rollups.in_use().into_iter();
    let namespaces: Vec<_> =
        namespaces.filter_map(|(name, one)| Reported::new(name, &one, MAX_ROLLUP_SERIES)).collect();
    let rollups = || namespaces.iter().flat_map(|one| &one.parents);
    let series = rollups().flat_map(|rollup| rollup.series(Vec::new()));
    page.add("rollup_condition", "Whether a Rollup's condition has this status", series)?;
    let verdicts = rollups().filter_map(|rollup| {
        Some((with_label(&rollup.identity().into(), "health", rollup.health.as_ref()?), gauge(1)))
    });
    page.add("rollup_health", "A Rollup's verdict", verdicts)?;
    let omitted =
        namespaces.iter().map(|one| (vec![("namespace", &*one.name)], gauge(one.omitted)));
    page.add("unreported_rollups", "Rollups that are past the cap on series", omitted)
}

impl Reported {
    /// `None` if the controller does not run, or does not report its parents.
    fn new(name: String, metrics: &ControllerMetrics, max_series: usize) -> Option<Self> {
        let reconciler = metrics.reported.lock().as_ref()?.upgrade()?;
        let mut entries = reconciler.parents().all();
        entries.retain(|entry| !entry.is_omitted());
        let (total, mut series) = (entries.len(), 0);
        let parents: Vec<_> = entries
            .into_iter()
            .map(|entry| ReportedParent::new(&reconciler.parent(entry)))
            .take_while(|parent| {
                series += STATUSES.len() * parent.conditions.len();
                series <= max_series
            })
            .collect();
        Some(Self { name, omitted: total - parents.len(), parents })
    }
}

impl ReportedParent {
    fn new(parent: &Parent) -> Self {
        let conditions = parent.conditions().filter_map(|condition| {
            let type_ = condition["type"].as_str().filter(|type_| type_.len() <= MAX_TYPE_BYTES)?;
            let status = STATUSES.into_iter().find(|status| condition["status"] == *status);
            Some((type_.to_owned(), status))
        });
        let health = parent.status_field("health").and_then(|health| health.as_str());
        Self {
            key: parent.entry().key().clone(),
            conditions: conditions.collect(),
            health: health.map(str::to_owned),
        }
    }

    /// A cluster-scoped parent has an empty `namespace`. If it had none, Prometheus would add the
    /// operator's own.
    fn identity(&self) -> [(&'static str, &str); 2] {
        [("namespace", self.key.namespace().unwrap_or_default()), ("name", self.key.name())]
    }

    fn series<'a>(&'a self, mut labels: Labels<'a>) -> Vec<(Labels<'a>, ConstGauge)> {
        labels.extend(self.identity());
        let series = self.conditions.iter().flat_map(|(type_, held)| {
            let labels = with_label(&labels, "type", type_);
            STATUSES.map(|status| {
                (with_label(&labels, "status", status), gauge((*held == Some(status)).into()))
            })
        });
        series.collect()
    }
}
