//! Removes a Controller's finalizer from every object that is not to keep it.
//!
//! It first lists the objects from the server, because a cache could lack a finalizer that has just
//! been added. If a parent can drop out later, through the selector or a transform, it then follows
//! the metadata of all objects in the parents' namespaces.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::sync::{Notify, watch};
use tokio::time::sleep;
use tributary_cache::{Entry, Event, Phase, Projection, View, WatchSpec};
use tributary_client::{Backoff, Kind, Selector};
use tributary_json::{Capture, Pointer};
use tributary_reconcile::{Failure, Reconcile, Reconciler};
use tributary_runtime::{Cleaner, CleanupError, Context, Release};

use super::context::AggregationContext;
use super::job::Progress;
use crate::memory::{CacheUser, UsedAccount};

const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);
/// A cache that outgrew the operator's memory fills it again on each attempt, so attempts are rare.
const MEMORY_RETRY_DELAY: Duration = Duration::from_secs(300);
/// Labels are often changed by the hundred, and each look at the cache reads every object.
const DEBOUNCE: Duration = Duration::from_millis(200);
/// How many objects are released concurrently.
const BATCH: usize = 100;

type Reporter = watch::Sender<Progress<ReleaseError>>;

#[derive(Debug, thiserror::Error)]
pub(super) enum ReleaseError {
    #[error(transparent)]
    Request(#[from] CleanupError),
    #[error(transparent)]
    Memory(Failure),
}

pub(super) struct ReleaseJob {
    pub(super) context: Arc<AggregationContext>,
    pub(super) runtime: Context,
    /// It has the kind and the namespaces of the newest spec.
    pub(super) release: Release,
    /// Where earlier generations had their parents.
    pub(super) seen: BTreeMap<Kind, BTreeSet<String>>,
    /// The running reconciler, if its transforms may omit a parent.
    pub(super) transforming: Option<Arc<Reconciler>>,
}

impl ReleaseJob {
    /// The watch is opened at once, so that it takes over the cache of the job that this replaces.
    pub(super) fn start(self, progress: Reporter) -> impl Future<Output = ()> {
        let kept = &self.release.kept;
        let can_drop_out = self.transforming.is_some()
            || kept.iter().any(|scope| scope.selector != Selector::default());
        let mut view = can_drop_out.then(|| self.watch());
        async move {
            let job = Arc::new(self);
            job.retry(&progress, || job.search()).await;
            while let Some(current) = view {
                let failure = job.follow(current, &progress).await;
                job.report(&progress, ReleaseError::Memory(failure));
                sleep(MEMORY_RETRY_DELAY).await;
                view = Some(job.watch());
            }
        }
    }

    async fn retry<Attempt: Future<Output = Result<(), CleanupError>>>(
        &self,
        progress: &Reporter,
        attempt: impl Fn() -> Attempt,
    ) {
        let mut backoff = Backoff::default();
        while let Err(error) = attempt().await {
            let delay = backoff.next(MAX_RETRY_DELAY).max(error.retry_after());
            self.report(progress, error.into());
            self.runtime.server.back_off(delay).await;
        }
        progress.send_replace(Progress::Done);
    }

    fn report(&self, progress: &Reporter, error: ReleaseError) {
        let controller = self.runtime.aggregation.as_deref();
        tracing::warn!(controller, "cannot remove the parents' finalizers: {error}");
        progress.send_replace(Progress::Failed(error));
    }

    fn cleaner<'a>(&'a self, release: &'a Release) -> Cleaner<'a> {
        let Context { server, flow, clock, .. } = &self.runtime;
        Cleaner { server: &**server, flow, cleanup: release, now: clock() }
    }

    /// Searches the whole cluster if that is allowed, and otherwise the namespaces that are known.
    async fn search(&self) -> Result<(), CleanupError> {
        let controller = self.runtime.aggregation.as_deref();
        for (kind, seen) in &self.seen {
            let is_declared = *kind == self.release.kind;
            // The watch, if there is any need for one, sees all that such a list would.
            let covers_all = is_declared && self.release.namespaces.is_empty();
            if covers_all && !self.release.kept.is_empty() {
                continue;
            }
            match self.search_in(kind, BTreeSet::new()).await {
                Err(error) if error.is_forbidden_list() && !covers_all => {}
                outcome => {
                    outcome?;
                    continue;
                }
            }
            for namespace in seen {
                let is_former = !(is_declared && self.release.namespaces.contains(namespace));
                match self.search_in(kind, [namespace.clone()].into()).await {
                    Err(error) if error.is_forbidden_list() && is_former => {
                        tracing::warn!(
                            controller,
                            "former parents may keep their finalizer: {error}"
                        );
                    }
                    outcome => outcome?,
                }
            }
        }
        Ok(())
    }

    async fn search_in(
        &self,
        kind: &Kind,
        namespaces: BTreeSet<String>,
    ) -> Result<(), CleanupError> {
        let release = Release { kind: kind.clone(), namespaces, ..self.release.clone() };
        let parents = self.cleaner(&release).run().await?;
        if parents > 0 {
            let controller = self.runtime.aggregation.as_deref();
            tracing::info!(controller, parents, "removed the finalizer without calling the plugin");
        }
        Ok(())
    }

    /// Keeps each object's finalizers, in capture slot 0.
    fn watch(&self) -> View {
        let Release { kind, namespaces, .. } = self.release.clone();
        let finalizers = Capture::Value(Pointer::to(vec!["metadata", "finalizers"]));
        let projection = Projection::new(kind, Vec::new(), vec![finalizers], Vec::new());
        let projection = projection.expect("one pointer is within every limit");
        let projection = Arc::new(projection.by_metadata_if_possible());
        View::watch(
            &self.context.cluster,
            &WatchSpec { projection, namespaces, selector: Selector::default() },
        )
    }

    /// Releases each object as it drops out. It returns only if the view outgrows the operator's memory.
    async fn follow(self: &Arc<Self>, view: View, progress: &Reporter) -> Failure {
        let changed = Arc::new(Notify::new());
        let (job, notify) = (self.clone(), changed.clone());
        let _objects = view.subscribe(move |event| {
            if matches!(event, Event::Changed { new: Some(new), .. } if job.has_dropped_out(new)) {
                notify.notify_one();
            }
        });
        let notify = changed.clone();
        let _parents = self.transforming.as_ref().map(|reconciler| {
            reconciler.parents().subscribe(move |event| match event {
                Event::Changed { new, .. } if !new.as_ref().is_some_and(Entry::is_omitted) => {}
                _ => notify.notify_one(),
            })
        });
        let (user, accounted) =
            (CacheUser::Finalizers(self.release.finalizer.clone()), view.clone());
        let accounts = move || UsedAccount::of_view(&accounted, "the cache of the finalizers");
        let caches = self.context.cache_limit.add(user, changed.clone(), accounts);
        loop {
            if let Some(failure) = caches.failure() {
                return failure;
            }
            self.retry(progress, || self.release_dropped_out(&view)).await;
            changed.notified().await;
            sleep(DEBOUNCE).await;
        }
    }

    /// An object that fails does not hold up the others.
    async fn release_dropped_out(&self, view: &View) -> Result<(), CleanupError> {
        let (mut outcome, stores) = (Ok(()), view.stores(None));
        let resource = stores.iter().find_map(|store| store.read().resource().cloned());
        let Some(resource) = resource else { return outcome };
        let mut entries = view.all();
        entries.retain(|entry| self.has_dropped_out(entry));
        let whatever_its_labels = Release { kept: Vec::new(), ..self.release.clone() };
        for batch in entries.chunks(BATCH) {
            let mut requests = Vec::new();
            for entry in batch {
                let release =
                    if self.is_omitted(entry) { &whatever_its_labels } else { &self.release };
                let (cleaner, resource) = (self.cleaner(release), &resource);
                requests.push(async move { cleaner.run_on(resource, entry.key()).await });
            }
            outcome = outcome.and(join_all(requests).await.into_iter().collect());
        }
        outcome
    }

    /// Whether an object has the finalizer, and is no parent.
    fn has_dropped_out(&self, entry: &Entry) -> bool {
        let has_finalizer = || {
            let lists =
                entry.captured(0).filter_map(|list| serde_json::from_str::<Vec<String>>(list).ok());
            lists.flatten().any(|name| name == self.release.finalizer)
        };
        let is_selected = self.release.keeps(entry.key().namespace(), entry.labels());
        (!is_selected || self.is_omitted(entry)) && has_finalizer()
    }

    fn is_omitted(&self, entry: &Entry) -> bool {
        let Some(reconciler) = &self.transforming else { return false };
        reconciler.parents().stores(entry.key().namespace()).iter().any(|store| {
            let store = store.read();
            let parent = store.get(entry.key()).filter(|parent| parent.uid() == entry.uid());
            *store.phase() == Phase::Current && parent.is_some_and(|parent| parent.is_omitted())
        })
    }
}
