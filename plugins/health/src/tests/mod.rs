mod conventions;
mod kinds;
mod options;
mod pieces;
mod summary;
mod table;
mod unreadable;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tributary_sdk::testing::{self, Case};
use tributary_sdk::{Aggregate, Group, Needs, Subject, Transform};

use crate::Health;

const WIDGET: &str = "example.com/v1/Widget";

fn plugin(config: &str) -> Health {
    testing::configure(config).unwrap()
}

/// An object at generation 2, from `apps/v1/Deployment` or the like and its other fields.
fn object(type_: &str, mut fields: Value) -> Value {
    let (api_version, kind) = type_.rsplit_once('/').unwrap();
    fields["apiVersion"] = api_version.into();
    fields["kind"] = kind.into();
    for (key, default) in
        [("name", json!("x")), ("namespace", json!("ns")), ("generation", json!(2))]
    {
        if fields["metadata"].get(key).is_none() {
            fields["metadata"][key] = default;
        }
    }
    fields
}

/// `expected` is the level, and optionally `: ` and the whole message. `Healthy` asks for evidence,
/// and `Assumed` for none.
#[track_caller]
fn expect(type_: &str, spec: &Value, status: Value, expected: &str) {
    let child = object(type_, json!({"spec": spec, "status": status}));
    let verdict = verdict(&plugin("{}"), &child);
    let (level, message) = expected.split_once(": ").unzip();
    let found = if verdict["assumed"] == true { &json!("Assumed") } else { &verdict["status"] };
    assert_eq!(found, level.unwrap_or(expected), "{verdict} for {child}");
    assert!(message.is_none_or(|message| verdict["message"] == message), "{verdict}");
}

/// A status with these conditions, each written `Type=Status` or `Type=Status/Reason`.
fn conditions(entries: &[&str]) -> Value {
    let entries = entries.iter().map(|entry| {
        let mut parts = entry.split(['=', '/']);
        json!({"type": parts.next(), "status": parts.next(), "reason": parts.next()})
    });
    json!({"observedGeneration": 2, "conditions": entries.collect::<Value>()})
}

fn reduce(plugin: &Health, object: &Value) -> Value {
    testing::transform(plugin, object).unwrap().unwrap()
}

/// The parent's status, having checked that it is the same in pieces.
fn summarise(plugin: &Health, groups: impl IntoIterator<Item = Group>) -> Value {
    let groups: Vec<_> = groups.into_iter().collect();
    let count: usize =
        groups.iter().map(|group| group.objects::<IgnoredAny>().unwrap().len()).sum();
    let case = groups.into_iter().fold(Case::new(json!({})), Case::group);
    let whole = case.run(plugin).unwrap();
    if count > 0 {
        assert_eq!(case.run_in_pieces(plugin, count.div_ceil(10)).unwrap(), whole, "in pieces");
    }
    whole.status.unwrap()
}

/// An object's verdict, having checked that it is the same by every route: whole or cut down to
/// what `check` asks for, and judged by the transform or by the aggregator.
fn verdict(plugin: &Health, object: &Value) -> Value {
    let text = |key: &str| object[key].as_str().unwrap();
    let subject = Subject::source("s", text("apiVersion"), text("kind"));
    let for_transform = project(object, &Transform::check(plugin, &subject).unwrap());
    let for_aggregator = project(object, &Aggregate::check(plugin, &subject).unwrap());

    let reduced = reduce(plugin, object);
    assert_eq!(reduce(plugin, &for_transform), reduced, "an undeclared field was read");
    let alone = |child: &Value| summarise(plugin, [testing::group("s", [child.clone()])]);
    assert_eq!(alone(&for_aggregator), alone(object), "an undeclared field was read");
    assert_eq!(alone(&reduced), alone(object));
    reduced["health"].clone()
}

/// What the host shows of `object` to a plugin with these needs.
fn project(object: &Value, needs: &Needs) -> Value {
    fn keep(value: &Value, paths: &[&[String]]) -> Option<Value> {
        let member = |name: &str, value| {
            let selected = paths.iter().filter(|path| path[0] == name || path[0] == "*");
            keep(value, &selected.map(|path| &path[1..]).collect::<Vec<_>>())
        };
        match value {
            _ if paths.is_empty() => None,
            _ if paths.iter().any(|path| path.is_empty()) => Some(value.clone()),
            Value::Object(map) => Some(
                map.iter().filter_map(|(key, value)| Some((key, member(key, value)?))).collect(),
            ),
            Value::Array(list) => Some(list.iter().map(|value| member("*", value)).collect()),
            _ => None,
        }
    }

    let always =
        ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace", "/metadata/generation"];
    let pointers = needs.pointers().unwrap().iter().map(String::as_str).chain(always);
    let split =
        |pointer: &str| pointer.split('/').skip(1).map(|key| key.replace("~1", "/")).collect();
    let paths: Vec<Vec<String>> = pointers.map(split).collect();
    keep(object, &paths.iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap()
}
