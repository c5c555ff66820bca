//! A cluster with a Controller whose plugin returns what each Parent's spec says.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tributary_testkit::proxy::{Proxy, Request, Requests, Verb};
use tributary_testkit::{Daemon, Resource};

use crate::support::{
    Cluster, Crd, TRIBUTARY, component, condition, includes, merged, plugin, text, wait_for,
};

/// The Controller under test.
pub(super) const MAIN: &str = "main";
const BARRIER: &str = "barrier";
/// No write at all, to compare [`ControlledCluster::writes`] with.
pub(super) const NO_WRITES: [&str; 0] = [];

/// A cluster whose operator is behind the fault proxy. `tests/plugins/controller` says what a Parent's
/// spec can ask of the Plugin `verbatim`.
pub(super) struct ControlledCluster {
    // It must stop before the control plane goes to another test.
    garbage_collector: Option<Daemon>,
    inner: Cluster,
    pub(super) proxy: Proxy,
    ticks: Cell<u32>,
}

/// Setting up.
impl ControlledCluster {
    /// Starts no operator yet.
    pub(super) fn new() -> Self {
        Self::with_parent_kind(Crd::parent())
    }

    pub(super) fn with_parent_kind(kind: Crd) -> Self {
        let inner = Cluster::with_kinds(&[kind, Crd::child()]);
        inner.write_plugin("verbatim.wasm", &component("tributary-test-controller"));
        inner.create(plugin("verbatim", json!({})));
        let proxy = Proxy::start(inner.client()).unwrap();
        Self { garbage_collector: None, inner, proxy, ticks: Cell::new(0) }
    }

    /// Starts Kubernetes' garbage collector and namespace controller.
    pub(super) fn with_garbage_collector(mut self) -> Self {
        let controllers = ["garbage-collector-controller", "namespace-controller"];
        let flags = ["--kube-api-qps=500", "--kube-api-burst=500"];
        let daemon = Daemon::controller_manager(&self.plane, &controllers, &flags);
        self.garbage_collector = Some(daemon.unwrap());
        self
    }

    /// Creates the Controller as [`control`](Self::control) does, starts the operator, and waits.
    pub(super) fn run(mut self, overrides: Value) -> Self {
        self.control(MAIN, overrides);
        self.start(&[]);
        self.await_controller(MAIN, json!({"status": "True"}));
        self
    }

    /// Starts the operator, in place of any that runs.
    pub(super) fn start(&mut self, flags: &[&str]) {
        let kubeconfig = self.proxy.kubeconfig();
        self.inner.serve_with(&kubeconfig, |command| command.args(flags));
    }

    /// Creates a Controller or replaces its spec. By default it writes ConfigMaps for the Parents.
    #[track_caller]
    pub(super) fn control(&self, name: &str, overrides: Value) -> Value {
        let defaults = json!({
            "parent": {"apiVersion": self.make.api_version, "kind": "Parent"},
            "children": [{"name": "configs", "apiVersion": "v1", "kind": "ConfigMap"}],
            "plugin": {"name": "verbatim"},
            "status": {
                "fields": ["health", "healthy", "total"],
                "conditions": ["Ready"],
                "minInterval": "10ms",
                "unknownAfter": "1s",
            },
        });
        let (metadata, spec) = (json!({"name": name}), merged(defaults, overrides));
        let controller = json!({"apiVersion": TRIBUTARY, "kind": "Controller", "metadata": metadata, "spec": spec});
        self.client().apply(&controller).unwrap()
    }
}

/// Changing, reading and waiting.
impl ControlledCluster {
    /// Creates a Parent that wants these children, or changes it to want them.
    #[track_caller]
    pub(super) fn want(&self, parent: &str, children: impl IntoIterator<Item = Value>) -> Value {
        let spec = json!({"children": children.into_iter().collect::<Vec<_>>()});
        match self.parents().get(parent) {
            Ok(_) => self.set_spec(parent, spec),
            Err(_) => self.add_parent(parent, spec),
        }
    }

    /// The objects of a kind, such as `apps/v1/Deployment`, in the test's namespace.
    pub(super) fn resource(&self, kind: &str) -> Resource {
        let (api_version, kind) = kind.rsplit_once('/').unwrap();
        self.client().resource(api_version, kind, self.namespace())
    }

    /// Puts an object into the test's namespace.
    pub(super) fn in_namespace(&self, object: Value) -> Value {
        merged(object, json!({"metadata": {"namespace": self.namespace()}}))
    }

    /// The ConfigMaps of the test's namespace.
    pub(super) fn config_maps(&self) -> Resource {
        self.client().resource("v1", "ConfigMap", self.namespace())
    }

    /// The names of those, without that of [`barrier`](Self::barrier).
    pub(super) fn config_map_names(&self) -> Vec<String> {
        let all = self.config_maps().list().unwrap();
        let names = all.iter().map(|object| text(&object["metadata"]["name"]).to_owned());
        names.filter(|name| name != BARRIER).collect()
    }

    /// Waits until an object exists and includes `expected`.
    #[track_caller]
    pub(super) fn await_object(&self, kind: &Resource, name: &str, expected: Value) -> Value {
        wait_for(&format!("{name} to include {expected}"), || {
            let object = kind.get(name)?;
            ensure!(includes(&object, &expected), "{object}");
            Ok(object)
        })
    }

    #[track_caller]
    pub(super) fn await_gone(&self, kind: &Resource, name: &str) {
        wait_for(&format!("{name} to be gone"), || {
            let found = kind.get(name);
            ensure!(found.as_ref().is_err_and(|error| error.code == Some(404)), "{found:?}");
            Ok(())
        });
    }

    /// Waits until a Parent's `Ready` has this status for its generation, and each of `parts` in its
    /// message.
    #[track_caller]
    pub(super) fn await_parent(&self, name: &str, status: &str, parts: &[&str]) -> Value {
        wait_for(&format!("{name} to be Ready={status} with {parts:?}"), || {
            let parent = self.parents().get(name)?;
            let ready = condition(&parent, "Ready");
            ensure!(ready["observedGeneration"] == parent["metadata"]["generation"], "{ready}");
            ensure!(ready["status"] == status, "{ready}");
            ensure!(parts.iter().all(|part| text(&ready["message"]).contains(part)), "{ready}");
            Ok(parent)
        })
    }

    /// Waits until a Controller's `Ready` includes `expected`.
    #[track_caller]
    pub(super) fn await_controller(&self, name: &str, expected: Value) -> Value {
        self.await_condition(&self.controllers(), name, merged(json!({"type": "Ready"}), expected))
    }

    /// Waits until the Controller under test reports an error or a warning for a Parent, and returns
    /// its message.
    #[track_caller]
    pub(super) fn await_report(&self, parent: &str, reason: &str) -> String {
        let expected =
            json!({"parent": format!("{}/{parent}", self.namespace()), "reason": reason});
        wait_for(&format!("a report that includes {expected}"), || {
            let status = self.controllers().get(MAIN)?["status"].take();
            let lists = ["errors", "warnings"].map(|list| status[list].as_array());
            let found = lists.into_iter().flatten().flatten().find(|one| includes(one, &expected));
            let found = found.ok_or_else(|| anyhow::anyhow!("{status}"))?;
            Ok(text(&found["message"]).to_owned())
        })
    }

    /// Returns once the operator has seen every earlier change to a Parent and has had the time for
    /// four writes. Unless the ConfigMaps' watch is frozen, use [`barrier`](Self::barrier).
    #[track_caller]
    pub(super) fn parent_barrier(&self) -> Value {
        let mut wanted = Value::Null;
        for _ in 0..2 {
            self.ticks.update(|ticks| ticks + 1);
            wanted = config_map(BARRIER, &self.ticks.get().to_string());
            self.want(BARRIER, [wanted.clone()]);
            self.await_parent(BARRIER, "True", &[]);
        }
        wanted
    }

    /// Like [`parent_barrier`](Self::parent_barrier), and for every earlier change to a ConfigMap too.
    #[track_caller]
    pub(super) fn barrier(&self) {
        let wanted = self.parent_barrier();
        self.config_maps().delete(BARRIER).unwrap();
        self.await_object(&self.config_maps(), BARRIER, wanted);
    }

    /// The operator's writes to one resource, as `VERB NAME CODE`. Dry runs and barriers are left out.
    pub(super) fn writes(&self, resource: &str) -> Vec<String> {
        let requests = self.proxy.requests(&Requests::all());
        let writes = requests.iter().filter(|request| {
            matches!(request.verb, Verb::Create | Verb::Update | Verb::Patch | Verb::Delete)
                && (&*request.resource, request.query("dryRun")) == (resource, None)
                && request.name != BARRIER
        });
        // The server may have stored a write whose response has yet to reach the proxy.
        let code = |write: &Request| wait_for("a response", || write.code().context("none yet"));
        writes.map(|one| format!("{:?} {} {}", one.verb, one.name, code(one))).collect()
    }
}

impl Deref for ControlledCluster {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.inner
    }
}

impl DerefMut for ControlledCluster {
    fn deref_mut(&mut self) -> &mut Cluster {
        &mut self.inner
    }
}

/// A wanted ConfigMap with one value.
pub(super) fn config_map(name: &str, value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"value": value}})
}

/// A wanted Secret, with `rest` merged in.
pub(super) fn secret(name: &str, rest: Value) -> Value {
    merged(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}}), rest)
}

/// A wanted Deployment that leaves out `replicas`.
pub(super) fn deployment(name: &str) -> Value {
    let pod = json!({"containers": [{"name": "web", "image": "web"}]});
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod});
    let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": template});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec})
}

/// A Controller's `children` for kinds such as `apps/v1/Deployment`.
pub(super) fn declare(kinds: &[&str]) -> Value {
    let entry = |kind: &&str| {
        let (api_version, kind) = kind.rsplit_once('/').unwrap();
        json!({"name": kind, "apiVersion": api_version, "kind": kind})
    };
    kinds.iter().map(entry).collect()
}
