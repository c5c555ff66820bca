//! The guide to a CI gate: its commands, and its comparison with Helm and kubectl.

use std::{fs, thread};

use anyhow::Context;
use serde_json::{Value, json};
use tributary_testkit::{ControlPlane, Daemon, cargo};

use super::fixture::{PULL_FAILURE, Place, Shell, crashing, stuck};
use crate::support::{assert_mentions, wait_for};

fn page(path: &str) -> String {
    fs::read_to_string(cargo::workspace().join(path)).unwrap()
}

/// The first shell block of a page that has this text.
fn example(path: &str, text: &str) -> String {
    let page = page(path);
    let mut blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    blocks.find(|block| block.contains(text)).unwrap().to_owned()
}

/// Plays the kubelet for the Pod that the controllers make for a release.
fn set_pod_status(place: &Place, status: &Value) {
    let pods = place.client.resource("v1", "Pod", &place.namespace);
    let pod = wait_for("the release's Pod", || pods.list()?.pop().context("there is none"));
    place.set_status(&pod, status);
}

/// The controllers would act on what other tests have left, so this test has a control plane of its own.
#[test]
fn the_guides_gate_passes_a_good_release_and_names_the_cause_where_helm_and_kubectl_time_out() {
    let plane = ControlPlane::start().unwrap();
    let controllers = ["deployment-controller", "replicaset-controller"];
    let _controllers = Daemon::controller_manager(&plane, &controllers, &[]).unwrap();
    let place = |namespace: &str| Place {
        client: plane.client().clone(),
        kubeconfig: plane.kubeconfig(),
        namespace: namespace.to_owned(),
    };
    let unscheduled = json!({"conditions": [{
        "type": "PodScheduled",
        "status": "False",
        "reason": "Unschedulable",
        "message": "0/3 nodes are available: 3 Insufficient cpu.",
    }]});
    let no_secret = "secret \"database\" not found";
    let faults = [
        (
            "image",
            "image=registry.example/shop:typo",
            stuck("ImagePullBackOff", PULL_FAILURE),
            PULL_FAILURE,
        ),
        (
            "crash",
            "",
            crashing("DATABASE_URL is not set"),
            "exited with code 1: DATABASE_URL is not set",
        ),
        ("capacity", "cpu=64", unscheduled, "3 Insufficient cpu"),
        ("secret", "", stuck("CreateContainerConfigError", no_secret), no_secret),
    ];
    thread::scope(|scope| {
        scope.spawn(|| pass_the_gate(&place("shop")));
        for (namespace, values, status, cause) in &faults {
            scope.spawn(|| compare(&place(namespace), values, status, cause));
        }
    });
}

fn pass_the_gate(place: &Place) {
    let (shell, guide) = (Shell::new(&place.kubeconfig), "docs/guides/ci.md");
    let gate = shell.start(&example(guide, "helm upgrade"));
    gate.await_progress("Deployment/shop  Progressing");
    let ready = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    set_pod_status(place, &ready);
    assert_mentions(&gate.end().succeeds().stdout, &["Healthy: 3 of 3 healthy"]);
    shell.run(&example(guide, "helm template")).succeeds();

    shell.run(&example("docs/reference/status.md", "ln -s")).succeeds();
    let help = shell.run("kubectl tributary status --help").succeeds().stdout;
    assert_mentions(
        &help,
        &["Usage: kubectl tributary status", "| kubectl tributary status -n shop"],
    );

    shell.run("kubectl delete service shop -n shop").succeeds();
    shell.run("kubectl wait -n shop --for condition=Available deployment/shop").succeeds();
    let incomplete =
        shell.run("kubectl tributary status -n shop --helm-release shop").exits(1, &[]);
    assert_mentions(&incomplete.stdout, &["Service/shop  Missing: it does not exist"]);
}

/// With `--nocapture`, this prints what the guide quotes.
fn compare(place: &Place, values: &str, pod_status: &Value, cause: &str) {
    let (shell, namespace) = (Shell::new(&place.kubeconfig), &place.namespace);
    let upgrade = format!("helm upgrade --install shop ./chart -n {namespace} --set '{values}'");
    shell.run(&format!("{upgrade} --create-namespace")).succeeds();
    set_pod_status(place, pod_status);

    let ours = place.status("--helm-release shop --wait --timeout 1s").exits(1, &["Timed out"]);
    assert_mentions(&ours.stdout, &[cause]);
    assert_mentions(&page("docs/guides/ci.md"), &[cause]);
    let mut record = format!("{}{}", ours.stderr, ours.stdout);
    let others = [
        format!(
            "kubectl wait -n {namespace} --for condition=Available deployment/shop --timeout 1s"
        ),
        format!("{upgrade} --wait --timeout 2s"),
    ];
    for command in others {
        let theirs = shell.run(&command).exits(1, &[]);
        let said = theirs.stdout + &theirs.stderr;
        assert!(said.contains("timed out") || said.contains("deadline exceeded"), "{said}");
        assert!(!said.contains(cause) && !said.contains("Pod"), "{said}");
        record += &format!("$ {command}\n{said}");
    }
    println!("{record}");
}
