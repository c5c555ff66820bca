//! A reconciler over fixed objects, a plugin that tests can script, and a model of how a server
//! applies a patch.

use std::convert::Infallible;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tributary_cache::{Entry, View, WatchSpec};
use tributary_client::{InMemory, Kind, Resource, Verbs};
use tributary_sandbox::{Call, CallError, Export, Group, Imports, Input, Needs, Output, Subject};

use crate::Reconcile;
use crate::{
    Action, Failure, Invalid, Member, OwnedValues, Parent, Plan, PlanError, Plugin, PluginName,
    Reconciler, Rules, Warning, Write,
};

pub(super) const NOW: &str = "2030-01-01T00:00:00Z";
pub(super) const LATER: &str = "2030-06-01T00:00:00Z";

/// `base` with `changes` applied as a merge patch.
pub(super) fn merged(mut base: Value, changes: Value) -> Value {
    json_patch::merge(&mut base, &changes);
    base
}

/// The rules of an Aggregation of Apps that owns `status.value`, but for `changes`.
pub(super) fn rules(changes: Value) -> Result<Rules, Invalid> {
    let spec = json!({
        "parent": {"apiVersion": "test/v1", "kind": "App"},
        "plugin": {"name": "fake"},
        "status": {"fields": ["value"]},
    });
    Rules::new(&serde_json::from_value(merged(spec, changes)).unwrap())
}

/// A source that is named after its kind, but for `changes`.
pub(super) fn source(kind: &str, matching: Value, changes: Value) -> Value {
    merged(json!({"name": kind, "apiVersion": "test/v1", "kind": kind, "match": matching}), changes)
}

/// An object at `namespace/name` or `name`, whose UID is its kind and key.
pub(super) fn object(kind: &str, key: &str, changes: Value) -> Value {
    let (namespace, name) = key.split_once('/').map_or((None, key), |(a, b)| (Some(a), b));
    let metadata = json!({"name": name, "namespace": namespace, "uid": format!("{kind} {key}")});
    merged(merged(json!({}), json!({"kind": kind, "metadata": metadata})), changes)
}

pub(super) fn app(changes: Value) -> Value {
    object("App", "a/app", changes)
}

pub(super) fn labelled(labels: Value) -> Value {
    json!({"metadata": {"labels": labels}})
}

pub(super) fn owned_by(uid: &str) -> Value {
    json!({"metadata": {"ownerReferences": [{"uid": uid}]}})
}

/// The kind `Uninstalled` is not served, `Cluster*` kinds are cluster-scoped, and `Workflow` has no
/// status subresource.
fn discover(kind: &Kind) -> Option<Resource> {
    (kind.kind != "Uninstalled").then(|| Resource {
        kind: kind.clone(),
        plural: format!("{}s", kind.kind.to_lowercase()),
        namespaced: !kind.kind.starts_with("Cluster"),
        status_subresource: kind.kind != "Workflow",
        statusless: false,
        verbs: Verbs::ALL,
    })
}

type Script = Box<dyn FnOnce(&Input, &dyn Imports) -> Result<Output, String> + Send>;

/// Its `check` follows its config's `needs` and `reject`. As a transform, it obeys an object's
/// `transform` member: `"fail"`, `"omit"`, or an object to return instead.
#[derive(Default)]
struct FakePlugin {
    next_call: Mutex<Option<Script>>,
}

fn call<T>(result: Result<T, String>) -> Call<T> {
    Call { result: result.map_err(CallError::Returned), logs: Vec::new() }
}

impl Plugin for FakePlugin {
    fn identity(&self) -> String {
        "fake".to_owned()
    }

    fn check(
        &self,
        _: Export,
        config: &str,
        subject: &Subject,
        _: Arc<dyn Imports>,
    ) -> Call<Needs> {
        let config: Value = serde_json::from_str(config).unwrap();
        if config["trap"] == true {
            let too_slow = tributary_sandbox::Exceeded::Time(std::time::Duration::from_secs(1));
            return Call { result: Err(CallError::Limit(too_slow)), logs: Vec::new() };
        }
        if config["reject"] == subject.kind {
            return call(Err("not that".to_owned()));
        }
        call(Ok(Needs { fields: serde_json::from_value(config["needs"].clone()).unwrap() }))
    }

    fn transform(&self, object: &str, _: &str) -> Call<Option<String>> {
        call(match &serde_json::from_str::<Value>(object).unwrap()["transform"] {
            Value::Null => Ok(Some(object.to_owned())),
            order if order == "fail" => Err("as told".to_owned()),
            order if order == "omit" => Ok(None),
            replacement => Ok(Some(replacement.to_string())),
        })
    }

    fn aggregate(&self, input: &Input, _: Timestamp, imports: Arc<dyn Imports>) -> Call<Output> {
        let script = self.next_call.lock().take().unwrap();
        call(script(input, &*imports))
    }
}

/// The settings that make the fake plugin a transform of a parent or a source.
pub(super) fn transformed() -> Value {
    json!({"transforms": [{"name": "fake"}]})
}

pub(super) fn plan(changes: Value) -> Result<Plan, PlanError> {
    plan_with(changes, Arc::default())
}

fn plan_with(changes: Value, fake: Arc<FakePlugin>) -> Result<Plan, PlanError> {
    Plan::new(rules(changes).unwrap(), &|used| match &used.name {
        PluginName::Resource(name) if name == "fake" => Ok(fake.clone()),
        name => Err(format!("there is no Plugin {name}").into()),
    })
}

static RUNTIME: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

/// The actions of one reconcile, by kind.
#[derive(Debug, Default)]
pub(super) struct Actions {
    pub(super) owned: Option<OwnedValues>,
    pub(super) requeue_after: Option<Duration>,
    pub(super) mismatch: Option<Warning>,
}

pub(super) struct Fixture {
    pub(super) reconciler: Arc<Reconciler>,
    objects: Vec<Value>,
    fake: Arc<FakePlugin>,
}

impl Fixture {
    pub(super) fn new(spec: Value, objects: impl Into<Vec<Value>>) -> Self {
        let fake = Arc::<FakePlugin>::default();
        Self { fake: fake.clone(), ..Self::of(plan_with(spec, fake).unwrap(), objects) }
    }

    pub(super) fn of(plan: Plan, objects: impl Into<Vec<Value>>) -> Self {
        let objects = objects.into();
        let member =
            |name: &str| Member { name: name.into(), labels: [("is", name)].into_iter().collect() };
        let members = ["us", "eu", "old", "new"].map(member).into();
        // An object's `cluster` names the member that it is in.
        let reconciler = Reconciler::new(plan, members, |watch_spec, member| {
            let (kind, cluster) =
                (watch_spec.projection.kind(), member.map(|member| member.name.as_str()));
            let ours = objects.iter().filter(|object| {
                object["kind"] == kind.kind && object["cluster"].as_str() == cluster
            });
            let mut server = InMemory::default();
            if let Some(resource) = discover(kind) {
                server.install(resource, None);
                ours.for_each(|object| server.insert(kind, object.clone()).unwrap());
            }
            let view = RUNTIME.block_on(View::snapshot(&server, watch_spec, None));
            Ok::<_, Infallible>(match cluster {
                Some("old") => view.into_stale(),
                Some("new") => View::unknown(watch_spec),
                _ => view,
            })
        });
        Self { reconciler: Arc::new(reconciler.unwrap()), objects, fake: Arc::default() }
    }

    /// Creates a fixture with no sources, and with `status` as the spec's whole `status`.
    pub(super) fn owning(kind: &str, status: Value) -> Self {
        let status = merged(json!({"fields": []}), status);
        Self::new(json!({"parent": {"kind": kind}, "status": status}), [])
    }

    pub(super) fn resource(&self) -> Resource {
        discover(self.reconciler.rules().parent_kind()).unwrap()
    }

    /// Reads an object's text as a parent.
    pub(super) fn parent(&self, object: impl ToString) -> Parent {
        self.reconciler.parent(entry(&self.reconciler.plan().parents, object))
    }

    /// Returns the parent with this key from the fixture's objects.
    pub(super) fn find(&self, key: &str) -> Parent {
        let uid = format!("{} {key}", self.reconciler.rules().parent_kind().kind);
        self.parent(self.objects.iter().find(|object| object["metadata"]["uid"] == uid).unwrap())
    }

    pub(super) fn parents_of(&self, view_index: usize, child: &Value) -> Vec<String> {
        let source = self.reconciler.source_views()[view_index].source_index;
        let child = entry(&self.reconciler.plan().sources[source].watch_spec, child);
        self.reconciler.parents_of(view_index, &child).iter().map(ToString::to_string).collect()
    }

    pub(super) fn reconcile(
        &self,
        parent: &Parent,
        script: impl FnOnce(&Input, &dyn Imports) -> Result<Output, String> + Send + 'static,
    ) -> Result<Actions, Failure> {
        *self.fake.next_call.lock() = Some(Box::new(script));
        let mut actions = Actions::default();
        for action in
            self.reconciler.reconcile(parent, &[], "2030-01-01T00:00:00.75Z".parse().unwrap())?
        {
            match action {
                Action::Warn(warning) => actions.mismatch = Some(warning),
                Action::Requeue(delay) => actions.requeue_after = Some(delay),
                Action::UpdateStatus(owned) => actions.owned = Some(owned),
                other => panic!("an Aggregation asked for {other:?}"),
            }
        }
        Ok(actions)
    }

    /// Runs `look` as the aggregator, and returns what it found.
    pub(super) fn in_aggregator<T: Send + 'static>(
        &self,
        parent: &Parent,
        look: impl FnOnce(&Input, &dyn Imports) -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let (sender, found) = std::sync::mpsc::channel();
        self.reconcile(parent, move |input, imports| {
            sender.send(look(input, imports)).unwrap();
            Ok(Output { status: None, requeue_after_ms: None })
        })?;
        Ok(found.try_recv().unwrap())
    }

    pub(super) fn groups(&self, parent: &str) -> Result<Vec<Group>, Failure> {
        self.in_aggregator(&self.find(parent), |input, _| input.children.clone())
    }

    pub(super) fn children(&self, parent: &str, source: usize) -> Vec<String> {
        keys(&self.groups(parent).unwrap()[source])
    }

    /// Reconciles with an aggregator that returns this text, and returns the owned values.
    pub(super) fn accept(&self, result: impl ToString) -> Result<OwnedValues, Failure> {
        let output = Output { status: Some(result.to_string()), requeue_after_ms: None };
        Ok(self.reconcile(&self.parent(app(json!({}))), |_, _| Ok(output))?.owned.unwrap())
    }

    /// The writes that a parent's text needs, all planned from that text.
    pub(super) fn writes(
        &self,
        parent: impl ToString,
        wanted: &OwnedValues,
        now: &str,
    ) -> Vec<Write> {
        let (parent, resource, now) = (self.parent(parent), self.resource(), now.parse().unwrap());
        let write = |endpoint| parent.plan_write(wanted, &resource, endpoint, now).unwrap();
        Parent::ENDPOINTS.into_iter().filter_map(write).collect()
    }

    /// The parent once `wanted` is written. A second plan must then be empty.
    pub(super) fn converge(&self, parent: &Value, wanted: &OwnedValues, now: &str) -> Value {
        let writes = self.writes(parent, wanted, now);
        let after =
            writes.iter().fold(parent.clone(), |parent, write| apply(&parent, write).unwrap());
        let again = self.writes(&after, wanted, "2040-01-01T00:00:00Z");
        assert!(again.is_empty(), "{after} needs another write: {again:?}");
        after
    }

    /// The parent once an aggregator has returned `result` for it.
    pub(super) fn written(&self, parent: &Value, result: Value) -> Value {
        self.converge(parent, &self.accept(result).unwrap(), NOW)
    }
}

fn entry(watch_spec: &WatchSpec, object: impl ToString) -> Entry {
    watch_spec
        .projection
        .entry(watch_spec.projection.project(object.to_string().as_bytes()).unwrap(), None)
}

/// The keys of a group's objects, in its order.
pub(super) fn keys(group: &Group) -> Vec<String> {
    let objects: Vec<Value> = serde_json::from_str(&group.objects).unwrap();
    let key = |object: &Value| {
        let parts = ["namespace", "name"].map(|part| object["metadata"][part].as_str());
        parts.into_iter().flatten().collect::<Vec<_>>().join("/")
    };
    objects.iter().map(key).collect()
}

/// Why a server refuses a patch. A real server gives the same response in both cases.
#[derive(Debug, PartialEq)]
pub(super) enum Refused {
    Test(String),
    NoContainer(String),
}

/// Applies a patch as Kubernetes does, where a member that an object lacks tests equal to null.
pub(super) fn apply(object: &Value, write: &Write) -> Result<Value, Refused> {
    let mut object = object.clone();
    for operation in serde_json::from_str::<Vec<Value>>(&write.patch).unwrap() {
        let path = operation["path"].as_str().unwrap().to_owned();
        let has_container =
            object.pointer(path.rsplit_once('/').unwrap().0).is_some_and(Value::is_object);
        if operation["op"] == "test" {
            let found = object.pointer(&path).unwrap_or(&Value::Null);
            if !has_container || *found != operation["value"] {
                return Err(Refused::Test(path));
            }
        } else if has_container {
            json_patch::patch(&mut object, &[serde_json::from_value(operation).unwrap()]).unwrap();
        } else {
            return Err(Refused::NoContainer(path));
        }
    }
    Ok(object)
}
