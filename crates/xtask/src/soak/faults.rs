//! What goes wrong during a soak.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use tributary_testkit::proxy::{Requests, Watches};

use super::churn::Churn;
use super::stage::{CHILDREN, PARENTS, Stage};

/// How long a fault lasts that is more than one blow.
const SPELL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    KillOperator,
    RestartApiServer,
    CutWatches,
    ExpireWatches,
    LoseReplies,
    RecreateParents,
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
        }
    }

    pub(super) fn inject(self, stage: &mut Stage, churn: &Churn, rng: &mut Rng) -> Result<()> {
        match self {
            Self::KillOperator => stage.operator.restart()?,
            Self::RestartApiServer => stage.plane.restart_api_server()?,
            Self::CutWatches => break_watches(stage, rng, Watches::cut),
            Self::ExpireWatches => break_watches(stage, rng, Watches::expire),
            Self::LoseReplies => {
                let _fault = stage.proxy.handle(Requests::patch(PARENTS), |call| call.send().cut());
                thread::sleep(SPELL);
            }
            Self::RecreateParents => (0..20).try_for_each(|_| churn.recreate_parent(rng))?,
        }
        Ok(())
    }
}

/// One watch or both fall behind, and then end with their events undelivered.
fn break_watches(stage: &Stage, rng: &mut Rng, end: fn(&Watches)) {
    let resources = &[PARENTS, CHILDREN][[0..1, 1..2, 0..2][rng.usize(..3)].clone()];
    let watches = Vec::from_iter(resources.iter().map(|resource| stage.proxy.watches(resource)));
    let _frozen = Vec::from_iter(watches.iter().map(Watches::freeze));
    thread::sleep(SPELL);
    watches.iter().for_each(end);
}

/// Deals the faults like cards, so that each comes once before any comes twice.
#[derive(Default)]
pub(super) struct Schedule {
    deck: Vec<Fault>,
}

impl Schedule {
    pub(super) fn next(&mut self, rng: &mut Rng, may_kill: bool) -> Fault {
        use Fault::*;
        loop {
            match self.deck.pop() {
                Some(KillOperator) if !may_kill => {}
                Some(fault) => return fault,
                None => {
                    self.deck = vec![
                        RestartApiServer,
                        CutWatches,
                        ExpireWatches,
                        LoseReplies,
                        RecreateParents,
                    ];
                    self.deck.push(KillOperator);
                    rng.shuffle(&mut self.deck);
                    // One more on top, since kills are confined to the first part of a run.
                    self.deck.push(KillOperator);
                }
            }
        }
    }
}
