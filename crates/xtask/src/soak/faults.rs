//! The faults that a soak injects.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use fastrand::Rng;
use tributary_testkit::proxy::{Answer, Requests, Verb, Watches};

use super::churn::Churn;
use super::cluster::{CHILDREN, Cluster, PARENTS};
use super::controller::{CONFIG_MAPS, POOLS};
use super::neighbours;

/// The duration of the faults that are not instantaneous.
const FAULT_DURATION: Duration = Duration::from_secs(2);
const OVERLOAD_DURATION: Duration = Duration::from_secs(10);
/// The requests that may be in flight when an overload begins, and a few for each second of it.
const MAX_REQUESTS_IN_OVERLOAD: usize = 32 + 3 * OVERLOAD_DURATION.as_secs() as usize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(super) enum Fault {
    KillOperator,
    RestartApiServer,
    CutWatches,
    ExpireWatches,
    LoseReplies,
    RecreateParents,
    TooManyRequests,
    InflatingTransform,
    SlowTransform,
}

impl Fault {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::KillOperator => "operator killed",
            Self::RestartApiServer => "API server restarted",
            Self::CutWatches => "watches cut",
            Self::ExpireWatches => "watches expired",
            Self::LoseReplies => "replies lost",
            Self::RecreateParents => "parents recreated",
            Self::TooManyRequests => "429s",
            Self::InflatingTransform => "inflating transform",
            Self::SlowTransform => "slow transform",
        }
    }

    /// Whether the operator may be left without the response to a write, or unable to use it.
    pub(super) fn loses_replies(self) -> bool {
        matches!(
            self,
            Self::KillOperator | Self::RestartApiServer | Self::ExpireWatches | Self::LoseReplies
        )
    }

    pub(super) fn inject(self, cluster: &mut Cluster, churn: &Churn, rng: &mut Rng) -> Result<()> {
        match self {
            Self::KillOperator => cluster.operator.restart()?,
            Self::RestartApiServer => cluster.restart_api_server()?,
            Self::CutWatches => break_watches(cluster, rng, Watches::cut),
            Self::ExpireWatches => break_watches(cluster, rng, Watches::expire),
            Self::LoseReplies => {
                let writes = Requests::all().such_that("audited writes", |request| {
                    matches!(request.verb, Verb::Patch | Verb::Delete)
                        && [PARENTS, POOLS, CONFIG_MAPS].contains(&request.resource.as_str())
                });
                let _fault = cluster.proxy.handle(writes, |call| call.send().cut());
                thread::sleep(FAULT_DURATION);
            }
            Self::RecreateParents => (0..20).try_for_each(|_| churn.recreate_parent(rng))?,
            Self::TooManyRequests => overload(cluster)?,
            Self::InflatingTransform => neighbours::inflate(cluster, churn)?,
            Self::SlowTransform => neighbours::time_out(cluster, churn)?,
        }
        Ok(())
    }
}

/// The parents' watch, the children's or both fall behind, and then end with their events undelivered.
fn break_watches(cluster: &Cluster, rng: &mut Rng, end: fn(&Watches)) {
    let pairs = &[[PARENTS, POOLS], [CHILDREN, CONFIG_MAPS]];
    let resources = pairs[[0..1, 1..2, 0..2][rng.usize(..3)].clone()].iter().flatten();
    let watches: Vec<_> = resources.map(|resource| cluster.proxy.watches(resource)).collect();
    let _frozen: Vec<_> = watches.iter().map(Watches::freeze).collect();
    thread::sleep(FAULT_DURATION);
    watches.iter().for_each(end);
}

/// Answers every request with a 429, and checks that the operator sends few of them.
fn overload(cluster: &Cluster) -> Result<()> {
    let answer = Answer::refusal(429, "too many requests").header("retry-after", "1");
    let _fault = cluster.proxy.answer(Requests::all(), answer);
    let before = cluster.proxy.count(&Requests::all());
    thread::sleep(OVERLOAD_DURATION);
    let sent = cluster.proxy.count(&Requests::all()) - before;
    eprintln!("         {sent} requests in {OVERLOAD_DURATION:?}");
    ensure!(sent <= MAX_REQUESTS_IN_OVERLOAD, "{sent} requests to a server that answered only 429");
    Ok(())
}

/// Picks faults from a shuffled list, so that every kind occurs before the list is refilled.
pub(super) struct Schedule {
    kinds: Vec<Fault>,
    pending: Vec<Fault>,
}

impl Schedule {
    pub(super) fn new(kinds: &[Fault]) -> Self {
        Self { kinds: kinds.to_vec(), pending: Vec::new() }
    }

    /// Returns `None` if kills are the only kind, and none is allowed.
    pub(super) fn next(&mut self, rng: &mut Rng, may_kill: bool) -> Option<Fault> {
        if !may_kill {
            self.kinds.retain(|&fault| fault != Fault::KillOperator);
            self.pending.retain(|&fault| fault != Fault::KillOperator);
        }
        if self.pending.is_empty() {
            self.pending = self.kinds.clone();
            rng.shuffle(&mut self.pending);
            // Each list starts with an extra kill, because kills are allowed only in the first part
            // of a run.
            self.pending.extend(self.kinds.iter().find(|&&fault| fault == Fault::KillOperator));
        }
        self.pending.pop()
    }
}
