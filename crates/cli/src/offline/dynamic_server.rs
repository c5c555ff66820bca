//! Serves every kind of an offline cluster, for the views whose kinds are known only at run time.
//!
//! If the cluster lies over a real one, a list is sent on to that. It is narrowed to what the parents
//! at hand can use, and the objects of the files replace those in the response.

use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tributary_client::{
    ApiError, ApiServer, Collection, Discovery, Endpoint, Key, Kind, Labels, LazyObject, Page,
    Resource, Schema, Selector, Version,
};
use tributary_reconcile::Extent;

use super::cluster::{OfflineCluster, inherit};
use crate::cluster::CachedLists;
use crate::cluster::kinds::all_built_in;
use crate::documents;

/// Past this many namespaces, one list of the whole cluster is quicker than a list in each.
const MAX_NAMESPACES: usize = 16;

pub(super) struct DynamicServer<'a> {
    cluster: &'a OfflineCluster,
    extent: Extent,
    /// Whether kinds are asked for by name. Files then serve Kubernetes' own kinds even if they have
    /// no such object, so that none counts as not installed.
    names_kinds: bool,
    /// What is left of each list. A page's token is an index here.
    lists: Mutex<Vec<btree_map::IntoValues<Key, LazyObject>>>,
}

impl<'a> DynamicServer<'a> {
    pub(super) fn new(cluster: &'a OfflineCluster, extent: Extent, names_kinds: bool) -> Self {
        Self { cluster, extent, names_kinds, lists: Mutex::default() }
    }

    /// Returns all the objects of a list.
    async fn objects(
        &self,
        collection: &Collection,
    ) -> Result<BTreeMap<Key, LazyObject>, ApiError> {
        let selector = both(&collection.selector, &self.extent.selector);
        let wanted = Collection { selector, ..collection.clone() };
        let (resource, live) = (&*wanted.resource, self.live_for(&wanted.resource.kind));
        let mut listed = match live {
            Some(live) => self.stored(live, &wanted).await?,
            None => BTreeMap::new(),
        };
        let mut objects = BTreeMap::new();
        let changed = self.cluster.changed_objects(resource).into_iter();
        for (key, object) in changed.filter(|(key, _)| covers(&wanted, key)) {
            let (json, mut stored) = (object.json(), listed.remove(&key));
            let mut labels = json.value(&["metadata", "labels"]).map_err(unreadable)?;
            // A file may add the label that the selector asks for. A Secret has no status to inherit.
            if let Some(live) = live.filter(|_| stored.is_none() && !wanted.selector.is_empty())
                && !is_secret(&wanted)
                && may_come_to_fit(&wanted.selector, &labels)
            {
                stored = live.get(resource, &key).await?;
            }
            let object = if let Some(stored) = &stored {
                let mut object = json.value(&[]).map_err(unreadable)?;
                inherit(&mut object, stored);
                object["metadata"]["namespace"] = key.namespace().unwrap_or_default().into();
                labels = object["metadata"]["labels"].clone();
                LazyObject::from(&object)
            } else {
                self.cluster.as_stored(&documents::kind(&object.document), &key, object)
            };
            if wanted.selector.matches(&parse_labels(&labels).unwrap_or_default()) {
                objects.insert(key, object);
            }
        }
        objects.extend(listed.into_iter().map(|(key, object)| (key, LazyObject::from(&object))));
        Ok(objects)
    }

    /// The kinds of the files, each in the highest version that has objects.
    fn own_kinds(&self) -> Vec<Resource> {
        let mut collections: Vec<_> = (self.cluster.collections())
            .filter(|one| one.has_changed_objects() || one.discovered.is_known)
            .collect();
        collections.sort_by_cached_key(|one| {
            let version = one.discovered.resource.kind.api_version.rsplit('/').next();
            let priority = kube::core::Version::parse(version.unwrap_or_default()).priority();
            std::cmp::Reverse((one.has_changed_objects(), priority))
        });
        let resources = collections.into_iter().map(|one| {
            let resource = one.discovered.resource.clone();
            let mut versions = self.cluster.versions_of(&resource.kind);
            let has_namespaces =
                versions.any(|one| one.has_changed_objects() && one.discovered.resource.namespaced);
            Resource { namespaced: resource.namespaced || has_namespaces, ..resource.clone() }
        });
        resources.collect()
    }

    /// The real cluster, if it serves this kind.
    fn live_for(&self, kind: &Kind) -> Option<&CachedLists> {
        let live = self.cluster.live.as_deref()?;
        live.discovery.resources.contains_key(&kind.group_kind()).then_some(live)
    }

    async fn stored(
        &self,
        live: &CachedLists,
        wanted: &Collection,
    ) -> Result<BTreeMap<Key, Value>, ApiError> {
        let (kind, mut objects) = (wanted.resource.kind.group_kind(), BTreeMap::new());
        let mut narrowed = wanted.clone();
        let named: Option<BTreeSet<_>> = if self.is_for_releases(wanted) {
            Some(self.extent.releases.iter().collect())
        } else {
            let listed = self.extent.listed.as_ref();
            listed.map(|all| all.iter().filter(|one| one.0 == kind).map(|one| &one.1).collect())
        };
        if self.is_for_releases(wanted) {
            narrowed.selector = both(&wanted.selector, &release_selector(&self.extent.releases));
        } else if let Some(keys) = &named
            && is_secret(wanted)
            && !wanted.metadata_only
        {
            for key in keys.iter().filter(|key| covers(wanted, key)) {
                let secret = live.get(&wanted.resource, key).await?;
                objects.extend(secret.map(|secret| (Key::clone(key), secret)));
            }
            return Ok(objects);
        }

        let namespaces: Option<BTreeSet<&str>> = match (&named, &self.extent.namespaces) {
            _ if !wanted.resource.namespaced => None,
            (Some(keys), _) => Some(keys.iter().filter_map(|key| key.namespace()).collect()),
            (None, Some(names)) => Some(names.iter().map(String::as_str).collect()),
            (None, None) => None,
        };
        let places = match (namespaces, wanted.namespace.as_deref()) {
            (Some(names), Some(one)) => names.get(one).map(|_| Some(one)).into_iter().collect(),
            (Some(names), None) if names.len() <= MAX_NAMESPACES => {
                names.into_iter().map(Some).collect()
            }
            (_, place) => vec![place],
        };
        for place in places {
            narrowed.namespace = place.map(str::to_owned);
            objects.extend(live.list(&narrowed).await?);
        }
        Ok(objects)
    }

    /// An inventory has no selector of its own, so a list with one is that of Helm's Secrets.
    fn is_for_releases(&self, collection: &Collection) -> bool {
        !self.extent.releases.is_empty() && is_secret(collection) && !collection.selector.is_empty()
    }
}

#[async_trait]
impl ApiServer for DynamicServer<'_> {
    async fn discover(&self, kind: &Kind) -> Result<Option<Resource>, ApiError> {
        let discovery = self.discover_all().await?;
        Ok(discovery.resources.get(&kind.group_kind()).map(|resource| Resource::clone(resource)))
    }

    async fn discover_all(&self) -> Result<Arc<Discovery>, ApiError> {
        let live = self.cluster.live.as_ref();
        let mut discovery = live.map(|live| Discovery::clone(&live.discovery)).unwrap_or_default();
        let built_in = all_built_in().filter(|_| live.is_none() && self.names_kinds);
        self.own_kinds().into_iter().chain(built_in).for_each(|resource| discovery.add(resource));
        Ok(Arc::new(discovery))
    }

    async fn schema(&self, kind: &Kind) -> Result<Option<Schema>, ApiError> {
        let given = self.cluster.versions_of(kind).find_map(|one| one.discovered.schema.clone());
        match self.live_for(kind) {
            Some(live) if given.is_none() => live.schema(kind).await,
            _ => Ok(given),
        }
    }

    async fn list(&self, collection: &Collection, page: Page<'_>) -> Result<Bytes, ApiError> {
        let index = match page.after.and_then(|token| token.parse().ok()) {
            Some(index) => index,
            None => {
                let objects = self.objects(collection).await?;
                let mut lists = self.lists.lock();
                lists.push(objects.into_values());
                lists.len() - 1
            }
        };
        let rest = &mut self.lists.lock()[index];
        let next = (rest.len() > page.limit as usize).then(|| index.to_string());
        Ok(LazyObject::page(rest.take(page.limit as usize), next.as_deref()))
    }

    async fn watch(
        &self,
        _: &Collection,
        _: &Version,
    ) -> Result<BoxStream<'static, Result<Bytes, ApiError>>, ApiError> {
        Err(only_lists())
    }

    async fn get(&self, _: &Resource, _: &Key) -> Result<Bytes, ApiError> {
        Err(only_lists())
    }

    async fn patch(
        &self,
        _: &Resource,
        _: &Key,
        _: Endpoint,
        _: String,
    ) -> Result<Bytes, ApiError> {
        Err(only_lists())
    }
}

fn only_lists() -> ApiError {
    ApiError::Transport("this server only lists objects".to_owned())
}

fn unreadable(error: serde_json::Error) -> ApiError {
    ApiError::Transport(error.to_string())
}

fn parse_labels(labels: &Value) -> Option<Labels> {
    Labels::from_json(labels.to_string().as_bytes()).ok()
}

fn is_secret(collection: &Collection) -> bool {
    collection.resource.kind == Kind::new("v1", "Secret")
}

fn covers(collection: &Collection, key: &Key) -> bool {
    collection.namespace.as_deref().is_none_or(|only| key.namespace() == Some(only))
}

/// Whether an object that a selector excludes could fit it once a manifest with these labels is
/// applied, or would seem to if it were taken for a new one.
fn may_come_to_fit(selector: &Selector, labels: &Value) -> bool {
    selector.requirements().any(|(_, key, _)| labels.get(key).is_some())
        || parse_labels(labels).is_some_and(|labels| selector.matches(&labels))
}

fn release_selector(releases: &[Key]) -> Selector {
    let names: BTreeSet<_> = releases.iter().map(Key::name).collect();
    let requirement = json!({"key": "name", "operator": "In", "values": names});
    // A selector goes into a URL, whose length servers limit.
    let selector = Selector::from_json(&json!({"matchExpressions": [requirement]}));
    selector.ok().filter(|_| names.len() <= 64).unwrap_or_default()
}

/// Returns a selector with the requirements of both.
fn both(first: &Selector, second: &Selector) -> Selector {
    let texts = [first, second].into_iter().filter(|one| !one.is_empty()).map(Selector::to_string);
    texts.collect::<Vec<_>>().join(",").parse().unwrap_or_else(|_| first.clone())
}
