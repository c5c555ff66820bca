//! Fills the views of a fixture's dynamic sources from fixed objects.

use std::sync::Arc;

use serde_json::{Value, json};
use tributary_cache::View;
use tributary_client::{ApiServer, InMemory, Kind, Resource, Verbs};

use super::fixture::{Fixture, merged, object};
use crate::{Children, DynamicView, Failure, KindView};

/// The kinds that the server has, each with whether it is namespaced.
const KINDS: [(&str, &str, bool); 6] = [
    ("v1", "ConfigMap", true),
    ("v1", "Namespace", false),
    ("v1", "Secret", true),
    ("apps/v1", "Deployment", true),
    ("rbac.authorization.k8s.io/v1", "ClusterRole", false),
    ("test/v1", "App", true),
];

pub(super) fn existing(kind: &str, key: &str) -> Value {
    object(kind, key, json!({}))
}

/// The children that `parent` has in this source, first the objects as `KIND KEY`, and then the
/// placeholders as `NAME is STATE: MESSAGE`.
#[track_caller]
pub(super) fn children(source: Value, parent: &Value, objects: &[Value]) -> Vec<String> {
    let found = try_children(source, parent, objects).unwrap();
    let objects =
        found.objects.iter().map(|one| format!("{} {}", one.resource.kind.kind, one.entry.key()));
    let placeholders = found.placeholders.iter();
    let placeholders =
        placeholders.map(|one| format!("{} is {:?}: {}", one.name(), one.state, one.message));
    objects.chain(placeholders).collect()
}

pub(super) fn try_children(
    source: Value,
    parent: &Value,
    objects: &[Value],
) -> Result<Children, Failure> {
    let source = merged(json!({"name": "children"}), source);
    let spec = json!({"sources": [source], "plugin": {"config": {"needs": []}}});
    let fixture = Fixture::new(spec, []);
    let (server, parent) = (server(objects), fixture.parent(parent));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    loop {
        let groups = fixture.reconciler.dynamic_groups(parent.entry());
        let mut views = fixture.reconciler.dynamic_sources()[0].views();
        if !views.any(|view| runtime.block_on(fill(view, &server))) {
            return Ok(groups?.remove(0).children);
        }
    }
}

fn server(objects: &[Value]) -> InMemory {
    let mut server = InMemory::default();
    for (api_version, name, namespaced) in KINDS {
        let kind = Kind::new(api_version, name);
        let resource = Resource {
            kind: kind.clone(),
            plural: format!("{}s", name.to_lowercase()),
            namespaced,
            status_subresource: true,
            statusless: false,
            verbs: Verbs::ALL,
        };
        server.install(resource, None);
        for object in objects.iter().filter(|object| object["kind"] == name) {
            server.insert(&kind, object.clone()).unwrap();
        }
    }
    server
}

/// Gives a view what its readers have asked for, and tells whether that was anything new.
async fn fill(view: &Arc<DynamicView>, server: &InMemory) -> bool {
    let mut has_changed = view.set_discovery(Ok(server.discover_all().await.unwrap()));
    for (key, resource) in view.wanted() {
        if !view.kinds().contains_key(&key) {
            let (spec, failure) = view.plan(&key, &resource, None);
            let listed = View::snapshot(server, &spec.unwrap(), None).await;
            view.set(
                &key,
                Some(KindView { resource, view: Some(listed), unreadable: None, failure }),
            );
            has_changed = true;
        }
    }
    has_changed
}
