//! Validation of specs, and the claims of valid ones.

use std::time::Duration;

use serde_json::{Value, json};

use super::fixture::*;
use crate::{Invalid, Location, PluginRules, Reason, Rules};

#[track_caller]
fn assert_invalid<T>(result: Result<T, Invalid>, path: &str, words: &str) {
    let Err(invalid) = result else { panic!("{path} was accepted, and not with {words:?}") };
    assert!(
        invalid.path == path && invalid.cause.contains(words),
        "{invalid}, not {path}: {words}"
    );
}

fn pods(changes: Value) -> Value {
    merged(source("Pod", json!({"by": "Owner"}), json!({})), changes)
}

fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|at| format!("n{at}")).collect()
}

#[test]
fn a_wrong_scope_is_refused_on_the_parent_and_on_a_source() {
    let no_values = json!({"matchExpressions": [{"key": "a", "operator": "In"}]});
    for (changes, field, words) in [
        (json!({"apiVersion": ""}), "apiVersion", "such as v1 or apps/v1"),
        (json!({"apiVersion": "apps/v1/../x"}), "apiVersion", "not an API version"),
        (json!({"apiVersion": "Apps/v1"}), "apiVersion", "not an API version"),
        (json!({"kind": "1Pod"}), "kind", "such as Deployment"),
        (json!({"kind": "Pod?watch"}), "kind", "not a kind"),
        (json!({"kind": "Tas\u{212a}"}), "kind", "not a kind"),
        (json!({"namespaces": ["a", "*"]}), "namespaces[1]", "lower-case letters"),
        (json!({"namespaces": ["a-"]}), "namespaces[0]", "not a namespace's name"),
        (json!({"selector": {"matchLabels": {"a": "b,c"}}}), "selector", "not a valid label value"),
        (json!({"selector": no_values}), "selector", "In or NotIn with values"),
        (json!({"fields": ["/a", "b"]}), "fields[1]", "must start with `/`"),
        (json!({"transforms": [{}]}), "transforms[0]", "exactly one of builtin and name"),
        (json!({"transforms": [{"builtin": "prunes"}]}), "transforms[0].builtin", "health"),
    ] {
        assert_invalid(rules(json!({"parent": changes})), &format!("spec.parent.{field}"), words);
        let path = format!("spec.sources[0].{field}");
        assert_invalid(rules(json!({"sources": [pods(changes)]})), &path, words);
    }
}

#[test]
fn a_wrong_source_is_refused() {
    let by = |matching: Value| json!({"match": matching});
    let required_lookup = json!({"match": {"by": "Lookup"}, "required": true});
    for (changes, field, words) in [
        (json!({"name": ""}), "name", "not a source's name"),
        (json!({"name": "my pods"}), "name", "not a source's name"),
        (json!({"name": "a".repeat(64)}), "name", "at most 62"),
        (json!({"name": "Job"}), "name", "another source is named"),
        (by(json!({"label": "app"})), "match.label", "does not go with `by: Owner`"),
        (by(json!({"child": "/a"})), "match.child", "does not go with `by: Owner`"),
        (by(json!({"parent": "/a"})), "match.parent", "does not go with `by: Owner`"),
        (by(json!({"by": "Lookup", "via": "Job"})), "match.via", "does not go with `by: Lookup`"),
        (by(json!({"by": "Label"})), "match", "needs `label`"),
        (by(json!({"by": "Field"})), "match", "needs `child`"),
        (by(json!({"by": "Label", "label": "a b"})), "match.label", "not a valid key"),
        (by(json!({"by": "Field", "child": "/a~"})), "match.child", "`~0`"),
        (by(json!({"by": "Field", "child": "/a", "parent": "a"})), "match.parent", "must start"),
        (by(json!({"by": "Selector", "parent": "a"})), "match.parent", "must start"),
        (by(json!({"via": "Pod"})), "match.via", "not the name of an earlier source"),
        (by(json!({"via": "Later"})), "match.via", "not the name of an earlier source"),
        (by(json!({"via": "Job"})), "match.via", "matched by Lookup"),
        (required_lookup, "required", "no keys"),
    ] {
        let job = source("Job", json!({"by": "Lookup"}), json!({}));
        let spec = json!({"sources": [job, pods(changes), pods(json!({"name": "Later"}))]});
        assert_invalid(rules(spec), &format!("spec.sources[1].{field}"), words);
    }
}

#[test]
fn a_wrong_aggregator_is_refused() {
    let plugin = |changes: Value| rules(json!({"plugin": changes}));
    assert_invalid(plugin(json!({"name": null})), "spec.plugin", "exactly one");
    assert_invalid(plugin(json!({"builtin": "health"})), "spec.plugin", "exactly one");
    assert_invalid(plugin(json!({"name": null, "builtin": "x"})), "spec.plugin.builtin", "prune");
}

#[test]
fn a_status_that_cannot_be_owned_is_refused() {
    let pair = |from: &str, to: &str| json!({"from": from, "to": to});
    let to = |to: &str| json!({"fields": [pair("/a", to)]});
    for (changes, field, words) in [
        (json!({"fields": []}), "", "must own something"),
        (json!({"conditions": [""]}), ".conditions[0]", "empty"),
        (json!({"conditions": ["Ready", "Ready"]}), ".conditions[1]", "listed twice"),
        (json!({"fields": [""]}), ".fields[0]", "not the name of a top-level"),
        (json!({"fields": ["a/b"]}), ".fields[0]", "{from: ..., to: ...}"),
        (json!({"fields": ["a", "*"]}), ".fields[1]", "stands alone"),
        (json!({"fields": ["*"], "conditions": ["Ready"]}), ".fields[0]", "stands alone"),
        (json!({"fields": ["a", "a"]}), ".fields[1]", "/status/a overlaps /status/a"),
        (json!({"fields": ["a", pair("", "/status/a/b")]}), ".fields[1]", "overlaps /status/a"),
        (json!({"fields": [pair("", "/status/a/b"), "a"]}), ".fields[1]", "overlaps /status/a/b"),
        (json!({"fields": ["conditions"], "conditions": ["Up"]}), ".fields[0]", "condition Up"),
        (json!({"fields": [pair("a", "/status/a")]}), ".fields[0].from", "must start"),
        (json!({"fields": [pair("/*", "/status/a")]}), ".fields[0].from", "one place"),
        (to("/status/*"), ".fields[0].to", "one place"),
        (to(""), ".fields[0].to", "neither below /status"),
        (to("/status"), ".fields[0].to", "neither below /status"),
        (to("/status/a/"), ".fields[0].to", "neither below /status"),
        (to("/spec/replicas"), ".fields[0].to", "neither below /status"),
        (to("/metadata/labels/a"), ".fields[0].to", "neither below /status"),
        (to("/metadata/annotations"), ".fields[0].to", "one annotation"),
        (to("/metadata/annotations/example.com/a"), ".fields[0].to", "example.com~1health"),
        (to("/metadata/annotations/a b"), ".fields[0].to", "not a valid key"),
        (to("/status/conditions/0"), ".fields[0].to", "owned through `conditions`"),
        (json!({"minInterval": "5"}), ".minInterval", "not a duration"),
        (json!({"unknownAfter": "-1s"}), ".unknownAfter", "not a duration"),
    ] {
        assert_invalid(rules(json!({"status": changes})), &format!("spec.status{field}"), words);
    }
}

#[test]
fn each_list_may_be_as_long_as_the_schema_allows_and_no_longer() {
    let check = |max, path, spec: fn(usize) -> Value| {
        rules(spec(max)).unwrap();
        assert_invalid(rules(spec(max + 1)), path, &format!("at most {max}"));
    };
    check(32, "spec.sources", |count| {
        let names = numbered(count).into_iter();
        json!({"sources": names.map(|name| pods(json!({"name": name}))).collect::<Value>()})
    });
    check(256, "spec.parent.namespaces", |n| json!({"parent": {"namespaces": numbered(n)}}));
    check(1024, "spec.parent.fields", |n| json!({"parent": {"fields": vec!["/a"; n]}}));
    check(
        16,
        "spec.parent.transforms",
        |count| json!({"parent": {"transforms": vec![json!({"name": "a"}); count]}}),
    );
    check(128, "spec.status.fields", |n| json!({"status": {"fields": numbered(n)}}));
    check(64, "spec.status.conditions", |n| json!({"status": {"conditions": numbered(n)}}));
}

#[test]
fn intervals_default_to_a_second_and_five_minutes() {
    let intervals = |spec| {
        rules(spec)
            .map(|rules| (rules.min_interval, rules.unknown_after(Reason::WatchFailed)))
            .unwrap()
    };
    assert_eq!(intervals(json!({})), (Duration::from_secs(1), Duration::from_secs(300)));
    assert_eq!(
        intervals(json!({"status": {"minInterval": "250ms", "unknownAfter": "1h"}})),
        (Duration::from_millis(250), Duration::from_secs(3600))
    );
}

#[test]
fn claims_overlap_only_where_both_own_the_same_part() {
    let fields = |fields: Value| json!({"fields": fields});
    let to = |to: &str| json!({"fields": [{"from": "", "to": to}]});
    let condition = |name: &str| json!({"fields": [], "conditions": [name]});
    let note = to("/metadata/annotations/a");
    for (ours, theirs, expected) in [
        (fields(json!(["a", "b"])), fields(json!(["b"])), Some("/status/b")),
        (fields(json!(["a"])), fields(json!(["ab"])), None),
        (fields(json!(["a"])), to("/status/a/b"), Some("/status/a")),
        (to("/status/a/b"), to("/status/a/c"), None),
        (fields(json!(["a"])), fields(json!(["*"])), Some("/status/a")),
        (condition("Ready"), condition("Ready"), Some("condition Ready")),
        (condition("Ready"), condition("Synced"), None),
        (condition("Ready"), fields(json!(["a"])), None),
        (condition("Ready"), fields(json!(["conditions"])), Some("condition Ready")),
        (condition("Ready"), fields(json!(["*"])), Some("condition Ready")),
        (note.clone(), note.clone(), Some("/metadata/annotations/a")),
        (note.clone(), fields(json!(["*"])), None),
    ] {
        let [ours, theirs] = [ours, theirs].map(|status| rules(json!({"status": status})).unwrap());
        assert_eq!(theirs.claim("theirs").overlap(&ours).as_deref(), expected);
        assert_eq!(ours.claim("ours").overlap(&theirs).is_some(), expected.is_some());
    }
}

#[test]
fn a_claim_covers_every_version_of_its_kind_and_no_other_kind() {
    let claim = rules(json!({})).unwrap().claim("ours");
    let overlaps = |parent| claim.overlap(&rules(json!({"parent": parent})).unwrap()).is_some();
    assert!(overlaps(json!({"apiVersion": "test/v2"})));
    assert!(!overlaps(json!({"apiVersion": "other/v1"})));
    assert!(!overlaps(json!({"kind": "Other"})));
}

#[test]
fn a_claim_selects_by_namespace_and_labels() {
    let parent = json!({"namespaces": ["a"], "selector": {"matchLabels": {"tier": "web"}}});
    let claim = rules(json!({"parent": parent})).unwrap().claim("ours");
    let fixture = Fixture::new(json!({}), []);
    let selects = |key, tier: &str| {
        claim.selects(fixture.parent(object("App", key, labelled(json!({"tier": tier})))).entry())
    };
    assert!(selects("a/x", "web") && selects("cluster-scoped", "web"));
    assert!(!selects("b/x", "web") && !selects("a/x", "db"));
}

#[test]
fn a_conflict_needs_both_a_shared_parent_and_a_shared_part() {
    let older = rules(json!({"parent": {"namespaces": ["a"]}})).unwrap().claim("older");
    let conflict = |key, field: &str| {
        let fixture = Fixture::owning("App", json!({"fields": [field]}));
        let parent = fixture.parent(object("App", key, json!({})));
        older.conflict(fixture.reconciler.rules(), parent.entry()).map(|failure| failure.message)
    };
    assert_eq!(conflict("a/x", "value").unwrap(), "the older Aggregation older owns /status/value");
    assert_eq!(conflict("b/x", "value"), None);
    assert_eq!(conflict("a/x", "other"), None);
}

fn plugin_rules(changes: Value) -> Result<PluginRules, Invalid> {
    let spec = merged(json!({"source": {"file": "a.wasm"}}), changes);
    PluginRules::new(&serde_json::from_value(spec).unwrap())
}

#[test]
fn a_wrong_plugin_spec_is_refused() {
    let limit = |name: &str, value: &str| json!({"limits": {name: value}});
    for (changes, field, words) in [
        (json!({"source": {"file": null}}), "source", "exactly one"),
        (json!({"source": {"configMap": {"name": "a"}}}), "source", "exactly one"),
        (json!({"source": {"image": "registry.example/a"}}), "source", "exactly one"),
        (json!({"source": {"plainHttp": true}}), "source", "go with image"),
        (
            json!({"source": {"file": null, "image": "registry.example/a", "interval": "999ms"}}),
            "source.interval",
            "at least 1s",
        ),
        (json!({"sha256": "abc"}), "sha256", "64 hexadecimal digits"),
        (json!({"sha256": "g".repeat(64)}), "sha256", "64 hexadecimal digits"),
        (limit("timeout", "soon"), "limits.timeout", "not a duration"),
        (limit("timeout", "0"), "limits.timeout", "above zero"),
        (limit("timeout", "60001ms"), "limits.timeout", "at most 1m"),
        (limit("memory", "1MB"), "limits.memory", "not a size"),
        (limit("memory", "0"), "limits.memory", "above zero"),
        (limit("memory", "4294967297"), "limits.memory", "at most 4Gi"),
        (limit("output", "0Mi"), "limits.output", "above zero"),
        (limit("output", "67108865"), "limits.output", "at most 64Mi"),
    ] {
        assert_invalid(plugin_rules(changes), &format!("spec.{field}"), words);
    }
    plugin_rules(json!({"limits": {"timeout": "1m", "memory": "4Gi", "output": "64Mi"}})).unwrap();
}

#[test]
fn a_config_maps_key_defaults_to_plugin_wasm() {
    let rules = plugin_rules(json!({"source": {"file": null, "configMap": {"name": "a"}}}));
    let expected = Location::ConfigMap { name: "a".into(), key: "plugin.wasm".into() };
    assert_eq!(rules.unwrap().location, expected);
}

#[test]
fn a_wrong_controller_is_refused() {
    let kind = |name: &str, api_version: &str, kind: &str| json!({"name": name, "apiVersion": api_version, "kind": kind});
    let validate = |name: &str, changes: Value| {
        let base = json!({
            "parent": {"apiVersion": "example.com/v1", "kind": "App"},
            "children": [kind("jobs", "batch/v1", "Job")],
            "plugin": {"name": "any"},
        });
        Rules::of_controller(name, &serde_json::from_value(merged(base, changes)).unwrap())
    };
    let through_children = pods(json!({"match": {"by": "Owner", "via": "jobs"}}));
    assert!(validate("apps", json!({"sources": [through_children]})).is_ok());
    assert_invalid(validate(&"a".repeat(64), json!({})), "metadata.name", "at most 63");

    let twice = [kind("old", "batch/v1beta1", "Job"), kind("new", "batch/v1", "Job")];
    let claims = merged(kind("data", "v1", "PersistentVolumeClaim"), json!({"update": "Recreate"}));
    let account = json!({"namespace": "shop", "name": "a:b"});
    for (changes, path, words) in [
        (json!({"children": []}), "spec.children", "at least one"),
        (json!({"children": twice}), "spec.children[1]", "Job.batch is listed twice"),
        (json!({"children": [claims]}), "spec.children[0].update", "needs `prune: true`"),
        (json!({"sources": [pods(json!({"name": "jobs"}))]}), "spec.children[0].name", "is named"),
        (json!({"serviceAccount": account}), "spec.serviceAccount.name", "not the name"),
        (json!({"status": {}}), "spec.status", "must own something"),
    ] {
        assert_invalid(validate("apps", changes), path, words);
    }
}
