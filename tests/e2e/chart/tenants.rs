//! Two tenants, each with only `edit` in a namespace, under the chart's own roles. It follows the guide
//! for tenants, and applies that guide's manifests.

use std::fs;

use anyhow::ensure;
use serde_json::{Value, json};
use tributary_testkit::{Helm, Kubectl, Resource, ServiceAccount, cargo, parse_yaml};

use super::cluster::ChartCluster;
use crate::support::{
    Crd, Make, TRIBUTARY, assert_mentions, condition, includes, merged, text, wait_for,
};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

struct Tenant<'a> {
    cluster: &'a ChartCluster,
    make: Make,
    user: ServiceAccount,
}

impl<'a> Tenant<'a> {
    fn new(cluster: &'a ChartCluster, namespace: &str) -> Self {
        cluster.create(
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
        );
        let make = cluster.make.within(namespace);
        cluster.create(make.object("v1", "ServiceAccount", "user", json!({})));
        cluster.create(make.object(RBAC, "RoleBinding", "user", json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "edit"},
            "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": "user"}],
        })));
        let user = ServiceAccount::sign_in(&cluster.plane, namespace, "user").unwrap();
        let tenant = Self { cluster, make, user };
        wait_for("`edit` to cover Rollups", || Ok(tenant.rollups().list()?));
        tenant
    }

    fn rollups(&self) -> Resource {
        self.user.client().resource(TRIBUTARY, "Rollup", &self.make.namespace)
    }

    #[track_caller]
    fn apply(&self, rollup: Value) {
        let metadata = json!({"metadata": {"namespace": self.make.namespace}});
        self.user.client().apply(&merged(rollup, metadata)).unwrap();
    }

    /// An administrator adds an object with the label that the guide's Rollup selects.
    fn add(&self, api_version: &str, kind: &str, name: &str, rest: Value) {
        let label = json!({"metadata": {"labels": {"app.kubernetes.io/instance": "shop"}}});
        self.cluster.create(self.make.object(api_version, kind, name, merged(label, rest)));
    }

    #[track_caller]
    fn await_status(&self, name: &str, expected: Value) -> Value {
        wait_for(&format!("{name} to have the status {expected}"), || {
            let rollup = self.rollups().get(name)?;
            let is_current = condition(&rollup, "Ready")["observedGeneration"]
                == rollup["metadata"]["generation"];
            ensure!(is_current && includes(&rollup["status"], &expected), "{}", rollup["status"]);
            Ok(rollup)
        })
    }

    #[track_caller]
    fn kubectl(&self, args: &[&str]) -> String {
        let mut kubectl =
            Kubectl::start(&self.user.kubeconfig(), &self.make.namespace, args).unwrap();
        assert!(kubectl.succeeds().unwrap(), "{}", kubectl.output());
        kubectl.output()
    }

    /// All that the operator has told the tenant.
    fn everything(&self) -> String {
        let events =
            self.user.client().resource("v1", "Event", &self.make.namespace).list().unwrap();
        let statuses =
            self.rollups().list().unwrap().into_iter().map(|mut one| one["status"].take());
        json!([statuses.collect::<Vec<_>>(), events]).to_string()
    }
}

/// The manifest of this kind in the guide.
fn from_guide(kind: &str) -> Value {
    let guide = fs::read_to_string(cargo::workspace().join("docs/guides/tenants.md")).unwrap();
    let blocks = guide.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next());
    blocks.flat_map(|block| parse_yaml(block).unwrap()).find(|one| one["kind"] == kind).unwrap()
}

fn message(rollup: &Value) -> String {
    text(&condition(rollup, "Ready")["message"]).to_owned()
}

/// An administrator runs the commands that a message ends with.
fn grant(cluster: &ChartCluster, message: &str) {
    for command in message.split_once("to grant it: ").unwrap().1.split(" && ") {
        let args: Vec<_> = command.split(' ').skip(1).collect();
        let mut kubectl = Kubectl::start(&cluster.plane.kubeconfig(), "default", &args).unwrap();
        assert!(kubectl.succeeds().unwrap(), "{command}: {}", kubectl.output());
    }
}

#[test]
fn a_tenant_gets_a_verdict_and_learns_nothing_of_another_or_of_a_kind_that_it_may_not_read() {
    let cluster = ChartCluster::new();
    let values = |enabled| json!({"replicas": 1, "rollups": {"enabled": enabled, "accessReviewInterval": "1s"}});
    cluster.install(Helm::CHART, values(false));
    let _pod = cluster.start(&cluster.pods("tributary", 1)[0]);
    let (shop, bank) = (Tenant::new(&cluster, "shop"), Tenant::new(&cluster, "bank"));

    // Without the chart's value the operator has gained no right, and the Rollup says so.
    shop.apply(from_guide("Rollup"));
    let refused = shop.await_status("shop", json!({"conditions": [{"reason": "Forbidden"}]}));
    assert_mentions(&message(&refused), &["--set rollups.enabled=true"]);
    cluster.install(Helm::CHART, values(true));

    // A StatefulSet that nobody has listed counts, and an aggregated API that is down stops nothing.
    cluster.create(json!({
        "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.down.example.com"},
        "spec": {
            "group": "down.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
            "service": {"namespace": "default", "name": "absent"},
        },
    }));
    let pod = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    let spec = json!({"spec": {"selector": {"matchLabels": {"a": "b"}}, "template": pod}});
    shop.add("v1", "ConfigMap", "settings", json!({}));
    shop.add("apps/v1", "StatefulSet", "db", spec.clone());
    shop.add("v1", "Secret", "hidden-password", json!({}));
    shop.add(&shop.make.api_version, "Child", "hidden-child", json!({}));
    bank.add("apps/v1", "StatefulSet", "hidden-vault", spec);
    bank.apply(from_guide("Rollup"));
    let skipped = json!([{"name": "down.example.com", "reason": "DiscoveryFailed"}]);
    let unhealthy = json!([{"kind": "StatefulSet", "name": "db"}]);
    shop.await_status("shop", json!({"total": 2, "unhealthy": unhealthy, "skipped": skipped}));
    bank.await_status("shop", json!({"total": 1, "unhealthy": [{"name": "hidden-vault"}]}));
    assert_mentions(&shop.kubectl(&["get", "rollups"]), &["Progressing", "1 of 2 healthy"]);

    let counts = json!({"observedGeneration": 1, "replicas": 1, "readyReplicas": 1, "availableReplicas": 1, "updatedReplicas": 1});
    cluster
        .client()
        .resource("apps/v1", "StatefulSet", "shop")
        .patch_status("db", &counts)
        .unwrap();
    shop.kubectl(&["wait", "--for=condition=Ready", "--timeout=2m", "rollup/shop"]);
    wait_for("an Event", || {
        ensure!(shop.kubectl(&["events", "--for=rollup/shop"]).contains("Ready is True"));
        Ok(())
    });
    let forged = shop.rollups().patch_status("shop", &json!({"health": "Degraded"}));
    assert_eq!(forged.unwrap_err().code, Some(403));

    an_inventory_grants_nothing(&shop);
    assert!(!shop.everything().contains("hidden"), "{}", shop.everything());
    assert!(!shop.everything().contains("Child"), "{}", shop.everything());
    a_right_is_granted_and_revoked(&shop);
}

fn an_inventory_grants_nothing(shop: &Tenant) {
    let cluster = shop.cluster;
    cluster.client().install_crd(&Crd::new("Kustomization").manifest("example.com")).unwrap();
    cluster.create(from_guide("ClusterRole"));
    let owners = cluster.client().resource("example.com/v1", "Kustomization", "shop");
    let ids = |names: [&str; 3]| {
        let [secret, workload, namespace] = names;
        [
            "shop_settings__ConfigMap".to_owned(),
            format!("shop_{secret}__Secret"),
            format!("bank_{workload}_apps_StatefulSet"),
            format!("_{namespace}__Namespace"),
        ]
        .map(|id| json!({"id": id, "v": "v1"}))
    };
    let statuses =
        [("real", ["hidden-password", "hidden-vault", "bank"]), ("guessed", ["a", "b", "c"])].map(
            |(name, names)| {
                cluster.create(shop.make.object(
                    "example.com/v1",
                    "Kustomization",
                    name,
                    json!({}),
                ));
                owners.patch_status(name, &json!({"inventory": {"entries": ids(names)}})).unwrap();
                let owner =
                    json!({"apiVersion": "example.com/v1", "kind": "Kustomization", "name": name});
                shop.apply(shop.make.rollup(name, json!({"inventoryOf": owner})));
                let mut rollup =
                    shop.await_status(name, json!({"health": "Unknown", "total": 4, "assumed": 1}));
                rollup["status"]["conditions"][0]["lastTransitionTime"].take();
                rollup["status"].take()
            },
        );
    assert_eq!(statuses[0], statuses[1], "nothing tells whether the objects exist");
    assert_mentions(&statuses[0].to_string(), &["a Rollup sees only its own namespace"]);
}

fn a_right_is_granted_and_revoked(shop: &Tenant) {
    let named = json!({"spec": {"serviceAccountName": "reader", "kinds": ["Child"]}});
    shop.apply(merged(from_guide("Rollup"), named));
    let denied = shop.await_status("shop", json!({"health": "Unknown", "total": 1}));
    assert_mentions(
        &message(&denied),
        &["ServiceAccount reader may not list childs.tributary.test"],
    );
    grant(shop.cluster, &message(&denied));
    shop.await_status("shop", json!({"unhealthy": [{"name": "hidden-child"}]}));

    shop.cluster.client().resource(RBAC, "RoleBinding", "shop").delete("reader-childs").unwrap();
    let revoked = shop.await_status("shop", json!({"health": "Unknown"}));
    assert!(!revoked.to_string().contains("hidden"), "{revoked}");
}
