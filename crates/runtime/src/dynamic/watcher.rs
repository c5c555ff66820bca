//! Watches the kinds that a dynamic view's readers need, for as long as they need them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::{AbortHandle, abortable};
use futures::stream::FuturesUnordered;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;
use tributary_cache::{BlockingPool, Cluster};
use tributary_client::Resource;
use tributary_reconcile::{DynamicEvent, DynamicView, HealthRule, HealthRules, WatchKey};

use super::kind::KindWatch;

/// Every reader is queued when any kind changes its state, and at a start hundreds do. So the
/// readers hear of it this much later, and of many at once.
const NOTIFY_DELAY: Duration = Duration::from_millis(100);

/// Keeps a [`DynamicView`] filled until it is dropped.
pub struct DynamicWatcher {
    _task: AbortOnDropHandle<()>,
}

/// What the watcher shares with the watch of each kind.
pub(super) struct Shared {
    pub(super) view: Arc<DynamicView>,
    pub(super) cluster: Cluster,
    pub(super) pool: Arc<dyn BlockingPool>,
    /// Notified when the readers must be told that a kind has changed.
    pub(super) changed: Notify,
}

struct Running {
    resource: Arc<Resource>,
    rule: Option<HealthRule>,
    /// Whether another rule applies by now. It is then replaced, unless that would lose objects.
    is_outdated: bool,
    /// Whether nobody needed it at the last poll. It is stopped at the next, if that is still so.
    is_idle: bool,
    stop: AbortHandle,
}

impl DynamicWatcher {
    /// Sends no request until a reader needs something, and opens no view while `health_rules` is
    /// `None`.
    pub fn start(
        view: Arc<DynamicView>,
        cluster: Cluster,
        pool: &dyn BlockingPool,
        mut health_rules: watch::Receiver<Option<HealthRules>>,
    ) -> Self {
        let shared = Shared { view, cluster, pool: pool.flow(), changed: Notify::new() };
        let task = tokio::spawn(async move {
            let needed = Arc::new(Notify::new());
            let notify = needed.clone();
            let _subscription = shared.view.on_need(move || notify.notify_one());
            loop {
                while !shared.view.is_needed() {
                    needed.notified().await;
                }
                shared.run(&needed, &mut health_rules).await;
                shared.view.clear_discovery();
            }
        });
        Self { _task: AbortOnDropHandle::new(task) }
    }
}

impl Shared {
    /// Returns when nothing is needed or watched any more.
    async fn run(&self, needed: &Notify, health_rules: &mut watch::Receiver<Option<HealthRules>>) {
        let poller = self.cluster.discovery();
        let mut polls = poller.subscribe();
        // The local cluster always counts as answering.
        let always = watch::Sender::new(true);
        let timeout = self.cluster.staleness_timeout();
        let mut answering = timeout.map_or_else(|| always.subscribe(), |one| one.answering.clone());
        polls.mark_changed();
        answering.mark_changed();

        // The watches run in this task, so that none can touch the view after it has been stopped.
        let (mut watches, mut running) = (FuturesUnordered::new(), BTreeMap::new());
        let mut notify_at = None;
        loop {
            let (mut is_poll, mut rules_changed) = (false, false);
            tokio::select! {
                Some(_) = watches.next() => continue,
                () = self.changed.notified() => {
                    notify_at.get_or_insert(Instant::now() + NOTIFY_DELAY);
                    continue;
                }
                () = sleep_until(notify_at.unwrap_or_else(Instant::now)), if notify_at.is_some() => {
                    notify_at = None;
                    self.view.notify(&DynamicEvent::Kinds);
                    continue;
                }
                Ok(()) = answering.changed() => self.note(self.view.set_stale(!*answering.borrow())),
                Ok(()) = polls.changed() => {
                    is_poll = true;
                    if let Some(poll) = polls.borrow().clone() {
                        self.note(self.view.set_discovery(poll.map_err(|error| error.to_string().into())));
                    }
                }
                Ok(()) = health_rules.changed() => rules_changed = true,
                () = needed.notified() => {}
            }

            let rules = health_rules.borrow().clone();
            let mut wanted = self.view.wanted();
            running.retain(|key: &WatchKey, running: &mut Running| {
                if let Some(rules) = rules.as_ref().filter(|_| rules_changed) {
                    running.is_outdated = self.has_other_rule(running, rules);
                }
                let keeps = running.keeps(wanted.get(key), is_poll)
                    && (!running.is_outdated || self.view.holds_last_seen(key));
                if keeps {
                    wanted.remove(key);
                } else {
                    running.stop.abort();
                    self.view.set(key, None);
                }
                keeps
            });
            if running.is_empty() && !self.view.is_needed() {
                return;
            }
            let Some(rules) = rules else { continue };
            for (key, resource) in wanted {
                let rule = self.view.health_rule(&resource, &rules);
                if rule.as_ref().is_some_and(HealthRule::is_loading) {
                    continue;
                }
                let kind = KindWatch::new(
                    self,
                    key.clone(),
                    resource.clone(),
                    rule.clone(),
                    poller.subscribe(),
                );
                let (watch, stop) = abortable(kind.run());
                watches.push(watch);
                running.insert(
                    key,
                    Running { resource, rule, is_outdated: false, is_idle: false, stop },
                );
            }
        }
    }

    fn has_other_rule(&self, running: &Running, rules: &HealthRules) -> bool {
        let identity = |rule: &Option<HealthRule>| rule.as_ref().map(HealthRule::identity);
        let rule = self.view.health_rule(&running.resource, rules);
        !rule.as_ref().is_some_and(HealthRule::is_loading)
            && identity(&rule) != identity(&running.rule)
    }

    fn note(&self, has_changed: bool) {
        if has_changed {
            self.changed.notify_one();
        }
    }
}

impl Running {
    /// Whether it goes on, given the resource that is `wanted` under its key.
    fn keeps(&mut self, wanted: Option<&Arc<Resource>>, is_poll: bool) -> bool {
        let was_idle = self.is_idle;
        self.is_idle = wanted.is_none() && (was_idle || is_poll);
        wanted.map_or(!(was_idle && is_poll), |wanted| *wanted == self.resource)
    }
}
