//! The metrics that mirror the conditions of parents and of Rollups. They are read from the cache at
//! each scrape, so they say what the API server has.

use std::fmt;

use prometheus_client::metrics::gauge::ConstGauge;
use tributary_reconcile::Parent;
use tributary_runtime::ControllerMetrics;

use super::{Labels, Page, gauge, with_label};
use crate::metrics::Metrics;

/// As in kube-state-metrics, a condition has a series for each of these, and one of them is 1.
const STATUSES: [&str; 3] = ["True", "False", "Unknown"];
/// The most series of one Aggregation, and of one namespace's Rollups.
const MAX_PARENT_SERIES: usize = 30_000;
const MAX_ROLLUP_SERIES: usize = 3_000;

/// The parents of one controller that get series, and how many do not.
struct Reported {
    /// The Aggregation's name, or the Rollups' namespace.
    name: String,
    parents: Vec<Parent>,
    omitted: usize,
}

pub(super) fn add(page: &mut Page, metrics: &Metrics) -> fmt::Result {
    let mut served = metrics.aggregations.in_use();
    served.retain(|(_, metrics)| metrics.summary.lock().is_some());
    let aggregations: Vec<_> = served
        .into_iter()
        .filter_map(|(name, one)| Reported::new(name, &one, MAX_PARENT_SERIES))
        .collect();
    let series = aggregations.iter().flat_map(|Reported { name, parents, .. }| {
        parents.iter().flat_map(|parent| {
            condition_series(with_label(&identity(parent), "aggregation", name), parent)
        })
    });
    page.add("parent_condition", "Whether an owned condition has this status", series)?;
    let omitted =
        aggregations.iter().map(|one| (vec![("aggregation", &*one.name)], gauge(one.omitted)));
    page.add("unreported_parents", "Parents that are past the cap on series", omitted)?;

    let namespaces = metrics.rollups.in_use().into_iter();
    let namespaces: Vec<_> =
        namespaces.filter_map(|(name, one)| Reported::new(name, &one, MAX_ROLLUP_SERIES)).collect();
    let rollups = || namespaces.iter().flat_map(|one| &one.parents);
    let series = rollups().flat_map(|rollup| condition_series(identity(rollup), rollup));
    page.add("rollup_condition", "Whether a Rollup's condition has this status", series)?;
    let verdicts = rollups().filter_map(|rollup| {
        let health = rollup.status_field("health")?.as_str()?;
        Some((with_label(&identity(rollup), "health", health), gauge(1)))
    });
    page.add("rollup_health", "A Rollup's verdict", verdicts)?;
    let omitted =
        namespaces.iter().map(|one| (vec![("namespace", &*one.name)], gauge(one.omitted)));
    page.add("unreported_rollups", "Rollups that are past the cap on series", omitted)
}

impl Reported {
    fn new(name: String, metrics: &ControllerMetrics, max_series: usize) -> Option<Self> {
        let reconciler = metrics.reported.lock().as_ref()?.upgrade()?;
        let mut entries = reconciler.parents().all();
        entries.retain(|entry| !entry.is_omitted());
        let (total, mut series) = (entries.len(), 0);
        let parents =
            entries.into_iter().map(|entry| reconciler.parent(entry)).take_while(|parent| {
                series += STATUSES.len() * parent.conditions().count();
                series <= max_series
            });
        let parents: Vec<_> = parents.collect();
        Some(Self { name, omitted: total - parents.len(), parents })
    }
}

fn identity(parent: &Parent) -> Labels<'_> {
    let key = parent.entry().key();
    vec![("namespace", key.namespace().unwrap_or_default()), ("name", key.name())]
}

fn condition_series<'a>(labels: Labels<'a>, parent: &'a Parent) -> Vec<(Labels<'a>, ConstGauge)> {
    // The encoder does not escape a label's value, and a plugin may choose any type.
    let is_plain = |text: &&str| text.chars().all(|c| c.is_ascii_graphic() && !"\"\\".contains(c));
    let mut series = Vec::new();
    for condition in parent.conditions() {
        let Some(type_) = condition["type"].as_str().filter(is_plain) else { continue };
        let labels = with_label(&labels, "type", type_);
        series.extend(STATUSES.map(|status| {
            (with_label(&labels, "status", status), gauge((condition["status"] == status).into()))
        }));
    }
    series
}
