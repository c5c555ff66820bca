//! A plan over its stores: from a change to the parents that it touches, and from a parent to the
//! values that it should hold.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tributary_cache::{Entry, Feed, Key, View};
use tributary_sandbox::Input;

use crate::failure::{Failure, Reason};
use crate::groups::{is_there, trouble};
use crate::imports::{CallImports, Reads};
use crate::plan::Plan;
use crate::rules::Rules;
use crate::status::{Owned, Parent};

/// The bounds on a plugin's `requeue-after-ms`. Timers cannot reach as far as it can.
const SOONEST_REQUEUE: Duration = Duration::from_millis(100);
const LATEST_REQUEUE: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// An Aggregation at work.
pub struct Engine {
    pub(crate) plan: Arc<Plan>,
    parents: View,
    pub(crate) sources: Vec<View>,
    pub(crate) reads: Mutex<Reads>,
}

/// What the aggregator made of a parent.
#[derive(Debug)]
pub struct Computed {
    /// What the parent should hold, or `None` to leave it as it is.
    pub owned: Option<Owned>,
    /// When to compute it again, even if nothing changes.
    pub requeue_after: Option<Duration>,
}

impl Engine {
    /// Opens a view for the parents and for each source.
    pub fn new<E>(
        plan: impl Into<Arc<Plan>>,
        mut open: impl FnMut(&Feed) -> Result<View, E>,
    ) -> Result<Self, E> {
        let plan = plan.into();
        Ok(Self {
            parents: open(&plan.parents)?,
            sources: plan.sources.iter().map(|(feed, _)| open(feed)).collect::<Result<_, _>>()?,
            reads: Mutex::default(),
            plan,
        })
    }

    /// The rules at work.
    pub fn rules(&self) -> &Rules {
        &self.plan.rules
    }

    /// The parents' stores.
    pub fn parents(&self) -> &View {
        &self.parents
    }

    /// Each source's name and stores, in order.
    pub fn sources(&self) -> impl Iterator<Item = (&str, &View)> {
        self.rules().sources.iter().map(|source| source.name.as_str()).zip(&self.sources)
    }

    /// What keeps one parent from being computed just now, or any parent for `None`, through no
    /// fault of its own. Lasting trouble goes before a list that is under way.
    pub fn trouble(&self, parent: Option<&Key>) -> Option<Failure> {
        let blocked = self.plan.aggregator.as_ref().err().cloned();
        let stores = self.parents.stores(parent.and_then(Key::namespace)).into_iter();
        let kind = self.rules().parent_kind();
        let parents = stores.filter_map(|store| trouble("parents", kind, store.read().phase()));
        let sources = self.rules().sources.iter().zip(&self.sources).flat_map(|(source, view)| {
            let stores = view.stores(parent.and_then(|parent| source.scope_for(parent)));
            stores.into_iter().filter_map(|store| source.trouble(store.read().phase()))
        });
        let all = blocked.into_iter().chain(parents).chain(sources);
        all.min_by_key(|failure| failure.reason == Reason::Syncing)
    }

    /// The parents whose result depends on this object of the source at this position, each once.
    pub fn parents_of(&self, source: usize, child: &Entry) -> Vec<Key> {
        if !is_there(child) {
            return Vec::new();
        }
        let mut parents = self.ancestors(source, child);
        parents.extend(self.reads.lock().readers(source, child));
        parents.into_iter().collect()
    }

    /// An object in between may change while this runs. Its own event then names the parents.
    fn ancestors(&self, at: usize, child: &Entry) -> BTreeSet<Key> {
        let (source, join) = (&self.rules().sources[at], &self.plan.sources[at].1);
        let namespace = source.scope_for(child.key());
        let above = source.via.map_or(&self.parents, |via| &self.sources[via]);
        let mut uppers = Vec::new();
        for store in above.stores(namespace) {
            uppers.extend(join.up(child, &mut store.read(), namespace));
        }
        let uppers = uppers.iter().filter(|upper| is_there(upper));
        match source.via {
            Some(via) => uppers
                .flat_map(|upper| self.ancestors(via, upper))
                .filter(|parent| source.may_see(parent, child.key()))
                .collect(),
            None => uppers.map(|parent| parent.key().clone()).collect(),
        }
    }

    /// Reads an entry of the parents' stores.
    pub fn parent(&self, entry: Arc<Entry>) -> Parent {
        Parent::new(self.plan.clone(), entry)
    }

    /// Drops what is remembered of a parent that is gone.
    pub fn forget(&self, parent: &Key) {
        self.reads.lock().forget(parent);
    }

    /// Calls the aggregator on the parent and its children as they are now. It blocks, and must
    /// not run twice at once for one parent.
    pub fn compute(self: &Arc<Self>, parent: &Parent, now: Timestamp) -> Result<Computed, Failure> {
        let aggregator = self.plan.aggregator.as_ref().map_err(Failure::clone)?;
        let key = parent.entry().key();
        // A change from here on is either read by this call, or wakes it through a new record.
        self.forget(key);
        let now = Timestamp::from_second(now.as_second()).unwrap_or(now);
        let input = Input {
            parent: parent.shown()?,
            children: self.children(parent.entry())?,
            config: aggregator.config.clone(),
            now: now.to_string(),
        };
        let imports =
            CallImports { engine: self.clone(), parent: key.clone(), partial: None.into() };
        let imports = Arc::new(imports);
        let call = aggregator.plugin.aggregate(&input, now, imports.clone());
        let output = aggregator.report(Some(key), call);
        if let Some(failure) = imports.partial.lock().take() {
            return Err(failure);
        }

        let failed = |reason| {
            move |cause| Failure::new(reason, format!("plugin {}: {cause}", aggregator.name))
        };
        let output = output.map_err(failed(Reason::PluginFailed))?;
        let owned =
            output.status.map(|status| Owned::from_result(&self.rules().ownership, &status));
        Ok(Computed {
            owned: owned.transpose().map_err(failed(Reason::InvalidResult))?,
            requeue_after: (output.requeue_after_ms)
                .map(|millis| Duration::from_millis(millis).clamp(SOONEST_REQUEUE, LATEST_REQUEUE)),
        })
    }
}
