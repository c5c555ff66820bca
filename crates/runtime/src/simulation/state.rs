//! The state that all parts of one simulation share.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;
use tokio::time::Instant;
use tributary_client::{Collection, OutageDetector, Status};

use super::children::request_checks::RequestChecker;
use super::model::Model;
use super::object::{Id, Kind};
use super::pacing_checks::PacingChecker;
use super::random::sleep_up_to;
use super::recorder::{Case, Recorder};
use super::scenario::Scenario;
use super::store_checks::StoreChecker;

/// A handle to the shared state. It is also the API server that the operator talks to.
#[derive(Clone)]
pub(super) struct Simulation(Arc<Mutex<State>>);

pub(super) struct State {
    pub(super) scenario: Scenario,
    pub(super) model: Model,
    pub(super) recorder: Recorder,
    /// Checks the stores of the running reconciler, once there is one.
    pub(super) store_checker: Option<StoreChecker>,
    pub(super) pacing_checker: PacingChecker,
    /// Checks the requests of a Controller, in place of the `pacing_checker`.
    pub(super) request_checker: RequestChecker,
    /// The revision of the plugin that the operator should run.
    pub(super) revision: u64,
    /// How often each kind's watches have been cut.
    pub(super) cuts: [u32; 3],
    /// Each kind's watches deliver nothing until this time.
    pub(super) frozen_until: [Instant; 3],
    /// The scope of each watch. A watch is open for as long as its handle can be upgraded.
    pub(super) watches: Vec<(String, Weak<()>)>,
    /// While this is set, every patch is refused with it.
    pub(super) refusal: Option<Status>,
    /// Until this time, no request reaches the server.
    pub(super) down_until: Instant,
    /// What the running process knows of outages.
    pub(super) outages: Arc<OutageDetector>,
    /// Parents whose owned fields may have changed without the running controller knowing.
    pub(super) changed_externally: BTreeSet<Id>,
    /// Each request and job of a reconcile holds a clone of this while it runs.
    pub(super) in_flight: Arc<()>,
    /// Receives the object of the next write, at the moment when that write is sent.
    pub(super) write_waiter: Option<oneshot::Sender<Id>>,
}

impl State {
    pub(super) fn is_down(&self) -> bool {
        Instant::now() < self.down_until
    }

    pub(super) fn is_watched(&self, collection: &Collection) -> bool {
        let name = scope(collection);
        self.watches.iter().any(|(watched, handle)| *watched == name && handle.strong_count() > 0)
    }

    /// Whether the controller may have lost what it knew of a parent, or may be yielding to another
    /// writer. A parent that a transform has left out counts as new when it returns.
    pub(super) fn may_be_forgotten(&self, id: Id) -> bool {
        let mut states = self.model.states[&id].iter().flatten();
        let was_hidden = states.any(|state| state.json["spec"]["mode"] == "hidden");
        self.changed_externally.contains(&id) || self.model.restored || was_hidden
    }

    pub(super) fn check_stores(&mut self, kinds: &[Kind]) {
        let Some(checker) = &mut self.store_checker else { return };
        for &kind in kinds {
            checker.check_stores(&self.model, &mut self.recorder, kind);
        }
    }

    /// Checks the acknowledged writes, unless a reconcile is running and may still hold a response.
    pub(super) fn check_writes(&mut self) {
        if let Some(checker) = &mut self.store_checker
            && Arc::strong_count(&self.in_flight) == 1
        {
            checker.check_writes(&self.model, &mut self.recorder);
        }
    }
}

/// Identifies the informer of a collection.
pub(super) fn scope(collection: &Collection) -> String {
    format!("{collection} with {}", collection.selector)
}

impl Simulation {
    pub(super) fn new(scenario: Scenario, traced: bool) -> Self {
        let trace = traced.then(|| vec![format!("{scenario:?}")]);
        Self(Arc::new(Mutex::new(State {
            scenario,
            model: Model::new(scenario),
            recorder: Recorder { trace, start: Some(Instant::now()), ..Recorder::default() },
            store_checker: None,
            pacing_checker: PacingChecker::new(scenario),
            request_checker: RequestChecker::default(),
            revision: 0,
            cuts: [0; 3],
            frozen_until: [Instant::now(); 3],
            watches: Vec::new(),
            refusal: None,
            down_until: Instant::now(),
            outages: Arc::default(),
            changed_externally: BTreeSet::new(),
            in_flight: Arc::default(),
            write_waiter: None,
        })))
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    pub(super) fn record(&self, case: Case, detail: impl Display) {
        self.lock().recorder.record(case, detail);
    }

    /// Decides at random whether the current request or transform fails.
    pub(super) fn injects_fault(&self) -> bool {
        fastrand::u8(..100) < self.lock().scenario.fault_percent
    }

    /// Waits for a random time, which may be zero. After a violation it never returns, so that an
    /// operator in a loop stops.
    pub(super) async fn lag(&self) {
        let (max_millis, failed) = {
            let state = self.lock();
            (state.scenario.lag, state.recorder.violation.is_some())
        };
        match fastrand::u8(..4) {
            _ if failed => std::future::pending().await,
            _ if max_millis == 0 => {}
            0 => {}
            1 => tokio::task::yield_now().await,
            2 => sleep_up_to(max_millis / 10).await,
            _ => sleep_up_to(max_millis).await,
        }
    }
}
