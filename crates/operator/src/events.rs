//! Warning Events on failing parents.

use std::time::Duration;

use k8s_openapi::api::core::v1::ObjectReference;
use kube::runtime::events::{Event, EventType, Recorder, Reporter};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tributary_cache::explain;

use crate::readiness::brief;
use crate::runner::Alert;

/// When thousands of parents fail at once, some go without an Event until their next failure.
const QUEUE: usize = 256;
const PAUSE: Duration = Duration::from_millis(100);

/// Returns where to send alerts, and the future that publishes them.
pub(crate) fn publisher(
    client: kube::Client,
    patience: Duration,
) -> (mpsc::Sender<Alert>, impl Future<Output = ()>) {
    let (sender, mut alerts) = mpsc::channel::<Alert>(QUEUE);
    let instance = std::env::var("HOSTNAME").ok().filter(|name| !name.is_empty());
    let reporter = Reporter { controller: "tributary.dev/operator".to_owned(), instance };
    let publish = async move {
        while let Some(Alert { aggregation, kind, key, uid, failure }) = alerts.recv().await {
            let event = Event {
                type_: EventType::Warning,
                reason: failure.reason.to_string(),
                note: Some(brief(&format!("Aggregation {aggregation}: {failure}"))),
                action: "Aggregate".to_owned(),
                secondary: Some(ObjectReference {
                    api_version: Some(format!("{}/v1alpha1", tributary_api::GROUP)),
                    kind: Some("Aggregation".to_owned()),
                    name: Some(aggregation),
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
            // A recorder that is kept would send its first note again, whatever the cause is now.
            let recorder = Recorder::new(client.clone(), reporter.clone());
            match timeout(patience, recorder.publish(&event, &parent)).await {
                Ok(Ok(())) => {}
                Ok(Err(error)) => {
                    tracing::warn!(parent = %key, "cannot create an Event: {}", explain(&error))
                }
                Err(_) => tracing::warn!(parent = %key, "cannot create an Event: timed out"),
            }
            sleep(PAUSE).await;
        }
    };
    (sender, publish)
}
