//! Informers, and the versioned stores that they keep up to date.
//!
//! A [`Cluster`] runs one informer for each resource, namespace and label selector. The informer
//! lists and watches, and hands every object to each of its stores. A store's [`Projection`] keeps
//! the fields that plugins read and runs their transforms, which gives an immutable [`Entry`]. An
//! entry enters its [`Store`] only if it is newer than what is there, whether it came from the watch
//! or from the response to a write, and the store then calls its listeners with an [`Event`].
//!
//! Users ask for a [`View`] of a [`WatchSpec`]. Views with the same projection share their stores,
//! and a store, an index or a watch ends with the last view that uses it.
//!
//! ```
//! use std::sync::Arc;
//!
//! use serde_json::json;
//! use tributary_cache::{Projection, View, WatchSpec};
//! use tributary_client::{InMemory, Kind, Resource};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let (mut server, pod) = (InMemory::default(), Kind::new("v1", "Pod"));
//! server.install(Resource::namespaced(pod.clone(), "pods"), None);
//! server.insert(&pod, json!({"metadata": {"name": "web"}, "spec": {}, "status": {"ready": 1}}))?;
//!
//! let projection = Projection::new(pod, vec!["/status".parse()?], Vec::new(), Vec::new())?;
//! let spec = WatchSpec::all(Arc::new(projection));
//! // A snapshot lists once. `View::watch` would follow the server from then on.
//! let view = View::snapshot(&server, &spec, None).await;
//! assert_eq!(
//!     view.all()[0].json().unwrap().to_string(),
//!     r#"{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web"},"status":{"ready":1}}"#
//! );
//! # Ok(()) }
//! ```
//!
//! This crate is a part of the `tributary` binary, and is not offered as an API.

mod budget;
mod cluster;
mod compound_key;
mod discovery;
mod entry;
mod event;
mod event_queue;
mod footprint;
mod index;
mod informer;
mod list;
mod list_batch;
mod metadata;
mod pool;
mod projection;
mod query;
mod snapshot;
mod staleness;
mod store;
mod template;
#[cfg(test)]
mod tests;
mod timeouts;
mod usage;
mod view;
mod view_store;
mod weak_map;
mod writer;

pub use budget::{Account, Budget, Charge};
pub use cluster::{Cluster, ExpectedStores, WatchSpec};
pub use compound_key::{CompoundKey, UnrelatedLists};
pub use discovery::{DISCOVERY_INTERVAL, DiscoveryPoller, Poll};
pub use entry::{Content, Entry};
pub use event::{Event, Listeners, Phase, Subscription};
pub use index::{IndexBy, SelectorId, SelectorIndex};
pub use pool::{BlockingPool, ThreadPool};
pub use projection::{
    ProjectedObject, Projection, STATUSLESS, TimedOut, Transform, TransformError,
};
pub use query::Query;
pub use staleness::StalenessTimeout;
pub use store::{ListEpoch, Position, Reader, Store};
pub use template::Json;
pub use usage::{Activity, Count, Usage};
pub use view::View;
pub use view_store::ViewStore;
pub use weak_map::WeakMap;
