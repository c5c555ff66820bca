//! Runs each Aggregation and each Controller, and restarts it when its spec, its plugins or the member
//! clusters change. A Controller runs as an Aggregation whose rules also have children, so what these
//! modules say of an Aggregation holds for both.
//!
//! The [`controller`] has the [`planner`] turn the spec into a plan, and opens that plan's stores.
//! The [`manager`] runs the runtime's controller for it. The [`status`] is computed from both, and
//! the [`status_updater`] decides when it is written. The [`finalizer`] carries out `onDelete`, and
//! keeps a Controller until its [`parent_finalizers`] have been removed.

mod claims;
mod context;
mod controller;
mod finalizer;
mod job;
mod manager;
mod open_plan;
mod parent_finalizers;
mod planner;
mod rbac_hint;
mod release_job;
mod source_status;
mod status;
mod status_updater;

use std::sync::Arc;

use futures::future::join_all;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;
use tributary_cache::Entry;
use tributary_reconcile::ServedKind;

pub(crate) use self::context::{AggregationContext, NotReady, Served};
use self::controller::AggregationController;
use crate::resources::ObjectWatch;
use crate::served::ServedName;

pub(crate) async fn run(context: &Arc<AggregationContext>, stop: &CancellationToken) {
    join_all(ServedKind::ALL.map(|kind| run_kind(kind, context, stop))).await;
}

async fn run_kind(kind: ServedKind, context: &Arc<AggregationContext>, stop: &CancellationToken) {
    let Served { resources, synced } = context.served(kind);
    let on_change = |entries: &[Entry]| {
        context.claims.sync(kind, entries, &context.shard);
        context.plugin_users.sync(kind, entries);
        synced.sync(entries);
    };
    let new_task = |watch: ObjectWatch| {
        let name = ServedName::new(kind, watch.name());
        // Informers and Prometheus endpoints are shared. Their tasks are spawned without a span, so
        // they do not inherit this one.
        let (aggregation, controller) = name.log_fields();
        let span = tracing::info_span!("controller", aggregation, controller);
        AggregationController::new(context.clone(), name, watch, stop.clone())
            .run()
            .instrument(span)
    };
    resources.run_tasks(stop, on_change, new_task).await;
}
