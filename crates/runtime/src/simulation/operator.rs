//! One run of the operator's process, assembled in the same way as by the Aggregation controller.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::OptionFuture;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tokio_util::task::AbortOnDropHandle;
use tributary_cache::{BlockingPool, Cluster, Event, View};
use tributary_reconcile::{Plan, Plugin, PluginUse, Reconcile, Reconciler};

use super::aggregate::transform_revision;
use super::neighbours::Neighbour;
use super::object::Kind;
use super::plugin::NativePlugin;
use super::random::{one_in, sleep_up_to};
use super::recorder::Case;
use super::state::{Simulation, State};
use super::store_checks::StoreChecker;
use super::{children, rival};
use crate::events::EventSender;
use crate::leader::LeaderState;
use crate::throttle::{RequestLimits, Throttle};
use crate::{Context, Controller, ParentEvent, Report};

/// Dropping this simulates killing the process.
pub(super) struct Operator {
    controller: Arc<Mutex<Option<Controller>>>,
    /// Notify this after changing the revision, to make the operator replace its controller.
    pub(super) swapped: Arc<Notify>,
    pub(super) warning_events: mpsc::Receiver<ParentEvent>,
    sim: Simulation,
    cluster: Cluster,
    pub(super) neighbours: Vec<Neighbour>,
    _task: AbortOnDropHandle<()>,
}

impl Operator {
    pub(super) fn start(sim: &Simulation) -> Self {
        // The watches of an earlier process may not have been dropped yet.
        sim.lock().watches.clear();
        sim.lock().outages = Arc::default();
        sim.lock().request_checker.note_restart();
        let (sender, warning_events) = mpsc::channel(32);
        let (start, start_time) =
            (sim.lock().recorder.start.unwrap(), Timestamp::constant(1 << 30, 0));
        let throttle = Throttle::new(RequestLimits::UNLIMITED);
        let context = Context {
            server: throttle.for_lists(Arc::new(sim.clone())),
            pool: Arc::new(InlinePool { sim: sim.clone(), runs_reconciles: true }),
            clock: Arc::new(move || start_time + start.elapsed()),
            aggregation: Some("test".to_owned()),
            events: Some(EventSender { queue: sender, dropped: Default::default() }),
            flow: Arc::new(throttle.flow(LeaderState::permanent())),
            metrics: Arc::default(),
            shutdown: Default::default(),
        };
        let (controller, swapped) = (Arc::default(), Arc::default());
        let pool = Arc::new(InlinePool { sim: sim.clone(), runs_reconciles: false });
        let cluster = Cluster::new(context.server.clone(), pool);
        let (controller_slot, swaps) = (Arc::clone(&controller), Arc::clone(&swapped));
        let task = run_controllers(sim.clone(), cluster.clone(), context, controller_slot, swaps);
        let _task = AbortOnDropHandle::new(tokio::spawn(task));
        let (sim, neighbours) = (sim.clone(), Vec::new());
        let mut operator =
            Self { controller, swapped, warning_events, sim, cluster, neighbours, _task };
        if operator.sim.lock().scenario.neighbours {
            (0..fastrand::u8(1..4)).for_each(|_| operator.open_neighbour());
        }
        operator
    }

    /// Opens a store that shares an informer with one of the Aggregation's stores.
    pub(super) fn open_neighbour(&mut self) {
        let plan = plan(&self.sim, 0);
        let like = fastrand::choice(plan.watch_specs().collect::<Vec<_>>()).unwrap();
        self.neighbours.push(Neighbour::open(&self.sim, &self.cluster, like));
    }

    /// Returns `None` if no controller is running.
    pub(super) fn report(&self) -> Option<Report> {
        self.controller
            .lock()
            .as_ref()
            .filter(|running| !running.task.is_finished())
            .map(Controller::report)
    }
}

async fn run_controllers(
    sim: Simulation,
    cluster: Cluster,
    context: Context,
    controller: Arc<Mutex<Option<Controller>>>,
    swapped: Arc<Notify>,
) {
    let scenario = sim.lock().scenario;
    let (_rival, claim) = scenario.rival.then(|| rival::start(&sim, &cluster, &context)).unzip();
    // Let the neighbours start first, so that the Aggregation's stores join running informers.
    if scenario.neighbours && one_in(2) {
        sleep_up_to(1500).await;
    }
    let start_positions = StoreChecker::current_positions(&sim.lock().model);
    let (mut active, mut last_revision) = (None::<Arc<Reconciler>>, None);
    loop {
        let revision = sim.lock().revision;
        let Ok(reconciler) = Reconciler::new(plan(&sim, revision), Vec::new(), |spec, _| {
            Ok::<_, Infallible>(View::watch(&cluster, spec))
        });
        let is_ready = |reconciler: &Reconciler| reconciler.source_error(None).is_none();
        while !is_ready(&reconciler) && active.as_deref().is_some_and(is_ready) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let old = controller.lock().take();
        // Repeating a revision simulates a change of member clusters, which keeps the plan.
        let is_same_plan = last_revision.replace(revision) == Some(revision);
        let states = OptionFuture::from(old.map(Controller::stop)).await.filter(|_| is_same_plan);

        let reconciler = active.insert(Arc::new(reconciler));
        sim.record(Case::Started, format_args!("revision {revision}"));
        let listener = {
            let sim = sim.clone();
            move |kind, event: &Event| {
                let State { store_checker: Some(checker), model, recorder, .. } = &mut *sim.lock()
                else {
                    return;
                };
                checker.check_event(model, recorder, kind, event);
            }
        };
        let checker = StoreChecker::new(reconciler, revision, start_positions.clone(), listener);
        sim.lock().store_checker = Some(checker);
        sim.lock().check_stores(&Kind::ALL);
        *controller.lock() = Some(Controller::start(
            reconciler.clone(),
            claim.iter().cloned().collect(),
            states.unwrap_or_default(),
            &context,
            Arc::default(),
        ));
        swapped.notified().await;
    }
}

fn plan(sim: &Simulation, revision: u64) -> Plan {
    let scenario = sim.lock().scenario;
    let resolve = |used: &PluginUse| {
        if scenario.policy.is_some() {
            return Ok(children::plugin::resolve(sim, used));
        }
        let is_transform = used.name.to_string() == "transform";
        let revision = if is_transform { transform_revision(revision) } else { revision };
        Ok(Arc::new(NativePlugin { sim: sim.clone(), revision }) as Arc<dyn Plugin>)
    };
    let plan = Plan::new(scenario.rules(), &resolve).unwrap();
    plan.with_piece_sizes(scenario.pieces.unwrap_or_default())
}

/// Runs each job on the calling thread, with random delays before and after it.
#[derive(Clone)]
struct InlinePool {
    sim: Simulation,
    runs_reconciles: bool,
}

#[async_trait]
impl BlockingPool for InlinePool {
    async fn execute(&self, job: Box<dyn FnOnce() + Send>) {
        let _in_flight = self.runs_reconciles.then(|| self.sim.lock().in_flight.clone());
        self.sim.lag().await;
        job();
        self.sim.lag().await;
    }

    fn flow(&self) -> Arc<dyn BlockingPool> {
        Arc::new(self.clone())
    }
}
