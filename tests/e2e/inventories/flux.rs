//! Inventories in Flux's real kinds.

use serde_json::{Value, json};
use tributary_testkit::proxy::{Proxy, Requests};
use tributary_testkit::{ControlPlane, tools};

use super::{
    ForeignCrds, RBAC, VIEWER, Verdict, all_become, bind, config_map, delete, reference,
    run_deployment, set_available,
};
use crate::support::{Cluster, Make, assert_includes, condition, merged, text};

const KUSTOMIZE: &str = "kustomize.toolkit.fluxcd.io/v1";
const HELM: &str = "helm.toolkit.fluxcd.io/v2";

fn kustomization(make: &Make, name: &str) -> Value {
    let source = json!({"kind": "GitRepository", "name": "fleet"});
    let spec = json!({"interval": "10m", "prune": true, "sourceRef": source});
    make.object(KUSTOMIZE, "Kustomization", name, json!({"spec": spec}))
}

/// The id that Flux gives an object.
fn id(object: &Value) -> String {
    let group = text(&object["apiVersion"]).split_once('/').unwrap_or_default().0;
    let [namespace, name] = ["namespace", "name"].map(|field| text(&object["metadata"][field]));
    format!("{namespace}_{}_{group}_{}", name.replace(':', "__"), text(&object["kind"]))
}

fn set_inventory(cluster: &Cluster, owner: &Value, ids: &[String]) {
    let entries: Vec<_> = ids.iter().map(|id| json!({"id": id, "v": "v1"})).collect();
    let (status, name) = (json!({"inventory": {"entries": entries}}), &owner["metadata"]["name"]);
    cluster.client().resource_of(owner).patch_status(text(name), &status).unwrap();
}

/// The condition that the example's Aggregation writes.
fn verdict(cluster: &Cluster, owner: &Value) -> Verdict {
    let name = text(&owner["metadata"]["name"]);
    Verdict::of(cluster.client().resource_of(owner), name, "InventoryHealthy")
}

#[test]
fn each_kustomization_is_judged_by_its_own_inventory() {
    let mut cluster = Cluster::with_kinds(&[]);
    let proxy = Proxy::start(cluster.client()).unwrap();
    cluster.serve_with(&proxy.kubeconfig(), |serve| serve);
    let (client, here, there) = (cluster.client(), &cluster.make, &cluster.add_namespace("other"));
    let _crds = ForeignCrds::install(client, &tools::flux_crds().unwrap());
    bind(&cluster, VIEWER, "cluster-admin");
    let [apps, other_apps] = [here, there].map(|make| cluster.create(kustomization(make, "apps")));
    let [web, other_web] = [here, there].map(|make| run_deployment(client, make, "web", json!({})));
    let settings = cluster.create(config_map(here, "settings"));
    let ready = json!({
        "type": "Ready", "status": "True", "reason": "ReconciliationSucceeded", "message": "Applied",
        "lastTransitionTime": "2030-01-01T00:00:00Z",
    });
    let reconciled = json!({"observedGeneration": 1, "conditions": [ready]});
    client.resource_of(&apps).patch_status("apps", &reconciled).unwrap();
    cluster.apply_example("flux/aggregation.yaml");
    cluster.apply_example("flux/rollup.yaml");
    let both = [verdict(&cluster, &apps), Verdict::of_rollup(&cluster, "apps")];
    let ([aggregated, rollup], other) = (&both, verdict(&cluster, &other_apps));
    all_become(&both, "Progressing", &["Kustomization apps is Progressing"]);

    // The two have the same name, and so do their Deployments.
    set_available(client, &other_web, 0);
    set_inventory(&cluster, &apps, &[id(&web), id(&settings)]);
    set_inventory(&cluster, &other_apps, &[id(&other_web)]);
    other.becomes("Progressing", &["0 of 1 healthy; Deployment web is Progressing"]);
    all_become(&both, "Healthy", &["2 of 2 healthy"]);
    assert_eq!(condition(&aggregated.becomes("Healthy", &[]), "Ready"), ready);

    delete(client, &settings);
    all_become(&both, "Missing", &["1 of 2 healthy; ConfigMap settings is Missing"]);

    set_inventory(&cluster, &apps, &[id(&web), "nonsense".to_owned()]);
    let malformed = "entry 1 of its inventory is malformed: its id `nonsense`";
    all_become(&both, "Unknown", &["1 of 2 healthy", malformed]);

    // One that lists itself is written once, however long other work goes on.
    let writes = Requests::patch("kustomizations").named("flux-system");
    let root = cluster.create(kustomization(here, "flux-system"));
    verdict(&cluster, &root).becomes("Progressing", &["it lists no objects yet"]);
    let before = proxy.count(&writes);
    let role =
        json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": {"name": "system:node"}});
    set_inventory(&cluster, &root, &[id(&root), id(&role)]);
    let healthy = verdict(&cluster, &root).becomes("Healthy", &["1 of 1 healthy"]);
    assert!(!text(&condition(&healthy, "InventoryHealthy")["message"]).contains("assumed"));

    // Only a source with `crossNamespace` sees another namespace.
    let confined = json!({
        "parent": {"apiVersion": KUSTOMIZE, "kind": "Kustomization"},
        "sources": [{"inventory": {"format": "Flux"}}],
        "plugin": {"builtin": "health", "config": {"condition": "Confined"}},
        "status": {"fields": null, "conditions": ["Confined"]},
    });
    set_inventory(&cluster, &apps, &[id(&other_web)]);
    aggregated.becomes("Progressing", &["Deployment web is Progressing"]);
    rollup.becomes("Unknown", &["a Rollup sees only its own namespace"]);
    set_available(client, &other_web, 1);
    aggregated.becomes("Healthy", &["1 of 1 healthy"]);
    assert_eq!(proxy.count(&writes), before + 1);
    cluster.aggregate("confined", confined);
    let confined = Verdict::of(client.resource_of(&apps), "apps", "Confined");
    confined.becomes("Unknown", &["Deployment web", "the source does not set crossNamespace"]);

    // Objects in another cluster are not the local ones of the same names.
    set_inventory(&cluster, &apps, &[id(&web)]);
    all_become(&both, "Healthy", &["1 of 1 healthy"]);
    let remote = json!({"spec": {"kubeConfig": {"secretRef": {"name": "edge"}}}});
    client.resource_of(&apps).merge_patch("apps", &remote).unwrap();
    all_become(&both, "Unknown", &["it applies its objects to another cluster"]);

    let spec = json!({"interval": "10m", "chartRef": {"kind": "OCIRepository", "name": "shop"}});
    let release = cluster.create(here.object(HELM, "HelmRelease", "shop", json!({"spec": spec})));
    set_inventory(&cluster, &release, &[id(&web)]);
    cluster.create(here.rollup("shop", json!({"inventoryOf": reference(&release)})));
    Verdict::of_rollup(&cluster, "shop").becomes("Healthy", &["1 of 1 healthy"]);
}

#[test]
fn an_object_that_the_operator_may_not_read_is_unknown_or_assumed_and_never_dropped() {
    let mut cluster = Cluster::with_kinds(&[]);
    let grant = |cluster: &Cluster, name: &str, groups: Value, resources: Value| {
        let metadata = json!({"name": format!("{}-{name}", cluster.namespace())});
        let rules = json!([{"apiGroups": groups, "resources": resources, "verbs": ["*"]}]);
        let role = json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": metadata});
        cluster.create(merged(role.clone(), json!({"rules": rules})));
        let binding = json!({
            "kind": "ClusterRoleBinding",
            "roleRef": {"kind": "ClusterRole", "name": metadata["name"]},
            "subjects": [{"kind": "User", "name": ControlPlane::USER}],
        });
        cluster.create(merged(role, binding));
    };
    let own =
        ["tributary.dev", "kustomize.toolkit.fluxcd.io", "events.k8s.io", "authorization.k8s.io"];
    grant(&cluster, "own", json!(own), json!(["*"]));
    cluster.serve_with(&cluster.plane.user_kubeconfig(), |serve| serve);
    let (client, make) = (cluster.client(), &cluster.make);
    let _crds = ForeignCrds::install(client, &tools::flux_crds().unwrap());
    bind(&cluster, VIEWER, "cluster-admin");
    let apps = cluster.create(kustomization(make, "apps"));
    let web = run_deployment(client, make, "web", json!({}));
    let secret = cluster.create(make.object("v1", "Secret", "key", json!({})));
    set_inventory(&cluster, &apps, &[id(&web), id(&secret)]);
    cluster.apply_example("flux/aggregation.yaml");
    cluster.apply_example("flux/rollup.yaml");

    let both = [verdict(&cluster, &apps), Verdict::of_rollup(&cluster, "apps")];
    let assumed = "1 assumed to exist: Secret cannot be read";
    all_become(&both, "Unknown", &["1 of 2 healthy; Deployment web is Unknown", assumed]);
    let skipped = json!([
        {"name": "Deployment.apps", "reason": "Forbidden"},
        {"name": "Secret", "reason": "Forbidden"},
    ]);
    let status = json!({"sources": [{"state": "Current", "skipped": skipped}]});
    cluster.await_status_in(&cluster.aggregations(), "flux-kustomizations", status);

    grant(&cluster, "deployments", json!(["apps"]), json!(["deployments"]));
    all_become(&both, "Healthy", &["2 of 2 healthy", assumed]);
    assert_includes(&both[1].becomes("Healthy", &[])["status"], json!({"assumed": 1}));
}
