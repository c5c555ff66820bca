//! Publishes the Events on parents: of failures, warnings, changed conditions and written children.
//!
//! Each Aggregation, Controller and namespace with Rollups has a queue of its own, and the queues
//! take turns. So one whose parents keep changing loses only its own Events.

use std::task::Poll;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use kube::Api;
use kube::api::PostParams;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tributary_client::error_chain;
use tributary_reconcile::{ServedKind, is_subdomain};
use tributary_runtime::{ChildAction, EventSender, Flow, ParentEvent};

use crate::conditions::truncate;

const CONTROLLER: &str = "tributary.dev/operator";
/// When thousands of parents fail at once, some go without an Event until their next failure.
const QUEUE_CAPACITY: usize = 256;
/// The longest reason that the API server accepts.
const MAX_REASON: usize = 128;
const PUBLISH_INTERVAL: Duration = Duration::from_millis(100);
/// The least and the most that Events wait after a 429.
const MIN_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(60);

/// Opens queues that one publisher reads.
#[derive(Clone)]
pub(crate) struct EventQueues {
    opened: mpsc::UnboundedSender<mpsc::Receiver<ParentEvent>>,
    dropped: Counter,
}

impl EventQueues {
    /// The stream has an Event from each queue in turn.
    fn new(dropped: Counter) -> (Self, impl Stream<Item = ParentEvent> + Unpin) {
        let (opened, mut new) = mpsc::unbounded_channel::<mpsc::Receiver<ParentEvent>>();
        let mut queues = stream::SelectAll::new();
        let events = stream::poll_fn(move |context| {
            while let Poll::Ready(Some(queue)) = new.poll_recv(context) {
                queues.push(Box::pin(until_closed(queue)));
            }
            match queues.poll_next_unpin(context) {
                Poll::Ready(None) => Poll::Pending,
                next => next,
            }
        });
        (Self { opened, dropped }, events)
    }

    /// Opens a queue, which lasts until its sender is dropped.
    pub(crate) fn open(&self) -> EventSender {
        let (queue, receiver) = mpsc::channel(QUEUE_CAPACITY);
        // This fails only while the operator stops.
        let _ = self.opened.send(receiver);
        EventSender { queue, dropped: self.dropped.clone() }
    }
}

/// What is left in a closed queue is discarded. Otherwise a namespace could get ever more turns by
/// deleting its Rollups and creating them again.
fn until_closed(queue: mpsc::Receiver<ParentEvent>) -> impl Stream<Item = ParentEvent> {
    stream::unfold(queue, |mut queue| async {
        let event = queue.recv().await?;
        (!queue.is_closed()).then_some((event, queue))
    })
}

/// Returns the queues for Events, and the future that publishes them.
pub(crate) fn publisher(
    client: kube::Client,
    instance: Option<String>,
    flow: Flow,
    request_timeout: Duration,
    dropped: Counter,
) -> (EventQueues, impl Future<Output = ()>) {
    let (queues, mut events) = EventQueues::new(dropped.clone());
    let instance = instance.unwrap_or_else(|| CONTROLLER.to_owned());
    let publish = async move {
        while let Some(event) = events.next().await {
            // A standby drops the Event. The next leader reports each parent that still fails.
            let Some(permit) = flow.write().await else { continue };
            let key = event.key.clone();
            let api = Api::namespaced(client.clone(), key.namespace().unwrap_or("default"));
            let (params, event) = (PostParams::default(), to_object(event, &instance));
            let published = timeout(request_timeout, api.create(&params, &event)).await;
            drop(permit);
            let (cause, pause) = match published {
                Ok(Ok(_)) => (None, PUBLISH_INTERVAL),
                Ok(Err(error)) => (Some(error_chain(&error)), pause_after(&error)),
                Err(_) => (Some("timed out".to_owned()), PUBLISH_INTERVAL),
            };
            if let Some(cause) = cause {
                tracing::warn!(parent = %key, "cannot create an Event: {cause}");
                dropped.inc();
            }
            sleep(pause).await;
        }
    };
    (queues, publish)
}

/// kube's `Recorder` is not used, because it always names an Event after its object, and the API
/// server refuses that for a name such as `system:node`.
fn to_object(event: ParentEvent, instance: &str) -> Event {
    let action = match event.action {
        Some(ChildAction::Create) => "Create",
        Some(ChildAction::Adopt) => "Adopt",
        Some(ChildAction::Update) => "Update",
        Some(ChildAction::Delete) => "Delete",
        None if event.resource_kind == ServedKind::Controller => "Reconcile",
        None => "Aggregate",
    };
    let ParentEvent {
        aggregation,
        resource_kind,
        kind,
        key,
        uid,
        is_warning,
        mut reason,
        message,
        ..
    } = event;
    let now = Timestamp::now();
    let named_after = |prefix: &str| format!("{prefix}.{:x}", now.as_nanosecond());
    let name = Some(named_after(key.name())).filter(|name| is_subdomain(name));
    let source = aggregation.as_ref().map(|name| format!("{resource_kind} {name}: "));
    reason.truncate(reason.floor_char_boundary(MAX_REASON));
    Event {
        metadata: ObjectMeta {
            name: Some(name.unwrap_or_else(|| named_after("tributary"))),
            ..Default::default()
        },
        event_time: Some(MicroTime(now)),
        type_: Some(if is_warning { "Warning" } else { "Normal" }.to_owned()),
        reason: Some(reason),
        note: Some(truncate(&(source.unwrap_or_default() + &message))),
        action: Some(action.to_owned()),
        regarding: Some(ObjectReference {
            api_version: Some(kind.api_version),
            kind: Some(kind.kind),
            namespace: key.namespace().map(str::to_owned),
            name: Some(key.name().to_owned()),
            uid: Some(uid),
            ..Default::default()
        }),
        related: aggregation.map(|name| ObjectReference {
            api_version: Some(format!("{}/v1alpha1", tributary_api::GROUP)),
            kind: Some(resource_kind.to_string()),
            name: Some(name),
            ..Default::default()
        }),
        reporting_controller: Some(CONTROLLER.to_owned()),
        reporting_instance: Some(instance.to_owned()),
        ..Default::default()
    }
}

/// A 429 for an Event slows only Events, because a cluster may limit the rate of those alone.
fn pause_after(error: &kube::Error) -> Duration {
    match error {
        kube::Error::Api(status) if status.code == 429 => {
            let seconds = status.details.as_ref().map_or(0, |details| details.retry_after_seconds);
            Duration::from_secs(seconds.into()).clamp(MIN_PAUSE, MAX_PAUSE)
        }
        _ => PUBLISH_INTERVAL,
    }
}

#[cfg(test)]
mod tests {
    use tributary_client::{Key, Kind};

    use super::*;

    fn send(sender: &EventSender, name: &str) -> bool {
        let event = ParentEvent {
            aggregation: None,
            resource_kind: ServedKind::Aggregation,
            kind: Kind::new("v1", "Service"),
            key: Key::new("default", name),
            uid: String::new(),
            action: None,
            is_warning: false,
            reason: String::new(),
            message: String::new(),
        };
        sender.queue.try_send(event).is_ok()
    }

    #[tokio::test]
    async fn a_full_queue_delays_another_by_one_event_and_a_closed_one_by_none() {
        let (queues, mut events) = EventQueues::new(Counter::default());
        let mut next = async || events.next().await.unwrap().key.name().to_owned();
        let (busy, closed) = (queues.open(), queues.open());
        while send(&busy, "busy") && send(&closed, "closed") {}
        drop(closed);
        assert_eq!([next().await, next().await], ["busy", "busy"]);

        let quiet = queues.open();
        assert!(send(&quiet, "quiet"));
        assert_eq!([next().await, next().await, next().await], ["busy", "quiet", "busy"]);
    }
}
