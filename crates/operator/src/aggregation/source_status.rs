//! Describes the watches of an Aggregation, for its status.

use tributary_api::{Skipped, WatchStatus};
use tributary_cache::{Phase, View};
use tributary_reconcile::{DynamicSource, Reason, Reconciler, SourceView};
use tributary_sandbox::Freshness;

use crate::conditions::truncate;

const MAX_SKIPPED: usize = 64;
const SEE_MEMBER: &str = "see the MemberCluster's status";

/// The sources that name their kind come first.
pub(super) fn source_statuses(reconciler: &Reconciler) -> Vec<WatchStatus> {
    let dynamic = reconciler.dynamic_sources().iter().map(|source| dynamic_status(source));
    reconciler.source_views().iter().map(source_status).chain(dynamic).collect()
}

fn dynamic_status(source: &DynamicSource) -> WatchStatus {
    let (state, message) = match (source.staleness(), source.error()) {
        (Some(Freshness::Stale), _) => ("Stale", Some(SEE_MEMBER.to_owned())),
        (Some(_), _) => ("Unknown", Some(SEE_MEMBER.to_owned())),
        (None, Some(error)) if error.reason == Reason::Syncing => ("Syncing", None),
        (None, Some(error)) => ("Failing", Some(truncate(&error.message))),
        (None, None) => ("Current", None),
    };
    let kinds = source.views().flat_map(|view| view.kinds().into_values());
    let counts: Vec<_> =
        kinds.filter_map(|kind| Some(kind.view.as_ref()?.count() as i64)).collect();
    let skipped = source.skipped().into_iter().take(MAX_SKIPPED);
    WatchStatus {
        name: Some(source.name.clone()),
        cluster: source.member.as_ref().map(|member| member.name.clone()),
        state: state.to_owned(),
        objects: counts.iter().sum(),
        message,
        kinds: Some(counts.len() as i64),
        skipped: skipped.map(|one| Skipped { message: truncate(&one.message), ..one }).collect(),
    }
}

fn source_status(SourceView { source, member, view, .. }: &SourceView) -> WatchStatus {
    let mut status = watch_status(view);
    let stale_stores_listed = view.stores(None).into_iter().filter_map(|store| {
        let store = store.read();
        store.is_stale().then(|| store.resource().is_some())
    });
    if let Some(all_listed) = stale_stores_listed.min() {
        status.state = if all_listed { "Stale" } else { "Unknown" }.to_owned();
        status.message.get_or_insert_with(|| SEE_MEMBER.to_owned());
    }
    let cluster = member.as_ref().map(|member| member.name.clone());
    WatchStatus { name: Some(source.clone()), cluster, ..status }
}

pub(super) fn watch_status(view: &View) -> WatchStatus {
    let (state, message) = match view.phase() {
        Phase::Current => ("Current", None),
        Phase::Syncing => ("Syncing", None),
        Phase::Absent => ("Absent", Some("the kind is not installed".to_owned())),
        Phase::WrongVersion(wrong) => ("Absent", Some(truncate(&wrong.to_string()))),
        Phase::Failing(cause) => ("Failing", Some(truncate(&cause))),
    };
    let objects = view.count() as i64;
    WatchStatus {
        name: None,
        cluster: None,
        state: state.to_owned(),
        objects,
        message,
        kinds: None,
        skipped: Vec::new(),
    }
}
