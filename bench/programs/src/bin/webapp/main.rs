//! The benchmark's WebApp job as a hand-written kube-rs controller.
//!
//! It is typed, and caches no managedFields. A change to a WebApp or to one of its children causes a
//! reconcile, which applies the children, reads their health from the stores, and writes the status
//! if that has changed. With `--skip-unchanged`, it does not apply a child whose cached copy already
//! has the wanted values. It reads `KUBECONFIG`.

mod resources;

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ConfigMap, Service};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::{DeepMerge, NamespaceResourceScope};
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::{Action, Config, trigger_owners, trigger_self};
use kube::runtime::reflector::{self, ObjectRef, Store};
use kube::runtime::{WatchStreamExt, applier, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use self::resources::{WebApp, WebAppStatus};

struct Context {
    client: Client,
    skip_unchanged: bool,
    config_maps: Store<ConfigMap>,
    deployments: Store<Deployment>,
    services: Store<Service>,
}

impl Context {
    /// Applies a child, and returns its cached copy if that is up to date.
    async fn apply<K>(&self, store: &Store<K>, wanted: K) -> kube::Result<Option<Arc<K>>>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
        K: Clone + Debug + DeepMerge + DeserializeOwned + PartialEq + Serialize,
    {
        store.wait_until_ready().await.expect("the watch runs as long as the controller");
        let cached = store.get(&ObjectRef::from_obj(&wanted));
        if self.skip_unchanged && cached.as_deref().is_some_and(|old| includes(old, &wanted)) {
            return Ok(cached);
        }
        let (name, params) = (wanted.name_any(), PatchParams::apply("webapp").force());
        let api =
            Api::<K>::namespaced(self.client.clone(), &wanted.namespace().unwrap_or_default());
        let applied = api.patch(&name, &params, &Patch::Apply(wanted)).await?;
        Ok(cached.filter(|cached| cached.meta().generation == applied.meta().generation))
    }
}

fn includes<K: Clone + DeepMerge + PartialEq>(object: &K, wanted: &K) -> bool {
    let mut merged = object.clone();
    merged.merge_from(wanted.clone());
    merged == *object
}

async fn reconcile(app: Arc<WebApp>, context: Arc<Context>) -> kube::Result<Action> {
    if app.metadata.deletion_timestamp.is_some() {
        return Ok(Action::await_change());
    }
    let config_map = context.apply(&context.config_maps, app.config_map()).await?;
    let deployment = context.apply(&context.deployments, app.deployment()).await?;
    let service = context.apply(&context.services, app.service()).await?;

    let is_rolled_out = deployment.as_deref().is_some_and(is_rolled_out);
    let status = status(&app, &[config_map.is_some(), is_rolled_out, service.is_some()]);
    if app.status.as_ref() != Some(&status) {
        let namespace = app.namespace().unwrap_or_default();
        let api = Api::<WebApp>::namespaced(context.client.clone(), &namespace);
        let patch = Patch::Merge(json!({"status": status}));
        api.patch_status(&app.name_any(), &PatchParams::default(), &patch).await?;
    }
    Ok(Action::await_change())
}

fn is_rolled_out(deployment: &Deployment) -> bool {
    let (Some(spec), Some(status)) = (&deployment.spec, &deployment.status) else { return false };
    let counts = [status.replicas, status.updated_replicas, status.available_replicas];
    status.observed_generation == deployment.metadata.generation
        && counts.iter().all(|count| count.unwrap_or(0) == spec.replicas.unwrap_or(1))
}

fn status(app: &WebApp, are_healthy: &[bool]) -> WebAppStatus {
    let (healthy, total) = (are_healthy.iter().filter(|is| **is).count(), are_healthy.len());
    let (health, status) =
        if healthy == total { ("Healthy", "True") } else { ("Progressing", "False") };
    let mut conditions = app.status.iter().flat_map(|status| &status.conditions);
    let earlier = conditions.find(|earlier| earlier.type_ == "Ready" && earlier.status == status);
    let since = earlier.map(|earlier| earlier.last_transition_time.clone());
    let ready = Condition {
        type_: "Ready".into(),
        status: status.into(),
        reason: health.into(),
        message: format!("{healthy} of {total} healthy"),
        observed_generation: app.metadata.generation,
        last_transition_time: since.unwrap_or_else(|| Time(jiff::Timestamp::now())),
    };
    WebAppStatus { health: health.into(), healthy, total, conditions: vec![ready] }
}

/// Returns a store of one kind, and the changed objects. The store fills while those are read.
fn watch<K>(client: &Client) -> (Store<K>, BoxStream<'static, watcher::Result<K>>)
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    let (store, writer) = reflector::store();
    let changes = watcher(Api::<K>::all(client.clone()), watcher::Config::default())
        .default_backoff()
        .modify(|object| object.meta_mut().managed_fields = None)
        .reflect(writer)
        .touched_objects();
    (store, changes.boxed())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let client = Client::try_default().await?;
    let (apps, changed_apps) = watch::<WebApp>(&client);
    let (config_maps, changed_config_maps) = watch(&client);
    let (deployments, changed_deployments) = watch(&client);
    let (services, changed_services) = watch(&client);
    // `Controller::owns` would watch each kind a second time, and `owns_stream` is not stable.
    let triggers = stream::select_all([
        trigger_self(changed_apps, ()).boxed(),
        trigger_owners(changed_config_maps, (), ()).boxed(),
        trigger_owners(changed_deployments, (), ()).boxed(),
        trigger_owners(changed_services, (), ()).boxed(),
    ]);

    let skip_unchanged = std::env::args().any(|argument| argument == "--skip-unchanged");
    let results = applier(
        |app, context| reconcile(app, context).boxed(),
        |_, _, _| Action::requeue(Duration::from_secs(1)),
        Arc::new(Context { client, skip_unchanged, config_maps, deployments, services }),
        apps,
        triggers,
        Config::default().concurrency(8),
    );
    let report = |result: Result<_, _>| async move {
        if let Err(error) = result {
            eprintln!("{error}");
        }
    };
    results.for_each(report).await;
    Ok(())
}
