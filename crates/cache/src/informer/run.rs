//! An informer's task: discover the kind, list it, and watch until it must be listed again.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tributary_client::Collection;

use super::errors::{Failures, sleep_until_joined};
use super::shared::{Informer, Position};
use crate::event::Phase;
use crate::list::{Discovery, RequestError, discover};

/// How often, at the least, a kind that is not installed or cannot be watched is discovered again.
const MAX_DELAY_WHILE_ABSENT: Duration = Duration::from_secs(5);

impl Informer {
    /// Runs for ever.
    pub(crate) async fn run(self: Arc<Self>) {
        let (mut failures, mut has_listed) = (Failures::default(), false);
        loop {
            let joined = self.joined.subscribe();
            self.writers().iter().for_each(|writer| writer.request_list());
            let mut collection = match self.discover(&mut failures).await {
                Ok(Some(collection)) => collection,
                Ok(None) => {
                    sleep_until_joined(failures.backoff.next(MAX_DELAY_WHILE_ABSENT), joined).await;
                    continue;
                }
                Err(error) => {
                    self.back_off(error, &mut failures, joined).await;
                    continue;
                }
            };
            if !has_listed {
                self.wait_for_stores(false).await;
            }
            let version = match self.list_for_all(&mut collection).await {
                Ok(version) => version,
                Err(error) => {
                    self.back_off(error, &mut failures, joined).await;
                    continue;
                }
            };
            if std::mem::replace(&mut has_listed, true) {
                self.activity().relisted.inc();
            }
            let position = Mutex::new(Position { listed: version.clone(), version });
            let error = tokio::select! {
                biased;
                error = self.watch(&collection, &position, &mut failures) => error,
                () = self.list_for_joiners(&collection, &position) => None,
            };
            match error {
                Some(error) => self.back_off(error, &mut failures, self.joined.subscribe()).await,
                None => self.set_phase(Phase::Syncing),
            }
        }
    }

    /// The collection to list, or `None` if there is none just now.
    async fn discover(&self, failures: &mut Failures) -> Result<Option<Collection>, RequestError> {
        let resource = match discover(&*self.server, &self.kind).await? {
            Discovery::Served(resource) => resource,
            Discovery::Unserved(phase) => {
                *self.is_namespaced.lock() = None;
                *self.phase.lock() = phase.clone();
                self.writers()
                    .iter()
                    .for_each(|writer| writer.store.publish_unserved(phase.clone()));
                return Ok(None);
            }
        };
        if matches!(self.phase(), Phase::Absent | Phase::WrongVersion(_)) {
            *failures = Failures::default();
            self.set_phase(Phase::Syncing);
        }
        // The views of a cluster-scoped kind now move to the informer that has no namespace.
        *self.is_namespaced.lock() = Some(resource.namespaced);
        self.scope_listeners.notify(&resource.namespaced);
        Ok((resource.namespaced || self.namespace.is_none()).then(|| Collection {
            resource: Arc::new(resource),
            namespace: self.namespace.clone(),
            selector: self.selector.clone(),
            metadata_only: false,
        }))
    }
}
