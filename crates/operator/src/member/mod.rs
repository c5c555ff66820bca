//! Connects to each MemberCluster, and posts its stores for the Aggregations.

mod kubeconfig;
mod link;

use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, BoxStream, StreamExt};
use k8s_openapi::api::core::v1::Secret;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tributary_api::{MemberClusterSpec, MemberClusterStatus};
use tributary_cache::{Backoff, Cluster, Executor, Labels, Timeouts};
use tributary_engine::LOCAL;

use self::link::{Contact, Link};
use crate::board::Board;
use crate::named::OwnNamespace;
use crate::readiness::{Readiness, State};
use crate::resources::{Object, Resources, Signal};

const MAX_DELAY: Duration = Duration::from_secs(30);

/// What a MemberCluster offers.
#[derive(Clone)]
pub(crate) struct Membership {
    pub(crate) labels: Labels,
    /// `None` if there is no way to reach it, and so nothing to wait for.
    pub(crate) cluster: Option<Arc<Cluster>>,
}

impl PartialEq for Membership {
    fn eq(&self, other: &Self) -> bool {
        let identity = |of: &Self| of.cluster.as_ref().map(Arc::as_ptr);
        self.labels == other.labels && identity(self) == identity(other)
    }
}

/// What the tasks of all MemberClusters share.
pub(crate) struct Members {
    pub(crate) resources: Resources,
    pub(crate) board: Board<Membership>,
    pub(crate) namespace: OwnNamespace,
    pub(crate) timeouts: Timeouts,
    pub(crate) executor: Arc<dyn Executor>,
    pub(crate) allow_exec: bool,
}

/// A kubeconfig and `staleAfter`, or why there are none.
type Credentials = Result<(Vec<u8>, Duration), Readiness>;

impl Members {
    pub(crate) async fn run(self: Arc<Self>, stop: &CancellationToken) {
        let start = |signal| self.clone().follow(signal);
        self.resources.supervise(stop, |entries| self.board.survey(entries), start).await;
    }

    async fn follow(self: Arc<Self>, mut signal: Signal) {
        let mut source: Option<(i64, BoxStream<'static, Credentials>)> = None;
        // What the link was made from, and for which generation.
        let mut known: Option<(i64, Credentials)> = None;
        let mut link: Option<Result<Link, Readiness>> = None;
        let (mut posted, mut backoff) = (None, Backoff::default());
        while let Some(object) = self.resources.get(&signal) {
            let generation = object.generation();
            source.take_if(|(made_for, _)| *made_for != generation);
            let (_, source) = source.get_or_insert_with(|| (generation, self.credentials(&object)));

            let mut reported = true;
            if let (Some(link), Some((attempted, _))) = (&link, &known) {
                let cluster = link.as_ref().ok().map(|link| link.cluster.clone());
                let membership = Membership { labels: object.labels.clone(), cluster };
                if posted.replace(membership.clone()) != posted {
                    self.board.post(&object, membership);
                }
                reported = self.report(&object, *attempted, link).await;
            }
            // A kubeconfig's `exec` may fail for a while, so a refusal is not final.
            let retry = !reported || matches!((&known, &link), (Some((_, Ok(_))), Some(Err(_))));
            if !retry {
                backoff = Backoff::default();
            }
            let contact_changed = async {
                match &mut link {
                    Some(Ok(link)) => link.contact.changed().await.is_ok(),
                    _ => false,
                }
            };
            let credentials = tokio::select! {
                Some(credentials) = source.next() => Some((generation, credentials)),
                () = sleep(backoff.next(MAX_DELAY)), if retry => known.clone(),
                true = contact_changed => continue,
                alive = signal.changed() => if alive { continue } else { return },
            };
            if let Some((_, credentials)) = &credentials
                && (known.as_ref().is_none_or(|(_, known)| known != credentials)
                    || !matches!(link, Some(Ok(_))))
            {
                link = Some(self.connect(credentials.clone()).await);
            }
            known = credentials;
        }
    }

    /// The member's credentials, now and whenever its Secret changes.
    fn credentials(&self, object: &Object) -> BoxStream<'static, Credentials> {
        let spec = object.spec::<MemberClusterSpec>().and_then(|spec| {
            if object.key.name() == LOCAL {
                return Err(format!("the name {LOCAL} is reserved"));
            }
            let stale_after =
                spec.stale_after().map_err(|cause| format!("spec.staleAfter: {cause}"))?;
            Ok((spec.kubeconfig_secret, stale_after))
        });
        let (entry, stale_after) = match spec {
            Ok(spec) => spec,
            Err(cause) => {
                return stream::iter([Err(State::Stalled.because("InvalidSpec", cause))]).boxed();
            }
        };
        let what = self.namespace.describe::<Secret>(&entry.name);
        let key = entry.key.unwrap_or_else(|| "value".to_owned());
        let kubeconfigs = self.namespace.follow::<Secret>(&entry.name).map(move |secret| {
            let found = secret?.data.unwrap_or_default().remove(&key);
            Ok((found.ok_or_else(|| format!("{what} has no key {key:?}"))?.0, stale_after))
        });
        let unavailable = |cause: String| State::Stalled.because("SecretUnavailable", cause);
        kubeconfigs.map(move |found| found.map_err(unavailable)).fuse().boxed()
    }

    /// New credentials may lead to another cluster, whose versions mean nothing to the old stores.
    /// So each link has stores of its own.
    async fn connect(&self, credentials: Credentials) -> Result<Link, Readiness> {
        let (bytes, stale_after) = credentials?;
        let opened = async {
            let config = kubeconfig::read(&bytes, self.allow_exec).await?;
            Link::open(config, stale_after, self.timeouts, self.executor.clone()).await
        };
        opened.await.map_err(|cause| {
            State::Stalled
                .because("KubeconfigRefused", format!("the kubeconfig is refused: {cause}"))
        })
    }

    /// Tells whether the status is as it should be.
    async fn report(
        &self,
        object: &Object,
        generation: i64,
        link: &Result<Link, Readiness>,
    ) -> bool {
        let stored: MemberClusterStatus = object.status();
        let unreachable = |message| (State::Reconciling.because("Unreachable", message), None);
        let (readiness, version) = match link.as_ref().map(|link| link.contact.borrow().clone()) {
            Ok(Contact::Awaited) => return true,
            Ok(Contact::Answered(version)) => {
                (State::Ready.because("Reachable", "the cluster answers"), Some(version))
            }
            Ok(Contact::Failed(cause)) => unreachable(cause),
            Ok(Contact::Stale(cause)) => unreachable(format!("its objects are stale: {cause}")),
            Err(stalled) => (stalled.clone(), None),
        };
        let status = MemberClusterStatus {
            observed_generation: Some(generation),
            conditions: readiness.conditions(&stored.conditions, generation),
            reachable: Some(version.is_some()),
            server_version: version.or(stored.server_version),
        };
        let (member, Readiness { reason, message, .. }) = (object.key.name(), &readiness);
        match self.resources.set_status(object, &status).await {
            Ok(false) => {}
            Ok(true) => tracing::info!(member, "{reason}: {message}"),
            Err(error) => {
                tracing::warn!(member, "{error:#}");
                return false;
            }
        }
        true
    }
}
