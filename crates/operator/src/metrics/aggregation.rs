//! The meters of one Aggregation, which outlast its runners.

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;

use super::seconds;

pub(crate) struct AggregationMeters {
    /// `None` unless this replica serves it.
    pub(crate) standing: Mutex<Option<Standing>>,
    pub(crate) queue_depth: Gauge,
    pub(crate) writes: Writes,
    /// From the first change that a write answers to that write's response.
    pub(crate) status_delay: Histogram,
    /// How long the throttle held each request back.
    pub(crate) request_wait: Histogram,
}

/// What its status says, or would if it could be written.
#[derive(Clone, Copy)]
pub(crate) struct Standing {
    /// `None` while it is suspended.
    pub(crate) ready: Option<bool>,
    pub(crate) parents: usize,
    pub(crate) failing: usize,
}

/// Writes to parents, by outcome.
#[derive(Default)]
pub(crate) struct Writes {
    pub(crate) written: Counter,
    /// The parent was not as the cache showed it.
    pub(crate) raced: Counter,
    pub(crate) refused: Counter,
    /// It may or may not have landed.
    pub(crate) unknown: Counter,
}

impl Default for AggregationMeters {
    fn default() -> Self {
        Self {
            standing: Mutex::default(),
            queue_depth: Gauge::default(),
            writes: Writes::default(),
            status_delay: seconds(),
            request_wait: seconds(),
        }
    }
}
