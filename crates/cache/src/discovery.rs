//! Follows which kinds a cluster serves.
//!
//! Discovery cannot be watched, and watching CRDs would need a role and miss aggregated APIs. So it
//! is polled.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use tributary_client::{ApiError, ApiServer, Discovery};

/// How often discovery is read.
pub const DISCOVERY_INTERVAL: Duration = Duration::from_secs(2);

/// The outcome of the latest poll, or `None` before the first has ended.
pub type Poll = Option<Result<Arc<Discovery>, ApiError>>;

/// Polls a cluster's discovery until it is dropped.
pub struct DiscoveryPoller {
    polls: watch::Receiver<Poll>,
    _task: AbortOnDropHandle<()>,
}

impl DiscoveryPoller {
    pub(crate) fn start(server: Arc<dyn ApiServer>) -> Self {
        let (sender, polls) = watch::channel(None);
        let task = tokio::spawn(async move {
            loop {
                let poll = server.discover_all().await;
                let was_failing = matches!(*sender.borrow(), Some(Err(_)));
                if let (Err(error), false) = (&poll, was_failing) {
                    tracing::warn!("cannot discover the cluster's kinds: {error}");
                }
                sender.send_replace(Some(poll));
                sleep(DISCOVERY_INTERVAL).await;
            }
        });
        Self { polls, _task: AbortOnDropHandle::new(task) }
    }

    /// The receiver changes with every poll, even if the outcome is the same.
    pub fn subscribe(&self) -> watch::Receiver<Poll> {
        self.polls.clone()
    }
}
