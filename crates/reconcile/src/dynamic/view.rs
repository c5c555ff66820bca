//! The views of many kinds in one cluster, which come and go with the need for them.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use tributary_cache::{Entry, Listeners, Phase, Subscription, View, WatchSpec, WeakMap};
use tributary_client::{Discovery, GroupKind, Resource};

use super::filter::KindFilter;
use crate::check::{Checks, PlanError};
use crate::failure::{Failure, Reason};
use crate::health_rule::{HealthRule, HealthRules};
use crate::watch_template::WatchTemplate;

/// What one view covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WatchKey {
    /// The kind.
    pub kind: GroupKind,
    /// The one namespace, if each has views of its own.
    pub namespace: Option<Arc<str>>,
}

/// One kind of a [`DynamicView`].
#[derive(Clone)]
pub struct KindView {
    /// Where the server keeps it.
    pub resource: Arc<Resource>,
    /// Its objects, as they were last seen.
    pub view: Option<View>,
    /// Why nobody waits for its view to be current any longer.
    pub unreadable: Option<Unreadable>,
    /// Why a parent cannot be computed if it has an object in the view, or if there is no view.
    pub failure: Option<Failure>,
}

/// Why a kind's objects cannot be seen, with the server's own words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// The server refuses access.
    Forbidden(Arc<str>),
    /// The kind has no watch.
    NotWatchable,
    /// Its requests keep failing.
    Failing(Arc<str>),
}

/// A change to a [`DynamicView`].
pub enum DynamicEvent {
    /// This object was added, changed or deleted.
    Object(GroupKind, Entry),
    /// A kind has come or gone, or has become more or less readable.
    Kinds,
}

/// It is watched for as long as somebody holds it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Need {
    Discovery,
    Kind(WatchKey),
    Kinds(Arc<KindFilter>, Option<Arc<str>>),
}

#[derive(Clone, Default)]
pub(super) struct State {
    /// The last discovery that succeeded.
    pub(super) discovery: Option<Arc<Discovery>>,
    /// Why the last one failed.
    pub(super) discovery_error: Option<Arc<str>>,
    /// Whether the cluster is a member that has stopped answering.
    pub(super) is_stale: bool,
    /// A kind that is needed and is not here yet must be waited for.
    pub(super) kinds: BTreeMap<WatchKey, Arc<KindView>>,
}

impl State {
    /// Whether a view has objects of a kind, and has not found that the kind is gone.
    fn has_objects(&self, kind: &GroupKind) -> bool {
        let watched = self.kinds.iter().filter(|(key, _)| key.kind == *kind);
        watched.flat_map(|(_, watched)| &watched.view).any(|view| {
            view.count() > 0 && !matches!(view.phase(), Phase::Absent | Phase::WrongVersion(_))
        })
    }
}

/// A view for each kind that its readers need. Whoever fills it asks what is
/// [`wanted`](Self::wanted), [`set`](Self::set)s those views, and [`notify`](Self::notify)s the
/// readers.
pub struct DynamicView {
    template: WatchTemplate,
    source_names: Vec<String>,
    is_per_namespace: bool,
    needs: WeakMap<Need, Need>,
    state: RwLock<Arc<State>>,
    warnings: Mutex<Vec<String>>,
    listeners: Listeners<DynamicEvent>,
    need_listeners: Listeners<()>,
}

impl DynamicView {
    /// With `is_per_namespace`, only the namespaces that are asked for are read, each by itself.
    pub(crate) fn new(
        template: WatchTemplate,
        source_names: Vec<String>,
        is_per_namespace: bool,
    ) -> Arc<Self> {
        Arc::new(Self {
            template,
            source_names,
            is_per_namespace,
            needs: WeakMap::default(),
            state: RwLock::default(),
            warnings: Mutex::default(),
            listeners: Listeners::default(),
            need_listeners: Listeners::default(),
        })
    }

    /// Whether any reader needs anything of it.
    pub fn is_needed(&self) -> bool {
        !self.needs.values().is_empty()
    }

    /// The views that its readers need, of the kinds that the last discovery found.
    pub fn wanted(&self) -> BTreeMap<WatchKey, Arc<Resource>> {
        let (mut wanted, discovery) = (BTreeMap::new(), self.discovery().unwrap_or_default());
        for need in self.needs.values() {
            match &*need {
                Need::Discovery => {}
                Need::Kind(key) => {
                    let resource = discovery.resources.get(&key.kind);
                    wanted.extend(resource.map(|resource| (key.clone(), resource.clone())));
                }
                Need::Kinds(filter, namespace) => {
                    let covered = discovery.resources.iter().filter(|(_, one)| filter.covers(one));
                    wanted.extend(covered.map(|(kind, resource)| {
                        (self.key(kind, resource, namespace.as_deref()), resource.clone())
                    }));
                }
            }
        }
        wanted
    }

    /// The rule that would judge a kind here.
    pub fn health_rule(&self, resource: &Resource, rules: &HealthRules) -> Option<HealthRule> {
        self.template.judged_at().and_then(|_| rules.find(&resource.kind)).cloned()
    }

    /// Calls the plugins' `check` for a kind, and returns what to cache of it. It blocks.
    ///
    /// If a plugin refuses the kind, only the objects' names are cached, and the failure is for the
    /// parents that have one of them.
    pub fn plan(
        &self,
        key: &WatchKey,
        resource: &Resource,
        rule: Option<&HealthRule>,
    ) -> (Option<WatchSpec>, Option<Failure>) {
        let mut checks = Checks::new(self.source_names.clone());
        let planned = self.template.for_resource(resource, rule, &mut checks);
        let mut warnings = self.warnings.lock();
        warnings.extend(checks.warnings);
        warnings.sort();
        warnings.dedup();
        let (mut spec, failure) = match planned {
            Ok(spec) => (Some(spec), None),
            Err(PlanError { invalid, .. }) => (
                self.template.showing(&resource.kind, Vec::new()).ok(),
                Some(Failure::new(Reason::PluginFailed, invalid.to_string())),
            ),
        };
        if let Some((spec, namespace)) = spec.as_mut().zip(key.namespace.as_deref()) {
            spec.namespaces = [namespace.to_owned()].into();
        }
        (spec, failure)
    }

    /// The warnings that the plugins have logged about their configs.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().clone()
    }

    /// The last discovery that succeeded.
    pub fn discovery(&self) -> Option<Arc<Discovery>> {
        self.state().discovery.clone()
    }

    /// The kinds that it has a view or an error for.
    pub fn kinds(&self) -> BTreeMap<WatchKey, Arc<KindView>> {
        self.kinds_where(|_| true)
    }

    /// Those of its [`kinds`](Self::kinds) that are `wanted`.
    pub fn kinds_where(
        &self,
        wanted: impl Fn(&WatchKey) -> bool,
    ) -> BTreeMap<WatchKey, Arc<KindView>> {
        let state = self.state();
        let kinds = state.kinds.iter().filter(|(key, _)| wanted(key));
        kinds.map(|(key, kind)| (key.clone(), kind.clone())).collect()
    }

    /// Whether a view cannot be read, and is all that is known of the objects that it holds.
    pub fn holds_last_seen(&self, key: &WatchKey) -> bool {
        let state = self.state();
        let view = state.kinds.get(key).and_then(|kind| kind.view.as_ref());
        view.is_some_and(|view| matches!(view.phase(), Phase::Failing(_)) && view.count() > 0)
    }

    /// Takes the outcome of a discovery, and tells whether that changes anything.
    ///
    /// A group that has failed keeps the kinds that it had. So does one whose objects are still
    /// watched, because a server that is starting can leave groups out.
    pub fn set_discovery(&self, outcome: Result<Arc<Discovery>, Arc<str>>) -> bool {
        self.update(|state| {
            let mut new = match outcome {
                Ok(new) => new,
                Err(cause) => return state.discovery_error.replace(cause).is_none(),
            };
            let known = state.discovery.iter().flat_map(|old| &old.resources);
            let lost = known.filter(|(kind, _)| {
                !new.resources.contains_key(kind)
                    && (new.failed_groups.contains_key(kind.group()) || state.has_objects(kind))
            });
            for (kind, resource) in lost.collect::<Vec<_>>() {
                Arc::make_mut(&mut new).resources.entry(kind.clone()).or_insert(resource.clone());
            }
            let has_changed = state.discovery.as_ref() != Some(&new);
            state.discovery = Some(new);
            state.discovery_error.take().is_some() || has_changed
        })
    }

    /// Forgets the discovery, which nobody keeps up to date any more.
    pub fn clear_discovery(&self) {
        self.update(|state| (state.discovery, state.discovery_error) = (None, None));
    }

    /// Says whether the cluster is a member that has stopped answering, and tells whether that is
    /// news.
    pub fn set_stale(&self, is_stale: bool) -> bool {
        self.update(|state| std::mem::replace(&mut state.is_stale, is_stale) != is_stale)
    }

    /// Sets or removes one kind.
    pub fn set(&self, key: &WatchKey, kind: Option<KindView>) {
        self.update(|state| match kind {
            Some(kind) => state.kinds.insert(key.clone(), Arc::new(kind)),
            None => state.kinds.remove(key),
        });
    }

    /// Calls every listener.
    pub fn notify(&self, event: &DynamicEvent) {
        self.listeners.notify(event);
    }

    /// Calls `listener` for every event, until the result is dropped.
    pub fn subscribe(
        &self,
        listener: impl Fn(&DynamicEvent) + Send + Sync + 'static,
    ) -> Subscription {
        self.listeners.add(listener)
    }

    /// Calls `listener` whenever a reader needs something new, until the result is dropped.
    pub fn on_need(&self, listener: impl Fn() + Send + Sync + 'static) -> Subscription {
        self.need_listeners.add(move |()| listener())
    }

    pub(super) fn need(&self, need: Need) -> Arc<Need> {
        let mut is_new = false;
        let held = self.needs.get_or_insert(need.clone(), || {
            is_new = true;
            need
        });
        if is_new {
            self.need_listeners.notify(&());
        }
        held
    }

    /// The need for all these kinds, as far as they have objects in a namespace.
    pub(super) fn need_kinds(&self, kinds: &Arc<KindFilter>, namespace: Option<&str>) -> Arc<Need> {
        let namespace = namespace.filter(|_| self.is_per_namespace);
        self.need(Need::Kinds(kinds.clone(), namespace.map(Into::into)))
    }

    /// The key of the view that has a resource's objects in a namespace.
    pub(super) fn key(
        &self,
        kind: &GroupKind,
        resource: &Resource,
        namespace: Option<&str>,
    ) -> WatchKey {
        let namespace = namespace.filter(|_| self.is_per_namespace && resource.namespaced);
        WatchKey { kind: kind.clone(), namespace: namespace.map(Into::into) }
    }

    pub(super) fn state(&self) -> Arc<State> {
        self.state.read().clone()
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        change(Arc::make_mut(&mut self.state.write()))
    }
}
