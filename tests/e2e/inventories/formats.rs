//! The inventories of Argo CD and Crossplane, and plain references, in stand-ins for their kinds.

use serde_json::json;

use super::{
    ForeignCrds, RBAC, VIEW, VIEWER, Verdict, all_become, bind, config_map, delete, judging,
    reference, references, run_deployment, set_available,
};
use crate::support::{Cluster, Crd, merged};

#[test]
fn an_argo_cd_application_is_judged_by_the_resources_that_it_wants() {
    let mut cluster = Cluster::with_kinds(&[]);
    cluster.serve();
    let (client, make) = (cluster.client(), &cluster.make);
    let crd = Crd::new("Application").without_status_subresource().manifest("argoproj.io");
    let _crds = ForeignCrds::install(client, &[crd]);
    bind(&cluster, VIEWER, "cluster-admin");
    let web = run_deployment(client, make, "web", json!({}));
    let entry = |name: &str, rest| {
        let entry = json!({"group": "apps", "version": "v1", "kind": "Deployment", "name": name});
        merged(merged(entry, json!({"namespace": make.namespace})), rest)
    };
    let resources = [
        entry("web", json!({"status": "Synced"})),
        entry("hook", json!({"hook": true})),
        entry("old", json!({"status": "OutOfSync", "requiresPruning": true})),
    ];
    let rest = json!({
        "spec": {"destination": {"server": "https://kubernetes.default.svc"}},
        "status": {"resources": resources},
    });
    let application = cluster.create(make.object("argoproj.io/v1", "Application", "shop", rest));
    let parent = json!({"parent": {"apiVersion": "argoproj.io/v1", "kind": "Application"}});
    let spec = judging(json!([{"inventory": {"format": "ArgoCD"}}]));
    cluster.aggregate("applications", merged(spec, parent));
    cluster.create(make.rollup("shop", json!({"inventoryOf": reference(&application)})));

    let aggregated = Verdict::of(client.resource_of(&application), "shop", "Ready");
    let both = [aggregated, Verdict::of_rollup(&cluster, "shop")];
    all_become(&both, "Healthy", &["1 of 1 healthy"]);
    delete(client, &web);
    all_become(&both, "Missing", &["0 of 1 healthy; Deployment web is Missing"]);
    delete(client, &application);
    both[1].becomes("Missing", &["Application shop is Missing"]);
}

#[test]
fn the_crossplane_example_follows_a_composite_resource_and_a_claim_leads_to_one() {
    let mut cluster =
        Cluster::with_kinds(&[Crd::new("WebApp"), Crd::new("XWebApp").cluster_scoped()]);
    let rules =
        json!([{"apiGroups": [cluster.plane.group()], "resources": ["*"], "verbs": ["list"]}]);
    let metadata = json!({"name": "crossplane-view"});
    let role =
        json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": metadata, "rules": rules});
    cluster.client().apply(&role).unwrap();
    bind(&cluster, "composite-reader", VIEW);
    cluster.apply_example("crossplane/rollup.yaml");
    cluster.apply_example("crossplane/aggregation.yaml");
    cluster.serve();
    let (client, make, web_apps) = (cluster.client(), &cluster.make, cluster.kind("WebApp"));
    let verdict = |name| Verdict::of(cluster.kind("WebApp"), name, "ResourcesHealthy");
    let both = [verdict("shop"), Verdict::of_rollup(&cluster, "shop")];

    // A namespaced composite resource of v2, whose references have no namespace.
    let web = run_deployment(client, make, "shop-web", json!({}));
    let unnamed = json!({"apiVersion": "v1", "kind": "ConfigMap"});
    let composing = |refs| json!({"spec": {"crossplane": {"resourceRefs": refs}}});
    let rest = composing(json!([reference(&web), unnamed]));
    cluster.create(make.object(&make.api_version, "WebApp", "shop", rest));
    all_become(&both, "Progressing", &["entry 1 of its inventory has not been created yet"]);
    web_apps.merge_patch("shop", &composing(json!([reference(&web)]))).unwrap();
    all_become(&both, "Healthy", &["1 of 1 healthy"]);
    set_available(client, &web, 0);
    all_become(&both, "Progressing", &["Deployment shop-web is Progressing: 0 of 1 replicas"]);

    // A cluster-scoped one of v1, which sees every namespace, and its claim.
    let placed = merged(reference(&web), json!({"namespace": make.namespace}));
    let rest = json!({"metadata": {"namespace": null}, "spec": {"resourceRefs": [placed]}});
    let composite = cluster.create(make.object(&make.api_version, "XWebApp", "blog-x1", rest));
    let rest = json!({"spec": {"resourceRef": reference(&composite)}});
    cluster.create(make.object(&make.api_version, "WebApp", "blog", rest));
    let spec = judging(json!([{"inventory": {"format": "Crossplane"}}]));
    cluster.aggregate("composites", merged(spec, json!({"parent": {"kind": "XWebApp"}})));
    verdict("blog").becomes("Progressing", &["XWebApp blog-x1", "Deployment shop-web"]);
    set_available(client, &web, 1);
    verdict("blog").becomes("Healthy", &["1 of 1 healthy"]);
}

#[test]
fn a_reference_to_a_kind_that_is_installed_later_is_missing_until_its_object_exists() {
    let mut cluster = Cluster::with_kinds(&[Crd::parent()]);
    let settings = cluster.create(config_map(&cluster.make, "settings"));
    let child = cluster.make.child("one", "shop", 1);
    cluster.add_parent("shop", json!({"refs": [reference(&settings), reference(&child)]}));
    cluster.aggregate("references", judging(json!([references()])));
    cluster.serve();
    let shop = Verdict::of_parent(&cluster, "shop");
    shop.becomes("Missing", &["1 of 2 healthy; Child one is Missing: its kind is not installed"]);

    cluster.install(&Crd::child().without_status());
    shop.becomes("Missing", &["Child one is Missing: it does not exist"]);
    cluster.create(child);
    shop.becomes("Healthy", &["2 of 2 healthy"]);
}
