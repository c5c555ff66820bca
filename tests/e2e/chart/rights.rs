//! What the operator may do before anything is granted. The kustomize base installs it here.

use std::collections::BTreeSet;

use anyhow::ensure;
use serde_json::json;
use tributary_testkit::proxy::{Proxy, Requests, Verb};
use tributary_testkit::{Client, Kubectl, Pod, cargo};

use super::site::Site;
use super::{NAMESPACE, items};
use crate::support::{BINARY, text, wait_for, wait_for_value};

#[test]
fn the_kustomize_base_grants_each_right_that_the_operator_uses_and_no_other() {
    let site = Site::new();
    let base = cargo::workspace().join("deploy");
    let apply = ["apply", "--kustomize", base.to_str().unwrap()];
    let mut kubectl = Kubectl::start(&site.plane.kubeconfig(), NAMESPACE, &apply).unwrap();
    assert!(kubectl.succeeds().unwrap(), "{}", kubectl.output());
    site.await_crds();

    let pod = site.pods("tributary", 2).remove(0);
    let account = site.account_of(&pod);
    let rights_in = |namespace| {
        let everyones = rights(site.plane.user_client(), namespace);
        &rights(account.client(), namespace) - &everyones
    };
    let granted = rights_in(NAMESPACE);
    let elsewhere = rights_in("default");
    let only_here = BTreeSet::from_iter(granted.difference(&elsewhere).map(|(_, it)| &**it));
    assert_eq!(only_here, ["configmaps", "leases", "secrets"].into());

    // Everything that needs a right of its own: a Plugin, a member, and a parent that fails.
    let proxy = Proxy::start(account.client()).unwrap();
    let _pod = Pod::start(BINARY, &pod, &proxy.kubeconfig()).unwrap();
    site.grant();
    site.add_probe();
    site.add_lost_member("lost");
    site.create(site.make.parent("broken", json!({"misbehave": "error"})));
    site.create(site.make.aggregation("sums", json!({})));
    site.await_reason("Aggregation", "sums", "ParentsFailing");
    site.await_reason("MemberCluster", "lost", "SecretUnavailable");
    site.await_reason("Plugin", "probe", "Loaded");
    wait_for("an Event", || {
        ensure!(!site.client().resource("events.k8s.io/v1", "Event", "default").list()?.is_empty());
        Ok(())
    });

    let base_requests = Requests::all().such_that("beyond the Aggregation's", |request| {
        request.verb != Verb::Other && !["parents", "childs"].contains(&&*request.resource)
    });
    wait_for_value("every right to be used", granted, || {
        let used = proxy.requests(&base_requests).into_iter().map(|request| {
            let suffix = if request.verb == Verb::Patch { "/status" } else { "" };
            (format!("{:?}", request.verb).to_lowercase(), request.resource.clone() + suffix)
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
