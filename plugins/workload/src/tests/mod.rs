mod custom;
mod deployment;
mod kinds;
mod pieces;

use serde_json::{Value, json};
use tributary_pointer::Pointer;
use tributary_sdk::testing::{self, Case};
use tributary_sdk::{Aggregate, Freshness, Group, Pieces, Result, Subject};

use crate::Workload;

const NOW: &str = "2026-01-01T12:00:00Z";

/// A parent at generation 5, and its copies at generation 2.
#[derive(Clone, Debug)]
struct Hub {
    config: Value,
    parent: Value,
    groups: Vec<Group>,
}

impl Hub {
    /// From `apps/v1/Deployment` or the like.
    fn new(type_: &str) -> Self {
        let (api_version, kind) = type_.rsplit_once('/').unwrap();
        let parent = json!({
            "apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "generation": 5},
            "spec": {"replicas": 2, "template": {"spec": {"containers": [{"image": "web:2"}]}}},
        });
        Self { config: json!({}), parent, groups: Vec::new() }
    }

    fn config(self, config: Value) -> Self {
        Self { config, ..self }
    }

    fn parent(mut self, change: Value) -> Self {
        overlay(&mut self.parent, change);
        self
    }

    /// Adds a faithful copy with this status.
    fn copy(self, cluster: &str, status: Value) -> Self {
        self.changed_copy(cluster, json!({"status": status}))
    }

    fn changed_copy(self, cluster: &str, change: Value) -> Self {
        let mut copy = self.parent.clone();
        copy["status"] = Value::Null;
        copy["metadata"]["generation"] = 2.into();
        overlay(&mut copy, change);
        self.group(cluster, vec![copy])
    }

    fn group(mut self, cluster: &str, objects: Vec<Value>) -> Self {
        let mut group = testing::group("copies", objects);
        group.cluster = cluster.into();
        self.groups.push(group);
        self
    }

    /// Sets the freshness of the last group.
    fn being(mut self, freshness: Freshness) -> Self {
        self.groups.last_mut().unwrap().freshness = freshness;
        self
    }

    fn stale(self) -> Self {
        self.being(Freshness::Stale)
    }

    fn unknown(self, cluster: &str) -> Self {
        self.group(cluster, Vec::new()).being(Freshness::Unknown)
    }

    fn missing(self, cluster: &str) -> Self {
        let mut hub = self.group(cluster, Vec::new());
        hub.groups.last_mut().unwrap().missing.push("web".into());
        hub
    }

    /// The result, having checked that it is the same from the declared fields alone, with the
    /// groups in another order, and when it is fed back later.
    #[track_caller]
    fn status(&self) -> Value {
        let status = self.run(NOW).unwrap().unwrap();
        assert_eq!(self.projected().run(NOW).unwrap().unwrap(), status, "an undeclared read");

        let mut again = self.clone();
        again.parent["status"] = status.clone();
        let fed_back = again.run("2026-01-02T00:00:00Z").unwrap();
        assert_eq!(fed_back.as_ref().unwrap_or(&status), &status, "unstable when fed back");
        status
    }

    fn error(&self) -> String {
        self.run(NOW).unwrap_err().to_string()
    }

    /// The result of one call, having checked that it is the same in pieces.
    fn run(&self, now: &str) -> Result<Option<Value>> {
        let plugin = self.plugin()?;
        plugin.check(&self.subject(None))?;
        let case = self.case().now(now);
        let whole = case.run(&plugin);
        if plugin.check_pieces().is_ok() && self.groups.iter().any(|group| group.json() != "[]") {
            assert_eq!(
                case.run_in_pieces(&plugin, 1).ok().as_ref(),
                whole.as_ref().ok(),
                "in pieces"
            );
        }
        Ok(whole?.status)
    }

    fn case(&self) -> Case {
        self.groups.iter().cloned().fold(Case::new(self.parent.clone()), Case::group)
    }

    fn plugin(&self) -> Result<Workload> {
        testing::configure(&self.config.to_string())
    }

    fn subject(&self, source: Option<&str>) -> Subject {
        let text = |key: &str| self.parent[key].as_str().unwrap();
        let mut subject = Subject::parent(text("apiVersion"), text("kind"));
        subject.source = source.map(Into::into);
        subject
    }

    fn projected(&self) -> Self {
        let show = |source, object: &Value| {
            let needs = self.plugin().unwrap().check(&self.subject(source)).unwrap();
            let always = ["/apiVersion", "/kind", "/metadata/name", "/metadata/generation"];
            let pointers = needs.pointers().unwrap().iter().cloned().chain(always.map(Into::into));
            let pointers: Vec<_> = pointers.map(|text| Pointer::try_from(text).unwrap()).collect();
            keep(object, &pointers.iter().map(Pointer::segments).collect::<Vec<_>>()).unwrap()
        };
        let groups = self.groups.iter().rev().map(|whole| {
            let objects = whole.objects::<Value>().unwrap();
            let mut group =
                testing::group("copies", objects.iter().map(|object| show(Some("s"), object)));
            group.cluster.clone_from(&whole.cluster);
            group.missing.clone_from(&whole.missing);
            group.freshness = whole.freshness;
            group
        });
        Self { parent: show(None, &self.parent), groups: groups.collect(), ..self.clone() }
    }
}

fn keep(value: &Value, paths: &[&[String]]) -> Option<Value> {
    let member = |name: &str, value| {
        let selected = paths.iter().filter(|path| path[0] == name || path[0] == "*");
        keep(value, &selected.map(|path| &path[1..]).collect::<Vec<_>>())
    };
    match value {
        _ if paths.is_empty() => None,
        _ if paths.iter().any(|path| path.is_empty()) => Some(value.clone()),
        Value::Object(map) => {
            Some(map.iter().filter_map(|(key, value)| Some((key, member(key, value)?))).collect())
        }
        Value::Array(list) => Some(list.iter().map(|value| member("*", value)).collect()),
        _ => None,
    }
}

fn overlay(base: &mut Value, change: Value) {
    match change {
        Value::Object(members) if base.is_object() => {
            members.into_iter().for_each(|(key, value)| overlay(&mut base[key], value));
        }
        change => *base = change,
    }
}

/// `Status/Reason: message`.
fn said(status: &Value, type_: &str) -> String {
    let text = |key| crate::copy::condition(status, type_)[key].as_str().unwrap_or("-");
    format!("{}/{}: {}", text("status"), text("reason"), text("message"))
}

fn old_image() -> Value {
    json!({"template": {"spec": {"containers": [{"image": "web:1"}]}}})
}
