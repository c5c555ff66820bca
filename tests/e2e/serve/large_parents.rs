//! Parents with enough children to be computed in pieces.

use serde_json::json;
use tributary_testkit::Metrics;

use crate::live::Observed;
use crate::support::{Cluster, assert_mentions, component, plugin};

const CHILDREN: i64 = 200;

#[test]
fn a_change_under_a_large_parent_repeats_one_piece_and_explain_says_how_it_is_computed() {
    let mut cluster = Cluster::new();
    cluster
        .serve_with(&cluster.plane.kubeconfig(), |serve| serve.args(["--listen", "127.0.0.1:0"]));
    let live = Observed::new(cluster);
    let cluster = &live.cluster;
    cluster.write_plugin("sum.wasm", &component("tributary-test-pieces"));
    cluster.create(plugin("sum", json!({})));
    cluster.add_parent("shop", json!({}));
    (0..CHILDREN).for_each(|number| _ = cluster.add_child(&format!("c{number}"), "shop", 1));
    let aggregate = |plugin| {
        let status = json!({"fields": ["sum"], "conditions": null});
        cluster.aggregate("main", json!({"plugin": plugin, "status": status}));
    };
    let calls = |function| {
        let metrics = Metrics(cluster.operator().get("/metrics").unwrap().1);
        metrics.sum("tributary_plugin_calls_total", &[("plugin", "sum"), ("function", function)])
    };
    let explained = || live.explain("shop", &[]).stdout;

    aggregate(json!({"name": "sum"}));
    cluster.await_status("shop", json!({"sum": CHILDREN}));
    let pieces = calls("summarize");
    cluster.set_value("c7", 11);
    cluster.await_status("shop", json!({"sum": CHILDREN + 10}));
    assert_eq!((calls("summarize"), calls("aggregate")), (pieces + 1.0, 0.0));
    assert_mentions(
        &explained(),
        &[&format!("Computed: in pieces, {pieces} for its 200 children")],
    );

    cluster.children().delete("c7").unwrap();
    cluster.children().merge_patch("c8", &json!({"metadata": {"labels": null}})).unwrap();
    cluster.await_status("shop", json!({"sum": CHILDREN - 2}));
    cluster.set_spec("shop", json!({"factor": 2}));
    cluster.await_status("shop", json!({"sum": 2 * (CHILDREN - 2)}));

    let cel = |sum| json!({"builtin": "cel", "config": {"status": {"sum": sum}}});
    aggregate(cel("sources.children.map(c, c.spec.value).sum()"));
    cluster.await_status("shop", json!({"sum": CHILDREN - 2}));
    assert_mentions(&explained(), &["Computed: in pieces", "Stored and computed agree"]);
    aggregate(cel("sources.children[0].spec.value"));
    cluster.await_status("shop", json!({"sum": 1}));
    assert_mentions(&explained(), &["Computed: whole, not in pieces: status.sum"]);
}
