//! Asks the API server whether accounts may list resources, and asks again at an interval.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec,
};
use kube::Api;
use kube::api::PostParams;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout, timeout_at};
use tributary_cache::Listeners;
use tributary_client::{Key, error_chain};
use tributary_reconcile::{Failure, GRANT_TO_OPERATOR, Reason};
use tributary_runtime::{Flow, LeaderState};

use super::context::RollupContext;

const MAX_CONCURRENT_REVIEWS: usize = 4;
const RETRY_DELAY: Duration = Duration::from_secs(2);

/// Whether this account may list this resource.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Question {
    /// The ServiceAccount's namespace and name.
    pub(super) account: Key,
    pub(super) group: String,
    pub(super) plural: String,
}

/// The reviews in one namespace, or for the whole cluster.
pub(super) struct Reviews {
    namespace: Option<String>,
    api: Api<SubjectAccessReview>,
    flow: Flow,
    interval: Duration,
    request_timeout: Duration,
    answers: Mutex<BTreeMap<Question, Answer>>,
    asked: Notify,
    /// They are called with the Rollups whose answers have arrived or changed.
    pub(super) listeners: Listeners<Vec<Key>>,
}

struct Answer {
    /// `None` until the first review has ended.
    outcome: Option<Result<bool, Failure>>,
    /// After this, the last outcome no longer holds.
    expires: Instant,
    due: Instant,
    /// The Rollups that depend on it, each with whether the right has been revoked since it asked.
    /// The answer is dropped when it is due and has none.
    askers: BTreeMap<Key, bool>,
}

impl Reviews {
    pub(super) fn new(context: &RollupContext, namespace: Option<&str>) -> Arc<Self> {
        Arc::new(Self {
            namespace: namespace.map(str::to_owned),
            api: Api::all(context.client.clone()),
            flow: context.throttle.flow(LeaderState::permanent()),
            interval: context.options.review_interval,
            request_timeout: context.request_timeout,
            answers: Mutex::default(),
            asked: Notify::new(),
            listeners: Listeners::default(),
        })
    }

    /// Returns the last answer, and fails with the reason `Syncing` until there is one.
    pub(super) fn ask(&self, question: Question, rollup: &Key) -> Result<bool, Failure> {
        let mut answers = self.answers.lock();
        let answer = answers.entry(question).or_insert_with(|| {
            self.asked.notify_one();
            let due = Instant::now();
            Answer { outcome: None, expires: due + self.interval, due, askers: BTreeMap::new() }
        });
        answer.askers.insert(rollup.clone(), false);
        answer.outcome.take_if(|outcome| outcome.is_ok() && answer.expires < Instant::now());
        let pending = || Err(Failure::new(Reason::Syncing, "its access is being reviewed"));
        answer.outcome.clone().unwrap_or_else(pending)
    }

    pub(super) fn was_revoked(&self, rollup: &Key) -> bool {
        self.answers.lock().values().any(|answer| answer.askers.get(rollup) == Some(&true))
    }

    pub(super) fn forget(&self, rollup: &Key) {
        self.answers.lock().values_mut().for_each(|answer| _ = answer.askers.remove(rollup));
    }

    pub(super) fn forget_namespace(&self, namespace: &str) {
        for answer in self.answers.lock().values_mut() {
            answer.askers.retain(|rollup, _| rollup.namespace() != Some(namespace));
        }
    }

    /// Runs for ever.
    pub(super) async fn run(self: Arc<Self>) {
        loop {
            let (due, next) = self.take_due();
            if due.is_empty() {
                let _ = timeout_at(next, self.asked.notified()).await;
            }
            let review = |question| async {
                let outcome = self.review(&question).await;
                let changed = self.record(question, outcome);
                if !changed.is_empty() {
                    self.listeners.notify(&changed);
                }
            };
            stream::iter(due).for_each_concurrent(MAX_CONCURRENT_REVIEWS, review).await;
        }
    }

    /// Returns the questions to ask now, and when the next one is due.
    fn take_due(&self) -> (Vec<Question>, Instant) {
        let (mut answers, now) = (self.answers.lock(), Instant::now());
        answers.retain(|_, answer| answer.due > now || !answer.askers.is_empty());
        let next = answers.values().map(|answer| answer.due).min().unwrap_or(now + self.interval);
        let due = answers.iter().filter(|(_, answer)| answer.due <= now);
        (due.map(|(question, _)| question.clone()).collect(), next)
    }

    /// Returns the Rollups for which the outcome is news.
    fn record(&self, question: Question, outcome: Result<bool, Failure>) -> Vec<Key> {
        let (mut answers, now) = (self.answers.lock(), Instant::now());
        let Some(answer) = answers.get_mut(&question) else { return Vec::new() };
        answer.due = now + self.interval;
        match &outcome {
            Ok(_) => answer.expires = answer.due + self.interval,
            Err(failure) if failure.reason == Reason::Forbidden => {}
            Err(_) => {
                answer.due = now + RETRY_DELAY;
                if now < answer.expires {
                    return Vec::new();
                }
            }
        }
        let last = answer.outcome.replace(outcome.clone());
        if last == Some(outcome) {
            return Vec::new();
        }
        answer.askers.values_mut().for_each(|is_revoked| *is_revoked |= last == Some(Ok(true)));
        answer.askers.keys().cloned().collect()
    }

    /// No failure names the resource, because the question itself can give away that objects exist.
    async fn review(
        &self,
        Question { account, group, plural }: &Question,
    ) -> Result<bool, Failure> {
        let (home, name) = (account.namespace().unwrap_or_default(), account.name());
        let groups = [
            "system:serviceaccounts",
            &format!("system:serviceaccounts:{home}"),
            "system:authenticated",
        ];
        let spec = SubjectAccessReviewSpec {
            user: Some(format!("system:serviceaccount:{home}:{name}")),
            groups: Some(groups.map(str::to_owned).into()),
            resource_attributes: Some(ResourceAttributes {
                namespace: self.namespace.clone(),
                verb: Some("list".to_owned()),
                group: Some(group.clone()),
                resource: Some(plural.clone()),
                ..Default::default()
            }),
            ..Default::default()
        };
        let (review, params) =
            (SubjectAccessReview { spec, ..Default::default() }, PostParams::default());
        let _permit = self.flow.read().await;
        let cause = match timeout(self.request_timeout, self.api.create(&params, &review)).await {
            Ok(Ok(review)) => return Ok(review.status.is_some_and(|status| status.allowed)),
            Ok(Err(kube::Error::Api(status))) if status.code == 403 => {
                let message = format!(
                    "the operator may not review what a Rollup may see; {GRANT_TO_OPERATOR}"
                );
                return Err(Failure::new(Reason::Forbidden, message));
            }
            Ok(Err(error)) => error_chain(&error),
            Err(_) => "timed out".to_owned(),
        };
        tracing::warn!("cannot create a SubjectAccessReview: {cause}");
        let message = "the operator cannot review what a Rollup may see; its log has the cause";
        Err(Failure::new(Reason::WatchFailed, message))
    }
}
