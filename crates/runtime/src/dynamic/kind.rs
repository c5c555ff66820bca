//! Watches one kind for a dynamic view, and decides when to stop waiting for it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::sleep;
use tributary_cache::{Event, Phase, Poll, Subscription, View, ViewStore, WatchSpec};
use tributary_client::{Collection, Page, Resource};
use tributary_reconcile::{
    DynamicEvent, Failure, HealthRule, KindView, Reason, Unreadable, WatchKey,
};

use super::watcher::Shared;

/// A kind that fails is waited for during this many polls of discovery. Only those count that
/// succeed, so that no kind is given up because the whole server is down.
const POLLS_TO_WAIT: u32 = 5;
/// How soon a kind that may not be listed is tried again, at first and at last.
const MIN_ACCESS_DELAY: Duration = Duration::from_secs(2);
const MAX_ACCESS_DELAY: Duration = Duration::from_secs(60);
/// A plugin's `check` can miss its deadline on a busy machine.
const RECHECK_DELAY: Duration = Duration::from_secs(60);
/// A kind that outgrew the operator's memory fills it again on each attempt.
const MEMORY_RETRY_DELAY: Duration = Duration::from_secs(300);

pub(super) struct KindWatch<'a> {
    shared: &'a Shared,
    key: WatchKey,
    rule: Option<HealthRule>,
    polls: watch::Receiver<Poll>,
    state: KindView,
    /// It grows until the kind is current, because a list can succeed where the watch is refused.
    access_delay: Duration,
}

/// Why a view was closed.
enum End {
    /// It has never been listed, and is not left to retry as often as an informer would.
    Forbidden(Arc<str>),
    OutOfMemory(Arc<str>),
    Recheck,
}

impl<'a> KindWatch<'a> {
    pub(super) fn new(
        shared: &'a Shared,
        key: WatchKey,
        resource: Arc<Resource>,
        rule: Option<HealthRule>,
        polls: watch::Receiver<Poll>,
    ) -> Self {
        let state = KindView { resource, view: None, unreadable: None, failure: None };
        Self { shared, key, rule, polls, state, access_delay: MIN_ACCESS_DELAY }
    }

    pub(super) async fn run(mut self) {
        if self.state.resource.check_watchable().is_err() {
            self.state.unreadable = Some(Unreadable::NotWatchable);
            return self.publish();
        }
        loop {
            let (view, key) = (self.shared.view.clone(), self.key.clone());
            let (resource, rule) = (self.state.resource.clone(), self.rule.clone());
            let spec;
            (spec, self.state.failure) =
                self.shared.pool.run(move || view.plan(&key, &resource, rule.as_ref())).await;
            let Some(spec) = spec else { return self.publish() };
            match self.follow(View::watch(&self.shared.cluster, &spec)).await {
                End::Recheck => {}
                End::Forbidden(cause) => {
                    self.close(Some(Unreadable::Forbidden(cause)), None);
                    self.wait_for_access(&spec).await;
                }
                End::OutOfMemory(cause) => {
                    let message =
                        format!("the cache of {} was stopped: {cause}", self.state.resource);
                    self.close(None, Some(Failure::new(Reason::CacheLimitExceeded, message)));
                    sleep(MEMORY_RETRY_DELAY).await;
                }
            }
        }
    }

    async fn follow(&mut self, view: View) -> End {
        let phase_changed = Arc::new(Notify::new());
        let _subscription = self.forward_events(&view, phase_changed.clone());
        self.state.view = Some(view.clone());
        let (mut recheck, mut failed_polls) = (std::pin::pin!(sleep(RECHECK_DELAY)), 0);
        let mut has_changed = true;
        loop {
            let (phase, stores) = (view.phase(), view.stores(None));
            if let Some(cause) = stores.iter().find_map(|store| store.account().stop_cause()) {
                return End::OutOfMemory(cause.clone());
            }
            let is_failing = matches!(phase, Phase::Failing(_) | Phase::WrongVersion(_));
            let unreadable = match (&phase, unreadable(&phase)) {
                (Phase::Current | Phase::Absent, _) => {
                    (failed_polls, self.access_delay) = (0, MIN_ACCESS_DELAY);
                    None
                }
                // One namespace's trouble must not hide the objects of another.
                _ if stores.iter().any(|store| *store.read().phase() == Phase::Syncing) => {
                    self.state.unreadable.clone()
                }
                (_, Some(Unreadable::Forbidden(cause))) if stores.iter().all(is_never_allowed) => {
                    return End::Forbidden(cause);
                }
                (_, Some(why))
                    if stores.iter().all(|store| is_current(store) || is_never_allowed(store)) =>
                {
                    Some(why)
                }
                (_, Some(why)) if failed_polls >= POLLS_TO_WAIT || self.has_group_failed() => {
                    Some(why)
                }
                _ => self.state.unreadable.clone(),
            };
            if has_changed || unreadable != self.state.unreadable {
                self.state.unreadable = unreadable;
                self.publish();
            }
            has_changed = tokio::select! {
                () = phase_changed.notified() => {
                    // A kind that has been given up may go on failing in ever new ways.
                    self.state.unreadable.is_none() || view.phase() == Phase::Current
                }
                Ok(()) = self.polls.changed(), if is_failing => {
                    let is_up = matches!(*self.polls.borrow(), Some(Ok(_)));
                    failed_polls = if is_up { failed_polls + 1 } else { 0 };
                    false
                }
                () = &mut recheck, if self.state.failure.is_some() => return End::Recheck,
            };
        }
    }

    fn forward_events(&self, view: &View, phase_changed: Arc<Notify>) -> Subscription {
        let (dynamic, kind) = (self.shared.view.clone(), self.key.kind.clone());
        view.subscribe(move |event| match event {
            Event::Changed { old, new } => {
                for entry in old.iter().chain(new) {
                    dynamic.notify(&DynamicEvent::Object(kind.clone(), entry.clone()));
                }
            }
            Event::Relisted | Event::Phase { .. } | Event::Staleness => phase_changed.notify_one(),
        })
    }

    fn has_group_failed(&self) -> bool {
        let discovery = self.shared.view.discovery();
        discovery.is_some_and(|found| found.failed_groups.contains_key(self.key.kind.group()))
    }

    async fn wait_for_access(&mut self, spec: &WatchSpec) {
        let WatchSpec { namespaces, selector, .. } = spec;
        let (server, page) = (self.shared.cluster.server(), Page { limit: 1, after: None });
        loop {
            sleep(self.access_delay).await;
            self.access_delay = MAX_ACCESS_DELAY.min(self.access_delay * 2);
            for collection in Collection::all_of(&self.state.resource, namespaces, None, selector) {
                let collection = Collection { metadata_only: true, ..collection };
                if server.list(&collection, page).await.is_ok() {
                    return;
                }
            }
        }
    }

    fn close(&mut self, unreadable: Option<Unreadable>, failure: Option<Failure>) {
        self.state =
            KindView { resource: self.state.resource.clone(), view: None, unreadable, failure };
        self.publish();
    }

    fn publish(&self) {
        self.shared.view.set(&self.key, Some(self.state.clone()));
        self.shared.changed.notify_one();
    }
}

fn is_current(store: &Arc<ViewStore>) -> bool {
    *store.read().phase() == Phase::Current
}

fn is_never_allowed(store: &Arc<ViewStore>) -> bool {
    let store = store.read();
    store.phase().is_forbidden() && store.resource().is_none()
}

/// What a phase comes to if it lasts.
pub(super) fn unreadable(phase: &Phase) -> Option<Unreadable> {
    match phase {
        Phase::Failing(cause) if phase.is_forbidden() => Some(Unreadable::Forbidden(cause.clone())),
        Phase::Failing(cause) => Some(Unreadable::Failing(cause.clone())),
        Phase::WrongVersion(wrong) => Some(Unreadable::Failing(wrong.to_string().into())),
        Phase::Syncing | Phase::Current | Phase::Absent => None,
    }
}
