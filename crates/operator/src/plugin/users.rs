//! Checks a Plugin's new component against the Aggregations and Controllers that use it.
//!
//! The check needs only their specs, so it covers those of other shards too.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::watch;
use tributary_cache::{BlockingPool, Entry};
use tributary_reconcile::{PluginName, Reason, Rules, ServedKind};
use tributary_runtime::Sandboxed;

use super::error::Incompatible;
use crate::resources::Object;
use crate::served::ServedName;

/// The active component gets several tries, so that one missed deadline does not make a working
/// Aggregation look broken already.
const ACTIVE_CHECK_TRIES: usize = 3;

/// The objects of each kind that has been listed, by name.
type Listed = BTreeMap<ServedKind, BTreeMap<String, User>>;

/// Every user's rules. Subscribers are notified when a spec changes, but not a status.
#[derive(Clone, Default)]
pub(crate) struct PluginUsers(watch::Sender<Listed>);

pub(super) struct User {
    entry: Entry,
    /// The UID and the generation.
    version: (String, i64),
    /// A spec that is invalid with any component has none.
    rules: Option<Arc<Rules>>,
}

impl PluginUsers {
    pub(crate) fn sync(&self, kind: ServedKind, entries: &[Entry]) {
        self.0.send_if_modified(|listed| {
            let mut modified = !listed.contains_key(&kind);
            let mut previous = listed.remove(&kind).unwrap_or_default();
            let user = |entry: &Entry| {
                let name = entry.key().name();
                let user = match previous.remove(name) {
                    Some(known) if known.entry == *entry => known,
                    known => {
                        let user = User::new(kind, entry);
                        modified |= known.is_none_or(|known| known.version != user.version);
                        user
                    }
                };
                (name.to_owned(), user)
            };
            listed.insert(kind, entries.iter().map(user).collect());
            modified || !previous.is_empty()
        });
    }

    pub(super) fn subscribe(&self) -> UsersWatch {
        UsersWatch(self.0.subscribe())
    }
}

impl User {
    fn new(kind: ServedKind, entry: &Entry) -> Self {
        let object = Object::new(entry);
        let rules = object.rules(kind).ok().map(Arc::new);
        Self { entry: entry.clone(), version: (object.uid.clone(), object.generation()), rules }
    }
}

/// One Plugin's view of the Aggregations and Controllers.
pub(super) struct UsersWatch(watch::Receiver<Listed>);

impl UsersWatch {
    pub(super) fn is_listed(&self) -> bool {
        self.0.borrow().len() == ServedKind::ALL.len()
    }

    /// Waits until a spec has changed since the last check.
    pub(super) async fn changed(&mut self) {
        if self.0.changed().await.is_err() {
            std::future::pending().await
        }
    }

    /// Calls the candidate's `check` for each use of the Plugin. A user that also fails
    /// with the active component is ignored, because the candidate cannot break it.
    pub(super) async fn check(
        &mut self,
        plugin: &str,
        active: &Sandboxed,
        candidate: &Sandboxed,
        pool: &dyn BlockingPool,
    ) -> Result<(), Incompatible> {
        let plugin = PluginName::Resource(plugin.to_owned());
        loop {
            let mut failures = Vec::new();
            for (name, rules) in self.users_of(&plugin) {
                let (plugin, active, candidate) =
                    (plugin.clone(), active.clone(), candidate.clone());
                let failure = pool.run(move || {
                    let failure = rules.check_plugin(&plugin, Arc::new(candidate)).err()?;
                    let passes = |_| rules.check_plugin(&plugin, Arc::new(active.clone())).is_ok();
                    (0..ACTIVE_CHECK_TRIES).any(passes).then_some(failure)
                });
                failures.extend(failure.await.map(|failure| (name, failure)));
            }
            let Some((name, first)) = failures.first() else {
                // A user that was created or edited meanwhile must be checked too.
                if self.0.has_changed().unwrap_or_default() {
                    continue;
                }
                return Ok(());
            };
            return Err(Incompatible {
                user: name.clone(),
                cause: first.to_string(),
                others: failures.len() - 1,
                is_retryable: failures
                    .iter()
                    .all(|(_, error)| error.reason == Reason::PluginFailed),
            });
        }
    }

    fn users_of(&mut self, plugin: &PluginName) -> Vec<(ServedName, Arc<Rules>)> {
        let listed = self.0.borrow_and_update();
        let valid = listed.iter().flat_map(|(kind, users)| {
            users.iter().filter_map(|(name, user)| {
                Some((ServedName::new(*kind, name), user.rules.clone()?))
            })
        });
        valid.filter(|(_, rules)| rules.plugins().any(|used| used == plugin)).collect()
    }
}
