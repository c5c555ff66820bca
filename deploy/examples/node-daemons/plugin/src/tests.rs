use serde_json::{Value, json};
use tributary_sdk::testing::Case;

use crate::NodeDaemons;

fn pod(name: &str, owner: &str, ready: &str) -> Value {
    json!({
        "metadata": {"name": name, "ownerReferences": [{"kind": owner}]},
        "status": {"conditions": [{"type": "Ready", "status": ready}]},
    })
}

/// The condition's status and message.
fn verdict(pods: impl IntoIterator<Item = Value>) -> Value {
    let case = Case::new(json!({"metadata": {"name": "node"}})).children("pods", pods);
    let condition = &case.run(&NodeDaemons).unwrap().status.unwrap()["conditions"][0];
    json!([condition["status"], condition["message"]])
}

#[test]
fn only_the_pods_of_daemon_sets_count() {
    let bare = json!({"metadata": {"name": "bare"}});
    let pods = [pod("cni", "DaemonSet", "True"), pod("web", "ReplicaSet", "False"), bare];
    assert_eq!(verdict(pods), json!(["True", "1 of 1 ready"]));
}

#[test]
fn the_daemons_that_are_not_ready_are_named() {
    let new = json!({"metadata": {"name": "new", "ownerReferences": [{"kind": "DaemonSet"}]}});
    let pods = [pod("cni", "DaemonSet", "True"), pod("logs", "DaemonSet", "False"), new];
    assert_eq!(verdict(pods), json!(["False", "not ready: logs, new"]));
}

#[test]
fn a_node_with_no_daemons_is_not_called_ready() {
    assert_eq!(verdict([])[0], "Unknown");
}
