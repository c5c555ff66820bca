//! Runs the Aggregations until none has anything left to change.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::bail;
use jiff::Timestamp;
use serde_json::Value;
use tributary_cache::Phase;
use tributary_client::{Key, Kind};
use tributary_reconcile::{Claim, Failure, Question, Reconcile, Warning};
use tributary_runtime::DryRun;
use tributary_sandbox::Answer;

use super::convergence::Convergence;
use crate::console::escape;
use crate::documents::apply_writes;
use crate::error::BadInput;
use crate::loader::Aggregation;
use crate::offline::{Members, OfflineCluster, Snapshot};
use crate::prometheus::{Endpoints, QueryResolver};

/// The Aggregations to evaluate, and everything that they read.
pub(super) struct Evaluation {
    /// These are sorted oldest first.
    pub(super) aggregations: Vec<Aggregation>,
    /// For each Aggregation by name, the claims of the older ones that are not evaluated.
    pub(super) unevaluated_claims: BTreeMap<String, Vec<Claim>>,
    pub(super) cluster: OfflineCluster,
    pub(super) members: Members,
    pub(super) endpoints: Option<Endpoints>,
    /// If set, parents in other namespaces are skipped, because their children were not fetched.
    pub(super) only_namespace: Option<String>,
    /// Whether an Aggregation or a member could not be read. The cause has been printed.
    pub(super) is_incomplete: bool,
}

/// The result of one Aggregation for one parent.
pub(super) struct Outcome {
    pub(super) parent: String,
    changed: bool,
    /// On success, the delay after which the plugin asked to be called again.
    pub(super) result: Result<Option<Duration>, Failure>,
    /// The owned fields that the plugin's result lacks, if it gave a result.
    pub(super) lacking: Option<Vec<String>>,
    pub(super) warnings: Vec<Warning>,
}

/// Each parent as it was read, and as the Aggregations have left it.
pub(super) type Parents = BTreeMap<(Kind, Key), [Value; 2]>;

impl Evaluation {
    /// Returns the outcomes of each Aggregation's last run, and every parent.
    pub(super) fn run(
        &mut self,
        answers: &BTreeMap<Question, Answer>,
        now: Timestamp,
    ) -> anyhow::Result<(Vec<Vec<Outcome>>, Parents)> {
        let all = self.aggregations.clone();
        let kind = |index: usize| all[index].rules().parent_kind();
        let feeds = |from, to: usize| all[to].rules().source_kinds().any(|of| of == kind(from));
        let mut resolvers: Vec<_> =
            all.iter().map(|each| QueryResolver::new(each, answers.clone())).collect();
        let mut outcomes: Vec<Vec<Outcome>> = all.iter().map(|_| Vec::new()).collect();
        let mut parents = Parents::new();
        let mut convergence = Convergence::default();
        let mut pending: Vec<_> = (0..all.len()).collect();

        while !pending.is_empty() {
            // Children go first, so that no condition passes through a status that it never had.
            let waits = |at| pending.iter().any(|&other| other != at && feeds(other, at));
            let at = pending.remove(pending.iter().position(|&at| !waits(at)).unwrap_or(0));
            outcomes[at] = self.run_once(at, &mut resolvers[at], &mut parents, now)?;
            let changed = outcomes[at].iter().filter(|outcome| outcome.changed);
            let changed: Vec<_> = changed.map(|outcome| outcome.parent.as_str()).collect();
            convergence.record(at, &changed);
            let Some(example) = changed.first() else { continue };
            if convergence.is_looping(at) {
                bail!(
                    "Aggregation {} feeds on its own results and never settles: {} keeps changing",
                    all[at].name,
                    escape(example)
                );
            }
            for other in 0..all.len() {
                let is_affected = feeds(at, other) || other != at && kind(other) == kind(at);
                if is_affected && !pending.contains(&other) {
                    pending.push(other);
                }
            }
        }
        Ok((outcomes, parents))
    }

    /// Reconciles each parent of one Aggregation, and applies the patches.
    fn run_once(
        &mut self,
        index: usize,
        resolver: &mut QueryResolver,
        parents: &mut Parents,
        now: Timestamp,
    ) -> anyhow::Result<Vec<Outcome>> {
        let Aggregation { name, plan } = &self.aggregations[index];
        let (kind, older) = (plan.rules().parent_kind(), self.older_claims(index));
        let snapshot = Snapshot::new(plan, &self.cluster, &self.members, resolver.answers())?;
        let reconciler = &snapshot.reconciler;
        if let Phase::WrongVersion(wrong) = reconciler.parents().phase() {
            bail!(BadInput(format!("Aggregation {name}: parents: {wrong}")));
        }
        let mut outcomes = Vec::new();
        for entry in reconciler.parents().all() {
            let key = entry.key();
            if entry.is_omitted() || !self.includes(key) {
                continue;
            }
            let object = self.cluster.object_mut(kind, key)?;
            let parent = parents.entry((kind.clone(), key.clone()));
            let [_, after] = parent.or_insert_with(|| [object.clone(), Value::Null]);
            let reconcile = || snapshot.dry_run(key, &older, now);
            let result = resolver.resolve(self.endpoints.as_mut(), reconcile);
            result.iter().try_for_each(|run| apply_writes(object, run))?;
            *after = object.clone();
            let status = result.as_ref().ok().and_then(DryRun::status);
            outcomes.push(Outcome {
                parent: format!("{} {key}", kind.kind),
                changed: result.as_ref().is_ok_and(|run| !run.writes.is_empty()),
                lacking: status.map(|wanted| reconciler.parent(entry.clone()).lacking(wanted)),
                warnings: result.iter().flat_map(|run| run.warnings.clone()).collect(),
                result: result.map(|run| run.requeue_after()),
            });
        }
        Ok(outcomes)
    }

    fn older_claims(&self, index: usize) -> Vec<Claim> {
        let unevaluated = self.unevaluated_claims.get(&self.aggregations[index].name);
        let evaluated =
            self.aggregations[..index].iter().map(|older| older.rules().claim(&older.name));
        unevaluated.into_iter().flatten().cloned().chain(evaluated).collect()
    }

    fn includes(&self, parent: &Key) -> bool {
        self.only_namespace.as_deref().zip(parent.namespace()).is_none_or(|(only, own)| only == own)
    }
}
