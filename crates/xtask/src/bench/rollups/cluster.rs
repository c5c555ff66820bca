//! A control plane with the chart, the CRDs, the applications' objects and their Rollups.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tributary_testkit::tools::Servers;
use tributary_testkit::{ControlPlane, Daemon, Etcd, Helm, ServiceAccount, try_wait_for};

use super::kinds::{Crd, Kind};
use super::size::Size;
use crate::bench::stored::StoredObject;

pub(super) const NAMESPACE: &str = "tributary-system";
const INSTANCE: &str = "app.kubernetes.io/instance";
const RBAC: &str = "rbac.authorization.k8s.io/v1";
/// In one application of this many, every object that can be Degraded is.
const DEGRADED_EVERY: usize = 7;

pub(super) struct Cluster {
    pub(super) plane: ControlPlane,
    /// The operator's.
    pub(super) account: ServiceAccount,
    pub(super) size: Size,
    kinds: Vec<Kind>,
}

impl Cluster {
    pub(super) fn new(size: &Size) -> Result<Self> {
        ensure!(size.objects >= 2 * size.rollups, "each Rollup needs at least two objects");
        let crds: Vec<_> = Crd::all().take(size.crds).collect();
        let mut kinds = Kind::built_in()?;
        kinds.truncate(size.kinds);
        let namespaced = crds.iter().filter(|crd| crd.is_namespaced());
        let used: Vec<_> = namespaced.take(size.kinds - kinds.len()).collect();
        kinds.extend(used.iter().map(|crd| crd.kind()));
        ensure!(kinds.len() == size.kinds, "{} CRDs give only {} kinds", size.crds, kinds.len());

        let plane = ControlPlane::start_with(&Servers::find_or_install()?)?;
        let account = install_chart(&plane, &used)?;
        eprintln!("bench: creating {size}");
        for crd in &crds {
            plane.client().install_crd(&crd.manifest())?;
        }
        let cluster = Self { plane, account, size: *size, kinds };
        cluster.add_rollups()?;
        cluster.add_objects()?;
        Ok(cluster)
    }

    /// Compares a Rollup's status with a count of its application's objects.
    pub(super) fn check(&self, rollup: &Value) -> Result<()> {
        let name = rollup["metadata"]["name"].as_str().unwrap_or_default();
        let app = name.trim_start_matches("app-").parse().context("it is not a Rollup of ours")?;
        let visible = || self.objects_of(app).filter(|&object| self.kind_of(object).is_visible());
        let total = visible().count();
        let healthy = visible().filter(|&object| !self.is_degraded(app, object)).count();
        let (health, ready) =
            if healthy == total { ("Healthy", "True") } else { ("Degraded", "False") };

        let status = &rollup["status"];
        let found = json!([
            status["health"],
            status["conditions"][0]["status"],
            status["healthy"],
            status["total"],
            status["skipped"],
        ]);
        let expected = json!([health, ready, healthy, total, null]);
        ensure!(found == expected, "{name} should have {expected}, and has {status}");
        Ok(())
    }

    fn objects_of(&self, app: usize) -> Range<usize> {
        let first = |app| app * self.size.objects / self.size.rollups;
        first(app)..first(app + 1)
    }

    fn kind_of(&self, object: usize) -> &Kind {
        &self.kinds[object % self.kinds.len()]
    }

    fn is_degraded(&self, app: usize, object: usize) -> bool {
        app.is_multiple_of(DEGRADED_EVERY) && self.kind_of(object).degraded.is_some()
    }

    fn namespace_of(&self, app: usize) -> String {
        format!("team-{:06}", app % self.size.namespaces)
    }

    fn add_rollups(&self) -> Result<()> {
        let client = self.plane.client();
        for app in 0..self.size.rollups {
            let namespace = self.namespace_of(app);
            if app < self.size.namespaces {
                let metadata = json!({"name": namespace});
                client.create(
                    &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}),
                )?;
            }
            client.create(&json!({
                "apiVersion": "tributary.dev/v1alpha1",
                "kind": "Rollup",
                "metadata": {"name": app_name(app), "namespace": namespace},
                "spec": {"selector": {"matchLabels": {INSTANCE: app_name(app)}}},
            }))?;
        }
        Ok(())
    }

    /// Creates the first object of each kind and verdict through the API server, and writes the others
    /// into etcd as copies.
    fn add_objects(&self) -> Result<()> {
        let (etcd, mut originals, mut copies) = (self.plane.etcd(), BTreeMap::new(), Vec::new());
        let apps = 0..self.size.rollups;
        for (app, object) in apps.flat_map(|app| self.objects_of(app).map(move |one| (app, one))) {
            let (folder, namespace) = (&self.kind_of(object).folder, self.namespace_of(app));
            let key = format!("/registry/{folder}/{namespace}/{}", object_name(object));
            let texts = |uid| [namespace, app_name(app), object_name(object), uid];
            let shape = (folder, self.is_degraded(app, object));
            if let Some(original) = originals.get(&shape) {
                let uid = format!("00000000-0000-4000-8000-{object:012}");
                copies.push((key, StoredObject::copy(original, &texts(uid))));
            } else {
                let uid = self.create(app, object)?;
                originals.insert(shape, StoredObject::new(etcd.get(&key)?, &texts(uid))?);
            }
            if copies.len() == Etcd::BATCH {
                etcd.put(copies.drain(..))?;
            }
        }
        etcd.put(copies)
    }

    /// Returns its UID.
    fn create(&self, app: usize, number: usize) -> Result<String> {
        let (client, kind, name) = (self.plane.client(), self.kind_of(number), object_name(number));
        let mut object = kind.object.clone();
        let labels = json!({
            INSTANCE: app_name(app),
            "app.kubernetes.io/managed-by": "Helm",
            "app.kubernetes.io/name": "storefront",
            "app.kubernetes.io/version": "4.17.2",
            "helm.sh/chart": "storefront-1.8.0",
        });
        object["metadata"] =
            json!({"name": name, "namespace": self.namespace_of(app), "labels": labels});
        let created = client.create(&object)?;
        let status = if self.is_degraded(app, number) { &kind.degraded } else { &kind.healthy };
        if let Some(status) = status {
            client.resource_of(&object).patch_status(&name, status)?;
        }
        Ok(created["metadata"]["uid"].as_str().context("an object has no UID")?.to_owned())
    }
}

/// Installs the chart, whose Pods nothing starts, and lets `view` see the `used` kinds, as their own
/// charts would. Returns the operator's account.
fn install_chart(plane: &ControlPlane, used: &[&Crd]) -> Result<ServiceAccount> {
    let release = ["install", "tributary", Helm::CHART, "--set=rollups.enabled=true"];
    let place = ["--namespace", NAMESPACE, "--create-namespace"];
    Helm::with_cluster(&plane.kubeconfig())?.run(&[&release[..], &place].concat())?;

    let rule = |crd: &&Crd| json!({"apiGroups": [crd.group], "resources": [crd.plural()], "verbs": ["get", "list", "watch"]});
    let rules: Vec<_> = used.iter().map(rule).collect();
    let labels = json!({"rbac.authorization.k8s.io/aggregate-to-view": "true"});
    let metadata = json!({"name": "widgets", "labels": labels});
    let client = plane.client();
    client.create(
        &json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": metadata, "rules": rules}),
    )?;
    let _aggregator =
        Daemon::controller_manager(plane, &["clusterrole-aggregation-controller"], &[])?;
    try_wait_for("the role `view` to be filled", || {
        let view = client.resource(RBAC, "ClusterRole", "").get("view")?;
        let filled = view["rules"].as_array().context("it has no rules")?;
        ensure!(rules.iter().all(|rule| filled.contains(rule)), "{view}");
        Ok(())
    })?;
    ServiceAccount::sign_in(plane, NAMESPACE, "tributary")
}

fn app_name(number: usize) -> String {
    format!("app-{number:06}")
}

fn object_name(number: usize) -> String {
    format!("object-{number:06}")
}
