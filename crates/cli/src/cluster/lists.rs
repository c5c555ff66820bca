//! Reads the kinds that are known only at run time from a real server. Nothing is read twice.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tributary_client::{
    ApiError, ApiServer, Collection, Discovery, Key, Kind, Page, Remote, Resource, Schema, Selector,
};
use tributary_json::Malformed;

use super::reader::{List, PAGE_SIZE};

/// A kind, a namespace, a selector, and whether the metadata is enough.
type ListRequest = (Kind, Option<String>, Selector, bool);

pub(crate) struct CachedLists {
    remote: Arc<Remote>,
    pub(crate) discovery: Arc<Discovery>,
    lists: Responses<ListRequest, BTreeMap<Key, Value>>,
    objects: Responses<(Kind, Key), Option<Value>>,
    schemas: Responses<Kind, Option<Schema>>,
}

struct Responses<Request, Response>(Mutex<HashMap<Request, Result<Response, ApiError>>>);

impl CachedLists {
    pub(super) async fn discover(remote: Arc<Remote>) -> Result<Self, ApiError> {
        Ok(Self {
            discovery: remote.discover_all().await?,
            remote,
            lists: Responses(Mutex::default()),
            objects: Responses(Mutex::default()),
            schemas: Responses(Mutex::default()),
        })
    }

    pub(crate) async fn list(&self, of: &Collection) -> Result<BTreeMap<Key, Value>, ApiError> {
        let Collection { resource, namespace, selector, metadata_only } = of.clone();
        let request = (resource.kind.clone(), namespace, selector, metadata_only);
        self.lists.get_or_send(request, self.read_pages(of)).await
    }

    /// Returns `None` if there is no such object.
    pub(crate) async fn get(
        &self,
        resource: &Resource,
        key: &Key,
    ) -> Result<Option<Value>, ApiError> {
        let send = async {
            match self.remote.get(resource, key).await {
                Err(error) if error.code() == Some(404) => Ok(None),
                body => serde_json::from_slice(&body?).map(Some).map_err(|_| malformed()),
            }
        };
        self.objects.get_or_send((resource.kind.clone(), key.clone()), send).await
    }

    pub(crate) async fn schema(&self, kind: &Kind) -> Result<Option<Schema>, ApiError> {
        self.schemas.get_or_send(kind.clone(), self.remote.schema(kind)).await
    }

    async fn read_pages(&self, collection: &Collection) -> Result<BTreeMap<Key, Value>, ApiError> {
        let (mut objects, mut token) = (BTreeMap::new(), None::<String>);
        loop {
            let page = Page { limit: PAGE_SIZE, after: token.as_deref() };
            let body = self.remote.list(collection, page).await?;
            let list: List = serde_json::from_slice(&body).map_err(|_| malformed())?;
            token = list.next_page();
            for object in list.into_items().map(Value::Object) {
                let text = |field| object["metadata"][field].as_str().unwrap_or_default();
                objects.insert(Key::new(text("namespace"), text("name")), object);
            }
            if token.is_none() {
                return Ok(objects);
            }
        }
    }
}

impl<Request: Eq + Hash, Response: Clone> Responses<Request, Response> {
    /// Of the errors, only a lack of permission is kept. Any other may pass.
    async fn get_or_send(
        &self,
        request: Request,
        send: impl Future<Output = Result<Response, ApiError>>,
    ) -> Result<Response, ApiError> {
        if let Some(known) = self.0.lock().get(&request) {
            return known.clone();
        }
        let response = send.await;
        if !response.as_ref().is_err_and(|error| error.code() != Some(403)) {
            self.0.lock().insert(request, response.clone());
        }
        response
    }
}

/// The parser's own error could quote a Secret.
fn malformed() -> ApiError {
    Malformed::new("it is not what was asked for").into()
}
