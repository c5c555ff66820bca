//! Watches an application until its verdict is Healthy, or the wait ends without that.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout_at};
use tributary_cache::{Cluster, ThreadPool};
use tributary_client::{ApiError, ApiServer};
use tributary_reconcile::{HealthRules, Reason};
use tributary_runtime::DynamicWatcher;

use super::args::FailFast;
use super::inspector::{InspectError, Inspector};
use super::progress::Progress;
use super::report::{Node, Report, Verdict};
use crate::time::format_duration;

/// How often the elapsed time is shown anew.
const TICK: Duration = Duration::from_secs(1);
/// The changes of this long are looked at together.
const DEBOUNCE: Duration = Duration::from_millis(50);
/// How long after the timeout a list that is under way may still finish, so that the last report
/// names the cause.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Wait {
    pub(super) timeout: Duration,
    pub(super) settle_for: Duration,
    pub(super) fail_fast: Option<FailFast>,
}

/// How the command came to its last report.
pub(super) enum End {
    /// The report is the answer.
    Decided,
    /// The wait was given up, as this sentence says.
    Stopped(String),
    /// The time ran out while the server did not answer.
    Unreachable(ApiError),
}

impl Wait {
    pub(super) async fn run(
        &self,
        inspector: &mut Inspector<'_>,
        server: &Arc<dyn ApiServer>,
        health_rules: HealthRules,
    ) -> Result<(Report, End), InspectError> {
        let pool = Arc::new(ThreadPool::new(4));
        let cluster = Cluster::new(server.clone(), pool.clone());
        let (changed, health_rules) =
            (Arc::new(Notify::new()), watch::Sender::new(Some(health_rules)));
        let watchers = inspector.views().into_iter().map(|view| {
            let changed = changed.clone();
            let subscription = view.subscribe(move |_| changed.notify_one());
            (
                subscription,
                DynamicWatcher::start(view, cluster.clone(), &*pool, health_rules.subscribe()),
            )
        });
        let _watchers: Vec<_> = watchers.collect();
        let discovery = cluster.discovery();
        let outage = || discovery.subscribe().borrow().clone().and_then(Result::err);
        self.follow(inspector, &changed, outage).await
    }

    async fn follow(
        &self,
        inspector: &mut Inspector<'_>,
        changed: &Notify,
        outage: impl Fn() -> Option<ApiError>,
    ) -> Result<(Report, End), InspectError> {
        let mut progress = Progress::new(&inspector.subject().namespace);
        let start = Instant::now();
        let deadline = start + self.timeout;
        let (mut settled_at, mut last_seen) = (None, Vec::new());
        loop {
            let (report, is_listing) = match inspector.report() {
                Ok(report) => {
                    last_seen.clone_from(&report.children);
                    (report, false)
                }
                Err(InspectError::Failed(mut failure)) => {
                    let outage = outage();
                    let is_listing = failure.reason == Reason::Syncing && outage.is_none();
                    if let Some(cause) = outage {
                        failure.message = format!("the cluster does not answer: {cause}");
                    } else if let Some(cause) = inspector.watch_error().filter(|_| is_listing) {
                        failure.message = cause.to_string();
                    }
                    (Report::unknown(&failure, last_seen.clone()), is_listing)
                }
                Err(error) => return Err(error),
            };
            let now = Instant::now();
            if !is_listing {
                progress.show(&report, now - start);
            }

            let is_healthy = report.health == Verdict::Healthy;
            settled_at = is_healthy.then(|| settled_at.unwrap_or(now + self.settle_for));
            let is_whole = !is_listing && !report.is_partial;
            match settled_at {
                Some(at) if now >= at => return Ok((report, End::Decided)),
                // It may settle after the timeout. Otherwise a Healthy report would come with a failure.
                Some(_) => {}
                None if is_whole || now >= deadline + GRACE => {
                    if let Some(end) = self.failure(&report) {
                        return Ok((report, end));
                    }
                    if now >= deadline {
                        let why = format!("Timed out after {}.", format_duration(self.timeout));
                        return Ok((report, outage().map_or(End::Stopped(why), End::Unreachable)));
                    }
                }
                None => {}
            }

            let times = [Some(deadline), settled_at].into_iter().flatten().filter(|at| *at > now);
            if timeout_at(times.fold(now + TICK, Instant::min), changed.notified()).await.is_ok() {
                sleep(DEBOUNCE).await;
            }
        }
    }

    /// Returns the end that `--fail-fast` asks for, if the report calls for it.
    fn failure(&self, report: &Report) -> Option<End> {
        let (fail_fast, mut children) = (self.fail_fast?, report.children.iter());
        let is_degraded = |node: &Node| node.health == Verdict::Degraded;
        let culprit =
            children.clone().find(|child| is_degraded(child)).or_else(|| match fail_fast {
                FailFast::Objects => None,
                FailFast::Pods => children
                    .find_map(|child| child.find(&|node| node.is_pod() && is_degraded(node))),
            })?;
        Some(End::Stopped(format!("Stopped waiting, because {} is Degraded.", culprit.name())))
    }
}
