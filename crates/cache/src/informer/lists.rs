//! The lists of an informer: one for all its stores, and others for those that join later.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::time::timeout;
use tracing::Instrument;
use tributary_client::{Backoff, Collection, Resource, Version};

use super::shared::{Informer, Position};
use crate::list::{Pager, RequestError, is_statusless};
use crate::writer::ListTarget;

/// Stores that join within this time of each other share a list.
const JOIN_INTERVAL: Duration = Duration::from_millis(100);
/// The longest that a list is put off for more stores.
const MAX_JOIN_DELAY: Duration = Duration::from_secs(3);

/// How a list stands to the events that were queued for it.
enum Fit {
    Fits,
    /// It is not known to be as new as the watch, so changes may lie between the two.
    Behind,
}

impl Informer {
    /// Waits while more stores are expected or keep joining, so that they share one list. A store
    /// that is the informer's only one waits for none that has not been announced.
    pub(super) async fn wait_for_stores(&self, is_watching: bool) {
        let expected = &self.kind_state.expected;
        let wait = async {
            expected.closed().await;
            while is_watching || self.writers().len() > 1 {
                let joined = timeout(JOIN_INTERVAL, self.signals.needs_list.notified()).await;
                if joined.is_err() && expected.is_closed() {
                    break;
                }
            }
        };
        let _ = timeout(MAX_JOIN_DELAY, wait).await;
    }

    /// Lists while no watch runs, and returns the version to watch from. It narrows the collection
    /// to the objects' metadata if no store reads more.
    pub(super) async fn list_for_all(
        &self,
        collection: &mut Collection,
    ) -> Result<Version, RequestError> {
        let mut targets: Vec<_> = self.waiting().iter().map(|writer| writer.begin_list()).collect();
        collection.metadata_only =
            targets.iter().all(|target| target.store().projection.is_metadata_only());
        // The stores that join meanwhile need the watch, which cannot start until this list ends.
        let is_urgent = || !self.waiting().is_empty();
        let (resource, version) = self.list(collection, &mut targets, is_urgent).await?;
        targets.iter().for_each(|target| target.finish(&resource, &version));
        Ok(version)
    }

    /// Lists for the stores that join while the watch runs. It returns if everything must be
    /// listed again, because such a list does not fit the watch or a store needs more than it brings.
    pub(super) async fn list_for_joiners(
        &self,
        collection: &Collection,
        position: &Mutex<Position>,
    ) {
        let mut lists = FuturesUnordered::new();
        loop {
            let joined = async {
                let needs_list = self.signals.needs_list.notified();
                if self.waiting().is_empty() {
                    needs_list.await;
                }
                self.wait_for_stores(true).await;
            };
            tokio::select! {
                biased;
                Some(fit) = lists.next() => if let Fit::Behind = fit { return },
                () = joined => {
                    let writers = self.waiting();
                    let mut projections = writers.iter().map(|writer| &writer.store.projection);
                    if collection.metadata_only && !projections.all(|one| one.is_metadata_only()) {
                        return;
                    }
                    writers.iter().for_each(|writer| writer.store.set_informer_phase(self.phase()));
                    let targets = writers.iter().map(|writer| writer.begin_list()).collect();
                    lists.push(self.list_beside_watch(collection, position, targets));
                }
            }
        }
    }

    /// Tries until the list succeeds, and tells whether it fits the watch.
    ///
    /// It fits if the events that are queued for it start no later than its version. A consistent
    /// list always does, unless etcd has been restored or the versions have no order.
    async fn list_beside_watch(
        &self,
        collection: &Collection,
        position: &Mutex<Position>,
        mut targets: Vec<ListTarget>,
    ) -> Fit {
        let mut backoff = Backoff::default();
        loop {
            targets = targets.iter().filter_map(ListTarget::restart).collect();
            if targets.is_empty() {
                return Fit::Fits;
            }
            let start = position.lock().version.clone();
            let error = match self.list(collection, &mut targets, || false).await {
                Ok((resource, version)) if version == start || start.is_older_than(&version) => {
                    targets.iter().for_each(|target| target.finish(&resource, &version));
                    let mut position = position.lock();
                    if position.listed.is_older_than(&version) {
                        position.listed = version;
                    }
                    return Fit::Fits;
                }
                Ok(_) => return Fit::Behind,
                Err(error) => error,
            };
            if self.log(&error, &backoff) {
                let message: Arc<str> = error.to_string().into();
                targets.iter().for_each(|target| target.store().set_list_error(message.clone()));
            }
            let delay = backoff.next(self.max_backoff).max(error.source.retry_after());
            if self.server.back_off(delay).await {
                backoff = Backoff::default();
            }
        }
    }

    /// Gives every page of one list to the targets, and removes those that drop out.
    async fn list(
        &self,
        collection: &Collection,
        targets: &mut Vec<ListTarget>,
        is_urgent: impl Fn() -> bool,
    ) -> Result<(Arc<Resource>, Version), RequestError> {
        let span = tracing::info_span!("list", resource = %collection, stores = targets.len());
        let list = async {
            let resource = self.with_schema(&collection.resource, targets).await;
            let mut pager = Pager::new(&*self.server, collection);
            loop {
                let projections = targets.iter().map(|target| target.store().projection.clone());
                let pages = pager.next(projections.collect(), &*self.pool).await?;
                for (target, page) in targets.iter().zip(pages) {
                    target.push_page(&resource, page);
                }
                if pager.has_next() {
                    self.wait_for_fastest(targets, &is_urgent).await;
                }
                targets.retain(ListTarget::is_current);
                if targets.is_empty() || !pager.has_next() {
                    return Ok((resource, pager.version()));
                }
            }
        };
        list.instrument(span).await
    }

    /// A change to a CRD's schema ends its watches and forces a list, so it is read once for each
    /// list. If it cannot be read, the last answer stands.
    async fn with_schema(&self, resource: &Arc<Resource>, targets: &[ListTarget]) -> Arc<Resource> {
        if !targets.iter().any(|target| target.store().projection.needs_schema()) {
            return resource.clone();
        }
        let statusless = is_statusless(&*self.server, &self.kind).await.unwrap_or_else(|| {
            let mut stores = targets.iter().map(ListTarget::store);
            stores.any(|store| store.read().resource().is_some_and(|resource| resource.statusless))
        });
        Arc::new(Resource { statusless, ..Resource::clone(resource) })
    }

    /// A list goes at the pace of its fastest store, so that pages do not pile up before transforms.
    async fn wait_for_fastest(&self, targets: &mut Vec<ListTarget>, is_urgent: impl Fn() -> bool) {
        loop {
            let progress = self.signals.progress.notified();
            targets.retain(ListTarget::is_current);
            if targets.is_empty() || targets.iter().any(ListTarget::is_idle) || is_urgent() {
                return;
            }
            progress.await;
        }
    }
}
