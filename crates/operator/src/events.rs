//! Publishes the Events on parents: of failures, of warnings and of changed conditions.

use std::time::Duration;

use k8s_openapi::api::core::v1::ObjectReference;
use kube::runtime::events::{Event, EventType, Recorder, Reporter};
use prometheus_client::metrics::counter::Counter;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tributary_client::error_chain;
use tributary_runtime::{EventSender, Flow, ParentEvent};

use crate::conditions::truncate;

/// When thousands of parents fail at once, some go without an Event until their next failure.
const QUEUE_CAPACITY: usize = 256;
/// The longest reason that the API server accepts.
const MAX_REASON: usize = 128;
const PUBLISH_INTERVAL: Duration = Duration::from_millis(100);
/// The least and the most that Events wait after a 429.
const MIN_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(60);

/// Returns the sender for Events, and the future that publishes them.
pub(crate) fn publisher(
    client: kube::Client,
    instance: Option<String>,
    flow: Flow,
    request_timeout: Duration,
    dropped: Counter,
) -> (EventSender, impl Future<Output = ()>) {
    let (queue, mut events) = mpsc::channel::<ParentEvent>(QUEUE_CAPACITY);
    let sender = EventSender { queue, dropped: dropped.clone() };
    let reporter = Reporter { controller: "tributary.dev/operator".to_owned(), instance };
    let publish = async move {
        while let Some(event) = events.recv().await {
            let ParentEvent { aggregation, kind, key, uid, is_warning, mut reason, message } =
                event;
            let source = aggregation.as_ref().map(|name| format!("Aggregation {name}: "));
            reason.truncate(reason.floor_char_boundary(MAX_REASON));
            let event = Event {
                type_: if is_warning { EventType::Warning } else { EventType::Normal },
                reason,
                note: Some(truncate(&(source.unwrap_or_default() + &message))),
                action: "Aggregate".to_owned(),
                secondary: aggregation.map(|name| ObjectReference {
                    api_version: Some(format!("{}/v1alpha1", tributary_api::GROUP)),
                    kind: Some("Aggregation".to_owned()),
                    name: Some(name),
                    ..Default::default()
                }),
            };
            let parent = ObjectReference {
                api_version: Some(kind.api_version),
                kind: Some(kind.kind),
                namespace: key.namespace().map(str::to_owned),
                name: Some(key.name().to_owned()),
                uid: Some(uid),
                ..Default::default()
            };
            // A recorder that is reused would repeat its first note, even if the cause has changed.
            let recorder = Recorder::new(client.clone(), reporter.clone());
            // A standby drops the Event. The next leader reports each parent that still fails.
            let Some(permit) = flow.write().await else { continue };
            let published = timeout(request_timeout, recorder.publish(&event, &parent)).await;
            drop(permit);
            let (cause, pause) = match published {
                Ok(Ok(())) => (None, PUBLISH_INTERVAL),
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
    (sender, publish)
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
