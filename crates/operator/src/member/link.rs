//! One connection to a member, and the probe that tells whether it answers.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::task::AbortOnDropHandle;
use tributary_cache::{Cluster, Executor, Patience, Remote, Timeouts};

/// A shorter timeout would give up on servers that are only busy.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(2);

/// What the probes have found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Contact {
    Awaited,
    /// The server gave this version.
    Answered(String),
    /// The last probe failed, for this reason.
    Failed(String),
    /// None has succeeded for `staleAfter`.
    Stale(String),
}

pub(super) struct Link {
    pub(super) cluster: Arc<Cluster>,
    pub(super) contact: watch::Receiver<Contact>,
    /// A task of its own, so that a slow hub cannot make a member look stale.
    _probes: AbortOnDropHandle<()>,
}

impl Link {
    pub(super) async fn open(
        config: kube::Config,
        stale_after: Duration,
        longest: Timeouts,
        executor: Arc<dyn Executor>,
    ) -> Result<Self, String> {
        // A watch that dies in silence is noticed after both timeouts, so within `stale_after`.
        let half = (stale_after / 2).max(SHORTEST_TIMEOUT);
        let timeouts =
            Timeouts { request: longest.request.min(half), watch: longest.watch.min(half) };
        // It may run the kubeconfig's `exec`, whose output an error would quote.
        let remote = tokio::task::spawn_blocking(move || Remote::new(config, timeouts).ok()).await;
        let remote = remote.ok().flatten().map(Arc::new);
        let remote = remote.ok_or("its certificates, key, proxy or `exec` cannot be used")?;

        let (answering, contact) = (watch::Sender::new(true), watch::Sender::new(Contact::Awaited));
        let patience = Patience { stale_after, answering: answering.subscribe() };
        Ok(Self {
            cluster: Arc::new(Cluster::new(remote.clone(), executor).with_patience(patience)),
            contact: contact.subscribe(),
            _probes: AbortOnDropHandle::new(tokio::spawn(probe(
                remote,
                stale_after,
                answering,
                contact,
            ))),
        })
    }
}

/// Asks four times in `stale_after`, so that a quiet member is told from a lost one.
async fn probe(
    remote: Arc<Remote>,
    stale_after: Duration,
    answering: watch::Sender<bool>,
    contact: watch::Sender<Contact>,
) {
    let tell = |found: Contact| {
        let answers = !matches!(found, Contact::Stale(_));
        answering.send_if_modified(|known| std::mem::replace(known, answers) != answers);
        contact.send_if_modified(|known| std::mem::replace(known, found.clone()) != found);
    };
    let (mut stale_at, mut pause) = (Instant::now() + stale_after, Duration::ZERO);
    loop {
        let mut asked = std::pin::pin!(async {
            sleep(std::mem::replace(&mut pause, stale_after / 4)).await;
            remote.version().await
        });
        let answer = match timeout_at(stale_at, &mut asked).await {
            Ok(answer) => answer,
            Err(_) => {
                let cause = match &*contact.borrow() {
                    Contact::Failed(cause) | Contact::Stale(cause) => cause.clone(),
                    Contact::Awaited | Contact::Answered(_) => "the server is silent".to_owned(),
                };
                tell(Contact::Stale(cause));
                asked.await
            }
        };
        tell(match answer {
            Ok(version) => {
                stale_at = Instant::now() + stale_after;
                Contact::Answered(version)
            }
            Err(error) if Instant::now() < stale_at => Contact::Failed(error.to_string()),
            Err(error) => Contact::Stale(error.to_string()),
        });
    }
}
