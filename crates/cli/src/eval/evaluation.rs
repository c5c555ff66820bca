//! Runs the Aggregations, the Controllers and the Rollups until none has anything left to change.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::bail;
use jiff::Timestamp;
use tributary_cache::Phase;
use tributary_client::{GroupKind, Key};
use tributary_reconcile::{Children, Claim, Failure, Question, Reconcile, Warning};
use tributary_runtime::DryRun;
use tributary_sandbox::Answer;

use super::convergence::Convergence;
use super::rollups::{self, RollupOutcome};
use super::trials::Trials;
use crate::console::escape;
use crate::definitions::own_kind;
use crate::error::BadInput;
use crate::loader::Aggregation;
use crate::offline::{Members, OfflineCluster, Remarks, RollupSnapshot, Snapshot};
use crate::prometheus::{Endpoints, QueryResolver};
use crate::rollups::Rollups;

/// The Aggregations and Rollups to evaluate, and everything that they read.
pub(super) struct Evaluation {
    /// The Aggregations and the Controllers, oldest first.
    pub(super) aggregations: Vec<Aggregation>,
    /// For each of those by title, the claims of the older ones that are not evaluated.
    pub(super) unevaluated_claims: BTreeMap<String, Vec<Claim>>,
    pub(super) rollups: Option<Rollups>,
    pub(super) cluster: OfflineCluster,
    pub(super) members: Members,
    pub(super) endpoints: Option<Endpoints>,
    /// If set, parents in other namespaces are skipped, because their children were not fetched.
    pub(super) only_namespace: Option<String>,
    /// Whether an Aggregation or a member could not be read. The cause has been printed.
    pub(super) is_incomplete: bool,
    /// Set if there is a server to ask what the writes to children would do.
    pub(super) trials: Option<Trials>,
}

/// The result of one Aggregation for one parent.
pub(super) struct Outcome {
    pub(super) parent: String,
    pub(super) key: Key,
    changed: bool,
    /// On success, the delay after which the plugin asked to be called again.
    pub(super) result: Result<Option<Duration>, Failure>,
    /// The owned fields that the plugin's result lacks, if it gave a result.
    pub(super) lacking: Option<Vec<String>>,
    pub(super) warnings: Vec<Warning>,
    /// A Controller's dry run, if it succeeded. Its children are only planned, so no later run sees them.
    pub(super) planned: Option<DryRun>,
}

/// What the last run of one Aggregation came to.
#[derive(Default)]
pub(super) struct Run {
    pub(super) outcomes: Vec<Outcome>,
    pub(super) remarks: Remarks,
    /// The kinds that its dynamic sources have listed.
    listed: BTreeSet<GroupKind>,
}

#[derive(Default)]
pub(super) struct Results {
    /// One for each Aggregation.
    pub(super) runs: Vec<Run>,
    pub(super) rollups: Vec<RollupOutcome>,
}

impl Evaluation {
    /// Each Aggregation is a step, and is named by its index. All the Rollups are one more step.
    pub(super) fn run(
        &mut self,
        answers: &BTreeMap<Question, Answer>,
        now: Timestamp,
    ) -> anyhow::Result<Results> {
        let (all, rollup) = (self.aggregations.clone(), own_kind("Rollup"));
        let steps = all.len() + usize::from(self.rollups.is_some());
        let kind = |step: usize| all.get(step).map_or(&rollup, |one| one.rules().parent_kind());
        let names = |from, to: usize| {
            all.get(to).is_some_and(|one| one.rules().source_kinds().any(|of| of == kind(from)))
        };
        let mut resolvers: Vec<_> =
            all.iter().map(|each| QueryResolver::new(each, answers.clone())).collect();
        let found = if steps > 1 { self.kinds_of_children(&resolvers)? } else { Vec::new() };
        let feeds =
            |from, to: usize| names(from, to) || found[to].contains(&kind(from).group_kind());
        let runs = all.iter().map(|_| Run::default()).collect();
        let mut results = Results { runs, ..Results::default() };
        let mut convergence = Convergence::default();
        let mut pending: Vec<_> = (0..steps).collect();

        while !pending.is_empty() {
            // Children go first, so that no condition passes through a status that it never had.
            let waits = |at| pending.iter().any(|&other| other != at && feeds(other, at));
            let at = pending.remove(pending.iter().position(|&at| !waits(at)).unwrap_or(0));
            let changed: Vec<_> = if let Some(resolver) = resolvers.get_mut(at) {
                results.runs[at] = self.run_once(at, resolver, now)?;
                let changed = results.runs[at].outcomes.iter().filter(|outcome| outcome.changed);
                changed.map(|outcome| outcome.parent.as_str()).collect()
            } else {
                results.rollups = rollups::run_once(self, now)?;
                let changed = results.rollups.iter().filter(|outcome| outcome.changed);
                changed.map(|outcome| outcome.name.as_str()).collect()
            };
            convergence.record(at, &changed);
            let Some(example) = changed.first() else { continue };
            if convergence.is_looping(at) {
                let name = all.get(at).map(Aggregation::title);
                bail!(
                    "{} feeds on its own results and never settles: {} keeps changing",
                    name.as_deref().unwrap_or("a Rollup"),
                    escape(example)
                );
            }
            for other in 0..steps {
                let may_read = match results.runs.get(other) {
                    Some(run) => names(at, other) || run.listed.contains(&kind(at).group_kind()),
                    None => other != at,
                };
                let is_affected = may_read || other != at && kind(other) == kind(at);
                if is_affected && !pending.contains(&other) {
                    pending.push(other);
                }
            }
        }
        Ok(results)
    }

    /// Returns, for each step, the kinds of the children that it finds at run time.
    fn kinds_of_children(
        &self,
        resolvers: &[QueryResolver],
    ) -> anyhow::Result<Vec<BTreeSet<GroupKind>>> {
        let kinds = |children: Children| {
            children.objects.into_iter().map(|child| child.resource.kind.group_kind())
        };
        let mut by_step = Vec::new();
        for (aggregation, resolver) in self.aggregations.iter().zip(resolvers) {
            let mut found = BTreeSet::new();
            if aggregation.rules().has_dynamic_sources() {
                let reconciler = self.snapshot(aggregation, resolver)?.reconciler;
                for parent in reconciler.parents().all() {
                    let groups = reconciler.dynamic_groups(&parent).unwrap_or_default();
                    found.extend(groups.into_iter().flat_map(|group| kinds(group.children)));
                }
            }
            by_step.push(found);
        }
        if let Some(rollups) = &self.rollups {
            let mut found = BTreeSet::new();
            for rollup in rollups.all.iter().filter(|rollup| self.includes(&rollup.key)) {
                let object = self.cluster.get(&own_kind("Rollup"), &rollup.key)?;
                let snapshot = RollupSnapshot::new(rollup, object, rollups, &self.cluster)?;
                found.extend(snapshot.children.into_iter().flat_map(kinds));
            }
            by_step.push(found);
        }
        Ok(by_step)
    }

    fn snapshot(
        &self,
        Aggregation { plan, health_rules, .. }: &Aggregation,
        resolver: &QueryResolver,
    ) -> anyhow::Result<Snapshot> {
        let (answers, computed) = (resolver.answers(), |key: &Key| self.includes(key));
        Snapshot::new((plan, health_rules), &self.cluster, &self.members, answers, computed)
    }

    /// Reconciles each parent of one Aggregation, and applies the patches.
    fn run_once(
        &mut self,
        index: usize,
        resolver: &mut QueryResolver,
        now: Timestamp,
    ) -> anyhow::Result<Run> {
        let aggregation @ Aggregation { plan, .. } = &self.aggregations[index];
        let (kind, older) = (plan.rules().parent_kind(), self.older_claims(index));
        let snapshot = self.snapshot(aggregation, resolver)?;
        let reconciler = &snapshot.reconciler;
        if let Phase::WrongVersion(wrong) = reconciler.parents().phase() {
            bail!(BadInput(format!("{}: parents: {wrong}", aggregation.title())));
        }
        let mut outcomes = Vec::new();
        for entry in reconciler.parents().all() {
            let key = entry.key();
            if entry.is_omitted() || !self.includes(key) {
                continue;
            }
            let object = self.cluster.parent_mut(kind, key)?;
            let reconcile = || snapshot.dry_run(key, &older, now);
            let result = resolver.resolve(self.endpoints.as_mut(), reconcile);
            result.iter().try_for_each(|run| object.apply_writes(run))?;
            let status = result.as_ref().ok().and_then(DryRun::status);
            outcomes.push(Outcome {
                parent: format!("{} {key}", kind.kind),
                key: key.clone(),
                changed: result.as_ref().is_ok_and(|run| !run.writes.is_empty()),
                lacking: status.map(|wanted| reconciler.parent(entry.clone()).lacking(wanted)),
                warnings: result.iter().flat_map(|run| run.warnings.clone()).collect(),
                result: result.as_ref().map(DryRun::requeue_after).map_err(Failure::clone),
                planned: result.ok().filter(|_| plan.rules().controller.is_some()),
            });
        }
        let views = reconciler.dynamic_sources().iter().flat_map(|source| source.views());
        let listed = views.flat_map(|view| view.kinds().into_keys()).map(|key| key.kind).collect();
        Ok(Run { outcomes, remarks: Remarks::of(reconciler), listed })
    }

    fn older_claims(&self, index: usize) -> Vec<Claim> {
        let unevaluated = self.unevaluated_claims.get(&self.aggregations[index].title());
        let evaluated =
            self.aggregations[..index].iter().map(|older| older.rules().claim(&older.name));
        unevaluated.into_iter().flatten().cloned().chain(evaluated).collect()
    }

    pub(super) fn includes(&self, parent: &Key) -> bool {
        self.only_namespace.as_deref().zip(parent.namespace()).is_none_or(|(only, own)| only == own)
    }
}
