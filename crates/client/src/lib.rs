//! One interface to a Kubernetes API server, and the names and selectors that its requests use.
//!
//! Everything above this crate reaches a cluster through the [`ApiServer`] trait. `Remote` sends
//! real requests, and needs the `remote` feature. [`InMemory`] answers from objects that were read
//! from files. Objects stay bytes throughout: [`ListMeta`] and [`WatchEvent`] read the envelopes, and
//! hand each object to the caller as a position in the text.
//!
//! ```
//! use serde_json::json;
//! use tributary_client::{ApiServer, InMemory, Key, Kind, Resource};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let pods = Resource::namespaced(Kind::new("v1", "Pod"), "pods");
//! let mut server = InMemory::default();
//! server.install(pods.clone(), None);
//! server.insert(&pods.kind, json!({"metadata": {"namespace": "shop", "name": "web"}}))?;
//!
//! assert!(server.get(&pods, &Key::new("shop", "web")).await.is_ok());
//! assert_eq!(server.get(&pods, &Key::new("shop", "db")).await.unwrap_err().code(), Some(404));
//! # Ok(()) }
//! ```
//!
//! This crate is a part of the `tributary` binary, and is not offered as an API.

mod api_server;
mod backoff;
#[cfg(feature = "remote")]
mod connection;
mod discovery;
mod error;
mod in_memory;
mod key;
mod kind;
mod labels;
mod object_write;
mod outage;
#[cfg(feature = "remote")]
mod remote;
mod schema;
mod selector;
mod verbs;
mod version;
mod wire;

pub use api_server::{ApiServer, Collection, Endpoint, FIELD_MANAGER, Page, Resource};
pub use backoff::Backoff;
#[cfg(feature = "remote")]
pub use connection::{ConnectError, ContextError, ExecError, connect, load_context};
pub use discovery::Discovery;
pub use error::{ApiError, Status, WrongVersion};
pub use in_memory::{InMemory, JsonText, LazyObject, PatchError};
pub use key::Key;
pub use kind::{GroupKind, Kind};
pub use labels::{InvalidLabel, Labels, check_label_key};
pub use object_write::{ObjectWrite, Operation};
pub use outage::OutageDetector;
#[cfg(feature = "remote")]
pub use remote::{InvalidServerUrl, Remote, Timeouts, check_server, error_chain, set_user_agent};
pub use schema::Schema;
pub use selector::{InvalidSelector, Selector};
pub use verbs::{UnsupportedVerb, Verbs};
pub use version::Version;
pub use wire::{Lines, ListMeta, WatchEvent};
