//! A control plane with the test's kinds, the probe and an operator.

use std::fs;
use std::path::Path;

use anyhow::ensure;
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};
use tributary_testkit::{Client, Lease, Operator, OperatorCommand, Resource, lease, wait_for};

use super::{
    BINARY, Crd, Eval, Make, TRIBUTARY, condition, count_calls, includes, plugin, probe, text,
};

/// One test's cluster. The operator's namespace is the test's own.
pub(crate) struct Cluster {
    // Fields drop in this order, because the operator must be gone before another test gets the
    // control plane.
    operator: Option<Operator>,
    plugin_dir: TempDir,
    pub(crate) plane: Lease,
    pub(crate) make: Make,
}

/// Setting up.
impl Cluster {
    /// Returns a cluster with Tributary's CRDs, the kinds Parent and Child, and the Plugin `probe`.
    /// No operator runs yet.
    pub(crate) fn new() -> Self {
        Self::with_kinds(&[Crd::parent(), Crd::child()])
    }

    /// Like [`new`](Self::new), with an operator running.
    pub(crate) fn serving() -> Self {
        let mut cluster = Self::new();
        cluster.serve();
        cluster
    }

    /// Like [`new`](Self::new), with `kinds` in place of Parent and Child.
    pub(crate) fn with_kinds(kinds: &[Crd]) -> Self {
        let probe = probe();
        let plane = lease();
        // No test changes Tributary's CRDs, so a reused control plane still has them.
        let is_served = |kind: &&str| plane.client().resource(TRIBUTARY, kind, "").list().is_ok();
        if !tributary_api::KINDS.iter().all(is_served) {
            Operator::install_crds(BINARY, plane.client()).unwrap();
        }
        let make =
            Make { api_version: format!("{}/v1", plane.group()), namespace: plane.name().into() };
        let cluster = Self { operator: None, plugin_dir: TempDir::new().unwrap(), plane, make };
        for kind in kinds {
            cluster.install(kind);
        }
        cluster.write_plugin("probe.wasm", &probe);
        cluster.create(plugin("probe", json!({})));
        cluster
    }

    /// Installs or updates a kind, and waits until it is served.
    pub(crate) fn install(&self, kind: &Crd) {
        self.client().install_crd(&kind.manifest(&self.plane.group())).unwrap();
    }

    /// Creates another namespace, and returns a builder for objects in it.
    pub(crate) fn add_namespace(&self, suffix: &str) -> Make {
        let name = format!("{}-{suffix}", self.namespace());
        self.create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        self.make.within(&name)
    }

    pub(crate) fn plugin_dir(&self) -> &Path {
        self.plugin_dir.path()
    }

    /// Writes a file to the plugin folder atomically.
    pub(crate) fn write_plugin(&self, file: &str, bytes: &[u8]) {
        let draft = NamedTempFile::new_in(self.plugin_dir()).unwrap();
        fs::write(&draft, bytes).unwrap();
        draft.persist(self.plugin_dir().join(file)).unwrap();
    }

    /// Starts an operator with every right.
    pub(crate) fn serve(&mut self) {
        self.serve_with(&self.plane.kubeconfig(), |command| command);
    }

    /// Starts an operator with the given kubeconfig, and whatever `adjust` adds to its command.
    pub(crate) fn serve_with(
        &mut self,
        kubeconfig: &Path,
        adjust: impl FnOnce(OperatorCommand) -> OperatorCommand,
    ) {
        self.operator = None;
        let command = Operator::command(BINARY, kubeconfig, self.namespace());
        self.operator = Some(adjust(command.plugin_dir(self.plugin_dir())).start().unwrap());
    }

    pub(crate) fn operator(&self) -> &Operator {
        self.operator.as_ref().expect("the test has started an operator")
    }

    pub(crate) fn operator_mut(&mut self) -> &mut Operator {
        self.operator.as_mut().expect("the test has started an operator")
    }
}

/// Creating and changing objects.
impl Cluster {
    pub(crate) fn client(&self) -> &Client {
        self.plane.client()
    }

    pub(crate) fn namespace(&self) -> &str {
        self.plane.name()
    }

    /// The objects of one of the test's own kinds, in its namespace.
    pub(crate) fn kind(&self, kind: &str) -> Resource {
        self.client().resource(&self.make.api_version, kind, self.namespace())
    }

    pub(crate) fn parents(&self) -> Resource {
        self.kind("Parent")
    }

    pub(crate) fn children(&self) -> Resource {
        self.kind("Child")
    }

    pub(crate) fn aggregations(&self) -> Resource {
        self.client().resource(TRIBUTARY, "Aggregation", "")
    }

    pub(crate) fn controllers(&self) -> Resource {
        self.client().resource(TRIBUTARY, "Controller", "")
    }

    pub(crate) fn plugins(&self) -> Resource {
        self.client().resource(TRIBUTARY, "Plugin", "")
    }

    #[track_caller]
    pub(crate) fn create(&self, object: Value) -> Value {
        self.client().create(&object).unwrap()
    }

    #[track_caller]
    pub(crate) fn add_parent(&self, name: &str, spec: Value) -> Value {
        self.create(self.make.parent(name, spec))
    }

    #[track_caller]
    pub(crate) fn add_child(&self, name: &str, parent: &str, value: i64) -> Value {
        self.create(self.make.child(name, parent, value))
    }

    /// Creates an Aggregation, or replaces its spec.
    #[track_caller]
    pub(crate) fn aggregate(&self, name: &str, overrides: Value) -> Value {
        self.client().apply(&self.make.aggregation(name, overrides)).unwrap()
    }

    /// Sends a merge patch for a Parent's spec.
    #[track_caller]
    pub(crate) fn set_spec(&self, parent: &str, spec: Value) -> Value {
        self.parents().merge_patch(parent, &json!({"spec": spec})).unwrap()
    }

    #[track_caller]
    pub(crate) fn set_value(&self, child: &str, value: i64) -> Value {
        self.children().merge_patch(child, &json!({"spec": {"value": value}})).unwrap()
    }
}

/// Reading and waiting. Each wait compares with [`includes`], and returns the whole object.
impl Cluster {
    /// A Parent's status as it is now, or null.
    #[track_caller]
    pub(crate) fn status(&self, parent: &str) -> Value {
        self.parents().get(parent).unwrap()["status"].take()
    }

    /// Waits for a Parent's status.
    #[track_caller]
    pub(crate) fn await_status(&self, parent: &str, expected: Value) -> Value {
        self.await_status_in(&self.parents(), parent, expected)
    }

    /// Waits for the status of an object of any kind.
    #[track_caller]
    pub(crate) fn await_status_in(&self, kind: &Resource, name: &str, expected: Value) -> Value {
        wait_for(&format!("the status of {name} to include {expected}"), || {
            let object = kind.get(name)?;
            ensure!(includes(&object["status"], &expected), "{}", object["status"]);
            Ok(object)
        })
    }

    /// Waits for the condition of the type that `expected` names, on an object of any kind. A
    /// condition with an older `observedGeneration` is ignored.
    #[track_caller]
    pub(crate) fn await_condition(&self, kind: &Resource, name: &str, expected: Value) -> Value {
        wait_for(&format!("{name} to have the condition {expected}"), || {
            let object = kind.get(name)?;
            let found = condition(&object, expected["type"].as_str().unwrap_or_default());
            let observed = &found["observedGeneration"];
            let current = observed.is_null() || *observed == object["metadata"]["generation"];
            ensure!(current && includes(&found, &expected), "{}", object["status"]);
            Ok(object)
        })
    }

    /// Waits until an Aggregation has computed every parent, and none is failing.
    #[track_caller]
    pub(crate) fn await_ready(&self, aggregation: &str) -> Value {
        let ready = json!({"type": "Ready", "status": "True", "reason": "Running"});
        self.await_condition(&self.aggregations(), aggregation, ready)
    }

    /// Waits until an Aggregation is not ready for this reason.
    #[track_caller]
    pub(crate) fn await_not_ready(&self, aggregation: &str, reason: &str) -> Value {
        let not_ready = json!({"type": "Ready", "status": "False", "reason": reason});
        self.await_condition(&self.aggregations(), aggregation, not_ready)
    }

    /// Returns every state that any Parent has had since `object` was read, in order. This takes
    /// one second.
    pub(crate) fn parents_since(&self, object: &Value) -> Vec<Value> {
        self.states_since(&format!("{}/parents", self.make.api_version), object)
    }

    /// The same for any resource, given as `GROUP/VERSION/PLURAL`.
    pub(crate) fn states_since(&self, resource: &str, object: &Value) -> Vec<Value> {
        let version = text(&object["metadata"]["resourceVersion"]);
        let query = format!("watch=true&timeoutSeconds=1&resourceVersion={version}");
        let path = format!("/apis/{resource}?{query}");
        let events = match self.client().request("GET", &path, None).unwrap() {
            Value::String(lines) => lines.lines().map(|line| line.parse().unwrap()).collect(),
            only => vec![only],
        };
        events.into_iter().map(|mut event| event["object"].take()).collect()
    }

    /// The Events in the test's namespace about the object of this name.
    pub(crate) fn events(&self, name: &str) -> Vec<Value> {
        let events = self.client().resource("events.k8s.io/v1", "Event", self.namespace());
        let events = events.list().unwrap().into_iter();
        events.filter(|event| event["regarding"]["name"] == name).collect()
    }

    /// How often the probe has computed this parent since the operator started.
    pub(crate) fn calls(&self, parent: &str) -> usize {
        count_calls(&self.operator().log(), "aggregate", parent)
    }

    /// How often the probe has transformed this object since the operator started.
    pub(crate) fn transforms(&self, object: &str) -> usize {
        count_calls(&self.operator().log(), "transform", object)
    }

    /// Prepares `tributary eval` on a dump of the Aggregations, the Plugins with their files, and
    /// every object of `kinds`.
    pub(crate) fn eval(&self, kinds: &[Resource]) -> Eval {
        let own = [self.aggregations(), self.plugins()];
        let objects = own.iter().chain(kinds).flat_map(|kind| kind.list().unwrap());
        let mut eval = Eval::empty().objects(objects);
        for file in fs::read_dir(self.plugin_dir()).unwrap().map(Result::unwrap) {
            eval = eval.file(file.file_name(), fs::read(file.path()).unwrap());
        }
        eval
    }
}
