//! Carries what an informer reads into one store.
//!
//! Each store has a writer with a queue and a task of its own, so a slow transform holds up no other
//! store. The informer never waits for that task. While the queue is empty, it applies the events
//! that need no transform itself.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use futures::StreamExt;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tributary_client::{Key, Resource, Version};

use crate::budget::Charge;
use crate::entry::Entry;
use crate::event_queue::{EventQueue, ObjectEvent};
use crate::footprint::in_b_tree;
use crate::list_batch::ListBatch;
use crate::pool::BlockingPool;
use crate::projection::ProjectedObject;
use crate::store::{ListId, Slot, Store};
use crate::usage::Activity;

/// A store that falls this many objects behind a shared list leaves it, and is listed again later.
const MAX_LIST_BACKLOG: usize = 10_000;

/// What the writers of one informer tell it.
#[derive(Default)]
pub(crate) struct Signals {
    /// A store waits for a list.
    pub(crate) needs_list: Notify,
    /// A store has run out of work, or waits for a list.
    pub(crate) progress: Notify,
}

pub(crate) struct Writer {
    pub(crate) store: Arc<Store>,
    pub(crate) pool: Arc<dyn BlockingPool>,
    activity: Arc<Activity>,
    signals: Arc<Signals>,
    queue: Mutex<Queue>,
    has_work: Notify,
}

#[derive(Default)]
struct Queue {
    stage: Stage,
    list: ListId,
    /// The objects of the list that have no entry yet.
    listed: VecDeque<ProjectedObject>,
    /// The events since the list began. They wait until it is published.
    events: EventQueue,
    /// The last bookmark, which counts once all the events before it have been applied.
    bookmark: Option<Version>,
    /// Whether the task is at work on something that it took from here.
    is_busy: bool,
}

#[derive(Default)]
enum Stage {
    #[default]
    NeedsList,
    Listing,
    /// The last page has come, and the list has this version.
    Listed(Arc<Resource>, Version),
    Watching(Arc<Resource>),
    /// The store has no user left, or its account was stopped.
    Closed,
}

enum Work {
    Listed(ProjectedObject),
    Publish(Arc<Resource>, Version),
    Event(ObjectEvent, Version),
}

impl Writer {
    pub(crate) fn new(
        store: Arc<Store>,
        pool: Arc<dyn BlockingPool>,
        activity: Arc<Activity>,
        signals: Arc<Signals>,
    ) -> Self {
        Self { store, pool, activity, signals, queue: Mutex::default(), has_work: Notify::new() }
    }

    pub(crate) fn needs_list(&self) -> bool {
        matches!(self.queue.lock().stage, Stage::NeedsList)
    }

    /// Drops all queued work, and asks the informer for a list.
    pub(crate) fn request_list(&self) {
        self.reset(Stage::NeedsList);
        self.signals.needs_list.notify_waiters();
    }

    /// Starts to queue events. It must be called before the list's first page is requested.
    pub(crate) fn begin_list(self: &Arc<Self>) -> ListTarget {
        ListTarget { writer: self.clone(), list: self.reset(Stage::Listing) }
    }

    pub(crate) fn close(&self) {
        self.queue.lock().stage = Stage::Closed;
        self.signals.progress.notify_waiters();
    }

    /// Drops all queued work for good. The store is never current again.
    pub(crate) fn stop(&self, cause: Arc<str>) {
        self.reset(Stage::Closed);
        self.store.set_list_error(cause);
    }

    fn reset(&self, stage: Stage) -> ListId {
        let list = self.store.begin_list();
        let mut queue = self.queue.lock();
        if !matches!(queue.stage, Stage::Closed) {
            *queue = Queue { stage, list, is_busy: queue.is_busy, ..Queue::default() };
        }
        self.signals.progress.notify_waiters();
        list
    }

    pub(crate) fn push_event(&self, mut event: ObjectEvent) {
        event.object = event.object.charged_to(self.store.account());
        let mut queue = self.queue.lock();
        match &queue.stage {
            Stage::NeedsList | Stage::Closed => return,
            Stage::Watching(resource) if !queue.is_busy => {
                let projection = &self.store.projection;
                event.object = projection.mark_statusless(event.object, resource);
                let previous = self.store.read().get(event.object.key());
                if event.is_delete || !projection.must_transform(&event.object, previous.as_ref()) {
                    let (list, ObjectEvent { object, is_delete }) = (queue.list, event);
                    drop(queue);
                    let (key, version) = (object.key().clone(), object.version.clone());
                    let entry = (!is_delete).then(|| projection.entry(object, previous.as_ref()));
                    return self.observe(list, (&key, version.clone()), entry, &version);
                }
                // Later events must not overtake this one while the task has yet to take it.
                queue.is_busy = true;
            }
            Stage::Listing | Stage::Listed(..) | Stage::Watching(_) => {}
        }
        if queue.events.push(event) {
            self.activity.unchanged.inc();
        }
        if queue.events.has_overflowed() {
            drop(queue);
            return self.request_list();
        }
        self.has_work.notify_one();
    }

    pub(crate) fn push_bookmark(&self, version: &Version) {
        self.queue.lock().bookmark = Some(version.clone());
        self.has_work.notify_one();
    }

    /// The writer's task. It runs for ever.
    pub(crate) async fn run(&self) {
        // The entries of the list under way, and those of lists that were never published. Slow
        // transforms can outlast a `continue` token, and a list that had to run them all again
        // would never end.
        let (mut slots, mut unpublished) = (Vec::<Slot>::new(), BTreeMap::new());
        let mut current = ListId::default();
        let mut charge = Charge::new(self.store.account(), 0);
        loop {
            // Work that needs no transform never waits, and would otherwise keep the thread.
            tokio::task::coop::consume_budget().await;
            let Some((list, work)) = self.next_work() else {
                self.has_work.notified().await;
                continue;
            };
            if std::mem::replace(&mut current, list) != list {
                unpublished
                    .extend(slots.drain(..).map(|slot| (slot.entry.key().clone(), slot.entry)));
            }
            match work {
                Work::Listed(first) => {
                    self.add_listed((list, first), &unpublished, &mut slots).await;
                    let kept = unpublished.len() * in_b_tree::<(Key, Entry)>();
                    charge.resize(size_of_val(&*slots) + kept);
                }
                Work::Publish(resource, version) => {
                    unpublished.clear();
                    charge.resize(0);
                    let (store, slots) = (self.store.clone(), std::mem::take(&mut slots));
                    // Every listener hears of every change, which can take seconds.
                    let publish = move || store.publish(list, resource, version, slots);
                    self.pool.run(publish).await;
                }
                Work::Event(ObjectEvent { object, is_delete }, watermark) => {
                    let (key, version) = (object.key().clone(), object.version.clone());
                    let needs_entry = !is_delete && !self.store.read().is_listed(&version);
                    let entry = if needs_entry { Some(self.entry(object).await) } else { None };
                    self.observe(list, (&key, version), entry, &watermark);
                }
            }
        }
    }

    /// Makes entries for `first` and the listed objects that are queued behind it, several at once.
    async fn add_listed(
        &self,
        (list, first): (ListId, ProjectedObject),
        unpublished: &BTreeMap<Key, Entry>,
        slots: &mut Vec<Slot>,
    ) {
        let (projection, width) = (&self.store.projection, self.pool.flow_width());
        let rest = std::iter::from_fn(|| {
            let mut queue = self.queue.lock();
            let size = ListBatch::size(queue.listed.len(), width);
            (queue.list == list && size > 0).then(|| queue.listed.drain(..size).collect())
        });
        // An entry of a list that was never published spares a transform too.
        let with_previous = |object: ProjectedObject| {
            let earlier = unpublished.get(object.key());
            let earlier = earlier.filter(|entry| !projection.must_transform(&object, Some(entry)));
            let previous = earlier.cloned().or_else(|| self.store.read().get(object.key()));
            (object, previous)
        };
        let make = |objects: Vec<ProjectedObject>| {
            let objects = objects.into_iter().map(with_previous).collect();
            let is_wanted = move || self.queue.lock().list == list;
            ListBatch::new(projection.clone(), objects).into_slots(&*self.pool, is_wanted)
        };
        let batches = futures::stream::iter([vec![first]].into_iter().chain(rest));
        let mut made = batches.map(make).buffered(width);
        while let Some(batch) = made.next().await {
            // Many stores may be listing at once, so doubling would waste too much.
            if slots.len() + batch.len() > slots.capacity() {
                slots.reserve_exact(slots.len() / 8 + batch.len());
            }
            slots.extend(batch);
            tokio::task::coop::consume_budget().await;
        }
    }

    fn next_work(&self) -> Option<(ListId, Work)> {
        let mut queue = self.queue.lock();
        let work = match (queue.listed.pop_front(), &queue.stage) {
            (Some(object), _) => Some(Work::Listed(object)),
            (None, Stage::Listed(resource, version)) => {
                let (resource, version) = (resource.clone(), version.clone());
                queue.stage = Stage::Watching(resource.clone());
                queue.listed = VecDeque::new();
                Some(Work::Publish(resource, version))
            }
            (None, Stage::Watching(resource)) => {
                let (resource, event) = (resource.clone(), queue.events.pop());
                if let Some(version) = queue.bookmark.take_if(|_| event.is_none()) {
                    self.store.bookmark(queue.list, &version);
                }
                event.map(|(event, watermark)| {
                    let object = self.store.projection.mark_statusless(event.object, &resource);
                    Work::Event(ObjectEvent { object, ..event }, watermark)
                })
            }
            (None, _) => None,
        };
        queue.is_busy = work.is_some();
        if work.is_none() {
            self.signals.progress.notify_waiters();
        }
        Some((queue.list, work?))
    }

    async fn entry(&self, object: ProjectedObject) -> Entry {
        let previous = self.store.read().get(object.key());
        self.store.projection.entry_on(&*self.pool, object, previous).await
    }

    fn observe(
        &self,
        list: ListId,
        object: (&Key, Version),
        entry: Option<Entry>,
        watermark: &Version,
    ) {
        if self.store.observe(list, object, entry, watermark) {
            self.activity.changed.inc();
        } else {
            self.activity.unchanged.inc();
        }
    }
}

/// One store's part in one list. It does nothing once the store has left that list.
pub(crate) struct ListTarget {
    writer: Arc<Writer>,
    list: ListId,
}

impl ListTarget {
    pub(crate) fn store(&self) -> &Store {
        &self.writer.store
    }

    /// Whether the store still waits for this list's pages.
    pub(crate) fn is_current(&self) -> bool {
        self.queue().is_some()
    }

    /// Whether the store has dealt with every page that it was given.
    pub(crate) fn is_idle(&self) -> bool {
        self.queue().is_some_and(|queue| queue.listed.is_empty() && !queue.is_busy)
    }

    /// Begins another list in the place of this one.
    pub(crate) fn restart(&self) -> Option<Self> {
        self.is_current().then(|| self.writer.begin_list())
    }

    pub(crate) fn push_page(&self, resource: &Resource, objects: Vec<ProjectedObject>) {
        let Some(mut queue) = self.queue() else { return };
        if queue.listed.len() > MAX_LIST_BACKLOG {
            drop(queue);
            return self.writer.request_list();
        }
        let projection = &self.store().projection;
        let marked = objects.into_iter().map(|object| projection.mark_statusless(object, resource));
        queue.listed.extend(marked.map(|object| object.charged_to(self.store().account())));
        self.writer.has_work.notify_one();
    }

    /// Has the list published, as soon as all its objects have entries.
    pub(crate) fn finish(&self, resource: &Arc<Resource>, version: &Version) {
        if let Some(mut queue) = self.queue() {
            queue.stage = Stage::Listed(resource.clone(), version.clone());
            self.writer.has_work.notify_one();
        }
    }

    fn queue(&self) -> Option<MutexGuard<'_, Queue>> {
        let queue = self.writer.queue.lock();
        (queue.list == self.list && matches!(queue.stage, Stage::Listing)).then_some(queue)
    }
}
