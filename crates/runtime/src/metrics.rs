//! The metrics of one Aggregation, which outlast its controllers.

use std::fmt;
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
    /// The writes to a Controller's children.
    pub child_writes: ChildWrites,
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

/// Writes, by outcome.
#[derive(Default)]
pub struct Writes {
    /// The server stored it.
    pub written: Counter,
    /// The object was not as the cache showed it.
    pub raced: Counter,
    /// The server rejected it.
    pub refused: Counter,
    /// It may or may not have been stored.
    pub unknown: Counter,
}

impl Writes {
    pub(crate) fn count_failure(&self, raced: bool, was_refused: bool) {
        match (raced, was_refused) {
            (true, _) => self.raced.inc(),
            (_, true) => self.refused.inc(),
            _ => self.unknown.inc(),
        };
    }
}

/// What a write does to a child. It is displayed as a verb in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum ChildAction {
    Create,
    Adopt,
    Update,
    Delete,
}

impl ChildAction {
    /// Every action.
    pub const ALL: [Self; 4] = [Self::Create, Self::Adopt, Self::Update, Self::Delete];

    /// The verb.
    pub fn name(self) -> &'static str {
        ["create", "adopt", "update", "delete"][self as usize]
    }

    /// The reason of the Event for it.
    pub(crate) fn reason(self) -> &'static str {
        ["Created", "Adopted", "Updated", "Deleted"][self as usize]
    }
}

impl fmt::Display for ChildAction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Writes to children, by action.
#[derive(Default)]
pub struct ChildWrites([Writes; 4]);

impl ChildWrites {
    /// The writes that do this.
    pub fn of(&self, action: ChildAction) -> &Writes {
        &self.0[action as usize]
    }
}

impl Default for ControllerMetrics {
    fn default() -> Self {
        Self {
            summary: Mutex::default(),
            reported: Mutex::default(),
            queue_depth: Gauge::default(),
            writes: Writes::default(),
            child_writes: ChildWrites::default(),
            status_delay: duration_histogram(),
            request_wait: duration_histogram(),
        }
    }
}

/// A histogram of durations in seconds, from 100 µs to a minute.
pub fn duration_histogram() -> Histogram {
    Histogram::new([1e-4, 5e-4, 0.001, 0.005, 0.01, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 5., 15., 60.])
}
