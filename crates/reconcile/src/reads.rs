//! Tracks what each parent has read through the `cache` import, so that a change can requeue it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tributary_cache::{Account, Charge, Entry, SelectorId, SelectorIndex};
use tributary_client::{Key, Selector};

// Reads are kept outside the plugin's memory limit, so each call has these limits for them.
const MAX_READS: usize = 10_000;
const MAX_TRACKED_BYTES: usize = 8 << 20;

/// A limit on the reads of one call.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadLimit {
    #[error("a call may make at most {MAX_READS} different reads")]
    Count,
    #[error("this call's filters are too large to track; use simpler ones")]
    Bytes,
}

/// One validated call of the `cache` import.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Read {
    pub(crate) source_index: usize,
    /// The indexes of the source views that answer it.
    pub(crate) views: Vec<usize>,
    pub(crate) namespace: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) labels: Selector,
}

impl Read {
    pub(crate) fn matches(&self, entry: &Entry) -> bool {
        let key = entry.key();
        self.namespace.as_deref().zip(key.namespace()).is_none_or(|(ours, its)| ours == its)
            && self.name.as_deref().is_none_or(|name| name == key.name())
            && self.labels.matches(entry.labels())
    }

    /// Spells what it asks for beside labels, as the tags that [`ReadTracker::readers`] looks for.
    fn tags(&self) -> Vec<String> {
        let mut tags: Vec<_> = self.views.iter().map(|&view| view_tag(view)).collect();
        tags.push(tag("name", self.name.as_deref()));
        tags.push(tag("namespace", self.namespace.as_deref()));
        tags
    }
}

/// `None` stands for any value.
fn tag(field: &str, value: Option<&str>) -> String {
    value.map_or_else(|| field.to_owned(), |value| [field, "=", value].concat())
}

fn view_tag(view: usize) -> String {
    format!("view={view}")
}

/// The reads of every parent's last call, indexed so that a changed object finds its readers.
#[derive(Default)]
pub(crate) struct ReadTracker {
    by_parent: BTreeMap<Key, CallReads>,
    index: SelectorIndex<Key>,
    /// Roughly what `by_parent` takes.
    bytes: usize,
    charge: Charge,
}

#[derive(Default)]
struct CallReads {
    reads: HashMap<Read, SelectorId>,
    bytes: usize,
}

impl CallReads {
    /// A map is up to half empty, and each read has a few small allocations.
    fn memory(&self) -> usize {
        self.bytes + self.reads.len() * size_of::<Read>() * 3
    }
}

impl ReadTracker {
    pub(crate) fn new(account: &Arc<Account>) -> Self {
        Self { charge: Charge::new(account, 0), ..Self::default() }
    }

    /// Tracks a read. One that the call has made before does not count against the limits again.
    pub(crate) fn add(&mut self, parent: &Key, read: &Read) -> Result<(), ReadLimit> {
        let call = self.by_parent.entry(parent.clone()).or_default();
        if call.reads.contains_key(read) {
            return Ok(());
        }
        if call.reads.len() >= MAX_READS {
            return Err(ReadLimit::Count);
        }
        let tags = read.tags();
        let bytes = read.labels.to_string().len()
            + size_of_val(&*read.views)
            + SelectorIndex::<Key>::text_bytes(&read.labels, &tags);
        if call.bytes + bytes > MAX_TRACKED_BYTES {
            return Err(ReadLimit::Bytes);
        }
        self.bytes -= call.memory();
        call.bytes += bytes;
        call.reads.insert(read.clone(), self.index.insert(&read.labels, &tags, parent.clone()));
        self.bytes += call.memory();
        self.charge.resize(self.bytes + self.index.bytes());
        Ok(())
    }

    pub(crate) fn forget(&mut self, parent: &Key) {
        let call = self.by_parent.remove(parent).unwrap_or_default();
        self.bytes -= call.memory();
        for (read, id) in call.reads {
            self.index.remove(id, &read.labels, &read.tags());
        }
        self.charge.resize(self.bytes + self.index.bytes());
    }

    /// Returns the parents whose last call read this object, or would have if it had existed, in
    /// order and each once.
    pub(crate) fn readers(&self, view: usize, entry: &Entry) -> Vec<Key> {
        if self.by_parent.is_empty() {
            return Vec::new();
        }
        let this_or_any = |field, value| vec![tag(field, Some(value)), tag(field, None)];
        let mut tags = vec![vec![view_tag(view)], this_or_any("name", entry.key().name())];
        // A cluster-scoped object is visible from every namespace.
        tags.extend(entry.key().namespace().map(|name| this_or_any("namespace", name)));
        let mut parents = self.index.find(entry.labels(), &tags);
        parents.sort_unstable();
        parents.dedup();
        parents.into_iter().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use tributary_cache::Budget;

    use super::*;

    #[test]
    fn tracked_reads_are_charged_until_they_are_forgotten() {
        let (account, parent) = (Budget::new(usize::MAX).account(), Key::new("shop", "web"));
        let mut tracker = ReadTracker::new(&account);
        for number in 0..100 {
            let (name, labels) = (Some(format!("{number:01000}")), Selector::default());
            let read = Read { source_index: 0, views: vec![0], namespace: None, name, labels };
            tracker.add(&parent, &read).unwrap();
        }
        assert!(account.used() > 200_000, "each name is in a read and in the index");
        tracker.forget(&parent);
        assert_eq!(account.used(), 0);
    }
}
