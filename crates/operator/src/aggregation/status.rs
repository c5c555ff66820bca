//! Computes an Aggregation's own status.

use std::sync::Arc;

use tributary_api::{AggregationStatus, ParentReport};
use tributary_cache::{Phase, ViewStore};
use tributary_client::Key;
use tributary_reconcile::{Failure, Reason, Reconcile, Reconciler, Warning};
use tributary_runtime::{Report, StatusSummary};

use super::open_plan::views;
use super::source_status::{source_statuses, watch_status};
use crate::conditions::{Readiness, State, truncate};
use crate::prometheus::EndpointAnswers;
use crate::resources::Object;

const MAX_CONFIG_WARNINGS: usize = 10;

/// The observed state of an Aggregation, which its status is computed from.
pub(super) struct Observed<'a> {
    pub(super) is_suspended: bool,
    /// Why the newest generation is not running for every parent.
    pub(super) failure: Option<Failure>,
    /// Whether the newest generation finalizes its parents, and the Controller has no finalizer yet.
    pub(super) waits_for_finalizer: bool,
    /// The reconciler whose stores are reported.
    pub(super) reconciler: Option<&'a Reconciler>,
    /// The Prometheus endpoints of the applied generation.
    pub(super) answers: Option<&'a EndpointAnswers>,
    pub(super) applied_generation: Option<i64>,
    /// The running controller's report on its parents.
    pub(super) report: Option<Report>,
}

impl Observed<'_> {
    pub(super) fn summary(&self) -> StatusSummary {
        StatusSummary {
            ready: (!self.is_suspended).then(|| self.readiness().state == State::Ready),
            parents: self.parent_count().unwrap_or(0),
            failing: self.report.as_ref().map_or(0, |report| report.failing),
        }
    }

    /// Whether another replica runs a generation that this one lacks the plugin or the memory for.
    /// This one must then not take over.
    pub(super) fn lacks_what_the_leader_has(&self, object: &Object) -> bool {
        let reason = self.failure.as_ref().map(|failure| failure.reason);
        matches!(reason, Some(Reason::PluginUnavailable | Reason::CacheLimitExceeded))
            && object.status::<AggregationStatus>().applied_generation == Some(object.generation())
    }

    /// Whether a plugin is still being loaded, or a store listed in any cluster.
    pub(super) fn is_syncing(&self) -> bool {
        let is_listing = |store: Arc<ViewStore>| {
            let store = store.read();
            *store.phase() == Phase::Syncing && !store.is_stale()
        };
        let views = self.reconciler.into_iter().flat_map(views);
        self.failure.as_ref().is_some_and(|failure| failure.reason == Reason::Syncing)
            || views.flat_map(|view| view.stores(None)).any(is_listing)
    }

    pub(super) fn readiness(&self) -> Readiness {
        if self.is_suspended {
            return State::Suspended.because("Suspended", "spec.suspend is set");
        }
        if let Some(Failure { reason, message }) = &self.failure {
            let is_retried = matches!(
                reason,
                Reason::Syncing
                    | Reason::WatchFailed
                    | Reason::KindNotInstalled
                    | Reason::FinalizerFailed
                    | Reason::Deleting
                    | Reason::CleanupFailed
            );
            let state = if is_retried { State::Reconciling } else { State::Stalled };
            return state.because(reason, message);
        }
        let Some(Report { started: true, failing, errors, warnings, .. }) = &self.report else {
            return State::Reconciling.because(Reason::Syncing, "the parents are being computed");
        };
        let parents = self.parent_count().unwrap_or(0);
        if let Some((key, failure)) = errors.first() {
            let message = format!("{failing} of {parents} failing; {key}: {failure}");
            return State::Reconciling.because("ParentsFailing", message);
        }
        let warning = match warnings.first() {
            Some((key, Warning { cause, is_severe: true })) => {
                return State::Stalled.because(cause.reason, format!("{key}: {cause}"));
            }
            Some((key, Warning { cause, .. })) => Some(format!("{key}: {cause}")),
            None => self.forbidden_kinds().or_else(|| self.config_warnings().first().cloned()),
        };
        let warning = warning.map(|text| format!("; warning: {text}")).unwrap_or_default();
        let plural = if parents == 1 { "" } else { "s" };
        State::Ready.because("Running", format!("following {parents} parent{plural}{warning}"))
    }

    pub(super) fn status(
        &self,
        readiness: &Readiness,
        stored: &AggregationStatus,
        generation: i64,
    ) -> AggregationStatus {
        let report = self.report.as_ref();
        let mut conditions = readiness.conditions(&stored.conditions, generation);
        if let Some((key, failure)) = report.and_then(|report| report.contested.as_ref()) {
            let contested = State::Reconciling.because(failure.reason, format!("{key}: {failure}"));
            conditions.push(contested.condition("Contested", true, &stored.conditions, generation));
        }
        let entry = |key: &Key, failure: &Failure| ParentReport {
            parent: key.to_string(),
            reason: failure.reason.to_string(),
            message: truncate(&failure.message),
        };
        let errors = report.iter().flat_map(|report| &report.errors);
        let warnings = report.iter().flat_map(|report| &report.warnings);
        let started = report.is_some_and(|report| report.started);
        let endpoints = self.answers.map(|answers| answers.status(started, &stored.prometheus));
        AggregationStatus {
            observed_generation: Some(generation),
            applied_generation: self.applied_generation,
            conditions,
            parent: self.reconciler.map(|reconciler| watch_status(reconciler.parents())),
            sources: self.reconciler.map(source_statuses).unwrap_or_default(),
            prometheus: endpoints.unwrap_or_default(),
            parents: self.parent_count().map(|count| count as i64),
            failing_parents: report.map(|report| report.failing as i64),
            errors: errors.map(|(key, failure)| entry(key, failure)).collect(),
            warnings: warnings.map(|(key, warning)| entry(key, &warning.cause)).collect(),
            config_warnings: self.config_warnings().iter().map(|text| truncate(text)).collect(),
        }
    }

    fn parent_count(&self) -> Option<usize> {
        self.reconciler.map(|reconciler| reconciler.parents().count())
    }

    /// Describes the first dynamic source that may not read some of its kinds.
    fn forbidden_kinds(&self) -> Option<String> {
        self.reconciler?.dynamic_sources().iter().find_map(|source| {
            let mut skipped = source.skipped();
            skipped.retain(|one| one.reason == "Forbidden");
            let (first, others) = (&skipped.first()?.name, skipped.len() - 1);
            let others =
                if others > 0 { format!(" and {others} more kinds") } else { String::new() };
            Some(format!("source {} may not read {first}{others}", source.name))
        })
    }

    fn config_warnings(&self) -> Vec<String> {
        let Some(reconciler) = self.reconciler else { return Vec::new() };
        let mut all = reconciler.plan().warnings().to_vec();
        let views = reconciler.dynamic_sources().iter().flat_map(|source| source.views());
        for warning in views.flat_map(|view| view.warnings()) {
            if !all.contains(&warning) {
                all.push(warning);
            }
        }
        all.truncate(MAX_CONFIG_WARNINGS);
        all
    }
}
