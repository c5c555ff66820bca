//! The metrics of one Aggregation, which outlast its controllers.

use std::sync::Weak;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use tributary_reconcile::Reconcile;

/// What a controller counts and times.
pub struct ControllerMetrics {
    /// `None` unless this replica serves the Aggregation.
    pub summary: Mutex<Option<StatusSummary>>,
    /// The running reconciler, if its parents' conditions are to be metrics.
    pub reported: Mutex<Option<Weak<dyn Reconcile>>>,
    /// How many parents wait for a reconcile.
    pub queue_depth: Gauge,
    /// The writes to parents.
    pub writes: Writes,
    /// From the first change that a write answers to that write's response.
    pub status_delay: Histogram,
    /// How long the throttle held each request back.
    pub request_wait: Histogram,
}

/// What an Aggregation's status says, or would say if it could be written.
#[derive(Clone, Copy)]
pub struct StatusSummary {
    /// `None` while it is suspended.
    pub ready: Option<bool>,
    /// How many parents it has.
    pub parents: usize,
    /// How many of them cannot be computed or written.
    pub failing: usize,
}

/// Writes to parents, by outcome.
#[derive(Default)]
pub struct Writes {
    /// The server stored it.
    pub written: Counter,
    /// The parent was not as the cache showed it.
    pub raced: Counter,
    /// The server rejected it.
    pub refused: Counter,
    /// It may or may not have been stored.
    pub unknown: Counter,
}

impl Default for ControllerMetrics {
    fn default() -> Self {
        Self {
            summary: Mutex::default(),
            reported: Mutex::default(),
            queue_depth: Gauge::default(),
            writes: Writes::default(),
            status_delay: duration_histogram(),
            request_wait: duration_histogram(),
        }
    }
}

/// A histogram of durations in seconds, from 100 µs to a minute.
pub fn duration_histogram() -> Histogram {
    Histogram::new([1e-4, 5e-4, 0.001, 0.005, 0.01, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 5., 15., 60.])
}
