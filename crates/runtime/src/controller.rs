//! Keeps one reconciler's parents up to date: store events queue parents, and a worker takes each.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;
use tributary_cache::{Event, Subscription};
use tributary_client::Key;
use tributary_reconcile::{Claim, Reconcile, Trigger};

use crate::context::Context;
use crate::queue::{Job, Queue};
use crate::report::{ParentReports, Report};
use crate::state::ReconcileState;
use crate::task::Task;

/// How many parents of one Aggregation may be reconciled at once.
const CONCURRENCY: usize = 16;

/// What a controller knew of each parent and its UID when it stopped. Another controller of the same
/// plan goes on from there, so that no interval, backoff or timer starts again.
#[derive(Default)]
pub struct ReconcileStates(BTreeMap<Key, (String, Box<ReconcileState>)>);

/// A reconciler at work. Dropping it abandons the reconciles that are under way.
pub struct Controller {
    shared: Arc<Shared>,
    stop: CancellationToken,
    pub(crate) task: AbortOnDropHandle<()>,
    _subscriptions: Vec<Subscription>,
}

struct Shared {
    reconciler: Arc<dyn Reconcile>,
    context: Context,
    queue: Queue,
    rivals: Mutex<Arc<[Claim]>>,
    reports: Mutex<ParentReports>,
    /// Notified when the report may have changed.
    progress: Arc<Notify>,
    /// Notified when a request has failed as if the server were down.
    saw_outage: Notify,
}

impl Controller {
    /// Reconciles every parent, and from then on each one that a change touches. A parent that one
    /// of the `rivals` selects is left to that one.
    pub fn start(
        reconciler: Arc<dyn Reconcile>,
        rivals: Vec<Claim>,
        ReconcileStates(mut states): ReconcileStates,
        context: &Context,
        progress: Arc<Notify>,
    ) -> Self {
        let shared = Arc::new(Shared {
            reconciler: reconciler.clone(),
            context: Context { pool: context.pool.flow(), ..context.clone() },
            queue: Queue::new(context.metrics.queue_depth.clone()),
            rivals: Mutex::new(rivals.into()),
            reports: Mutex::default(),
            progress,
            saw_outage: Notify::new(),
        });
        // Subscribe before the first look, so that no change falls between the two.
        let listener = shared.clone();
        let mut subscriptions =
            vec![reconciler.parents().subscribe(move |event| listener.on_parent(event))];
        let listener = Arc::downgrade(&shared);
        subscriptions.extend(reconciler.clone().subscribe(Arc::new(move |parents, trigger| {
            listener.upgrade().inspect(|shared| shared.queue.add(parents, trigger));
        })));
        let is_reported = reconciler.plan().rules().report.metrics;
        *context.metrics.reported.lock() = is_reported.then(|| Arc::downgrade(&reconciler));
        for parent in reconciler.parents().all() {
            let key = parent.key();
            if let Some((_, state)) = states.remove(key).filter(|(uid, _)| uid == parent.uid()) {
                shared.reports.lock().record(key, Some(&state));
                shared.queue.finish(key.clone(), Some(state));
            }
            shared.queue.add([key.clone()], Trigger::Inputs);
        }
        let stop = context.shutdown.child_token();
        let task = AbortOnDropHandle::new(tokio::spawn(shared.clone().run(stop.clone())));
        Self { shared, stop, task, _subscriptions: subscriptions }
    }

    /// Starts no more reconciles, and waits for those that are under way.
    pub async fn stop(self) -> ReconcileStates {
        self.stop.cancel();
        let _ = self.task.await;
        let states = self.shared.reconciler.parents().all().into_iter().map(|parent| {
            let state = self.shared.queue.take(parent.key().clone());
            (parent.key().clone(), (parent.uid().to_owned(), state))
        });
        ReconcileStates(states.collect())
    }

    /// Replaces the claims of the older Aggregations.
    pub fn set_rivals(&self, rivals: Vec<Claim>) {
        let rivals: Arc<[Claim]> = rivals.into();
        let before = std::mem::replace(&mut *self.shared.rivals.lock(), rivals.clone());
        if before != rivals {
            self.shared.queue.add_all(Trigger::Parent);
        }
    }

    /// Queues these parents, because something that their results depend on has changed.
    pub fn requeuer(&self) -> impl Fn(Vec<Key>) + Send + Sync + use<> {
        let shared = Arc::downgrade(&self.shared);
        move |parents| {
            _ = shared.upgrade().inspect(|shared| shared.queue.add(parents, Trigger::Inputs))
        }
    }

    /// How the parents fare.
    pub fn report(&self) -> Report {
        let Shared { reconciler, queue, reports, .. } = &*self.shared;
        reports.lock().report(|| {
            reconciler.source_error(None).is_none()
                && queue.has_attempted_all(reconciler.parents().count())
        })
    }
}

impl Shared {
    fn on_parent(&self, event: &Event) {
        match event {
            Event::Changed { old: Some(old), new: Some(new) } if old.uid() == new.uid() => {
                // Events of its former children no longer reach this parent. If it changes back before
                // its next reconcile, it will have the same fingerprint but may have other children.
                let has_moved = self.reconciler.plan().may_match_differently(old, new);
                let trigger = if has_moved { Trigger::Inputs } else { Trigger::Parent };
                self.queue.add([new.key().clone()], trigger);
            }
            Event::Changed { old, new } => {
                old.iter().chain(new).take(1).for_each(|parent| self.queue.reset(parent.key()));
            }
            // A relist can undo a write of ours and still change no entry, if the response to that
            // write never entered the store.
            Event::Relisted | Event::Phase { .. } | Event::Staleness => {
                self.queue.add_all(Trigger::Parent);
            }
        }
    }

    async fn run(self: Arc<Self>, stop: CancellationToken) {
        let mut workers = FuturesUnordered::new();
        // The retries are dropped before the workers are waited for, since they may hold a probe.
        let mut retries = Box::pin(self.retry_after_outages());
        loop {
            tokio::select! {
                biased;
                () = stop.cancelled() => break,
                () = &mut retries => {}
                Some(()) = workers.next() => {}
                job = self.queue.next(), if workers.len() < CONCURRENCY => {
                    workers.push(self.process(job, &stop));
                }
            }
        }
        drop(retries);
        workers.count().await;
    }

    /// Runs for ever.
    async fn retry_after_outages(&self) {
        loop {
            self.saw_outage.notified().await;
            if self.context.server.wait_until_ready().await {
                self.queue.update_states(ReconcileState::end_write_backoff);
            }
        }
    }

    async fn process(&self, Job { key, mut state }: Job, stop: &CancellationToken) {
        if self.context.flow.is_slowed() {
            stop.run_until_cancelled(self.context.flow.wait_while_overloaded()).await;
            // The turn starts again, so that it covers the events that came during the wait.
            self.queue.finish(key.clone(), Some(state));
            state = self.queue.take(key.clone());
        }
        let rivals = self.rivals.lock().clone();
        let task = Task::new(&self.context, &self.reconciler, rivals, &key, &mut state, stop);
        let state = if let Some(mut task) = task {
            let (aggregation, controller) = task.log_fields();
            let span = tracing::info_span!("reconcile", aggregation, controller, parent = %key);
            task.process().instrument(span).await;
            if task.saw_outage {
                self.saw_outage.notify_one();
            }
            if task.saw_other_change {
                self.queue.add([key.clone()], Trigger::Parent);
            }
            Some(state)
        } else {
            self.reconciler.forget(&key);
            None
        };
        let changed = self.reports.lock().record(&key, state.as_deref());
        self.queue.finish(key, state);
        if changed {
            self.progress.notify_one();
        }
    }
}
