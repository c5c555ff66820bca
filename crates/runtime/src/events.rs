//! The Events that a controller asks for.

use prometheus_client::metrics::counter::Counter;
use tokio::sync::mpsc;
use tributary_client::{Key, Kind};

/// A failure, a warning or a changed condition that the parent's owner should hear of.
pub struct ParentEvent {
    /// The Aggregation's name, or `None` for a Rollup.
    pub aggregation: Option<String>,
    /// The parent's kind.
    pub kind: Kind,
    /// The parent's namespace and name.
    pub key: Key,
    /// The parent's UID.
    pub uid: String,
    /// Whether its type is Warning, and not Normal.
    pub is_warning: bool,
    /// One CamelCase word.
    pub reason: String,
    /// What happened.
    pub message: String,
}

/// A bounded queue of Events.
#[derive(Clone)]
pub struct EventSender {
    /// Whoever publishes the Events reads from this.
    pub queue: mpsc::Sender<ParentEvent>,
    /// Counts the Events that the queue had no room for.
    pub dropped: Counter,
}

impl EventSender {
    /// Tells whether it was queued.
    pub(crate) fn send(&self, event: ParentEvent) -> bool {
        self.queue.try_send(event).inspect_err(|_| _ = self.dropped.inc()).is_ok()
    }
}
