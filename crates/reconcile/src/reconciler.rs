//! Maps a parent of an Aggregation or a Controller to the actions that bring it up to date.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use tributary_cache::{Account, Entry, Subscription, View, WatchSpec};
use tributary_client::Key;
use tributary_sandbox::Output;

use crate::action::{Action, requeue_after};
use crate::aggregate::Called;
use crate::children::{ChildStores, Memo};
use crate::clusters::Member;
use crate::dynamic::{DynamicGroup, DynamicSource, DynamicSources};
use crate::failure::{Failure, Reason};
use crate::imports::CallImports;
use crate::parent::Parent;
use crate::pieces::LargeParent;
use crate::plan::Plan;
use crate::prometheus::{AlwaysPending, Answers, Asked};
use crate::reads::ReadTracker;
use crate::reconcile::{Reconcile, Requeue, Trigger};
use crate::rules::{Claim, Rules};
use crate::sources::{SourceView, Sources};
use crate::status::{OwnedValues, ResultError, mismatch};
use crate::store_errors::{check_parents, worst};

/// Reconciles the parents of one Aggregation or Controller, from views of its parents and sources.
pub struct Reconciler {
    parents: View,
    pub(crate) sources: Arc<Sources>,
    pub(crate) dynamic: DynamicSources,
    pub(crate) children: ChildStores,
    pub(crate) healthy_statuses: Memo,
    /// The parents that have enough children to be computed in pieces.
    pub(crate) large_parents: Mutex<HashMap<Key, Arc<Mutex<LargeParent>>>>,
    pub(crate) reads: Arc<Mutex<ReadTracker>>,
    pub(crate) reads_account: Arc<Account>,
    answers: Arc<dyn Answers>,
}

impl Reconciler {
    /// Opens a view for the parents, and for each source in the local cluster or in each of the
    /// `members` that it selects. The views of the [dynamic sources](Self::dynamic_sources) start
    /// empty, and the caller must have them filled.
    pub fn new<E>(
        plan: impl Into<Arc<Plan>>,
        members: Vec<Member>,
        mut open: impl FnMut(&WatchSpec, Option<&Member>) -> Result<View, E>,
    ) -> Result<Self, E> {
        let plan = plan.into();
        let parents = open(&plan.parents, None)?;
        let sources = Arc::new(Sources::open(plan, members, open)?);
        Ok(Self {
            parents,
            dynamic: DynamicSources::new(sources.plan.clone(), sources.members.clone()),
            children: ChildStores::new(sources.clone()),
            healthy_statuses: Memo::default(),
            sources,
            large_parents: Mutex::default(),
            reads: Arc::default(),
            reads_account: Arc::default(),
            answers: Arc::new(AlwaysPending),
        })
    }

    /// Sets where Prometheus answers come from. Without this, every query stays pending.
    pub fn with_answers(self, answers: Arc<dyn Answers>) -> Self {
        Self { answers, ..self }
    }

    /// Charges the reads that it tracks, and the pieces that it keeps, to this account. Once that is
    /// stopped, reconciles fail.
    pub fn with_account(self, account: Arc<Account>) -> Self {
        self.dynamic.charge_to(&account);
        let reads = Arc::new(Mutex::new(ReadTracker::new(&account)));
        Self { reads, reads_account: account, ..self }
    }

    /// Takes over the dynamic sources of an `earlier` reconciler of the same plan, with the kinds
    /// that they watch, in each cluster that `is_unchanged`.
    pub fn keeping_kinds_of(mut self, earlier: &Self, is_unchanged: impl Fn(&str) -> bool) -> Self {
        self.dynamic.keep(&earlier.dynamic, is_unchanged);
        self
    }

    /// The account for the reads that it tracks, and for the pieces that it keeps.
    pub fn reads_account(&self) -> &Arc<Account> {
        &self.reads_account
    }

    /// The Aggregation's validated spec.
    pub fn rules(&self) -> &Rules {
        &self.plan().rules
    }

    /// The view of each source that names its kind, in each of its clusters. A `view_index` is an
    /// index into this list.
    pub fn source_views(&self) -> &[SourceView] {
        &self.sources.views
    }

    /// Each source with `anyKind` or `inventory`, in each of its clusters.
    pub fn dynamic_sources(&self) -> &[Arc<DynamicSource>] {
        self.dynamic.all()
    }

    /// The children that a parent has in the dynamic sources. It also makes their views ask for the
    /// kinds that the parent needs.
    pub fn dynamic_groups(&self, parent: &Entry) -> Result<Vec<DynamicGroup>, Failure> {
        self.dynamic.gather(parent)
    }

    /// Whether a parent gets a group from this source view.
    pub fn uses(&self, parent: &Entry, view_index: usize) -> bool {
        self.sources.uses(parent, &self.sources.views[view_index])
    }

    pub(crate) fn imports(&self, parent: &Parent) -> Arc<CallImports> {
        Arc::new(CallImports {
            sources: self.sources.clone(),
            reads: self.reads.clone(),
            answers: self.answers.clone(),
            parent: parent.entry().clone(),
            incomplete_read: Mutex::default(),
            asked: Mutex::default(),
            doubt: Mutex::default(),
        })
    }

    /// Makes one call of the plugin for a parent, with imports whose reads are tracked. It fails if one
    /// of them could not be answered.
    pub(crate) fn call<T>(
        &self,
        parent: &Parent,
        call: impl FnOnce(&Arc<CallImports>) -> Called<T>,
    ) -> Result<T, Failure> {
        let key = parent.entry().key();
        // No change is lost here: the call either sees it, or has tracked a new read before it.
        self.reads.lock().forget(key);
        let imports = self.imports(parent);
        let output = call(&imports)?;
        let incomplete_read = imports.incomplete_read.lock().take();
        let completed = output.is_ok() && incomplete_read.is_none();
        self.answers.settle(key, &imports.asked.lock(), completed);
        incomplete_read.map_or(output, Err)
    }

    /// The actions that write a result. They come last, so that the others take effect even if the
    /// write fails.
    pub(crate) fn status_actions(&self, result: &Value) -> Result<Vec<Action>, ResultError> {
        let Rules { ownership, result_keys, .. } = self.rules();
        let owned = OwnedValues::from_result(ownership, result)?;
        let warn = mismatch::find(ownership, result_keys, result, &owned).map(Action::Warn);
        Ok(warn.into_iter().chain([Action::UpdateStatus(owned)]).collect())
    }

    fn actions(&self, output: Output) -> Result<Vec<Action>, ResultError> {
        let requeue = requeue_after(output.requeue_after_ms).map(Action::Requeue);
        let mut actions: Vec<_> = requeue.into_iter().collect();
        if let Some(status) = output.status {
            let result = serde_json::from_str(&status).map_err(ResultError::NotJson)?;
            actions.extend(self.status_actions(&result)?);
        }
        Ok(actions)
    }
}

impl Reconcile for Reconciler {
    fn plan(&self) -> &Arc<Plan> {
        &self.sources.plan
    }

    fn parents(&self) -> &View {
        &self.parents
    }

    fn subscribe(self: Arc<Self>, requeue: Requeue) -> Vec<Subscription> {
        let mut subscriptions = self.subscribe_to_sources(&requeue);
        subscriptions.extend(self.dynamic.subscribe(&self.parents, &requeue));
        self.answers.listen(Box::new(move |parent| requeue(vec![parent.clone()], Trigger::Inputs)));
        subscriptions
    }

    fn source_error(&self, parent: Option<&Entry>) -> Option<Failure> {
        let (rules, key) = (self.rules(), parent.map(Entry::key));
        let plan_error = self.plan().aggregator.as_ref().err().cloned();
        let parent_error = check_parents(&self.parents, rules.parent_kind(), key);
        let views = self.sources.views.iter().filter(|view| match parent {
            Some(parent) => self.sources.uses(parent, view),
            None => view.member.is_none(),
        });
        let source_errors = views.flat_map(|view| {
            let source = &rules.sources[view.source_index];
            let stores = view.view.stores(key.and_then(|key| source.namespace_for(key)));
            stores.into_iter().filter_map(|store| view.freshness(source, &store.read()).err())
        });
        // Only a reconcile finds out which kinds of a dynamic source concern one parent.
        let dynamic_error = parent.is_none().then(|| self.dynamic.local_error()).flatten();
        worst(plan_error.into_iter().chain(parent_error).chain(source_errors).chain(dynamic_error))
    }

    fn reconcile(
        &self,
        parent: &Parent,
        rivals: &[Claim],
        now: Timestamp,
    ) -> Result<Vec<Action>, Failure> {
        if let Some(conflict) = self.conflict(parent.entry(), rivals) {
            return Err(conflict);
        }
        let aggregator = self.plan().aggregator.as_ref().map_err(Failure::clone)?;
        if let Some(cause) = self.reads_account.stop_cause() {
            return Err(Failure::new(Reason::CacheLimitExceeded, &**cause));
        }
        let now = Timestamp::from_second(now.as_second()).unwrap_or(now);
        if let Some(controller) = &self.rules().controller {
            return self.reconcile_children(controller, aggregator, parent, now);
        }
        let output =
            self.call(parent, |imports| self.aggregate(aggregator, parent, now, imports))?;
        self.actions(output).map_err(|error| aggregator.invalid_result(error))
    }

    fn child_stores(&self) -> Option<&ChildStores> {
        Some(&self.children)
    }

    fn is_costly(&self, parent: &Key) -> bool {
        let large = self.large_parents.lock().get(parent).cloned();
        !self.plan().has_pieces() || large.is_some_and(|large| large.lock().is_costly())
    }

    fn forget(&self, parent: &Key) {
        self.large_parents.lock().remove(parent);
        self.reads.lock().forget(parent);
        self.dynamic.forget(parent);
        self.children.forget(parent);
        self.answers.settle(parent, &Asked::default(), true);
    }
}
