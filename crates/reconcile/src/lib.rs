//! Computes the actions that bring a parent up to date with its children. It does no I/O.
//!
//! An Aggregation's spec is validated into [`Rules`]. Its [`Plugin`]s then check their configs and
//! say which fields they read, which gives a [`Plan`]: what to cache, and how children are matched
//! to parents. A [`Reconciler`] joins a plan to views of the cache, live or fixed.
//!
//! When a child changes, [`Reconciler::parents_of`] names the parents to queue. For each of them,
//! [`Reconcile::reconcile`] gathers the children, calls the aggregator, and returns [`Action`]s for
//! the caller to carry out. [`Parent::plan_write`] turns the wanted status into a JSON Patch.
//!
//! A source with `anyKind` or `inventory` reads a [`DynamicView`], which has a view for each kind that
//! some parent needs. A [`RollupReconciler`] reads such views too, and implements the same trait.
//! For a Controller, the actions include a [`ChildPlan`], which says what to do about each child.
//!
//! ```text
//! spec ──▶ Rules ──▶ Plan ──▶ Reconciler ◀── views
//!                                 │
//! child event ──▶ parents_of ──▶ reconcile ──▶ actions ──▶ Parent::plan_write ──▶ patch
//! ```
//!
//! ```
//! # use std::sync::Arc;
//! # use jiff::Timestamp;
//! # use serde_json::json;
//! # use tributary_cache::View;
//! # use tributary_client::{Endpoint, InMemory, Key, Kind, Resource};
//! # use tributary_sandbox::{Call, Export, Imports, Input, Needs, Output, Subject};
//! use tributary_reconcile::{Action, Plan, Plugin, Reconcile, Reconciler, Rules};
//!
//! /// An aggregator that counts the objects of the first source.
//! struct Count;
//!
//! impl Plugin for Count {
//!     fn aggregate(&self, input: &Input, _: Timestamp, _: Arc<dyn Imports>) -> Call<Output> {
//!         let pods: Vec<serde_json::Value> =
//!             serde_json::from_str(&input.children[0].objects).unwrap();
//!         let status = Some(json!({"pods": pods.len()}).to_string());
//!         Call { result: Ok(Output { status, requeue_after_ms: None }), logs: Vec::new() }
//!     }
//!     // ...
//! #   fn identity(&self) -> String { "count".to_owned() }
//! #   fn check(&self, _: Export, _: &str, _: &Subject, _: Arc<dyn Imports>) -> Call<Needs> {
//! #       Call { result: Ok(Needs { fields: None }), logs: Vec::new() }
//! #   }
//! #   fn transform(&self, _: &str, _: &str) -> Call<Option<String>> { unimplemented!() }
//! }
//!
//! let (app, pod) = (Kind::new("example.com/v1", "App"), Kind::new("v1", "Pod"));
//! let apps = Resource::namespaced(app.clone(), "apps");
//! let mut server = InMemory::default();
//! server.install(apps.clone(), None);
//! server.install(Resource::namespaced(pod.clone(), "pods"), None);
//! server.insert(&app, json!({"metadata": {"namespace": "shop", "name": "web"}}))?;
//! server.insert(&pod, json!({"metadata": {"namespace": "shop", "name": "web"}}))?;
//!
//! let rules = Rules::new(&serde_json::from_value(json!({
//!     "parent": {"apiVersion": "example.com/v1", "kind": "App"},
//!     "sources": [{"name": "pods", "apiVersion": "v1", "kind": "Pod", "match": {"by": "Name"}}],
//!     "plugin": {"name": "count"},
//!     "status": {"fields": ["pods"]},
//! }))?)?;
//! let plan = Plan::new(rules, &|_| Ok(Arc::new(Count)))?;
//! let tokio = tokio::runtime::Runtime::new()?;
//! let reconciler = Arc::new(Reconciler::new(plan, Vec::new(), |spec, _| {
//!     Ok::<_, std::convert::Infallible>(tokio.block_on(View::snapshot(&server, spec, None)))
//! })?);
//!
//! let child = reconciler.source_views()[0].view.all().remove(0);
//! assert_eq!(reconciler.parents_of(0, &child), [Key::new("shop", "web")]);
//!
//! let (parent, now) = (reconciler.parent(reconciler.parents().all().remove(0)), Timestamp::now());
//! let actions = reconciler.reconcile(&parent, &[], now)?;
//! let [Action::UpdateStatus(wanted)] = &actions[..] else { panic!("{actions:?}") };
//! let write = parent.plan_write(wanted, &apps, Endpoint::Status, now)?.unwrap();
//! assert!(write.patch.contains(r#"{"op":"add","path":"/status/pods","value":1}"#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This crate is a part of the `tributary` binary, and is not offered as an API.

mod action;
mod aggregate;
mod builtin;
mod captures;
mod check;
mod child_groups;
mod children;
mod cleanup;
mod clusters;
mod dynamic;
mod failure;
pub mod finalizer;
mod gather;
mod health_rule;
mod imports;
mod inventory;
mod limits;
mod matching;
mod near_miss;
mod parent;
mod pieces;
mod plan;
mod plugin;
mod plugin_spec;
mod prometheus;
mod readers;
mod reads;
mod reconcile;
mod reconciler;
mod rollup;
mod rules;
mod sources;
mod spelling;
mod status;
mod store_errors;
#[cfg(test)]
mod tests;
mod watch_template;

pub use action::Action;
pub use check::PlanError;
pub use child_groups::ChildGroup;
pub use children::{
    APPLIED, ChildPlan, ChildStores, Existing, GENERATE, PlannedChild, Step, Wanted, is_secret,
};
pub use cleanup::{Cleanup, CleanupCause};
pub use clusters::{LOCAL, Member};
pub use dynamic::{
    Child, Children, DynamicEvent, DynamicGroup, DynamicSource, DynamicView, Extent,
    GRANT_TO_OPERATOR, KindFilter, KindView, Placeholder, PlaceholderState, Unreadable, WatchKey,
};
pub use failure::{Failure, Invalid, Reason, Warning};
pub use health_rule::{HealthRule, HealthRules, Level};
pub use inventory::{InvalidReference, Reference};
pub use parent::{Parent, SETTLING, Write};
pub use pieces::{Method, PieceSizes};
pub use plan::Plan;
pub use plugin::{NoSuchBuiltin, Plugin, Resolve, ResolveError, Resolver};
pub use plugin_spec::{ImageRules, Location, PluginRules, VerifyRules};
pub use prometheus::{Answers, Asked, EndpointRules, MAX_QUESTIONS, Question};
pub use reconcile::{Reconcile, Requeue, Trigger};
pub use reconciler::Reconciler;
pub use rollup::{
    Access, Audience, Evaluation, RollupEvaluator, RollupReconciler, RollupRules, RollupViews,
    Selection,
};
pub use rules::{
    ChildRules, Claim, ControllerRules, InvalidNamespace, PluginName, PluginUse, Rules, ServedKind,
    Watched, WatchedKinds, check_namespace, is_subdomain,
};
pub use sources::SourceView;
pub use spelling::suggest;
pub use status::OwnedValues;
