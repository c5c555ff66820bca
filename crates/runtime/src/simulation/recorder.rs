//! Records what happened in one schedule, and the first violation of a guarantee.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::time::Duration;

use tokio::time::Instant;

/// This is far more than any schedule needs, so an operator that reaches it is in a loop.
const MAX_RECORDS: usize = 20_000;

#[derive(Default)]
pub(super) struct Recorder {
    pub(super) cases: BTreeSet<Case>,
    pub(super) records: Vec<(Case, Duration)>,
    pub(super) trace: Option<Vec<String>>,
    /// The first guarantee that was broken. The trace ends there.
    pub(super) violation: Option<String>,
    pub(super) start: Option<Instant>,
}

impl Recorder {
    pub(super) fn elapsed(&self) -> Duration {
        self.start.map(|start| start.elapsed()).unwrap_or_default()
    }

    pub(super) fn record(&mut self, case: Case, detail: impl Display) {
        let at = self.elapsed();
        self.cases.insert(case);
        self.records.push((case, at));
        if let (Some(trace), None) = (&mut self.trace, &self.violation) {
            trace.push(format!("{:8.3} {case:?} {detail}", at.as_secs_f64()));
        }
        if self.records.len() == MAX_RECORDS {
            self.fail("quiet: the operator does not come to rest");
        }
    }

    /// The times at which this case occurred.
    pub(super) fn times(&self, case: Case) -> Vec<Duration> {
        self.records.iter().filter(|(recorded, _)| *recorded == case).map(|(_, at)| *at).collect()
    }

    /// Records a violation, unless there is an earlier one.
    pub(super) fn fail(&mut self, violation: impl Into<String>) {
        self.violation.get_or_insert(violation.into());
    }

    pub(super) fn check(&mut self, result: anyhow::Result<()>) {
        if let Err(error) = result {
            self.fail(format!("{error:#}"));
        }
    }
}

macro_rules! cases {
    ($($case:ident)*) => {
        /// Something that can happen in a schedule. A long run must cover every case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) enum Case { $($case),* }

        impl Case {
            pub(super) const ALL: &[Self] = &[$(Self::$case),*];
        }
    };
}

cases! {
    // What users, other controllers and administrators do.
    Created Edited Touched Moved Deleted Recreated Deselected Reselected
    ForeignField ForeignCondition Wiped Overwritten
    Frozen Cut Outage Compacted BackedUp Restored Swapped Restarted
    NeighbourOpened NeighbourClosed ClaimChanged RivalWrote
    // What the operator does.
    Started Listed ListedBesideWatch NextPage Watched Event Bookmark Computed CacheRead Sent Written Acknowledged
    ReadLive Probed Settling TrueWithdrawnEarly SentUnknown Summarized Merged
    // What goes wrong.
    Refused RequestLost ResponseLost AppliedLate CutInEvent VersionExpired TokenExpired
    TransformFailed PluginFailed PieceFailed TestFailed Pruned OpaqueVersion
    // The races that result.
    ResponseAfterNewerEvent ResponseAfterDelete ResponseAcrossRelist ResponseDeselected
    ResponseWithForeignEdit EventAfterNewerResponse PatchMetNewParent DeleteFoundByRelist
    WatchFromTheFuture WriteFoundInStore
    // How a schedule ends.
    FaultsStopped RestartedAtRest Converged UnknownAtRest LeftToRival
}
