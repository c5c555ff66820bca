//! Rules that cannot give a verdict.

use serde_json::json;

use super::readers::Reader::{Any, Named, Rollup};
use super::readers::Readers;
use super::{add, always, apply_rule};
use crate::support::plugin;

#[test]
fn a_faulty_rule_is_named_and_holds_up_no_other_kind() {
    let endless = "cel.bind(l, lists.range(1000), l.all(a, l.all(b, l.all(c, a + b + c >= 0))))";
    let faults = [
        (
            "Unparsed",
            json!({"cel": {"current": "true", "failed": "status.phase.count() > 1"}}),
            "HealthRule unparsed: cel.failed: line 1, column 14, at `count() > 1`: unknown function `count`",
        ),
        (
            "Unclosed",
            json!({"lua": "x = 1\nif x = 2 then end"}),
            "HealthRule unclosed: script:2: 'then' expected near '='",
        ),
        (
            "Looping",
            json!({"lua": "while true do end"}),
            "HealthRule looping: script:1: still running after 10 million steps",
        ),
        (
            "Timed",
            json!({"lua": "return {status = 'Healthy', message = os.date()}"}),
            "HealthRule timed: script:1: a transform cannot read the time: its result is kept until \
             the object changes",
        ),
        (
            "Endless",
            json!({"cel": {"current": endless}}),
            "transform HealthRule endless: ran past its time limit of 1s",
        ),
        (
            "Orphan",
            json!({"plugin": {"name": "later"}}),
            "HealthRule orphan: there is no Plugin named later",
        ),
    ];
    let kinds: Vec<_> = faults.iter().map(|(kind, ..)| *kind).chain(["Widget"]).collect();
    let mut readers = Readers::new(&[Named, Any, Rollup], &kinds);
    let cluster = &mut readers.cluster;
    let mut verdicts = Vec::new();
    for (kind, spec, message) in faults {
        let name = kind.to_lowercase();
        apply_rule(cluster, &name, kind, spec);
        add(cluster, kind, &name, json!({}));
        verdicts.push((name, format!("Unknown: {message}")));
    }
    apply_rule(cluster, "widgets", "Widget", always("Degraded", "still judged"));
    add(cluster, "Widget", "widget", json!({}));
    verdicts.push(("widget".to_owned(), "Degraded: still judged".to_owned()));
    cluster.serve();
    let mut verdicts: Vec<_> = verdicts.iter().map(|(name, said)| (&**name, &**said)).collect();
    readers.await_unhealthy(7, &verdicts);

    let cluster = &readers.cluster;
    apply_rule(cluster, "endless", "Endless", json!({"cel": {"current": "true"}}));
    cluster.create(plugin("later", json!({"source": {"file": "probe.wasm"}})));
    verdicts.retain(|(name, _)| !["endless", "orphan"].contains(name));
    let no_verdict =
        "Unknown: HealthRule orphan: its result has no `health` with a verdict as its `status`";
    verdicts.push(("orphan", no_verdict));
    readers.await_unhealthy(7, &verdicts);
}
