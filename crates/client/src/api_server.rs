//! The requests that Tributary sends to an API server.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;

use crate::discovery::Discovery;
use crate::error::ApiError;
use crate::key::Key;
use crate::kind::Kind;
use crate::object_write::ObjectWrite;
use crate::schema::Schema;
use crate::selector::Selector;
use crate::verbs::{UnsupportedVerb, Verbs};
use crate::version::Version;

/// The manager that `managedFields` names for every patch.
pub const FIELD_MANAGER: &str = "tributary";

/// An API server. Every request ends by itself, and none is ever repeated: a patch sent again
/// later would be out of date.
#[async_trait]
pub trait ApiServer: Send + Sync {
    /// Finds a kind, or `None` if it is not installed. A kind that is served only in other versions
    /// is [an error](ApiError::WrongVersion).
    async fn discover(&self, kind: &Kind) -> Result<Option<Resource>, ApiError>;

    /// Finds every kind. By default a server knows a kind only when it is asked for it by name.
    async fn discover_all(&self) -> Result<Arc<Discovery>, ApiError> {
        Err(ApiError::Transport("this server does not list its kinds".to_owned()))
    }

    /// What a kind's published schema says of its status, or `None` if there is no such schema.
    async fn schema(&self, kind: &Kind) -> Result<Option<Schema>, ApiError>;

    /// Reads one page of a consistent list.
    async fn list(&self, collection: &Collection, page: Page<'_>) -> Result<Bytes, ApiError>;

    /// Streams the events after a version, with bookmarks, in chunks of any size.
    async fn watch(
        &self,
        collection: &Collection,
        after: &Version,
    ) -> Result<BoxStream<'static, Result<Bytes, ApiError>>, ApiError>;

    /// Reads one object as it is now.
    async fn get(&self, resource: &Resource, key: &Key) -> Result<Bytes, ApiError>;

    /// Sends a JSON Patch, and returns the object as it was stored.
    async fn patch(
        &self,
        resource: &Resource,
        key: &Key,
        endpoint: Endpoint,
        patch: String,
    ) -> Result<Bytes, ApiError>;

    /// Applies, creates or deletes an object. Returns the object as it was stored, or a Status if it
    /// was deleted at once. By default a server takes no such request.
    async fn write(&self, _: &Resource, _: &Key, _: ObjectWrite) -> Result<Bytes, ApiError> {
        Err(ApiError::Transport("this server writes no whole objects".to_owned()))
    }

    /// Waits until the server is ready, and tells whether it had been down. Unlike a request, this
    /// lasts as long as the outage does. By default a server is never down.
    async fn wait_until_ready(&self) -> bool {
        false
    }

    /// Completes when the server is back from an outage, and never if there is none just now.
    async fn recovered(&self) {
        if !self.wait_until_ready().await {
            std::future::pending().await
        }
    }

    /// Waits before a retry, for `delay` or until an outage ends. Tells whether one did, in which
    /// case the caller's earlier failures no longer say anything about the server.
    async fn back_off(&self, delay: Duration) -> bool {
        tokio::time::timeout(delay, self.recovered()).await.is_ok()
    }
}

/// Where a server keeps a kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    /// The kind.
    pub kind: Kind,
    /// Its name in URLs and in RBAC.
    pub plural: String,
    /// Whether its objects live in namespaces.
    pub namespaced: bool,
    /// Whether the status is written through a subresource.
    pub status_subresource: bool,
    /// Whether its schema is known to have no place for a status. Discovery does not tell.
    pub statusless: bool,
    /// Whether it can be listed and watched.
    pub verbs: Verbs,
}

impl Resource {
    /// A namespaced resource with a status subresource, as most are.
    pub fn namespaced(kind: Kind, plural: impl Into<String>) -> Self {
        let plural = plural.into();
        Self {
            kind,
            plural,
            namespaced: true,
            status_subresource: true,
            statusless: false,
            verbs: Verbs::ALL,
        }
    }

    /// Fails unless it can be both listed and watched.
    pub fn check_watchable(&self) -> Result<(), UnsupportedVerb> {
        self.verbs.check(&self.kind)
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind.group() {
            "" => f.write_str(&self.plural),
            group => write!(f, "{}.{group}", self.plural),
        }
    }
}

/// The objects that one list or watch covers.
#[derive(Clone, Debug)]
pub struct Collection {
    /// Their resource.
    pub resource: Arc<Resource>,
    /// Their namespace, or `None` for all.
    pub namespace: Option<String>,
    /// Their labels.
    pub selector: Selector,
    /// Whether the server may leave out everything but their metadata.
    pub metadata_only: bool,
}

impl Collection {
    /// The collections that cover these namespaces, or all if there are none. With `within`, they
    /// cover only what lies in that one. A cluster-scoped kind ignores both.
    pub fn all_of(
        resource: &Arc<Resource>,
        namespaces: &BTreeSet<String>,
        within: Option<&str>,
        selector: &Selector,
    ) -> Vec<Self> {
        let collection = |namespace: Option<&str>| Self {
            resource: resource.clone(),
            namespace: namespace.map(str::to_owned),
            selector: selector.clone(),
            metadata_only: false,
        };
        if !resource.namespaced || namespaces.is_empty() {
            return vec![collection(within.filter(|_| resource.namespaced))];
        }
        let wanted = namespaces.iter().filter(|name| within.is_none_or(|only| only == *name));
        wanted.map(|name| collection(Some(name))).collect()
    }
}

impl fmt::Display for Collection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} in namespace {namespace}", self.resource),
            None => self.resource.fmt(f),
        }
    }
}

/// Which part of a list to read.
#[derive(Clone, Copy, Debug)]
pub struct Page<'a> {
    /// The most objects to return.
    pub limit: u32,
    /// The previous page's `continue` token.
    pub after: Option<&'a str>,
}

/// Where a patch is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    /// The object itself.
    Object,
    /// Its status subresource.
    Status,
}
