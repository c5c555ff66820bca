//! Decides which objects may keep a Controller's finalizer, and has a [`ReleaseJob`] free the others.
//!
//! The runtime adds that finalizer to the parents, and removes it when the plugin is done. Every other
//! removal starts here. It needs no plugin and no plan, so it works for a Controller that cannot run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tributary_client::Kind;
use tributary_reconcile::{ControllerRules, finalizer};
use tributary_runtime::{Context, ParentScope, Release, Term};

use super::context::AggregationContext;
use super::job::{Job, Progress};
use super::open_plan::OpenPlan;
use super::release_job::{ReleaseError, ReleaseJob};
use crate::resources::Object;

pub(super) struct ParentFinalizers {
    context: Arc<AggregationContext>,
    runtime: Context,
    /// The namespaces of every generation that this replica has seen. They are searched one by one if
    /// the operator may not list the kind in the whole cluster.
    seen: BTreeMap<Kind, BTreeSet<String>>,
    job: Option<Job<Inputs, ReleaseError>>,
}

#[derive(PartialEq)]
struct Inputs {
    term: Term,
    generation: i64,
    kept: Vec<ParentScope>,
    /// The address of the plan whose transforms count. The job holds that plan.
    plan: Option<usize>,
}

impl ParentFinalizers {
    pub(super) fn new(context: Arc<AggregationContext>, runtime: Context) -> Self {
        Self { context, runtime, seen: BTreeMap::new(), job: None }
    }

    /// Starts, replaces or ends the job. `running` is the plan in effect, and `term` is `None` unless
    /// this replica leads the Controller's shard.
    pub(super) fn sync(&mut self, object: &Object, running: Option<&OpenPlan>, term: Option<Term>) {
        let spec = &object.json()["spec"];
        let finalizes = spec_finalizes(object);
        let running = running.filter(|plan| plan.finalizes());
        let is_needed =
            spec["finalize"] == true || running.is_some() || finalizer::is_set(object.json());
        let Some(declared) = ParentScope::of_spec(spec).filter(|_| is_needed) else {
            self.seen.clear();
            self.job = None;
            return;
        };
        self.seen.entry(declared.kind.clone()).or_default().extend(declared.namespaces.clone());
        // A suspended Controller changes no parent, unless it is deleted or stops finalizing.
        let is_paused = finalizes && spec["suspend"] == true;
        let Some(term) = term.filter(|_| !is_paused) else {
            self.job = None;
            return;
        };

        // An earlier generation that still runs would put its finalizers back.
        let mut kept: Vec<_> = running.map(scope_of).into_iter().collect();
        kept.extend(finalizes.then(|| declared.clone()));
        kept.dedup();
        let generation = object.generation();
        let transforming = running.filter(|plan| {
            plan.generation == generation && spec["parent"]["transforms"].get(0).is_some()
        });
        let plan = transforming.map(|plan| Arc::as_ptr(&plan.reconciler).addr());
        let inputs = Inputs { term, generation, kept: kept.clone(), plan };
        if self.job.as_ref().is_some_and(|job| job.started_for == inputs) {
            return;
        }
        let job = ReleaseJob {
            context: self.context.clone(),
            runtime: self.runtime.clone(),
            release: Release {
                finalizer: ControllerRules::finalizer_of(object.key.name()),
                kind: declared.kind,
                namespaces: declared.namespaces,
                kept,
            },
            seen: self.seen.clone(),
            transforming: transforming.map(|plan| plan.reconciler.clone()),
        };
        self.job = Some(Job::start(inputs, |progress| job.start(progress)));
    }

    /// Whether a parent may have the finalizer, or be about to get it.
    pub(super) fn may_remain(&self, object: &Object) -> bool {
        spec_finalizes(object)
            || self
                .job
                .as_ref()
                .is_some_and(|job| !job.started_for.kept.is_empty() || !job.is_done())
    }

    /// Whether the job has yet to end its first attempt.
    pub(super) fn is_starting(&self) -> bool {
        self.job.as_ref().is_some_and(|job| matches!(*job.progress(), Progress::Started))
    }

    /// Why the last attempt failed.
    pub(super) fn error(&self) -> Option<String> {
        match &*self.job.as_ref()?.progress() {
            Progress::Failed(error) => Some(error.to_string()),
            Progress::Started | Progress::Done => None,
        }
    }

    /// Waits until the job has made progress. It is cancel safe.
    pub(super) async fn changed(&mut self) {
        Job::changed(&mut self.job).await;
    }
}

/// Whether the newest spec asks for finalizers. That of a deleted Controller does not count.
fn spec_finalizes(object: &Object) -> bool {
    object.json()["spec"]["finalize"] == true && !object.is_deleting()
}

fn scope_of(plan: &OpenPlan) -> ParentScope {
    let claim = plan.reconciler.rules().claim("");
    ParentScope { kind: claim.kind, namespaces: claim.namespaces, selector: claim.selector }
}
