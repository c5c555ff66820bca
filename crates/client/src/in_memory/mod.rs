//! An API server that holds its objects in memory, for files and dry runs.

mod json_text;
mod lazy_object;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use json_patch::PatchOperation;
use parking_lot::Mutex;
use serde_json::Value;
use tributary_json::Malformed;

pub use self::json_text::{JsonText, PatchError};
pub use self::lazy_object::LazyObject;
use crate::api_server::{ApiServer, Collection, Endpoint, Page, Resource};
use crate::discovery::Discovery;
use crate::error::{ApiError, Status, WrongVersion};
use crate::key::Key;
use crate::kind::Kind;
use crate::labels::Labels;
use crate::schema::Schema;
use crate::version::Version;

/// Serves the objects that it was given. Like a real server, it prunes a patched status by the
/// kind's schema. It gives no resource versions, and cannot be watched.
#[derive(Default)]
pub struct InMemory {
    kinds: BTreeMap<Kind, Installed>,
    wrong_versions: Vec<WrongVersion>,
}

struct Installed {
    resource: Resource,
    schema: Option<Schema>,
    objects: Mutex<BTreeMap<Key, (Labels, LazyObject)>>,
}

impl InMemory {
    /// Serves a kind, which has no objects yet.
    pub fn install(&mut self, resource: Resource, schema: Option<Schema>) {
        let kind = resource.kind.clone();
        self.kinds.insert(kind, Installed { resource, schema, objects: Mutex::default() });
    }

    /// Answers the discovery of a kind with the versions in which it is served instead.
    pub fn refuse_version(&mut self, wrong: WrongVersion) {
        self.wrong_versions.push(wrong);
    }

    /// Adds an object of an installed kind.
    pub fn insert(&mut self, kind: &Kind, object: Value) -> Result<(), Malformed> {
        let metadata = &object["metadata"];
        let text = |field| metadata[field].as_str().unwrap_or_default();
        let key = Key::new(text("namespace"), text("name"));
        let labels = Labels::from_json(metadata["labels"].to_string().as_bytes())?;
        self.insert_lazy(kind, key, labels, LazyObject::from(&object))
    }

    /// Adds an object of an installed kind, whose key and labels are known.
    pub fn insert_lazy(
        &mut self,
        kind: &Kind,
        key: Key,
        labels: Labels,
        object: LazyObject,
    ) -> Result<(), Malformed> {
        let installed = self.kinds.get_mut(kind).ok_or(Malformed::new("its kind is unknown"))?;
        installed.objects.get_mut().insert(key, (labels, object));
        Ok(())
    }

    /// Another server, with a copy of one object and of its kind.
    pub fn copy_of(&self, kind: &Kind, key: &Key) -> Self {
        let copy = self.kinds.get(kind).map(|Installed { resource, schema, objects }| {
            let object = objects.lock().get(key).map(|object| (key.clone(), object.clone()));
            let objects = Mutex::new(object.into_iter().collect());
            (
                kind.clone(),
                Installed { resource: resource.clone(), schema: schema.clone(), objects },
            )
        });
        Self { kinds: copy.into_iter().collect(), wrong_versions: Vec::new() }
    }

    fn installed(&self, resource: &Resource) -> Result<&Installed, ApiError> {
        self.kinds.get(&resource.kind).ok_or_else(|| refusal(404, resource))
    }
}

#[async_trait]
impl ApiServer for InMemory {
    async fn discover(&self, kind: &Kind) -> Result<Option<Resource>, ApiError> {
        if let Some(wrong) = self.wrong_versions.iter().find(|wrong| wrong.kind == *kind) {
            return Err(ApiError::WrongVersion(wrong.clone()));
        }
        Ok(self.kinds.get(kind).map(|installed| installed.resource.clone()))
    }

    async fn discover_all(&self) -> Result<Arc<Discovery>, ApiError> {
        let mut discovery = Discovery::default();
        self.kinds.values().for_each(|installed| discovery.add(installed.resource.clone()));
        Ok(Arc::new(discovery))
    }

    async fn schema(&self, kind: &Kind) -> Result<Option<Schema>, ApiError> {
        Ok(self.kinds.get(kind).and_then(|installed| installed.schema.clone()))
    }

    async fn list(&self, collection: &Collection, page: Page<'_>) -> Result<Bytes, ApiError> {
        let objects = self.installed(&collection.resource)?.objects.lock();
        Ok(LazyObject::page_of(&objects, collection, page, |_, (labels, object)| {
            collection.selector.matches(labels).then(|| object.clone())
        }))
    }

    async fn watch(
        &self,
        collection: &Collection,
        _: &Version,
    ) -> Result<BoxStream<'static, Result<Bytes, ApiError>>, ApiError> {
        Err(refusal(405, collection))
    }

    async fn get(&self, resource: &Resource, key: &Key) -> Result<Bytes, ApiError> {
        let objects = self.installed(resource)?.objects.lock();
        let (_, object) = objects.get(key).ok_or_else(|| refusal(404, key))?;
        Ok(object.json().into_bytes().into())
    }

    async fn patch(
        &self,
        resource: &Resource,
        key: &Key,
        _: Endpoint,
        patch: String,
    ) -> Result<Bytes, ApiError> {
        let Installed { schema, objects, .. } = self.installed(resource)?;
        let mut objects = objects.lock();
        let (_, object) = objects.get_mut(key).ok_or_else(|| refusal(404, key))?;
        let operations: Vec<PatchOperation> =
            serde_json::from_str(&patch).map_err(|error| refusal(400, error))?;
        let mut patched = object.json();
        for operation in operations {
            patched.apply(operation).map_err(|error| refusal(422, error))?;
        }
        if let Some((schema, status)) = schema.as_ref().zip(patched.get(&["status"])) {
            let mut status = serde_json::from_slice(status).map_err(|error| refusal(422, error))?;
            schema.prune(&mut status);
            patched.set(&["status"], Some(&status.to_string()));
        }
        let response = Bytes::from(patched.into_bytes());
        let stored = response.clone();
        *object = LazyObject::new(move || JsonText::new(stored.to_vec()));
        Ok(response)
    }
}

fn refusal(code: u16, message: impl ToString) -> ApiError {
    ApiError::Status(Status { code, message: message.to_string(), ..Status::default() })
}
