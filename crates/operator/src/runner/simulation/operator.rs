//! One life of the operator's process, put together as the Aggregation's controller does it.

use std::convert::Infallible;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::OptionFuture;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tokio_util::task::AbortOnDropHandle;
use tributary_cache::{Cluster, Executor};
use tributary_engine::{Engine, Plan, Plugin, PluginName};

use super::audit::Audit;
use super::model::Kind;
use super::plugin::{Native, transform_revision};
use super::world::{Mark, World};
use crate::events::Alerts;
use crate::leadership::Tenure;
use crate::runner::{Alert, Report, Runner, Surroundings};
use crate::throttle::{RequestLimits, Throttle};

/// Dropping it kills the process.
pub(super) struct Operator {
    runner: Arc<Mutex<Option<Runner>>>,
    /// Rung when the world's `revision` has changed.
    pub(super) swapped: Arc<Notify>,
    pub(super) alerts: mpsc::Receiver<Alert>,
    _task: AbortOnDropHandle<()>,
}

impl Operator {
    pub(super) fn start(world: &World) -> Self {
        let (sender, alerts) = mpsc::channel(32);
        let (start, epoch) = (world.lock().journal.start.unwrap(), Timestamp::constant(1 << 30, 0));
        let unlimited = RequestLimits { write_rate: NonZeroU32::MAX, in_flight: NonZeroU32::MAX };
        let outside = Surroundings {
            server: Arc::new(world.clone()),
            executor: Arc::new(Inline { world: world.clone(), serves_passes: true }),
            clock: Arc::new(move || epoch + start.elapsed()),
            alerts: Alerts { queue: sender, dropped: Default::default() },
            lane: Arc::new(Throttle::new(unlimited).lane(Tenure::permanent())),
            meters: Arc::default(),
            shutdown: Default::default(),
        };
        let (runner, swapped) = (Arc::default(), Arc::default());
        let life = control(world.clone(), outside, Arc::clone(&runner), Arc::clone(&swapped));
        Self { runner, swapped, alerts, _task: AbortOnDropHandle::new(tokio::spawn(life)) }
    }

    /// `None` if no runner is at work.
    pub(super) fn report(&self) -> Option<Report> {
        self.runner.lock().as_ref().filter(|it| !it.task.is_finished()).map(Runner::report)
    }
}

async fn control(
    world: World,
    outside: Surroundings,
    runner: Arc<Mutex<Option<Runner>>>,
    swapped: Arc<Notify>,
) {
    let executor = Arc::new(Inline { world: world.clone(), serves_passes: false });
    let cluster = Cluster::new(outside.server.clone(), executor);
    let born = Audit::present(&world.lock().model);
    let (mut active, mut last_revision) = (None::<Arc<Engine>>, None);
    loop {
        let revision = world.lock().revision;
        let Ok(engine) = Engine::new(plan(&world, revision), Vec::new(), |it, _| {
            Ok::<_, Infallible>(cluster.view(it))
        });
        let is_able = |engine: &Engine| engine.trouble(None).is_none();
        while !is_able(&engine) && active.as_deref().is_some_and(is_able) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let old = runner.lock().take();
        // The same revision again stands for a change of members.
        let is_same_plan = last_revision.replace(revision) == Some(revision);
        let memories = OptionFuture::from(old.map(Runner::stop)).await.filter(|_| is_same_plan);

        let engine = active.insert(Arc::new(engine));
        world.note(Mark::Started, format_args!("revision {revision}"));
        world.lock().audit = Some(Audit::new(&world, engine, revision, born.clone()));
        Kind::ALL.into_iter().for_each(|kind| world.lock().audit_stores(kind));
        *runner.lock() = Some(Runner::start(
            "test",
            engine.clone(),
            Vec::new(),
            memories.unwrap_or_default(),
            &outside,
            Arc::default(),
        ));
        swapped.notified().await;
    }
}

fn plan(world: &World, revision: u64) -> Plan {
    let resolve = |name: &PluginName| {
        let is_transform = name.to_string() == "transform";
        let revision = if is_transform { transform_revision(revision) } else { revision };
        Ok(Arc::new(Native { world: world.clone(), revision }) as Arc<dyn Plugin>)
    };
    let rules = world.lock().scenario.rules();
    Plan::new(rules, &resolve).unwrap()
}

/// Runs a job on the calling thread, with time for other things to happen before and after.
#[derive(Clone)]
struct Inline {
    world: World,
    serves_passes: bool,
}

#[async_trait]
impl Executor for Inline {
    async fn execute(&self, job: Box<dyn FnOnce() + Send>) {
        let _busy = self.serves_passes.then(|| self.world.lock().busy.clone());
        self.world.lag().await;
        job();
        self.world.lag().await;
    }

    fn lane(&self) -> Arc<dyn Executor> {
        Arc::new(self.clone())
    }
}
