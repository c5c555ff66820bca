//! What inventories cost the API server.

use serde_json::json;
use tributary_testkit::proxy::{Proxy, Requests};

use super::{VIEWER, Verdict, bind, config_map, judging, reference, run_deployment};
use crate::support::{Cluster, Crd, wait_for_value};

#[test]
fn a_kind_is_watched_once_by_metadata_where_that_is_enough_and_only_while_a_parent_needs_it() {
    let mut cluster = Cluster::with_kinds(&[Crd::parent()]);
    let proxy = Proxy::start(cluster.client()).unwrap();
    let watches = ["configmaps", "deployments", "secrets"].map(|kind| proxy.watches(kind));
    let await_open = |expected: [usize; 3]| {
        wait_for_value("the open watches", expected, || {
            Ok(watches.each_ref().map(|one| one.open()))
        });
    };
    bind(&cluster, VIEWER, "cluster-admin");
    let other = cluster.add_namespace("other");
    let owners = [(&cluster.make, "a"), (&cluster.make, "b"), (&other, "c")].map(|(make, name)| {
        let settings = cluster.create(config_map(make, name));
        let web = run_deployment(cluster.client(), make, name, json!({}));
        let spec = json!({"resourceRefs": [reference(&settings), reference(&web)]});
        cluster.create(make.parent(name, spec))
    });
    cluster.create(cluster.make.rollup("a", json!({"inventoryOf": reference(&owners[0])})));
    cluster.aggregate("composed", judging(json!([{"inventory": {"format": "Crossplane"}}])));
    cluster.serve_with(&proxy.kubeconfig(), |serve| serve);
    let last = Verdict::of(cluster.client().resource_of(&owners[2]), "c", "Ready");
    for verdict in [&Verdict::of_parent(&cluster, "b"), &last, &Verdict::of_rollup(&cluster, "a")] {
        verdict.becomes("Healthy", &["2 of 2 healthy"]);
    }

    await_open([1, 1, 0]);
    for (kind, is_metadata_enough) in [("configmaps", true), ("deployments", false)] {
        let requests = [Requests::list(kind), Requests::watch(kind)];
        for request in requests.iter().flat_map(|filter| proxy.requests(filter)) {
            let accept = request.header("accept").unwrap_or_default();
            assert_eq!(
                accept.contains("PartialObjectMetadata"),
                is_metadata_enough,
                "{kind}: {accept}"
            );
        }
    }
    let status = json!({"sources": [{"state": "Current", "kinds": 2}]});
    cluster.await_status_in(&cluster.aggregations(), "composed", status);

    // No parent needs ConfigMaps now, and one still needs Deployments.
    cluster.set_spec("a", json!({"resourceRefs": []}));
    cluster.parents().delete("b").unwrap();
    let only_web = json!({"spec": {"resourceRefs": [owners[2]["spec"]["resourceRefs"][1]]}});
    last.kind.merge_patch("c", &only_web).unwrap();
    await_open([0, 1, 0]);
    last.kind.delete("c").unwrap();
    await_open([0, 0, 0]);

    cluster.set_spec("a", owners[0]["spec"].clone());
    Verdict::of_rollup(&cluster, "a").becomes("Healthy", &["2 of 2 healthy"]);
    Verdict::of_parent(&cluster, "a").becomes("Healthy", &["2 of 2 healthy"]);
    await_open([1, 1, 0]);
}
