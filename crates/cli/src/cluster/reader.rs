//! A blocking client that sends only GET requests and dry runs.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use bytes::Bytes;
use futures::StreamExt;
use kube::Config;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tributary_cache::{View, WatchSpec};
use tributary_client::{
    ApiError, ApiServer, Collection, Key, Kind, ObjectWrite, Page, Remote, Resource, Schema,
    Selector, Timeouts, error_chain,
};
use tributary_manifests::Document;

use super::{CachedLists, Flags};
use crate::block_on::block_on;
use crate::console::{escape, say};
use crate::error::BadInput;

const TIMEOUT: Duration = Duration::from_secs(30);
pub(super) const PAGE_SIZE: u32 = 500;
const SAMPLE_SIZE: usize = 5000;
/// Each concurrent read takes a connection of its own.
const MAX_CONCURRENT_READS: usize = 8;

/// Reads from one API server.
pub(crate) struct Reader {
    /// The context's namespace.
    pub(crate) namespace: String,
    /// The client, for a command that goes on to watch.
    pub(crate) remote: Arc<Remote>,
    discovered: RefCell<BTreeMap<Kind, Option<Resource>>>,
    lists: OnceCell<Arc<CachedLists>>,
}

/// A request that the user has no permission for.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Forbidden(String);

/// One page of a list. Both fields are required, so that no other response passes for an empty
/// list.
#[derive(Deserialize)]
pub(super) struct List {
    metadata: Value,
    #[serde(deserialize_with = "Option::deserialize")]
    items: Option<Vec<Map<String, Value>>>,
}

impl List {
    pub(super) fn next_page(&self) -> Option<String> {
        self.metadata["continue"].as_str().filter(|token| !token.is_empty()).map(str::to_owned)
    }

    pub(super) fn into_items(self) -> impl Iterator<Item = Map<String, Value>> {
        self.items.into_iter().flatten().map(without_managed_fields)
    }
}

/// That field is often half of an object, and neither plugins nor kubectl show it.
pub(super) fn without_managed_fields(mut object: Map<String, Value>) -> Map<String, Value> {
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.remove("managedFields");
    }
    object
}

impl Reader {
    /// Connects to the cluster that the flags select. No request is sent yet.
    pub(crate) fn open(flags: &Flags) -> anyhow::Result<Self> {
        Self::new(flags.config(None))
    }

    pub(crate) fn new(
        config: impl Future<Output = Result<Config, BadInput>>,
    ) -> anyhow::Result<Self> {
        let config = block_on(config)?;
        let namespace = config.default_namespace.clone();
        let timeouts = Timeouts { request: TIMEOUT, watch: TIMEOUT };
        let remote = block_on(async { Remote::new(config, timeouts) });
        let remote = remote
            .map_err(|error| BadInput(format!("cannot make a client: {}", error_chain(&error))))?;
        let remote = Arc::new(remote);
        Ok(Self { namespace, remote, discovered: RefCell::default(), lists: OnceCell::new() })
    }

    /// Discovers every kind, and returns the means to list any of them.
    pub(crate) fn any_kind(&self) -> anyhow::Result<Arc<CachedLists>> {
        if let Some(known) = self.lists.get() {
            return Ok(known.clone());
        }
        let lists = block_on(CachedLists::discover(self.remote.clone())).map_err(escape_error);
        let lists = lists.context("cannot discover the kinds")?;
        Ok(self.lists.get_or_init(|| Arc::new(lists)).clone())
    }

    /// Lists a spec's objects once, or only those `within` one namespace.
    pub(crate) fn snapshot(&self, spec: &WatchSpec, within: Option<&str>) -> View {
        block_on(View::snapshot(&*self.remote, spec, within))
    }

    /// Returns `None` if the kind is not installed. The error may be a
    /// [`tributary_client::WrongVersion`].
    pub(crate) fn discover(&self, kind: &Kind) -> anyhow::Result<Option<Resource>> {
        if let Some(known) = self.discovered.borrow().get(kind) {
            return Ok(known.clone());
        }
        let found = block_on(self.remote.discover(kind)).map_err(escape_error);
        let found = found.with_context(|| format!("cannot discover {kind}"))?;
        self.discovered.borrow_mut().insert(kind.clone(), found.clone());
        Ok(found)
    }

    /// Returns the schema that the server publishes for a kind. A failure only prints a note, since
    /// the commands can work without a schema.
    pub(crate) fn schema(&self, kind: &Kind) -> Option<Schema> {
        let found = block_on(self.remote.schema(kind));
        found.unwrap_or_else(|error| {
            say!("note: cannot read the schema of {kind}: {}", escape_error(error));
            None
        })
    }

    /// Returns `None` if there is no such object or kind.
    pub(crate) fn get(&self, kind: &Kind, key: &Key) -> anyhow::Result<Option<Document>> {
        let Some(resource) = self.discover(kind)? else { return Ok(None) };
        let object = match block_on(self.remote.get(&resource, key)) {
            Err(error) if error.code() == Some(404) => return Ok(None),
            answer => answer.map_err(escape_error).and_then(|body| parse(&body)),
        };
        let object = object.with_context(|| format!("cannot read {} {key}", kind.kind))?;
        Ok(Some(document(kind, object)))
    }

    /// Lists the objects in `namespaces`, or in all namespaces if that is empty. `within` narrows
    /// this to one namespace. Both are ignored for a cluster-scoped kind.
    pub(crate) fn list(
        &self,
        resource: &Resource,
        namespaces: &BTreeSet<String>,
        within: Option<&str>,
        selector: &Selector,
    ) -> anyhow::Result<Vec<Document>> {
        self.list_with(resource, (namespaces, within), selector, without_managed_fields)
    }

    /// Like [`list`](Self::list), and lets `keep` decide what is kept of each whole object.
    pub(super) fn list_with(
        &self,
        resource: &Resource,
        (namespaces, within): (&BTreeSet<String>, Option<&str>),
        selector: &Selector,
        mut keep: impl FnMut(Map<String, Value>) -> Map<String, Value>,
    ) -> anyhow::Result<Vec<Document>> {
        let mut found = Vec::new();
        for collection in
            Collection::all_of(&Arc::new(resource.clone()), namespaces, within, selector)
        {
            let read = self.read_pages(&collection, usize::MAX, &mut keep, &mut found);
            read.with_context(|| format!("cannot list {collection}"))?;
        }
        Ok(found)
    }

    /// Lists the first few thousand objects of a namespace or of the cluster, whatever their
    /// labels.
    pub(crate) fn sample(&self, kind: &Kind, namespace: Option<&str>) -> Vec<Document> {
        let Ok(Some(resource)) = self.discover(kind) else { return Vec::new() };
        let collection = Collection {
            namespace: namespace.filter(|_| resource.namespaced).map(str::to_owned),
            resource: Arc::new(resource),
            selector: Selector::default(),
            metadata_only: false,
        };
        let mut found = Vec::new();
        // An error is ignored, because the user may not be allowed to list other namespaces.
        let _ = self.read_pages(&collection, SAMPLE_SIZE, without_managed_fields, &mut found);
        found
    }

    /// Asks the server what a write would do. Whatever the write says, nothing is stored.
    pub(crate) fn dry_run(
        &self,
        resource: &Resource,
        key: &Key,
        write: ObjectWrite,
    ) -> Result<Bytes, ApiError> {
        block_on(self.remote.write(resource, key, ObjectWrite { dry_run: true, ..write }))
    }

    /// Stops after the page that brings `found` to `enough`.
    fn read_pages(
        &self,
        collection: &Collection,
        enough: usize,
        mut keep: impl FnMut(Map<String, Value>) -> Map<String, Value>,
        found: &mut Vec<Document>,
    ) -> anyhow::Result<()> {
        let mut token = None::<String>;
        loop {
            let page = Page { limit: PAGE_SIZE, after: token.as_deref() };
            let body = block_on(self.remote.list(collection, page)).map_err(escape_error)?;
            let list: List = parse(&body)?;
            token = list.next_page();
            let items = list.items.into_iter().flatten();
            found.extend(items.map(|item| document(&collection.resource.kind, keep(item))));
            if token.is_none() || found.len() >= enough {
                return Ok(());
            }
        }
    }

    /// Reads these paths and returns the responses in order. A cluster can have hundreds of API
    /// groups, so several are read at once.
    pub(super) fn read_all<T: DeserializeOwned>(&self, paths: &[String]) -> Vec<anyhow::Result<T>> {
        let reads = futures::stream::iter(paths).map(|path| self.remote.read(path.clone()));
        let bodies: Vec<_> = block_on(reads.buffered(MAX_CONCURRENT_READS).collect());
        let answers = bodies.into_iter().map(|body| parse(&body.map_err(escape_error)?));
        let named =
            |(answer, path): (anyhow::Result<T>, _)| answer.context(format!("cannot read {path}"));
        answers.zip(paths).map(named).collect()
    }
}

/// Adds the `apiVersion` and `kind`, which the items of a list lack.
fn document(kind: &Kind, mut object: Map<String, Value>) -> Document {
    object.insert("apiVersion".into(), kind.api_version.as_str().into());
    object.insert("kind".into(), kind.kind.as_str().into());
    Document::fetched(object.into(), Path::new(""))
}

/// Parses a response. The parser's own error is dropped, because it could quote a Secret.
fn parse<T: DeserializeOwned>(body: &[u8]) -> anyhow::Result<T> {
    serde_json::from_slice(body).map_err(|_| anyhow!("the server's answer cannot be read"))
}

fn escape_error(error: ApiError) -> anyhow::Error {
    match error {
        ApiError::WrongVersion(mut wrong) => {
            wrong.served.iter_mut().for_each(|version| *version = escape(version));
            wrong.into()
        }
        other if other.code() == Some(403) => Forbidden(escape(&other.to_string())).into(),
        other => anyhow!(escape(&other.to_string())),
    }
}
