//! A parent that is computed in pieces.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use tributary_sdk::{Input, Needs, Output};

use super::*;

const ANNOTATION: &str = "resourcetemplate.karmada.io/generation";
const CUSTOM: &str = "example.com/v1/Database";

/// One kind for each way to merge.
const TYPES: [&str; 7] = [
    "apps/v1/DaemonSet",
    "apps/v1/Deployment",
    "batch/v1/CronJob",
    "batch/v1/Job",
    "networking.k8s.io/v1/Ingress",
    "v1/Pod",
    CUSTOM,
];

fn empty(type_: &str) -> Hub {
    let config = json!({
        "sum": ["replicas", "load", "disk"], "min": ["availableReplicas"], "max": ["startTime"],
        "conditions": ["Available"], "anyConditions": ["Failed"],
    });
    Hub::new(type_).config(if type_ == CUSTOM { config } else { json!({}) })
}

/// A status with the fields of every kind, whose values depend on `n`.
fn status(n: usize) -> Value {
    let pick = |stride: usize, choices: Value| {
        let choices = choices.as_array().unwrap();
        choices[n / stride % choices.len()].clone()
    };
    let count = |stride| pick(stride, json!([2, 2, 0, 1, null]));
    let time = |stride| {
        pick(stride, json!(["2026-01-01T01:00:00.5Z", "2026-01-01T02:00:00+01:00", NOW, null]))
    };
    let condition = |type_: &str, stride| {
        let status = pick(stride, json!(["True", "False", "True", "Unknown"]));
        let reason = pick(17, json!(["ProgressDeadlineExceeded", "DeploymentPaused", "", "Other"]));
        json!({"type": type_, "status": status, "reason": reason})
    };
    json!({
        "observedGeneration": pick(19, json!([2, 2, 2, 2, 1])),
        "replicas": count(1), "updatedReplicas": count(2), "availableReplicas": count(3),
        "terminatingReplicas": pick(7, json!([null, null, 0])), "succeeded": count(11),
        "numberAvailable": pick(1, json!([1, 2, i32::MAX])),
        "load": pick(2, json!([0.1, 0.7, 1, 1e16])), "disk": pick(3, json!(["1Gi", "1G", 5, "1m"])),
        "startTime": time(1), "completionTime": time(5), "lastScheduleTime": time(3),
        "phase": pick(1, json!(["Running", "Succeeded", "Running", "Novel", null])),
        "active": [{"name": pick(1, json!(["a", "b"])), "resourceVersion": n}],
        "loadBalancer": {"ingress": [{"ip": pick(1, json!(["a", "b"])), "ports": [n % 3]}]},
        "conditions": [
            condition("Available", 1), condition("Progressing", 3), condition("Complete", 13),
            condition("Failed", 5),
        ],
    })
}

fn changes() -> impl Strategy<Value = Value> {
    (0..100_000_usize, 0..12).prop_map(|(n, revision)| match revision {
        0 => json!({"status": status(n), "spec": old_image()}),
        1 => json!({"status": status(n), "metadata": {"annotations": {ANNOTATION: "4"}}}),
        _ => json!({"status": status(n)}),
    })
}

/// Clusters come in any order and more than once, as they do with several sources.
fn hubs() -> impl Strategy<Value = Hub> {
    let member = || (0..20, 0..16, changes());
    let members = prop_oneof![vec(member(), 1..5), vec(member(), 20..40)];
    (select(&TYPES[..]), select(vec![0, 4]), members).prop_map(|(type_, observed, members)| {
        let hub = empty(type_).parent(json!({"status": {"observedGeneration": observed}}));
        members.into_iter().fold(hub, |hub, (cluster, state, change)| {
            let cluster = format!("m{cluster}");
            let hub = hub.changed_copy(&cluster, change);
            match state {
                0 => hub.stale(),
                1 => hub.missing(&cluster),
                2 => hub.unknown("never"),
                _ => hub,
            }
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn the_status_is_the_same_wherever_the_cuts_fall(hub in hubs()) {
        let (case, plugin) = (hub.case(), hub.plugin().unwrap());
        let whole = case.run(&plugin).unwrap();
        for size in [1, 3, 16] {
            prop_assert_eq!(&case.run_in_pieces(&plugin, size).unwrap(), &whole, "size {}", size);
        }
    }
}

#[test]
fn only_the_parents_revision_is_asked_for_and_never_its_status() {
    let needs = |config| Hub::new("v1/Pod").config(config).plugin().unwrap().check_pieces();
    assert_eq!(
        needs(json!({"compare": ["/spec/a"]})).unwrap(),
        Needs::fields(["/spec/a", "/metadata/generation"])
    );
    assert_eq!(
        needs(json!({"compare": [], "generationAnnotation": ""})).unwrap(),
        Needs::identity()
    );
    for pointer in ["/status/phase", "/*/phase"] {
        let error = needs(json!({"compare": [pointer]})).unwrap_err().to_string();
        assert!(error.starts_with(&format!("`compare` has {pointer}, ")), "{error}");
    }
}

#[test]
fn a_partial_result_grows_with_the_copies_only_if_it_lists_their_values() {
    struct Partial(Workload);
    impl Aggregate for Partial {
        fn aggregate(&self, input: &Input) -> Result<Output> {
            Output::status(&self.0.summarize(input)?)
        }
    }

    for type_ in TYPES {
        let size = |count: usize| {
            let hub = (0..count).fold(empty(type_), |hub, n| hub.copy(&format!("m{n}"), status(3)));
            let partial = hub.case().run(&Partial(hub.plugin().unwrap())).unwrap().status.unwrap();
            partial.to_string().bytes().filter(|byte| !byte.is_ascii_digit()).count()
        };
        assert_eq!(size(24) > size(12), [CUSTOM, "batch/v1/CronJob"].contains(&type_), "{type_}");
    }
}
