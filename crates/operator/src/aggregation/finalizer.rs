//! Keeps an Aggregation's finalizer in step with its `onDelete`, and cleans up the parents once the
//! Aggregation is deleted. A Controller also has the finalizer for as long as a parent may have one
//! of its making.
//!
//! Only the leader of the Aggregation's shard does either. Nothing is recorded about a cleanup, so a
//! new leader starts it again, and skips the parents that are clean.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tributary_api::OnDelete;
use tributary_client::{ApiError, Backoff};
use tributary_reconcile::{
    Claim, Cleanup, CleanupCause, Failure, Reason, Rules, ServedKind, finalizer,
};
use tributary_runtime::{Cleaner, CleanupError, Context, Term};

use super::context::AggregationContext;
use super::job::{Job, Progress};
use super::open_plan::OpenPlan;
use super::parent_finalizers::ParentFinalizers;
use super::status::Observed;
use crate::resources::{Object, WriteError};
use crate::retry::RetryTimer;
use crate::served::ServedName;

/// How many failed `test`s in a row are retried without a report.
const TOLERATED_RACES: u32 = 4;
const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);

pub(super) struct Finalizer {
    context: Arc<AggregationContext>,
    runtime: Context,
    name: ServedName,
    /// Whether the Aggregation has been deleted, and must not write its results any more.
    is_stopped: bool,
    /// The claim of the plan that was in effect at the deletion. It differs from that of the spec if
    /// the newest generation could not be applied.
    last_claim: Option<Claim>,
    /// It is started for one generation and term.
    cleanup: Option<Job<(i64, Term), CleanupError>>,
    parents: ParentFinalizers,
    /// Whether the object had the finalizer at the end of the last [`sync`](Self::sync).
    is_set: bool,
    /// Why the last patch of the finalizer failed.
    patch_failure: Option<Failure>,
    /// The generation for which that patch is not sent again until `retry` has elapsed.
    waiting_generation: Option<i64>,
    retry: RetryTimer,
}

impl Finalizer {
    pub(super) fn new(
        context: Arc<AggregationContext>,
        runtime: Context,
        name: ServedName,
    ) -> Self {
        Self {
            parents: ParentFinalizers::new(context.clone(), runtime.clone()),
            is_set: false,
            context,
            runtime,
            name,
            is_stopped: false,
            last_claim: None,
            cleanup: None,
            patch_failure: None,
            waiting_generation: None,
            retry: RetryTimer::default(),
        }
    }

    /// Takes the Aggregation's newest state, and returns whether its controller must be stopped. With
    /// `Keep`, an Aggregation that only others' finalizers hold goes on running. A Controller stops.
    pub(super) fn observe(&mut self, object: &Object) -> bool {
        self.is_stopped = object.is_deleting()
            && (self.name.kind == ServedKind::Controller
                || policy(object) != OnDelete::Keep
                || finalizer::is_set(object.json()));
        if self.is_stopped && self.last_claim.is_none() {
            self.last_claim = self.context.claims.running(&object.uid);
        }
        self.is_stopped
    }

    /// Starts or ends the cleanup, and adds or removes the finalizer. `term` is `None` unless this
    /// replica leads the Aggregation's shard.
    pub(super) async fn sync(
        &mut self,
        object: &Object,
        running: Option<&OpenPlan>,
        term: Option<Term>,
    ) {
        self.sync_parents(object, running, term);
        self.is_set = finalizer::is_set(object.json());
        let Some(term) = term else {
            self.cleanup = None;
            return self.forget_patch_failure();
        };
        let is_needed_for_statuses = if policy(object) == OnDelete::Keep {
            self.cleanup = None;
            false
        } else if object.is_deleting() {
            !self.clean_up(object, term)
        } else {
            true
        };
        // The API server lets no finalizer be added to an object that is being deleted.
        let is_wanted = (is_needed_for_statuses || self.parents.may_remain(object))
            && (self.is_set || !object.is_deleting());
        if is_wanted == self.is_set {
            self.forget_patch_failure();
        } else if self.waiting_generation != Some(object.generation()) {
            self.patch(object, is_wanted).await;
        }
    }

    /// Has a Controller's finalizer removed from the objects that neither its spec nor the `running`
    /// plan finalizes.
    pub(super) fn sync_parents(
        &mut self,
        object: &Object,
        running: Option<&OpenPlan>,
        term: Option<Term>,
    ) {
        if self.name.kind == ServedKind::Controller {
            self.parents.sync(object, running, term);
        }
    }

    /// Whether the object has the finalizer, without which no parent may get one.
    pub(super) fn is_set(&self) -> bool {
        self.is_set
    }

    /// Why the finalizer cannot be added or removed, unless that is only a race.
    pub(super) fn lasting_failure(&self) -> Option<&Failure> {
        self.patch_failure.as_ref().filter(|failure| failure.reason == Reason::FinalizerFailed)
    }

    /// Waits until [`sync`](Self::sync) has more to do. It is cancel safe.
    pub(super) async fn changed(&mut self) {
        tokio::select! {
            () = Job::changed(&mut self.cleanup) => {}
            () = self.parents.changed() => {}
            () = self.retry.elapsed() => self.waiting_generation = None,
        }
    }

    /// Adds the state of the finalizer and of the cleanup to what the status reports.
    pub(super) fn report<'a>(&self, mut observed: Observed<'a>) -> Observed<'a> {
        let release_failure = self.parents.error().map(|error| {
            let message = format!("the finalizer cannot be removed from former parents: {error}");
            Failure::new(Reason::FinalizerFailed, message)
        });
        // A suspended Aggregation can be deleted too, so it must not hide a missing finalizer.
        observed.is_suspended &= self.lasting_failure().is_none() && release_failure.is_none();
        let patch_failure = self.patch_failure.clone();
        observed.failure = if self.is_stopped {
            Some(patch_failure.unwrap_or_else(|| self.describe_cleanup()))
        } else if observed.waits_for_finalizer {
            patch_failure.or(observed.failure)
        } else {
            observed.failure.or(patch_failure).or(release_failure)
        };
        observed
    }

    fn describe_cleanup(&self) -> Failure {
        if let Some(error) = self.parents.error() {
            let message = format!(
                "the deletion waits until no parent has this Controller's finalizer, unless you \
                 remove the finalizer {} from the Controller: {error}",
                finalizer::NAME
            );
            return Failure::new(Reason::CleanupFailed, message);
        }
        let progress = self.cleanup.as_ref().map(Job::progress);
        match progress.as_deref() {
            Some(Progress::Started) => {
                Failure::new(Reason::Deleting, "the parents are being cleaned up")
            }
            // The remedy comes first, so that a long error cannot push it out.
            Some(Progress::Failed(error)) => Failure::new(
                Reason::CleanupFailed,
                format!(
                    "the deletion waits for the cleanup, unless spec.status.onDelete is set to \
                     Keep: {error}"
                ),
            ),
            Some(Progress::Done) | None if self.parents.is_starting() => {
                Failure::new(Reason::Deleting, "the parents' finalizers are being removed")
            }
            Some(Progress::Done) | None => {
                Failure::new(Reason::Deleting, "the deletion waits for the remaining finalizers")
            }
        }
    }

    /// Starts the cleanup unless it runs already, and returns whether it is done.
    fn clean_up(&mut self, object: &Object, term: Term) -> bool {
        let started_for = (object.generation(), term);
        if let Some(cleanup) = &self.cleanup
            && cleanup.started_for == started_for
        {
            return cleanup.is_done();
        }
        let declared = Rules::owned_only(&object.json()["spec"]);
        let declared = declared.map(|rules| {
            let mut claim = rules.claim(&self.name.name);
            claim.resource_kind = self.name.kind;
            claim
        });
        let mut claims: Vec<_> = self.last_claim.clone().into_iter().chain(declared).collect();
        claims.dedup();
        let job = CleanupJob {
            context: self.context.clone(),
            runtime: self.runtime.clone(),
            name: self.name.clone(),
            uid: object.uid.clone(),
            policy: policy(object),
            claims,
        };
        self.cleanup = Some(Job::start(started_for, |progress| job.run(progress)));
        false
    }

    async fn patch(&mut self, object: &Object, is_wanted: bool) {
        let patch = self.context.served(self.name.kind).resources.set_finalizer(object, is_wanted);
        let error = match self.runtime.shutdown.run_until_cancelled(patch).await {
            Some(Err(error)) => error,
            outcome => {
                if matches!(outcome, Some(Ok(true))) {
                    self.is_set = is_wanted;
                }
                return self.forget_patch_failure();
            }
        };
        let failure = describe_patch_error(
            self.name.kind,
            &error,
            is_wanted,
            self.retry.failures() < TOLERATED_RACES,
        );
        if failure.reason != Reason::Syncing && self.patch_failure.as_ref() != Some(&failure) {
            let (aggregation, controller) = self.name.log_fields();
            tracing::warn!(aggregation, controller, "{failure}");
        }
        self.patch_failure = Some(failure);
        self.waiting_generation = Some(object.generation());
        self.retry.schedule(MAX_RETRY_DELAY);
    }

    fn forget_patch_failure(&mut self) {
        self.patch_failure = None;
        self.waiting_generation = None;
        self.retry.reset();
    }
}

/// The cleanup of all the claims of one deleted Aggregation.
struct CleanupJob {
    context: Arc<AggregationContext>,
    runtime: Context,
    name: ServedName,
    uid: String,
    policy: OnDelete,
    claims: Vec<Claim>,
}

impl CleanupJob {
    async fn run(self, progress: watch::Sender<Progress<CleanupError>>) {
        let (aggregation, controller) = self.name.log_fields();
        let mut backoff = Backoff::default();
        loop {
            match self.attempt().await {
                Ok(parents) => {
                    tracing::info!(aggregation, controller, parents, "cleaned up");
                    progress.send_replace(Progress::Done);
                    return;
                }
                Err(error) => {
                    tracing::warn!(aggregation, controller, "cannot clean up: {error}");
                    let delay = backoff.next(MAX_RETRY_DELAY).max(error.retry_after());
                    progress.send_replace(Progress::Failed(error));
                    self.runtime.server.back_off(delay).await;
                }
            }
        }
    }

    /// Returns how many parents were changed. A claim that fails does not hold up the other.
    async fn attempt(&self) -> Result<usize, CleanupError> {
        let Context { server, flow, clock, .. } = &self.runtime;
        let mut outcomes = Vec::new();
        for claim in &self.claims {
            let cleanup = Cleanup {
                claim: claim.clone(),
                older: self.context.claims.older(&self.uid, |_| true),
                policy: self.policy,
                cause: match self.name.kind {
                    ServedKind::Aggregation => CleanupCause::AggregationDeleted,
                    ServedKind::Controller => CleanupCause::ControllerDeleted,
                },
            };
            let cleaner = Cleaner { server: &**server, flow, cleanup: &cleanup, now: clock() };
            outcomes.push(cleaner.run().await);
        }
        outcomes.into_iter().sum()
    }
}

fn policy(object: &Object) -> OnDelete {
    finalizer::on_delete(object.json()).unwrap_or_default()
}

fn describe_patch_error(
    kind: ServedKind,
    error: &WriteError,
    is_wanted: bool,
    may_be_race: bool,
) -> Failure {
    let status = match error {
        WriteError::Patch { cause: ApiError::Status(status), .. } => Some(status),
        _ => None,
    };
    // A failed `test` only means that the cache lags behind a change to the Aggregation.
    if may_be_race && status.is_some_and(|status| status.code == 422 && !status.has_causes) {
        return Failure::new(Reason::Syncing, "the finalizer is being updated");
    }
    let verb = if is_wanted { "added" } else { "removed" };
    let remedy = if status.is_some_and(|status| status.code == 403) {
        format!(", which needs `patch` on {}s among the operator's base rights", kind.lowercase())
    } else {
        String::new()
    };
    let purpose = match kind {
        ServedKind::Aggregation => "status.onDelete",
        ServedKind::Controller => "the Controller itself",
    };
    let message = format!("the finalizer of {purpose} cannot be {verb}{remedy}: {error}");
    Failure::new(Reason::FinalizerFailed, message)
}
