//! Runs reconciles, and carries out the actions that they return, against any API server.
//!
//! A [`Controller`] listens to the stores of one reconciler. Each event queues the parents that it
//! touches, and the queue gives each parent one reconcile at a time. The executor then carries out
//! the actions: it compares, waits its turn at the [`Throttle`], patches, and puts the response back
//! into the cache. [`dry_run`] takes one parent through the same reconcile and the same executor,
//! on a copy in memory. The [`PluginLoader`] compiles the plugins for both.
//!
//! ```
//! use std::sync::Arc;
//!
//! use serde_json::json;
//! use tributary_cache::View;
//! use tributary_client::{InMemory, Key, Kind, Resource};
//! use tributary_reconcile::{Plan, Reconciler, Rules};
//! use tributary_runtime::{PluginLoader, dry_run};
//! use tributary_sandbox::Sandbox;
//!
//! let (mut server, app) = (InMemory::default(), Kind::new("example.com/v1", "App"));
//! server.install(Resource::namespaced(app.clone(), "apps"), None);
//! server.insert(&app, json!({"metadata": {"namespace": "shop", "name": "web", "uid": "1"}}))?;
//!
//! let rules = Rules::new(&serde_json::from_value(json!({
//!     "parent": {"apiVersion": "example.com/v1", "kind": "App"},
//!     "plugin": {"builtin": "health"},
//!     "status": {"fields": ["total"]},
//! }))?)?;
//! let loader = PluginLoader::new(Sandbox::new(1, None)?);
//! let plan = Plan::new(rules, &|used| loader.resolve(used, |_| Err("no Plugins here".into())))?;
//!
//! let tokio = tokio::runtime::Runtime::new()?;
//! let reconciler = Arc::new(Reconciler::new(plan, Vec::new(), |spec, _| {
//!     Ok::<_, std::convert::Infallible>(tokio.block_on(View::snapshot(&server, spec, None)))
//! })?);
//! let (key, now) = (Key::new("shop", "web"), jiff::Timestamp::now());
//! let outcome = tokio.block_on(dry_run(reconciler, &server, &key, &[], now))?;
//! assert!(outcome.writes[0].patch.contains("total"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This crate is a part of the `tributary` binary, and is not offered as an API.

mod call_rate;
mod child_writer;
mod cleaner;
mod component;
mod context;
mod controller;
mod dry_run;
mod dynamic;
mod events;
mod executor;
mod leader;
mod loader;
mod metrics;
mod overwrites;
mod queue;
mod release;
mod report;
mod restores;
mod settling;
#[cfg(test)]
mod simulation;
mod slowdown;
mod state;
mod status_writer;
mod task;
mod throttle;
mod worker;

pub use child_writer::{differ_only_in_metadata, is_due_to_the_old_child};
pub use cleaner::{Cleaner, CleanupError, ParentChange};
pub use component::{
    UnpackError, is_quick_build, mark_quick_build, read_component, unpack_component,
};
pub use context::Context;
pub use controller::{Controller, ReconcileStates};
pub use dry_run::{DryRun, dry_run};
pub use dynamic::{DynamicWatcher, MAX_CONCURRENT_LISTS, list_dynamic};
pub use events::{EventSender, ParentEvent};
pub use leader::{LeaderLease, LeaderState, Term};
pub use loader::{LoadError, PluginLoader, Sandboxed};
pub use metrics::{
    ChildAction, ChildWrites, ControllerMetrics, StatusSummary, Writes, duration_histogram,
};
pub use release::{ParentScope, Release};
pub use report::Report;
pub use throttle::{Flow, Permit, RequestLimits, Throttle};
