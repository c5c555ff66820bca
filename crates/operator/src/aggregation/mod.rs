//! Runs each Aggregation, and restarts it when its spec, its plugins or the member clusters change.
//!
//! The [`controller`] has the [`planner`] turn the spec into a plan, and opens that plan's stores.
//! The [`manager`] runs the runtime's controller for it. The [`status`] is computed from both, and
//! the [`status_updater`] decides when it is written. The [`finalizer`] carries out `onDelete`.

mod claims;
mod context;
mod controller;
mod finalizer;
mod manager;
mod open_plan;
mod planner;
mod rbac_hint;
mod source_status;
mod status;
mod status_updater;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tracing::Instrument;
use tributary_cache::Entry;

pub(crate) use self::context::{AggregationContext, NotReady};
use self::controller::AggregationController;
use crate::resources::ObjectWatch;

pub(crate) async fn run(context: &Arc<AggregationContext>, stop: &CancellationToken) {
    let on_change = |entries: &[Entry]| {
        context.claims.sync(entries, &context.shard);
        context.plugin_users.sync(entries);
        context.synced.sync(entries);
    };
    let new_task = |watch: ObjectWatch| {
        // Informers and Prometheus endpoints are shared. Their tasks are spawned without a span, so
        // they do not inherit this one.
        let span = tracing::info_span!("controller", aggregation = watch.name());
        AggregationController::new(context.clone(), watch, stop.clone()).run().instrument(span)
    };
    context.resources.run_tasks(stop, on_change, new_task).await;
}
