//! Where the tasks of Plugins and MemberClusters post what they have, for the Aggregations.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::watch;
use tributary_cache::Entry;

use crate::resources::Object;

/// By name: the object's UID, and its task's post, or `None` until the first.
type Posts<T> = BTreeMap<String, (String, Option<T>)>;

/// One post for each object of a kind. It is empty until the objects have been listed.
#[derive(Clone)]
pub(crate) struct Board<T>(watch::Sender<Option<Posts<T>>>);

impl<T: Clone> Board<T> {
    pub(crate) fn new() -> Self {
        Self(watch::Sender::new(None))
    }

    /// Keeps a place for each object, so that one that is still starting never looks absent.
    pub(crate) fn survey(&self, entries: &[Arc<Entry>]) {
        self.0.send_if_modified(|posts| {
            let mut modified = posts.is_none();
            let mut before = posts.take().unwrap_or_default();
            let place = |entry: &Arc<Entry>| {
                let (name, uid) = (entry.key().name().to_owned(), entry.uid().to_owned());
                let known = before.remove(&name).filter(|(known, _)| *known == uid);
                modified |= known.is_none();
                (name, known.unwrap_or((uid, None)))
            };
            *posts = Some(entries.iter().map(place).collect());
            modified || !before.is_empty()
        });
    }

    pub(crate) fn post(&self, object: &Object, value: T) {
        self.0.send_modify(|posts| {
            let place = posts.as_mut().and_then(|posts| posts.get_mut(object.key.name()));
            if let Some((_, post)) = place.filter(|(uid, _)| *uid == object.uid) {
                *post = Some(value);
            }
        });
    }

    /// Each object's post by name, once the objects have been listed.
    pub(crate) fn read(&self) -> Option<BTreeMap<String, Option<T>>> {
        let posts = self.0.borrow();
        Some(posts.as_ref()?.iter().map(|(name, (_, post))| (name.clone(), post.clone())).collect())
    }

    pub(crate) fn subscribe(&self) -> watch::Receiver<Option<Posts<T>>> {
        self.0.subscribe()
    }
}
