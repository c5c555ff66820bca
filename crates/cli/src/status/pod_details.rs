//! Adds what the kubelet and the scheduler say of the failing Pods.
//!
//! `health` leaves their messages out of its verdict, because those change all the time and would
//! wake a parent each time. They are read once, for the last report.

use std::time::Duration;

use futures::{StreamExt, stream};
use serde_json::Value;
use tokio::time::timeout;
use tributary_client::{ApiServer, Resource};

use super::report::{Node, Report, Verdict};

const MAX_PODS: usize = 20;
const MAX_CONCURRENT_READS: usize = 4;
const MAX_MESSAGE: usize = 512;
/// The verdict stands without the details, so it does not wait long for them.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) async fn add(report: &mut Report, server: &dyn ApiServer) {
    let mut pods = Vec::new();
    report.children.iter_mut().rev().for_each(|child| collect(child, &mut pods));
    let reads = stream::iter(pods).take(MAX_PODS);
    let reads = reads.for_each_concurrent(MAX_CONCURRENT_READS, |node| async move {
        let resource = Resource::namespaced(node.kind.clone(), "pods");
        if let Ok(pod) = server.get(&resource, &node.key).await {
            node.details = details(&serde_json::from_slice(&pod).unwrap_or_default());
        }
    });
    let _ = timeout(PATIENCE, reads).await;
}

fn collect<'a>(node: &'a mut Node, pods: &mut Vec<&'a mut Node>) {
    if !node.is_pod() {
        let shown = node.shown_count();
        node.owned[..shown].iter_mut().for_each(|owned| collect(owned, pods));
    } else if matches!(node.health, Verdict::Progressing | Verdict::Degraded) {
        pods.push(node);
    }
}

fn details(pod: &Value) -> Vec<String> {
    let items = |field: &str| pod["status"][field].as_array().into_iter().flatten();
    let unscheduled = items("conditions")
        .filter(|condition| condition["type"] == "PodScheduled" && condition["status"] == "False");
    let mut details: Vec<_> = unscheduled.filter_map(message).collect();
    let containers = items("initContainerStatuses").chain(items("containerStatuses"));
    for container in containers.filter(|container| container["ready"] != true) {
        let name = container["name"].as_str().unwrap_or_default();
        let end = failure(&container["state"]).or_else(|| failure(&container["lastState"]));
        let waiting = &container["state"]["waiting"];
        // The message of a crash loop only says how long the kubelet waits.
        let obstacle =
            message(waiting).filter(|_| end.is_none() || waiting["reason"] != "CrashLoopBackOff");
        details.extend(obstacle.into_iter().chain(end).map(|text| format!("{name}: {text}")));
    }
    details
}

/// How a container's run ended, if badly.
fn failure(state: &Value) -> Option<String> {
    let end = &state["terminated"];
    let code = end["exitCode"].as_i64().filter(|code| *code != 0)?;
    let reason = end["reason"].as_str().filter(|reason| *reason != "Error");
    let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    let message = message(end).map(|message| format!(": {message}")).unwrap_or_default();
    Some(format!("exited with code {code}{reason}{message}"))
}

fn message(holder: &Value) -> Option<String> {
    let text = holder["message"].as_str().map(str::trim).filter(|text| !text.is_empty())?;
    let kept = &text[..text.floor_char_boundary(MAX_MESSAGE)];
    Some(format!("{kept}{}", if kept.len() < text.len() { "…" } else { "" }))
}
