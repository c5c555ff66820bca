//! Holds the metrics of Aggregations, Controllers, Rollups and plugins.
//!
//! Whatever is measured owns its metrics, and a scrape visits those that are still owned. So a
//! series ends when its subject does, and labels name only the resources that are in use.

mod plugin;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use tributary_reconcile::{PluginName, ServedKind};
use tributary_runtime::ControllerMetrics;

pub(crate) use self::plugin::PluginMetrics;

/// The metrics that do not belong to a cache.
#[derive(Default)]
pub(crate) struct Metrics {
    aggregations: MetricsByName<ControllerMetrics>,
    controllers: MetricsByName<ControllerMetrics>,
    /// By namespace.
    pub(crate) rollups: MetricsByName<ControllerMetrics>,
    pub(crate) plugins: MetricsByName<PluginMetrics>,
    /// Events that were not created.
    pub(crate) dropped_events: Counter,
}

impl Metrics {
    pub(crate) fn served(&self, kind: ServedKind) -> &MetricsByName<ControllerMetrics> {
        match kind {
            ServedKind::Aggregation => &self.aggregations,
            ServedKind::Controller => &self.controllers,
        }
    }

    /// No resource's name has a slash, so a built-in is never mistaken for a Plugin.
    pub(crate) fn plugin(&self, name: &PluginName) -> Arc<PluginMetrics> {
        match name {
            PluginName::Builtin(name) => self.plugins.get(&format!("builtin/{name}")),
            PluginName::Resource(name) => self.plugins.get(name),
        }
    }
}

/// Metrics by name. An entry is removed once nothing else holds it.
#[derive(Default)]
pub(crate) struct MetricsByName<T>(Mutex<BTreeMap<String, Arc<T>>>);

impl<T: Default> MetricsByName<T> {
    pub(crate) fn get(&self, name: &str) -> Arc<T> {
        let mut entries = self.0.lock();
        entries.retain(|known, metrics| known == name || Arc::strong_count(metrics) > 1);
        entries.entry(name.to_owned()).or_default().clone()
    }

    /// Returns the metrics that something else still holds.
    pub(crate) fn in_use(&self) -> Vec<(String, Arc<T>)> {
        let mut entries = self.0.lock();
        entries.retain(|_, metrics| Arc::strong_count(metrics) > 1);
        entries.iter().map(|(name, metrics)| (name.clone(), metrics.clone())).collect()
    }
}
