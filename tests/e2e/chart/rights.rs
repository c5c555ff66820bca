//! The operator's rights before any Aggregation's are granted. These tests install the kustomize
//! base.

use std::collections::BTreeSet;

use anyhow::ensure;
use serde_json::json;
use tributary_testkit::proxy::{Proxy, Requests, Verb};
use tributary_testkit::{Client, Kubectl, Pod, cargo};

use super::cluster::ChartCluster;
use super::{NAMESPACE, items};
use crate::support::{BINARY, text, wait_for, wait_for_value};

#[test]
fn the_kustomize_base_grants_each_right_that_the_operator_uses_and_no_other() {
    let cluster = ChartCluster::new();
    let base = cargo::workspace().join("deploy");
    let apply = ["apply", "--kustomize", base.to_str().unwrap()];
    let mut kubectl = Kubectl::start(&cluster.plane.kubeconfig(), NAMESPACE, &apply).unwrap();
    assert!(kubectl.succeeds().unwrap(), "{}", kubectl.output());
    cluster.await_crds();

    let pod = cluster.pods("tributary", 2).remove(0);
    let account = cluster.account_of(&pod);
    let rights_in = |namespace| {
        let everyones = rights(cluster.plane.user_client(), namespace);
        &rights(account.client(), namespace) - &everyones
    };
    let granted = rights_in(NAMESPACE);
    let elsewhere = rights_in("default");
    let only_here: BTreeSet<_> = granted.difference(&elsewhere).map(|(_, it)| &**it).collect();
    assert_eq!(only_here, ["configmaps", "leases", "secrets"].into());

    // A Plugin, a member, a finalizer and a failing parent together use all the operator's rights.
    let proxy = Proxy::start(account.client()).unwrap();
    let _pod = Pod::start(BINARY, &pod, &proxy.kubeconfig()).unwrap();
    cluster.grant();
    cluster.add_probe();
    cluster.add_lost_member("lost");
    cluster.create(cluster.make.parent("broken", json!({"misbehave": "error"})));
    cluster.create(cluster.make.aggregation("sums", json!({"status": {"onDelete": "Remove"}})));
    cluster.await_reason("Aggregation", "sums", "ParentsFailing");
    cluster.add_forbidden_controller("pods");
    cluster.await_reason("Controller", "pods", "WatchFailed");
    cluster.await_reason("MemberCluster", "lost", "SecretUnavailable");
    cluster.await_reason("Plugin", "probe", "Loaded");
    wait_for("an Event", || {
        ensure!(
            !cluster.client().resource("events.k8s.io/v1", "Event", "default").list()?.is_empty()
        );
        Ok(())
    });

    // A Rollup says which rights the operator lacks for it. It is read live if that write is lost.
    let write = proxy.hold(Requests::patch("rollups"));
    cluster.create(cluster.make.rollup("shop", json!({"selector": {}})));
    write.first().cut();

    let base_requests = Requests::all().such_that("beyond what is granted apart", |request| {
        let apart = ["parents", "childs", "pods", "subjectaccessreviews"];
        request.verb != Verb::Other && !apart.contains(&&*request.resource)
    });
    wait_for_value("every right to be used", granted, || {
        let used = proxy.requests(&base_requests).into_iter().map(|request| {
            let resource = format!("{}/{}", request.resource, request.subresource);
            (format!("{:?}", request.verb).to_lowercase(), resource.trim_end_matches('/').into())
        });
        Ok(used.collect())
    });
    let refused = base_requests.such_that("refused", |request| request.code() == Some(403));
    assert_eq!(proxy.count(&refused), 0, "{:#?}", proxy.requests(&refused));
}

/// Each verb and resource that the server allows a user in a namespace.
fn rights(user: &Client, namespace: &str) -> BTreeSet<(String, String)> {
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectRulesReview",
        "spec": {"namespace": namespace},
    });
    let review = user.create(&review).unwrap();
    let pairs = items(&review["status"]["resourceRules"]).flat_map(|rule| {
        items(&rule["verbs"]).flat_map(|verb| {
            items(&rule["resources"]).map(|resource| (text(verb).into(), text(resource).into()))
        })
    });
    pairs.collect()
}
