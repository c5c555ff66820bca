//! What a cluster's stores hold, and what their watches have done.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The stores of one kind, together.
#[derive(Debug, Default)]
pub struct Usage {
    /// How many entries they hold.
    pub objects: usize,
    /// The bytes of text in those entries, without the maps and indexes around them.
    pub bytes: usize,
    /// How many of them cannot list or watch.
    pub failing: usize,
    /// How many of those are forbidden to, and have never been listed.
    pub never_allowed: usize,
    /// What their watches have done.
    pub activity: Arc<Activity>,
}

/// Counts that last as long as any store of their kind, so that none ever falls.
#[derive(Debug, Default)]
pub struct Activity {
    /// Events that changed an entry.
    pub changed: Count,
    /// Events that changed nothing but a version, and so reached no listener.
    pub unchanged: Count,
    /// Watches that ended normally.
    pub renewed: Count,
    /// Watches and lists that failed.
    pub failed: Count,
    /// Lists that replaced an earlier one.
    pub relisted: Count,
}

/// A number that only rises.
#[derive(Debug, Default)]
pub struct Count(AtomicU64);

impl Count {
    /// The present value.
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub(crate) fn inc(&self) {
        self.0.fetch_add(1, Relaxed);
    }
}
