//! Connections that go silent or are refused, and kinds and rights that come and go.

use std::time::Duration;

use serde_json::{Value, json};
use tributary_testkit::proxy::{Answer, Proxy, Requests};
use tributary_testkit::{ControlPlane, wait_for_value};

use super::rig::{CHILDREN, MAIN, NONE, PARENTS, Rig, assert_backs_off, pages_of, pauses};
use crate::support::{Crd, merged};

const IMPATIENT: [&str; 4] = ["--request-timeout", "2s", "--watch-timeout", "2s"];

fn impatient() -> Rig {
    let mut rig = Rig::new();
    rig.start(json!({}), &IMPATIENT);
    rig.settle();
    rig
}

#[test]
fn a_silent_watch_is_given_up_and_loses_no_event() {
    let rig = impatient();
    let renewals = rig.proxy.hold(Requests::watch(CHILDREN));
    renewals.next().pass();
    rig.proxy.watches(CHILDREN).silence();
    rig.set_value("web", 2);

    // The next one is not even opened.
    drop(renewals.first());
    rig.await_status("shop", json!({"sum": 2}));
}

#[test]
fn a_silent_list_is_given_up_and_reported() {
    let mut rig = Rig::new();
    let silence = rig.proxy.handle(pages_of(CHILDREN), drop);
    rig.start(json!({}), &IMPATIENT);
    rig.await_trouble("WatchFailed", &["list", CHILDREN, "timed out"]);

    drop(silence);
    rig.await_status("shop", json!({"sum": 1}));
    rig.await_ready(MAIN);
}

#[test]
fn a_silent_patch_is_given_up_and_undone_if_it_lands_late() {
    let rig = impatient();
    let straggler = rig.catch_write(|| rig.set_value("web", 2));
    rig.set_value("web", 3);
    rig.await_status("shop", json!({"sum": 3}));

    assert_eq!(straggler.send().json()["status"]["sum"], 2);
    rig.await_status("shop", json!({"sum": 3}));
}

/// Refuses every new watch on the children with `answer` until `check` returns, and makes sure that
/// the cause is reported and that a change made meanwhile arrives.
fn survives(answer: Answer, cause: &[&str], check: impl FnOnce(&Rig, &Requests)) {
    let rig = Rig::running();
    let attempts = Requests::watch(CHILDREN);
    let refusal = rig.proxy.answer(attempts.clone(), answer);
    rig.proxy.watches(CHILDREN).cut();
    rig.set_value("web", 2);
    rig.await_trouble("WatchFailed", cause);
    check(&rig, &attempts);
    assert_eq!(rig.writes("shop"), NONE);

    drop(refusal);
    rig.await_status("shop", json!({"sum": 2}));
    rig.await_ready(MAIN);
}

#[test]
fn a_forbidden_watch_is_reported_and_retried_ever_more_slowly() {
    let answer = Answer::refusal(403, "the policy forbids it");
    survives(answer, &["403", "the policy forbids it"], |rig, attempts| {
        assert_backs_off(&rig.proxy.wait_for(3, attempts));
    });
}

#[test]
fn a_gateways_error_page_is_reported_and_retried_ever_more_slowly() {
    let page = "<html>\n<body><h1>No healthy upstream</h1></body>\n</html>";
    survives(
        Answer::new(502, "text/html", page),
        &["502", "No healthy upstream"],
        |rig, attempts| {
            assert_backs_off(&rig.proxy.wait_for(3, attempts));
        },
    );
}

#[test]
fn a_throttled_watch_waits_as_long_as_it_is_told() {
    let answer = Answer::refusal(429, "too many requests").header("retry-after", "2");
    survives(answer, &["429"], |rig, attempts| {
        let pause = pauses(&rig.proxy.wait_for(2, attempts))[0];
        assert!(pause >= Duration::from_secs(2), "{pause:?}");
    });
}

#[test]
fn a_cut_or_undecodable_line_is_reported_and_loses_no_event() {
    let rig = Rig::running();
    let watches = rig.proxy.watches(CHILDREN);
    for (value, line, cause) in [
        (2, r#"{"type":"MODIFIED","object":{"apiVer"#, "cannot watch"),
        (3, "<html>Service Unavailable</html>\n", "cannot be read"),
    ] {
        let recovery = rig.proxy.hold(Requests::list(CHILDREN));
        let frozen = watches.freeze();
        rig.set_value("web", value);
        watches.cut_after(line);
        drop(frozen);
        rig.await_trouble("WatchFailed", &[CHILDREN, cause]);

        drop(recovery);
        rig.await_status("shop", json!({"sum": value}));
        rig.await_ready(MAIN);
    }
}

fn uninstall(rig: &Rig, kind: &Crd) {
    let crds = rig.client().resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "");
    let name = format!("{}.{}", kind.plural(), rig.plane.group());
    crds.delete(&name).unwrap();
    wait_for_value("the CRD to go", Some(404), || Ok(crds.get(&name).err().and_then(|e| e.code)));
}

#[test]
fn a_source_kind_can_come_and_go_and_leaves_no_watch_behind() {
    let (mut rig, kind) = (Rig::new(), Crd::new("Gadget"));
    rig.start(json!({"sources": [{}, {"name": "gadgets", "kind": "Gadget"}]}), &[]);
    let await_watches = |resource: &str, open: usize| {
        wait_for_value("open watches", open, || Ok(rig.proxy.watches(resource).open()));
    };

    for name in ["first", "second", "third"] {
        rig.await_trouble("KindNotInstalled", &["Gadget"]);
        await_watches("gadgets", 0);

        rig.install(&kind);
        rig.create(merged(rig.make.child(name, "shop", 1), json!({"kind": "Gadget"})));
        rig.await_status("shop", json!({"names": ["web", name]}));
        rig.await_ready(MAIN);
        for resource in [PARENTS, CHILDREN, "gadgets"] {
            await_watches(resource, 1);
        }
        uninstall(&rig, &kind);
    }

    rig.aggregations().delete(MAIN).unwrap();
    await_watches(PARENTS, 0);
    await_watches(CHILDREN, 0);
}

#[test]
fn a_parent_kind_can_come_back_in_another_shape() {
    let rig = Rig::running();
    uninstall(&rig, &Crd::parent());
    rig.await_trouble("KindNotInstalled", &["Parent"]);

    rig.install(&Crd::parent().without_status_subresource());
    rig.add_parent("shop", json!({}));
    rig.await_status("shop", json!({"sum": 1}));
    rig.await_ready(MAIN);
}

#[test]
fn a_missing_right_to_watch_is_named_and_holds_up_only_those_who_need_it() {
    let mut rig = Rig::new();
    rig.proxy = Proxy::start(rig.plane.user_client()).unwrap();
    let (group, role) = (rig.plane.group(), rig.namespace().to_owned());
    let rbac = |kind: &str, rest: Value| {
        let api_version = "rbac.authorization.k8s.io/v1";
        merged(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": role}}), rest)
    };
    let allow = |rig: &Rig, verbs: &[&str]| {
        let rules = json!([
            {"apiGroups": ["", "events.k8s.io", "tributary.dev"], "resources": ["*"], "verbs": ["*"]},
            {"apiGroups": [group], "resources": [PARENTS, "parents/status"], "verbs": ["*"]},
            {"apiGroups": [group], "resources": [CHILDREN], "verbs": verbs},
        ]);
        rig.client().apply(&rbac("ClusterRole", json!({"rules": rules}))).unwrap();
    };
    allow(&rig, &["list"]);
    let binding = json!({
        "roleRef": {"kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "User", "name": ControlPlane::USER}],
    });
    rig.create(rbac("ClusterRoleBinding", binding));
    rig.start(json!({}), &[]);

    rig.await_trouble("WatchFailed", &["cannot watch", CHILDREN, "forbidden"]);
    rig.outside_barrier();
    assert_eq!(rig.writes("shop"), NONE);

    allow(&rig, &["list", "watch"]);
    rig.await_status("shop", json!({"sum": 1}));
    rig.await_ready(MAIN);
}
