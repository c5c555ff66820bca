//! Follows `ownerReferences` from an unhealthy object down to its Pods.
//!
//! Owned objects need not carry the application's labels, so they have views of their own. Those
//! list a kind in a namespace only once an object there that may own it is unhealthy.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use tributary_api::{KindName, RollupSpec};
use tributary_client::{Key, Kind, Selector};
use tributary_reconcile::{
    Audience, Child, Failure, Reason, Resolver, RollupEvaluator, RollupRules, RollupViews,
    Selection,
};

use super::report::{Node, Verdict};

const POD: &str = "Pod";
const JOB: &str = "Job.batch";
const REPLICA_SET: &str = "ReplicaSet.apps";
const ALL: [&str; 7] = [
    POD,
    JOB,
    REPLICA_SET,
    "CronJob.batch",
    "DaemonSet.apps",
    "Deployment.apps",
    "StatefulSet.apps",
];

/// No real chain of these kinds is longer.
const MAX_DEPTH: usize = 6;

type Judge<'a> = &'a dyn Fn(&Child) -> Result<Node, Failure>;

pub(super) struct OwnedViews {
    views: RollupViews,
    resolve: Resolver,
    /// One for each namespace. It keeps the kinds that it has been asked for.
    evaluators: BTreeMap<String, RollupEvaluator>,
}

/// All that some objects may own.
#[derive(Default)]
pub(super) struct Owned {
    /// By the UID of each owner.
    by_owner: HashMap<String, Vec<Child>>,
    /// The kinds that cannot be read.
    pub(super) unreadable: Vec<String>,
    /// Whether a kind is still being listed.
    pub(super) is_partial: bool,
}

impl OwnedViews {
    pub(super) fn new(views: RollupViews, resolve: Resolver) -> Self {
        Self { views, resolve, evaluators: BTreeMap::new() }
    }

    pub(super) fn views(&self) -> &RollupViews {
        &self.views
    }

    /// What a cluster-scoped object owns is looked for in the `default_namespace`.
    pub(super) fn find<'a>(
        &mut self,
        owners: impl Iterator<Item = &'a Child>,
        default_namespace: &'a str,
    ) -> Owned {
        let searches = owners.flat_map(|Child { resource, entry }| {
            let namespace = entry.key().namespace().unwrap_or(default_namespace);
            kinds_below(&resource.kind).iter().map(move |kind| (*kind, namespace))
        });
        let mut owned = Owned::default();
        for (kind, namespace) in searches.collect::<BTreeSet<_>>() {
            let evaluator = self.evaluators.entry(namespace.to_owned()).or_insert_with(|| {
                RollupEvaluator::new(&self.views, namespace, Audience::User, self.resolve.clone())
            });
            let spec = RollupSpec { kinds: vec![KindName(kind.to_owned())], ..Default::default() };
            let rules = RollupRules::selecting(Selection::Labels(Selector::default()), &spec)
                .expect("the kinds are well formed");
            match evaluator.children(&Key::new(namespace, kind), &rules) {
                Ok(found) => {
                    if found.skipped.iter().any(|skipped| skipped.name == kind) {
                        owned.unreadable.push(kind.to_owned());
                    }
                    found.objects.iter().chain(&found.controlled).for_each(|one| owned.add(one));
                }
                Err(failure) if failure.reason == Reason::Syncing => owned.is_partial = true,
                Err(_) => owned.unreadable.push(kind.to_owned()),
            }
        }
        owned.unreadable.dedup();
        owned
    }
}

impl Owned {
    /// The objects below `owner` that are unhealthy or own one that is, with the worst first.
    pub(super) fn unhealthy_below(
        &self,
        owner: &Child,
        judge: Judge,
    ) -> Result<Vec<Node>, Failure> {
        let uid = owner.entry.uid();
        self.descend(uid, judge, &mut HashSet::from([uid]), MAX_DEPTH)
    }

    fn add(&mut self, child: &Child) {
        for uid in child.entry.owners() {
            self.by_owner.entry(uid.to_owned()).or_default().push(child.clone());
        }
    }

    /// `seen` keeps objects that own each other from being followed for ever.
    fn descend<'a>(
        &'a self,
        uid: &str,
        judge: Judge,
        seen: &mut HashSet<&'a str>,
        depth: usize,
    ) -> Result<Vec<Node>, Failure> {
        let mut nodes = Vec::new();
        for child in self.by_owner.get(uid).into_iter().flatten() {
            if depth > 0 && seen.insert(child.entry.uid()) {
                let owned = self.descend(child.entry.uid(), judge, seen, depth - 1)?;
                nodes.push(Node { owned, ..judge(child)? });
            }
        }
        nodes.retain(|node| node.worst() != Verdict::Healthy);
        nodes.sort_by_cached_key(|node| Reverse(node.worst()));
        Ok(nodes)
    }
}

/// The kinds on the way from an object of this kind to a Pod.
fn kinds_below(kind: &Kind) -> &'static [&'static str] {
    match &*kind.kind {
        _ if !kind.is_built_in() => &ALL,
        "Deployment" => &[POD, REPLICA_SET],
        "CronJob" => &[POD, JOB],
        "DaemonSet" | "Job" | "ReplicaSet" | "ReplicationController" | "StatefulSet" => &[POD],
        _ => &[],
    }
}
