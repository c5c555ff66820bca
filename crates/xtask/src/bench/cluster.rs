//! A control plane with Deployments, their ReplicaSets, their Pods, and Nodes.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tributary_testkit::tools::Servers;
use tributary_testkit::{Client, ControlPlane, Etcd, Operator, parse_yaml, try_wait_for};

use super::stored::StoredObject;

pub(super) const PODS_PER_OWNER: usize = 100;
pub(super) const PODS_PER_NODE: usize = 10;
/// The label `group` spreads the Nodes over this many values.
pub(super) const GROUPS: usize = 200;

const PODS: &str = "/api/v1/namespaces/default/pods";

pub(super) struct Cluster {
    pub(super) plane: ControlPlane,
    /// Whether each Pod is ready, by its number.
    pub(super) ready: Vec<bool>,
    /// The ReplicaSets' UIDs.
    owners: Vec<String>,
    template: Value,
    changes: usize,
}

impl Cluster {
    pub(super) fn new(tributary: &Path, owners: usize) -> Result<Self> {
        let plane = ControlPlane::start_with(&Servers::find_or_install()?)?;
        Operator::install_crds(tributary, plane.client())?;
        let template = parse_yaml(include_str!("pod.yaml"))?.remove(0);
        let mut cluster =
            Self { plane, ready: Vec::new(), owners: Vec::new(), template, changes: 0 };
        cluster.grow(owners)?;
        for number in 0..cluster.ready.len() / PODS_PER_NODE {
            let labels = json!({"group": (number % GROUPS).to_string()});
            let metadata = json!({"name": node_name(number), "labels": labels});
            let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata});
            cluster.client().create(&node)?;
        }
        Ok(cluster)
    }

    pub(super) fn client(&self) -> &Client {
        self.plane.client()
    }

    /// Adds owners and their Pods, up to this many owners.
    pub(super) fn grow(&mut self, owners: usize) -> Result<()> {
        let pods = owners * PODS_PER_OWNER;
        eprintln!("bench: creating {pods} Pods");
        for number in self.owners.len()..owners {
            let deployment = self.client().create(&self.workload("Deployment", number, None))?;
            let set =
                self.client().create(&self.workload("ReplicaSet", number, Some(&deployment)))?;
            if number == 0 {
                self.create_first_pod(&set)?;
            }
            self.owners.push(uid(&set)?);
        }
        self.copy_first_pod(self.ready.len()..pods)?;
        // The first Pod is never changed, so its copies start out ready.
        self.ready.resize(pods, true);
        // A read at version 0 is served from the watch cache, which is where
        // kube-controller-manager gets its first list.
        let last = format!("{PODS}/{}?resourceVersion=0", pod_name(pods - 1));
        try_wait_for("the API server's cache", || {
            Ok(self.client().request("GET", &last, None)?)
        })?;
        Ok(())
    }

    /// The first Pod, as the server sends it.
    pub(super) fn pod(&self) -> Result<String> {
        let mut lines = self.client().lines("GET", &format!("{PODS}/{}", pod_name(0)), "")?;
        Ok(lines.next().context("the server sent no Pod")??)
    }

    /// Picks the Pod for the next change. The stride is a prime, so that every Pod gets its turn.
    pub(super) fn next_pod(&mut self) -> usize {
        self.changes += 1;
        1 + self.changes * 7919 % (self.ready.len() - 1)
    }

    pub(super) fn flip_readiness(&mut self, pod: usize) -> Result<()> {
        self.ready[pod] ^= true;
        let status = if self.ready[pod] { "True" } else { "False" };
        self.set(pod, "/status/conditions/2/status", &status.into())
    }

    /// Changes a Pod's restart count, which no parent's status depends on.
    pub(super) fn count_restart(&self, pod: usize) -> Result<()> {
        self.set(pod, "/status/containerStatuses/0/restartCount", &self.changes.into())
    }

    fn set(&self, pod: usize, pointer: &str, value: &Value) -> Result<()> {
        let patch = json!([{"op": "replace", "path": pointer, "value": value}]).to_string();
        let path = format!("{PODS}/{}/status?fieldManager=kubelet", pod_name(pod));
        // The response is not parsed, because that would take CPU time from the contender.
        self.client().lines("PATCH", &path, &patch)?.try_for_each(|line| Ok(line.map(drop)?))
    }

    fn workload(&self, kind: &str, number: usize, owner: Option<&Value>) -> Value {
        let name = owner_name(number);
        let (mut metadata, mut spec) =
            (self.template["metadata"].clone(), self.template["spec"].clone());
        metadata["labels"]["app"] = name.clone().into();
        spec["nodeName"].take();
        let labels = &metadata["labels"];
        let owners: Vec<_> = owner.into_iter().map(reference).collect();
        json!({
            "apiVersion": "apps/v1",
            "kind": kind,
            "metadata": {"name": name, "labels": labels, "ownerReferences": owners},
            "spec": {
                "replicas": PODS_PER_OWNER,
                "selector": {"matchLabels": {"app": name}},
                "template": {
                    "metadata": {"labels": labels, "annotations": metadata["annotations"]},
                    "spec": spec,
                },
            },
        })
    }

    /// Creates the Pod in two requests under two field managers, so that its managedFields are
    /// those of a real Pod.
    fn create_first_pod(&self, owner: &Value) -> Result<()> {
        let mut pod = self.template.clone();
        let status = json!({"status": pod["status"].take()});
        pod["metadata"]["ownerReferences"] = json!([reference(owner)]);
        let path = format!("{PODS}?fieldManager=kube-controller-manager");
        self.client().request("POST", &path, Some(("application/json", &pod)))?;
        let path = format!("{PODS}/{}/status?fieldManager=kubelet", pod_name(0));
        self.client().request("PATCH", &path, Some(("application/merge-patch+json", &status)))?;
        Ok(())
    }

    /// Copies the first Pod's bytes in etcd, and substitutes names and UIDs of the same length.
    /// Creating each Pod through the API server would take two requests.
    fn copy_first_pod(&self, numbers: Range<usize>) -> Result<()> {
        let key = |number| format!("/registry/pods/default/{}", pod_name(number));
        let etcd = self.plane.etcd();
        let first_uid = uid(&serde_json::from_str(&self.pod()?)?)?;
        let texts = |number: usize| {
            let owner = number / PODS_PER_OWNER;
            let uid = match number {
                0 => first_uid.clone(),
                _ => format!("{}{number:012}", &first_uid[..24]),
            };
            let node = node_name(number / PODS_PER_NODE);
            [pod_name(number), uid, owner_name(owner), self.owners[owner].clone(), node]
        };
        let stored = StoredObject::new(etcd.get(&key(0))?, &texts(0))?;
        let copy = |&number: &usize| (key(number), stored.copy(&texts(number)));
        let numbers: Vec<_> = numbers.filter(|&number| number > 0).collect();
        numbers.chunks(Etcd::BATCH).try_for_each(|batch| etcd.put(batch.iter().map(copy)))
    }
}

fn reference(owner: &Value) -> Value {
    json!({
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": true,
        "blockOwnerDeletion": true,
    })
}

fn uid(object: &Value) -> Result<String> {
    Ok(object["metadata"]["uid"].as_str().context("an object has no UID")?.to_owned())
}

fn pod_name(number: usize) -> String {
    format!("pod-{number:06}")
}

pub(super) fn owner_name(number: usize) -> String {
    format!("web-{number:04}")
}

pub(super) fn node_name(number: usize) -> String {
    format!("node-{number:04}")
}
