//! The Events that a controller asks for.

use prometheus_client::metrics::counter::Counter;
use tokio::sync::mpsc;
use tributary_client::{Key, Kind};
use tributary_reconcile::ServedKind;

use crate::metrics::ChildAction;

/// An Event's note holds no more than this, and a condition's message can be 32 times as long.
const MAX_MESSAGE_BYTES: usize = 1024;

/// A failure, a warning or a changed condition that the parent's owner should hear of.
pub struct ParentEvent {
    /// The name of the Aggregation or the Controller, or `None` for a Rollup.
    pub aggregation: Option<String>,
    /// The kind of what has that name.
    pub resource_kind: ServedKind,
    /// The parent's kind.
    pub kind: Kind,
    /// The parent's namespace and name.
    pub key: Key,
    /// The parent's UID.
    pub uid: String,
    /// What was done to children, if that is what it reports.
    pub action: Option<ChildAction>,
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
    /// Tells whether it was queued. A Controller has Normal Events for all its routine work, so those
    /// leave half of the queue to its warnings.
    pub(crate) fn send(&self, mut event: ParentEvent) -> bool {
        let is_routine = !event.is_warning && event.resource_kind == ServedKind::Controller;
        if is_routine && self.queue.capacity() <= self.queue.max_capacity() / 2 {
            self.dropped.inc();
            return false;
        }
        event.message.truncate(event.message.floor_char_boundary(MAX_MESSAGE_BYTES));
        event.message.shrink_to_fit();
        self.queue.try_send(event).inspect_err(|_| _ = self.dropped.inc()).is_ok()
    }
}

/// Whether a condition that has just changed deserves a Warning. Every rollout passes through
/// `Progressing`, and nothing is suspended by accident.
pub(crate) fn is_bad_news(type_: &str, status: &str, reason: &str) -> bool {
    let is_routine = |word| matches!(word, "Progressing" | "Reconciling" | "Suspended");
    let is_negative = matches!(type_, "Degraded" | "Failed" | "Stalled");
    match status {
        "True" => is_negative,
        "False" => !is_negative && !is_routine(type_) && !is_routine(reason),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_controllers_normal_events_leave_room_for_its_warnings() {
        let (queue, _receiver) = mpsc::channel(8);
        let sender = EventSender { queue, dropped: Counter::default() };
        let flood = |is_warning| {
            let event = || ParentEvent {
                aggregation: Some("webapp".to_owned()),
                resource_kind: ServedKind::Controller,
                kind: Kind::new("v1", "Service"),
                key: Key::new("default", "shop"),
                uid: String::new(),
                action: None,
                is_warning,
                reason: String::new(),
                message: String::new(),
            };
            (0..10).filter(|_| sender.send(event())).count()
        };
        assert_eq!([flood(false), flood(true)], [4, 4]);
        assert_eq!(sender.dropped.get(), 12);
    }
}
