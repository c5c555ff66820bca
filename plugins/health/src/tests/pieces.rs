//! A parent that is computed in pieces.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use tributary_sdk::cache::Filter;
use tributary_sdk::testing::{Case, group};
use tributary_sdk::{Aggregate, Freshness, Group, Input, Output, Pieces, Result};

use super::{WIDGET, object, plugin};
use crate::Health;

const LEVELS: [&str; 6] = ["Healthy", "Suspended", "Progressing", "Missing", "Degraded", "Unknown"];

/// Few values of each field, so that the list of the worst has ties.
fn children() -> impl Strategy<Value = Value> {
    let messages = vec![String::new(), "A".into(), "\"],\n".into(), "é".repeat(300)];
    let kinds = select(&["A", "B", "C", "D", "E"][..]);
    (0..7, kinds, select(&["x", "y"][..]), select(&LEVELS[..]), select(messages)).prop_map(
        |(shape, kind, name, level, message)| {
            let custom = format!("example.com/v1/{kind}");
            let (type_, mut fields) = match shape {
                0 => (&*custom, json!({"status": {"colour": "teal"}})),
                1 => ("v1/Secret", json!({"tributary.dev/unreadable": "forbidden"})),
                2 | 3 => (
                    "v1/PersistentVolumeClaim",
                    json!({"spec": {"storageClassName": kind}, "status": {"phase": "Pending"}}),
                ),
                _ => (&*custom, json!({"health": {"status": level, "message": message}})),
            };
            fields["metadata"]["name"] = name.into();
            object(type_, fields)
        },
    )
}

fn groups() -> impl Strategy<Value = Vec<Group>> {
    use Freshness::{Absent, Current, Stale, Unknown};
    let place = (select(&["one", "two"][..]), select(&["eu", "local"][..]));
    let freshness = select(&[Current, Current, Current, Current, Stale, Unknown, Absent][..]);
    let content = (freshness, prop_oneof![1 => Just(vec![]), 4 => vec(children(), 1..20)], 0..3);
    btree_map(place, content, 1..4).prop_map(|groups| {
        let build = |((source, cluster), (freshness, children, missing)): ((_, &str), _)| {
            let mut group = group(source, children);
            group.cluster = cluster.into();
            group.freshness = freshness;
            group.missing = (0..missing).map(|n| format!("key-{n}")).collect();
            group
        };
        groups.into_iter().map(build).collect()
    })
}

fn configs() -> impl Strategy<Value = &'static str> {
    select(
        &[
            "{}",
            r#"{"sourceKinds": {"one": "Gear", "classes": "StorageClass"}}"#,
            r#"{"sourceKinds": {"classes": "StorageClass"}, "waitForFirstConsumer": ["B"]}"#,
            r#"{"unrecognized": "Unknown", "waitForFirstConsumer": ["B"]}"#,
        ][..],
    )
}

/// Which classes bind on first use differs between the clusters.
fn storage_classes(source: &str, filter: &Filter) -> Result<Vec<Group>> {
    let waits = (filter.cluster.as_deref() == Some("eu")) == (filter.name.as_deref() == Some("A"));
    let mode = if waits { "WaitForFirstConsumer" } else { "Immediate" };
    Ok(vec![group(source, [json!({"volumeBindingMode": mode})])])
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn the_status_is_the_same_wherever_the_cuts_fall(config in configs(), groups in groups()) {
        prop_assume!(groups.iter().any(|group| group.json() != "[]"));
        let health = plugin(config);
        let case = groups.into_iter().fold(Case::new(json!({})), Case::group).cache(storage_classes);
        let whole = case.run(&health).unwrap();
        for size in [1, 4, 13] {
            prop_assert_eq!(&case.run_in_pieces(&health, size).unwrap(), &whole, "size {}", size);
        }
    }
}

#[test]
fn a_partial_result_does_not_grow_with_the_children() {
    struct Partial(Health);
    impl Aggregate for Partial {
        fn aggregate(&self, input: &Input) -> Result<Output> {
            Output::status(&self.0.summarize(input)?)
        }
    }

    let size = |count: usize| {
        let children = (0..count).map(|n| {
            let health = json!({"status": LEVELS[n % 2], "message": "why", "assumed": n % 2 == 0});
            let mut fields = json!({"metadata": {"name": format!("{n:03}")}, "health": health});
            if n % 3 == 0 {
                fields["unusedClaimOf"] = "local".into();
            }
            object(WIDGET, fields)
        });
        let health = plugin(r#"{"sourceKinds": {"classes": "StorageClass"}}"#);
        let case = Case::new(json!({})).children("s", children);
        let partial = case.run(&Partial(health)).unwrap().status.unwrap().to_string();
        partial.bytes().filter(|byte| !byte.is_ascii_digit()).count()
    };
    assert_eq!(size(600), size(100));
}
