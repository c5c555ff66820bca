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
    ($($group:ident { $($case:ident)* })*) => {
        /// Something that can happen in a schedule. A long run must cover the shared cases, and those
        /// of its subject.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) enum Case { $($($case,)*)* }

        impl Case {
            $(pub(super) const $group: &[Self] = &[$(Self::$case),*];)*
        }
    };
}

cases! {
    SHARED {
        // What users, other controllers and administrators do.
        Created Edited Deleted Recreated Deselected ForeignField Wiped Overwritten
        Frozen Cut Outage Compacted BackedUp Restored Restarted
        // What the operator does.
        Started Listed NextPage Watched Event Bookmark Computed Sent Written Acknowledged ReadLive Probed
        // What goes wrong.
        Refused RequestLost ResponseLost AppliedLate CutInEvent VersionExpired
        TransformFailed PluginFailed TestFailed OpaqueVersion
        // The races that result.
        ResponseAfterNewerEvent ResponseAfterDelete
        ResponseWithForeignEdit EventAfterNewerResponse PatchMetNewParent DeleteFoundByRelist
        WriteFoundInStore
        // How a schedule ends.
        FaultsStopped RestartedAtRest Converged UnknownAtRest
    }
    AGGREGATION {
        // What others do.
        Touched Moved Reselected ForeignCondition Swapped
        NeighbourOpened NeighbourClosed ClaimChanged RivalWrote
        // What the operator does.
        ListedBesideWatch CacheRead Settling TrueWithdrawnEarly SentUnknown Summarized Merged
        // What goes wrong, the races that are rare for a Controller, and how a schedule ends.
        TokenExpired PieceFailed Pruned ResponseAcrossRelist ResponseDeselected WatchFromTheFuture
        LeftToRival
    }
    CONTROLLER {
        // What others do.
        SourceChanged ForeignObject HealthChanged ChildDeletedByAnother ChildReplaced ChildReleased
        FinalizersChanged DeletionsAllowed
        CollectedInBackground CollectedInForeground ChildOrphaned CollectorFinished
        // What the operator does.
        ChildSent DryRun ChildCreated ChildAdopted ChildUpdated ChildDeleted ChildRecreated
        ChildHeld DeletedOverBudget FinalizerAdded Finalized
        // What goes wrong.
        MalformedResult FailedWithChildren UnsureWithChildren ChildRefused ReplacementRefused Contested
        // The races that result.
        CreateMetOwnChild CreateMetForeignObject CreateAcrossRelist CreateLandedLate
        DeleteMetReplacement ApplyMetReplacement WriteMetNoChild WriteMetNewerVersion
        // How a schedule ends.
        RefusedAtRest BlockedAtRest OverBudgetAtRest TerminatingAtRest
    }
}
