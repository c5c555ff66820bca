//! Kinds that are found at run time in a member cluster.

use std::fs;

use serde_json::json;
use tributary_testkit::Member;

use super::{
    Verdict, all_become, config_map, delete, judging, reference, references, run_deployment,
    set_available,
};
use crate::support::{Cluster, Crd, TRIBUTARY, merged};

#[test]
fn inventory_and_any_kind_read_a_member_s_own_kinds_and_are_unknown_while_it_is_stale() {
    let mut hub = Cluster::with_kinds(&[Crd::parent()]);
    let make = hub.make.clone();
    let mut member = Member::start(&hub.plane).unwrap();
    let remote = member.client().clone();
    let metadata = json!({"name": make.namespace});
    remote.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})).unwrap();
    remote.install_crd(&Crd::child().without_status().manifest(&hub.plane.group())).unwrap();
    let labelled = json!({"metadata": {"labels": {"parent": "shop"}}});
    let web = run_deployment(&remote, &make, "web", labelled.clone());
    let child = remote.create(&make.child("one", "shop", 1)).unwrap();
    let settings = merged(config_map(&make, "settings"), labelled);
    hub.create(settings.clone());
    hub.add_parent(
        "shop",
        json!({"refs": [reference(&web), reference(&child), reference(&settings)]}),
    );

    let data = json!({"stringData": {"value": fs::read_to_string(member.kubeconfig()).unwrap()}});
    hub.create(make.object("v1", "Secret", "eu", data));
    hub.create(json!({
        "apiVersion": TRIBUTARY, "kind": "MemberCluster", "metadata": {"name": "eu"},
        "spec": {"kubeconfigSecret": {"name": "eu"}, "staleAfter": "5s"},
    }));
    let both =
        [("Listed", references()), ("Labelled", json!({"anyKind": {}}))].map(|(name, source)| {
            let own = json!({
                "plugin": {"config": {"condition": name}},
                "status": {"fields": [], "conditions": [name]},
            });
            let spec = judging(json!([merged(source, json!({"clusters": {}}))]));
            hub.aggregate(&name.to_lowercase(), merged(spec, own));
            Verdict::of(hub.parents(), "shop", name)
        });
    hub.serve();

    // The hub's ConfigMap does not stand in for the member's.
    let [listed, labelled] = &both;
    listed.becomes("Missing", &["2 of 3 healthy; ConfigMap settings in cluster eu is Missing"]);
    labelled.becomes("Healthy", &["2 of 2 healthy"]);
    remote.create(&settings).unwrap();
    all_become(&both, "Healthy", &["3 of 3 healthy"]);

    member.cut_off();
    all_become(&both, "Unknown", &["0 of 3 healthy", "source children in cluster eu is stale"]);
    for name in ["listed", "labelled"] {
        let stale = json!({"sources": [{"cluster": "eu", "state": "Stale"}]});
        hub.await_status_in(&hub.aggregations(), name, stale);
    }

    member.bring_back().unwrap();
    set_available(&remote, &web, 0);
    all_become(&both, "Progressing", &["2 of 3 healthy; Deployment web in cluster eu"]);
    delete(&remote, &web);
    listed.becomes("Missing", &["Deployment web in cluster eu is Missing"]);
    labelled.becomes("Healthy", &["2 of 2 healthy"]);
}
