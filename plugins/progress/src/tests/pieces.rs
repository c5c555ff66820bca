//! A parent that is computed in pieces.

use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use tributary_sdk::{Input, Needs, Output, Pieces, Result};

use super::*;

/// Few, so that tasks are joined across pieces. The last two differ inside a character.
fn names() -> impl Strategy<Value = &'static str> {
    select(&["", "run", "run-1", "run-12", "run-\"", "run-é", "run-è"][..])
}

fn reports() -> impl Strategy<Value = &'static str> {
    let largest = "18446744073709551615/18446744073709551615";
    select(vec!["", "0/5", "2/5", "2/9", "5/5", largest])
}

fn phases() -> impl Strategy<Value = &'static str> {
    select(&["Running", "Running", "Succeeded", "Failed"][..])
}

fn children() -> impl Strategy<Value = Value> {
    let namespaces = select(&[Some("ci"), Some("ci"), Some(""), None][..]);
    (0..5, namespaces, names(), option::of(names()), phases(), reports()).prop_map(
        |(shape, namespace, name, task, phase, report)| {
            let mut child = match shape {
                0 => json!({"kind": "Job"}),
                1 | 2 => result(name, report),
                _ => pod(name, phase, json!({NODE_ID: task, PROGRESS: report})),
            };
            child["phase"] = phase.into();
            child["metadata"]["namespace"] = namespace.into();
            child
        },
    )
}

fn groups() -> impl Strategy<Value = Group> {
    let freshness = prop_oneof![
        8 => Just(Freshness::Current),
        3 => Just(Freshness::Stale),
        1 => Just(Freshness::Unknown),
    ];
    (select(&["eu", "local"][..]), freshness, vec(children(), 1..12)).prop_map(
        |(cluster, freshness, children)| {
            let mut group = testing::group("tasks", children);
            group.cluster = cluster.into();
            group.freshness = freshness;
            group
        },
    )
}

fn parents() -> impl Strategy<Value = Value> {
    let nodes = (phases(), reports()).prop_map(|(phase, report)| node(phase, report));
    (phases(), reports(), btree_map(names(), nodes, 0..4)).prop_map(|(phase, stored, nodes)| {
        json!({"status": {"phase": phase, "progress": stored, "nodes": nodes}})
    })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn the_sum_is_the_same_wherever_the_cuts_fall(parent in parents(), groups in vec(groups(), 1..4)) {
        let plugin = Progress::default();
        let case = groups.into_iter().fold(Case::new(parent), Case::group);
        let whole = case.run(&plugin).unwrap();
        for size in [1, 3, 8] {
            prop_assert_eq!(&case.run_in_pieces(&plugin, size).unwrap(), &whole, "size {}", size);
        }
    }
}

#[test]
fn no_change_to_the_parent_discards_a_partial_result() {
    assert_eq!(Progress::default().check_pieces().unwrap(), Needs::identity());
}

#[test]
fn a_task_adds_little_more_than_the_end_of_its_name_to_a_partial_result() {
    struct Partial;
    impl Aggregate for Partial {
        fn aggregate(&self, input: &Input) -> Result<Output> {
            Output::status(&json!({"tasks": Progress::default().summarize(input)?}))
        }
    }

    let size = |count: usize| {
        let names = (0..count).map(|n| format!("nightly-build-{n:03}"));
        let children = names.flat_map(|name| [running(&name, "0/5"), result(&name, "2/5")]);
        let case = Case::new(json!({})).children("tasks", children);
        case.run(&Partial).unwrap().status.unwrap().to_string().len()
    };
    assert_eq!(size(102) - size(101), r#","101""#.len());
}
