//! Carries out a [`ParentChange`] on every parent, for `onDelete`, for a Controller's finalizer and for
//! `tributary uninstall`.
//!
//! The parents are listed from the server a page at a time. A parent that is clean already gets no
//! request, so a cleanup that was interrupted is simply run again.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use serde_json::Value;
use tributary_client::{
    ApiError, ApiServer, Collection, Endpoint, Key, Kind, ListMeta, Page, Resource,
};
use tributary_json::Malformed;
use tributary_reconcile::Cleanup;

use crate::throttle::Flow;

/// The parents of one page are held as parsed JSON, and are patched concurrently.
const PAGE_SIZE: u32 = 100;
/// How often a patch is made again for a parent that has changed since it was read.
const MAX_RACES: usize = 5;

/// Why some parents may still hold an Aggregation's values. Running the cleanup again is safe.
#[derive(Debug, thiserror::Error)]
pub enum CleanupError {
    /// A request failed.
    #[error("cannot {action}: {cause}")]
    Request {
        /// Such as "list pods".
        action: String,
        /// The server's answer.
        cause: ApiError,
    },
    /// The server refused the patches of some parents. All other parents are clean.
    #[error("failed for {count} of the parents, first for {key}: {first}")]
    Parents {
        /// How many parents failed.
        count: usize,
        /// The first of them.
        key: Key,
        /// Its error.
        first: Box<Self>,
    },
    /// This replica may no longer write.
    #[error("this replica is no longer the leader")]
    NotLeader,
}

impl CleanupError {
    /// How long the server asked clients to wait before they try again.
    pub fn retry_after(&self) -> Duration {
        match self {
            Self::Request { cause, .. } => cause.retry_after(),
            Self::Parents { first, .. } => first.retry_after(),
            Self::NotLeader => Duration::ZERO,
        }
    }

    /// Whether a list was forbidden, and nothing else went wrong.
    pub fn is_forbidden_list(&self) -> bool {
        matches!(self, Self::Request { action, cause } if action.starts_with("list ") && cause.code() == Some(403))
    }

    fn request(verb: &str, object: impl std::fmt::Display, cause: ApiError) -> Self {
        Self::Request { action: format!("{verb} {object}"), cause }
    }

    /// Whether the server answered, and is fit to take requests for other parents.
    fn is_refusal(&self) -> bool {
        matches!(self, Self::Request { cause, .. } if cause.code().is_some_and(|code| code != 429))
    }
}

/// What a [`Cleaner`] does, and to which objects.
pub trait ParentChange: Sync {
    /// The objects' kind.
    fn kind(&self) -> &Kind;

    /// Where the objects are.
    fn collections(&self, resource: &Arc<Resource>) -> Vec<Collection>;

    /// Returns the JSON Patch for one endpoint of an object, or `None` if nothing is left to do there.
    fn patch(
        &self,
        parent: &Value,
        resource: &Resource,
        endpoint: Endpoint,
        now: Timestamp,
    ) -> Option<Value>;
}

impl ParentChange for Cleanup {
    fn kind(&self) -> &Kind {
        &self.claim.kind
    }

    fn collections(&self, resource: &Arc<Resource>) -> Vec<Collection> {
        Collection::all_of(resource, &self.claim.namespaces, None, &self.claim.selector)
    }

    fn patch(
        &self,
        parent: &Value,
        resource: &Resource,
        endpoint: Endpoint,
        now: Timestamp,
    ) -> Option<Value> {
        Self::patch(self, parent, resource, endpoint, now)
    }
}

/// Sends the requests of one cleanup.
pub struct Cleaner<'a> {
    /// Where the parents are.
    pub server: &'a dyn ApiServer,
    /// Every request for a single parent waits its turn here.
    pub flow: &'a Flow,
    /// What to do with each parent.
    pub cleanup: &'a dyn ParentChange,
    /// The transition time of the conditions that are marked.
    pub now: Timestamp,
}

impl Cleaner<'_> {
    /// Counts the parents that [`run`](Self::run) would change, and changes nothing. Returns `None`
    /// if their kind is not installed.
    pub async fn count(&self) -> Result<Option<usize>, CleanupError> {
        let Some(resource) = self.discover().await? else { return Ok(None) };
        let (mut pages, mut count) = (Pages::new(self, &resource), 0);
        while let Some(parents) = pages.next().await? {
            count += parents.len();
        }
        pages.finish()?;
        Ok(Some(count))
    }

    /// Cleans every parent, and returns how many needed it. A parent whose patch is refused does
    /// not keep the others from being cleaned.
    pub async fn run(&self) -> Result<usize, CleanupError> {
        let Some(resource) = self.discover().await? else { return Ok(0) };
        let mut pages = Pages::new(self, &resource);
        let (mut cleaned, mut failed, mut first_failure) = (0, 0, None);
        while let Some(parents) = pages.next().await? {
            let mut requests = Vec::new();
            for (key, parent) in &parents {
                requests.push(self.clean(&resource, key, parent));
            }
            let outcomes = join_all(requests).await;
            for ((key, _), outcome) in parents.into_iter().zip(outcomes) {
                match outcome {
                    Ok(()) => cleaned += 1,
                    Err(error) if error.is_refusal() => {
                        failed += 1;
                        first_failure.get_or_insert((key, Box::new(error)));
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        match first_failure {
            Some((key, first)) => Err(CleanupError::Parents { count: failed, key, first }),
            None => pages.finish().map(|()| cleaned),
        }
    }

    /// Reads one parent from the server, and cleans it if it needs that.
    pub async fn run_on(&self, resource: &Resource, key: &Key) -> Result<(), CleanupError> {
        match self.get(resource, key).await? {
            Some(parent) => self.clean(resource, key, &parent).await,
            None => Ok(()),
        }
    }

    /// The objects outlive an API version, so if the claim's is not served, another one is used.
    async fn discover(&self) -> Result<Option<Arc<Resource>>, CleanupError> {
        let kind = self.cleanup.kind();
        let mut found = self.server.discover(kind).await;
        if let Err(ApiError::WrongVersion(wrong)) = &found
            && let Some(served) = wrong.served.first()
        {
            let served = Kind::new(served, &kind.kind);
            found = self.server.discover(&served).await;
        }
        let found = found.map_err(|cause| CleanupError::request("discover", kind, cause))?;
        Ok(found.map(Arc::new))
    }

    fn needs_patch(&self, resource: &Resource, parent: &Value) -> bool {
        let patch = |endpoint| self.cleanup.patch(parent, resource, endpoint, self.now);
        Cleanup::ENDPOINTS.into_iter().any(|endpoint| patch(endpoint).is_some())
    }

    async fn clean(
        &self,
        resource: &Resource,
        key: &Key,
        listed: &Value,
    ) -> Result<(), CleanupError> {
        let mut parent = listed.clone();
        for endpoint in Cleanup::ENDPOINTS {
            let mut races = 0;
            while let Some(patch) = self.cleanup.patch(&parent, resource, endpoint, self.now) {
                let permit = self.flow.write().await.ok_or(CleanupError::NotLeader)?;
                let response = self.server.patch(resource, key, endpoint, patch.to_string()).await;
                drop(permit);
                match response.and_then(|body| Ok(parse(&body)?)) {
                    // A schema's default can bring a value back, so the result is not checked.
                    Ok(stored) => {
                        parent = stored;
                        break;
                    }
                    Err(cause) if is_race(&cause) && races < MAX_RACES => races += 1,
                    Err(cause) => return Err(CleanupError::request("patch", resource, cause)),
                }
                let Some(current) = self.get(resource, key).await? else { return Ok(()) };
                parent = current;
            }
        }
        Ok(())
    }

    /// Returns `None` if the parent has been deleted.
    async fn get(&self, resource: &Resource, key: &Key) -> Result<Option<Value>, CleanupError> {
        let _permit = self.flow.read().await;
        match self.server.get(resource, key).await.and_then(|body| Ok(parse(&body)?)) {
            Ok(parent) => Ok(Some(parent)),
            Err(cause) if cause.code() == Some(404) => Ok(None),
            Err(cause) => Err(CleanupError::request("get", resource, cause)),
        }
    }
}

/// Lists the parents in each of their collections.
struct Pages<'a> {
    cleaner: &'a Cleaner<'a>,
    /// The collections that are still to be read. The last one is being read.
    collections: Vec<Collection>,
    token: Option<String>,
    /// The first list that was refused, for example because its namespace has gone with its Role.
    refusal: Option<CleanupError>,
}

impl<'a> Pages<'a> {
    fn new(cleaner: &'a Cleaner<'a>, resource: &Arc<Resource>) -> Self {
        let mut collections = cleaner.cleanup.collections(resource);
        collections.reverse();
        Self { cleaner, collections, token: None, refusal: None }
    }

    /// Fails if a collection had to be skipped.
    fn finish(self) -> Result<(), CleanupError> {
        self.refusal.map_or(Ok(()), Err)
    }

    /// Returns the parents on the next page that need a patch, or `None` after the last page.
    async fn next(&mut self) -> Result<Option<Vec<(Key, Value)>>, CleanupError> {
        let Some(collection) = self.collections.last() else { return Ok(None) };
        let page = Page { limit: PAGE_SIZE, after: self.token.as_deref() };
        let failed = |cause| CleanupError::request("list", collection, cause);
        let body = match self.cleaner.server.list(collection, page).await.map_err(failed) {
            Ok(body) => body,
            Err(error) if error.is_refusal() => {
                self.refusal.get_or_insert(error);
                self.token = None;
                self.collections.pop();
                return Ok(Some(Vec::new()));
            }
            Err(error) => return Err(error),
        };
        let mut parents = Vec::new();
        let meta = ListMeta::from_page(&body, |cursor| {
            let parent = parse(cursor.value()?)?;
            if self.cleaner.needs_patch(&collection.resource, &parent) {
                let text = |field: &str| parent["metadata"][field].as_str().unwrap_or_default();
                let key = Key::new(text("namespace"), text("name"));
                parents.push((key, parent));
            }
            Ok(())
        });
        self.token = meta.map_err(|malformed| failed(malformed.into()))?.next_page();
        if self.token.is_none() {
            self.collections.pop();
        }
        Ok(Some(parents))
    }
}

/// Whether the parent has changed or gone since it was read. A failed `test` is a 422 that names no
/// field.
fn is_race(error: &ApiError) -> bool {
    let ApiError::Status(status) = error else { return false };
    matches!(status.code, 404 | 409) || (status.code == 422 && !status.has_causes)
}

/// The parser's own error is dropped, because it could quote a Secret.
fn parse(object: &[u8]) -> Result<Value, Malformed> {
    serde_json::from_slice(object).map_err(|_| Malformed::new("an object cannot be parsed"))
}
