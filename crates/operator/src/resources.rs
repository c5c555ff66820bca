//! Watches one of Tributary's own kinds, runs a task for each object, and writes statuses and
//! finalizers.
//!
//! These objects go through the same cache as parents do, and so have the same guarantees: a silent
//! or restored server is noticed, and a status that was just written is read back at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tributary_api::GROUP;
use tributary_cache::{
    BlockingPool, Cluster, Content, Entry, Event, Phase, Projection, Subscription, View, ViewStore,
    WatchSpec,
};
use tributary_client::{ApiError, ApiServer, Endpoint, Key, Kind, Labels};
use tributary_json::{Malformed, Pointer};
use tributary_reconcile::{Invalid, finalizer};
use tributary_runtime::{Flow, LeaderState, Term};

use crate::panics;

/// Why an object's spec cannot be used. Only a new spec helps.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum SpecError {
    #[error("spec.{0}")]
    Deserialize(Arc<serde_path_to_error::Error<serde_json::Error>>),
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

/// Why a status or a finalizer may not have been written. Callers retry with backoff.
#[derive(Debug, thiserror::Error)]
pub(crate) enum WriteError {
    #[error(transparent)]
    Serialize(#[from] serde_json::Error),
    #[error("the kind is not installed")]
    NotInstalled,
    #[error("cannot patch {resource}: {cause}")]
    Patch { resource: String, cause: ApiError },
    #[error(transparent)]
    Response(#[from] Malformed),
}

/// Why the cache of a kind is not current.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SyncError {
    #[error("{0} is being listed")]
    Listing(Kind),
    #[error("{0} is not installed")]
    NotInstalled(Kind),
    #[error("{0}")]
    Failed(String),
}

/// The objects of one of Tributary's kinds.
pub(crate) struct Resources {
    kind: Kind,
    /// Whether older CRDs and roles lack the kind.
    is_optional: bool,
    view: View,
    store: Arc<ViewStore>,
    server: Arc<dyn ApiServer>,
    pool: Arc<dyn BlockingPool>,
    flow: Flow,
}

/// One object. It is kept as JSON, because a newer CRD can hold fields that this version lacks.
pub(crate) struct Object {
    pub(crate) key: Key,
    pub(crate) uid: String,
    pub(crate) labels: Labels,
    json: Value,
}

/// Tells an object's task when the object changes, and when leadership does.
pub(crate) struct ObjectWatch {
    key: Key,
    uid: String,
    changes: watch::Receiver<()>,
    leader: LeaderState,
}

impl Resources {
    pub(crate) fn watch<K: kube::Resource<DynamicType = ()>>(
        cluster: &Cluster,
        pool: &Arc<dyn BlockingPool>,
        flow: Flow,
    ) -> Self {
        let kind = Kind { api_version: K::api_version(&()).into(), kind: K::kind(&()).into() };
        let whole = Projection::new(kind.clone(), vec![Pointer::default()], Vec::new(), Vec::new());
        let spec = WatchSpec {
            projection: Arc::new(whole.expect("one pointer is within every limit")),
            namespaces: Default::default(),
            selector: Default::default(),
        };
        let view = View::watch(cluster, &spec);
        let store = view.stores(None).pop().expect("a view of all namespaces has one store");
        let (is_optional, server) = (is_optional(&kind), cluster.server().clone());
        Self { kind, is_optional, view, store, server, pool: pool.clone(), flow }
    }

    /// Keeps a task running for each object until `stop`, and then waits for them all to end.
    ///
    /// `on_change` gets all objects after every change, before any task is told of that change. It
    /// is first called when the list is complete.
    pub(crate) async fn run_tasks<Task: Future<Output = ()> + Send + 'static>(
        &self,
        stop: &CancellationToken,
        mut on_change: impl FnMut(&[Entry]),
        new_task: impl Fn(ObjectWatch) -> Task,
    ) {
        let changed = Arc::new(Notify::new());
        let (notify, kind, is_optional) = (changed.clone(), self.kind.clone(), self.is_optional);
        let _subscription = self.view.subscribe(move |event| {
            if let Event::Phase { new: Phase::Absent, .. } = event
                && !is_optional
            {
                tracing::error!(
                    "{kind} is not installed: run `tributary crds | kubectl apply -f -`"
                );
            }
            notify.notify_one();
        });
        // A task ends when its sender is dropped.
        let mut running = BTreeMap::<String, (Entry, watch::Sender<()>)>::new();
        let mut tasks = JoinSet::new();
        loop {
            if let Some(entries) = self.listed() {
                on_change(&entries);
                let mut previous = std::mem::take(&mut running);
                for entry in entries {
                    let uid = entry.uid().to_owned();
                    let sender = match previous.remove(&uid) {
                        Some((known, sender)) if known == entry => sender,
                        Some((_, sender)) => {
                            sender.send_replace(());
                            sender
                        }
                        None => {
                            let (sender, changes) = watch::channel(());
                            let (key, leader) = (entry.key().clone(), self.flow.leader().clone());
                            let watch = ObjectWatch { key, uid: uid.clone(), changes, leader };
                            tasks.spawn(panics::catch(new_task(watch)));
                            sender
                        }
                    };
                    running.insert(uid, (entry, sender));
                }
            }
            while tasks.try_join_next().is_some() {}
            if stop.run_until_cancelled(changed.notified()).await.is_none() {
                drop(running);
                tasks.join_all().await;
                return;
            }
        }
    }

    /// A kind that is absent has no objects, nor has an optional one that has never been allowed.
    fn listed(&self) -> Option<Vec<Entry>> {
        let store = self.store.read();
        let is_known = store.resource().is_some()
            || *store.phase() == Phase::Absent
            || (self.is_optional && store.phase().is_forbidden());
        is_known.then(|| store.all(None))
    }

    /// Returns all objects, or `None` while they are not known.
    pub(crate) fn objects(&self) -> Option<Vec<Object>> {
        Some(self.listed()?.iter().map(Object::new).collect())
    }

    /// Returns the cluster-scoped object with this name.
    pub(crate) fn by_name(&self, name: &str) -> Option<Object> {
        let entry = self.store.read().get(&Key::new("", name))?;
        Some(Object::new(&entry))
    }

    /// Notifies `changed` of every event, until the result is dropped.
    pub(crate) fn subscribe(&self, changed: Arc<Notify>) -> Subscription {
        self.view.subscribe(move |_| changed.notify_one())
    }

    pub(crate) fn check_synced(&self) -> Result<(), SyncError> {
        match self.store.read().phase() {
            Phase::Current => Ok(()),
            Phase::Syncing => Err(SyncError::Listing(self.kind.clone())),
            Phase::Absent => Err(SyncError::NotInstalled(self.kind.clone())),
            Phase::WrongVersion(wrong) => Err(SyncError::Failed(wrong.to_string())),
            Phase::Failing(cause) => Err(SyncError::Failed(cause.to_string())),
        }
    }

    /// The API server that statuses are written to.
    pub(crate) fn server(&self) -> &dyn ApiServer {
        &*self.server
    }

    /// Returns each object's name and stored status.
    pub(crate) fn statuses(&self) -> Vec<(String, Value)> {
        let objects = self.view.all().into_iter().map(|entry| Object::new(&entry));
        objects.map(|object| (object.key.name().to_owned(), object.status())).collect()
    }

    /// Returns a task's object, or `None` if it has been deleted or recreated.
    pub(crate) fn get(&self, watch: &ObjectWatch) -> Option<Object> {
        let entry = self.store.read().get(&watch.key)?;
        (entry.uid() == watch.uid).then(|| Object::new(&entry))
    }

    /// Writes a status, unless the object has it already or this replica is not the leader.
    /// Returns whether it wrote.
    pub(crate) async fn set_status(
        &self,
        object: &Object,
        status: &impl Serialize,
    ) -> Result<bool, WriteError> {
        let status = serde_json::to_value(status)?;
        if object.json["status"] == status {
            return Ok(false);
        }
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": object.uid},
            {"op": "add", "path": "/status", "value": status},
        ]);
        self.patch(object, Endpoint::Status, &patch).await
    }

    /// Adds or removes Tributary's finalizer, unless that is done already or this replica is not
    /// the leader. Returns whether it wrote.
    pub(crate) async fn set_finalizer(
        &self,
        object: &Object,
        is_wanted: bool,
    ) -> Result<bool, WriteError> {
        let Some(patch) = finalizer::patch(&object.json, is_wanted) else { return Ok(false) };
        self.patch(object, Endpoint::Object, &patch).await
    }

    async fn patch(
        &self,
        object: &Object,
        endpoint: Endpoint,
        patch: &Value,
    ) -> Result<bool, WriteError> {
        // The write gets a flow of its own, so that it does not queue behind other objects' writes.
        let Some(_permit) = self.flow.another().write().await else { return Ok(false) };
        let (epoch, resource) = {
            let store = self.store.read();
            (store.epoch(), store.resource().cloned().ok_or(WriteError::NotInstalled)?)
        };
        match self.server.patch(&resource, &object.key, endpoint, patch.to_string()).await {
            Ok(response) => {
                self.store.write_back(epoch, &response, &*self.pool).await?;
                Ok(true)
            }
            // The object went away with its last finalizer, and the watch has yet to say so.
            Err(cause) if cause.code() == Some(404) && object.is_deleting() => Ok(false),
            Err(cause) => {
                let subresource = if endpoint == Endpoint::Status { "/status" } else { "" };
                Err(WriteError::Patch { resource: format!("{resource}{subresource}"), cause })
            }
        }
    }
}

/// Whether the operator runs as it should without this kind, or without the right to list it. CRDs
/// and roles from before these kinds existed do not have them.
pub(crate) fn is_optional(kind: &Kind) -> bool {
    kind.group() == GROUP && matches!(&*kind.kind, "Controller" | "HealthRule" | "Rollup")
}

impl Object {
    pub(crate) fn new(entry: &Entry) -> Self {
        let json = match entry.content() {
            Content::Shown(json) => serde_json::from_str(&json.to_string()).unwrap_or_default(),
            Content::Omitted | Content::Failed { .. } => Value::Null,
        };
        Self {
            key: entry.key().clone(),
            uid: entry.uid().to_owned(),
            labels: entry.labels().clone(),
            json,
        }
    }

    pub(crate) fn json(&self) -> &Value {
        &self.json
    }

    /// Whether it has been deleted, and only finalizers keep it.
    pub(crate) fn is_deleting(&self) -> bool {
        self.json["metadata"]["deletionTimestamp"].is_string()
    }

    pub(crate) fn generation(&self) -> i64 {
        self.json["metadata"]["generation"].as_i64().unwrap_or_default()
    }

    /// The text sorts in the order of time.
    pub(crate) fn creation_timestamp(&self) -> &str {
        self.json["metadata"]["creationTimestamp"].as_str().unwrap_or_default()
    }

    pub(crate) fn spec<T: DeserializeOwned>(&self) -> Result<T, SpecError> {
        serde_path_to_error::deserialize(&self.json["spec"])
            .map_err(|error| SpecError::Deserialize(Arc::new(error)))
    }

    pub(crate) fn status<T: DeserializeOwned + Default>(&self) -> T {
        T::deserialize(&self.json["status"]).unwrap_or_default()
    }
}

impl ObjectWatch {
    /// Waits for a change. Returns `false` when the task should end.
    pub(crate) async fn changed(&mut self) -> bool {
        tokio::select! {
            changed = self.changes.changed() => changed.is_ok(),
            () = self.leader.changed() => true,
        }
    }

    /// Returns the present term, or `None` on a standby.
    pub(crate) fn term(&self) -> Option<Term> {
        self.leader.term()
    }

    pub(crate) fn name(&self) -> &str {
        self.key.name()
    }

    pub(crate) fn uid(&self) -> &str {
        &self.uid
    }
}
