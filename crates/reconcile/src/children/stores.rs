//! Reads a Controller's children from the cache, and puts the responses to writes back.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tributary_cache::{BlockingPool, Entry, IndexBy, ListEpoch, Query, Reader, ViewStore};
use tributary_client::{Key, Resource};
use tributary_json::Malformed;

use super::managed_fields::lost_field;
use super::plan::{Existing, PlannedChild, Step};
use super::record::Record;
use super::wanted::Wanted;
use crate::failure::{Failure, Reason};
use crate::sources::Sources;
use crate::status::json::hash;

/// The position of a kind in `spec.children`, and an object's key.
pub(super) type ChildId = (usize, Key);

/// The caches of a Controller's children.
pub struct ChildStores {
    sources: Arc<Sources>,
    /// By parent, the children that the server stored without all the marks of our apply, as a webhook
    /// that replaces the annotations makes it do. Each has the [`state_hash`] that it was left in.
    altered: Mutex<HashMap<Key, BTreeMap<ChildId, blake3::Hash>>>,
}

/// What one look at a store showed of a name.
pub(super) struct Cached {
    pub(super) resource: Arc<Resource>,
    pub(super) epoch: ListEpoch,
    pub(super) object: Option<(Existing, Record)>,
}

/// How a child differs from what is wanted.
pub(super) enum Difference {
    /// Something else was applied to it.
    Outdated,
    /// Someone has changed or removed the field at this path.
    Lost(String),
}

impl ChildStores {
    pub(crate) fn new(sources: Arc<Sources>) -> Self {
        Self { sources, altered: Mutex::default() }
    }

    /// Takes the response to a write to a child, or to a read of it.
    pub async fn write_back(
        &self,
        child: &PlannedChild,
        response: &[u8],
        pool: &dyn BlockingPool,
    ) -> Result<Option<Entry>, Malformed> {
        let Some(store) = self.store(&child.id()) else { return Ok(None) };
        Ok(store.write_back(child.epoch, response, pool).await?.0)
    }

    /// Takes the news that a delete has removed a child.
    pub fn write_back_deletion(&self, child: &PlannedChild) {
        if let Some((store, existing)) = self.store(&child.id()).zip(child.existing.as_ref()) {
            store.write_back_deletion(child.epoch, &child.key, &existing.version);
        }
    }

    /// Notes how the server stored an apply, so that one which it alters is not sent again.
    pub fn note_applied(&self, parent: &Key, child: &PlannedChild, stored: &Entry) {
        if let Some(wanted) = child.wanted.as_ref().filter(|_| child.step != Step::Adopt)
            && let Ok(record) = Record::of(stored, &child.resource.kind)
            && difference(wanted, &record).is_some()
        {
            let mut altered = self.altered.lock();
            let of_parent = altered.entry(parent.clone()).or_default();
            of_parent.insert(child.id(), state_hash(wanted, &record));
        }
    }

    pub(crate) fn forget(&self, parent: &Key) {
        self.altered.lock().remove(parent);
    }

    /// Returns the children that a parent controls, each kind from one look at its store.
    pub(super) fn owned_by(&self, parent: &Entry) -> Result<BTreeMap<ChildId, Cached>, Failure> {
        let (namespace, mut owned) = (parent.key().namespace(), BTreeMap::new());
        let query = Query::Terms(&IndexBy::Owners, vec![parent.uid().to_owned()]);
        for index in 0..self.sources.plan.rules.children().len() {
            for store in self.sources.views[index].view.stores(namespace) {
                let (reader, entries) = store.find(&query, namespace);
                let found = entries.into_iter().map(|entry| {
                    let key = entry.key().clone();
                    Ok((self.look(index, &reader, Some(entry))?, key))
                });
                let found: Vec<_> = found.collect::<Result<_, Failure>>()?;
                self.resource(index, &reader)?;
                drop(reader);
                for (look, key) in found {
                    let cached = look.parse()?;
                    // A cluster-scoped object cannot belong to a namespaced one.
                    if namespace.is_none_or(|own| key.namespace() == Some(own))
                        && cached.belongs_to(parent)
                    {
                        owned.insert((index, key), cached);
                    }
                }
            }
        }
        if let Some(altered) = self.altered.lock().get_mut(parent.key()) {
            altered.retain(|id, _| owned.contains_key(id));
        }
        Ok(owned)
    }

    /// Looks up one name. `None` if its namespace is not watched.
    pub(super) fn get(&self, id: &ChildId) -> Option<Result<Cached, Failure>> {
        let store = self.store(id)?;
        let reader = store.read();
        let look = self.look(id.0, &reader, reader.get(&id.1));
        drop(reader);
        Some(look.and_then(Look::parse))
    }

    /// Whether the objects of a kind are in namespaces.
    pub(super) fn is_namespaced(&self, index: usize) -> bool {
        let stores = self.sources.views[index].view.stores(None);
        stores.iter().all(|store| store.read().resource().is_none_or(|found| found.namespaced))
    }

    pub(super) fn difference(
        &self,
        parent: &Key,
        id: &ChildId,
        (wanted, record): (&Wanted, &Record),
    ) -> Option<Difference> {
        // Files often leave `managedFields` out, and a snapshot may have come from one.
        let is_watched = || self.store(id).is_some_and(|store| store.is_watched());
        if record.fields.is_none() && record.applied.as_ref() == Some(&wanted.hash) && !is_watched()
        {
            return None;
        }
        let found = difference(wanted, record)?;
        let known = self.altered.lock().get(parent).and_then(|altered| altered.get(id).copied());
        known.is_none_or(|known| known != state_hash(wanted, record)).then_some(found)
    }

    fn store(&self, (index, key): &ChildId) -> Option<Arc<ViewStore>> {
        self.sources.views[*index].view.stores(key.namespace()).into_iter().next()
    }

    /// Fails unless the store is current.
    fn resource(&self, index: usize, reader: &Reader) -> Result<Arc<Resource>, Failure> {
        let source = &self.sources.plan.rules.sources[index];
        self.sources.views[index].freshness(source, reader)?;
        let unlisted = || Failure::new(Reason::Syncing, format!("{} are unknown", source.name));
        reader.resource().cloned().ok_or_else(unlisted)
    }

    fn look(&self, index: usize, reader: &Reader, entry: Option<Entry>) -> Result<Look, Failure> {
        let object = entry.map(|entry| {
            let version = reader.version(entry.key()).cloned().unwrap_or_default();
            (Existing { uid: entry.uid().to_owned(), version }, entry)
        });
        Ok(Look { resource: self.resource(index, reader)?, epoch: reader.epoch(), object })
    }
}

/// A [`Cached`] whose record is still text, so that the store's lock is not held while it is parsed.
struct Look {
    resource: Arc<Resource>,
    epoch: ListEpoch,
    object: Option<(Existing, Entry)>,
}

impl Look {
    fn parse(self) -> Result<Cached, Failure> {
        let Self { resource, epoch, object } = self;
        let object = match object {
            Some((existing, entry)) => Some((existing, Record::of(&entry, &resource.kind)?)),
            None => None,
        };
        Ok(Cached { resource, epoch, object })
    }
}

impl Cached {
    pub(super) fn record(&self) -> Option<&Record> {
        self.object.as_ref().map(|(_, record)| record)
    }

    pub(super) fn belongs_to(&self, parent: &Entry) -> bool {
        self.record().is_some_and(|record| record.belongs_to(parent))
    }
}

fn difference(wanted: &Wanted, record: &Record) -> Option<Difference> {
    if record.applied.as_ref() != Some(&wanted.hash) {
        return Some(Difference::Outdated);
    }
    let Some(fields) = &record.fields else {
        return Some(Difference::Lost(".metadata.managedFields".to_owned()));
    };
    let fields: Value = serde_json::from_str(fields.get()).ok()?;
    lost_field(&wanted.object, &fields).map(Difference::Lost)
}

fn state_hash(wanted: &Wanted, record: &Record) -> blake3::Hash {
    hash(&(&wanted.hash, &record.applied, &record.fields, &record.values))
}
