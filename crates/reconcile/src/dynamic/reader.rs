//! Looks up parents' children in a dynamic view.
//!
//! A kind that is not current is waited for, until the view gives it up as unreadable. From then on
//! the objects that it held, and those that are listed by name, count as unreadable. They never
//! count as gone.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tributary_api::Skipped;
use tributary_cache::{Account, Entry, Phase, Query, Reader, ViewStore};
use tributary_client::{Discovery, GroupKind, Key, Kind, Resource};
use tributary_sandbox::Freshness;

use super::children::{Child, Children, PlaceholderState, skip};
use super::filter::KindFilter;
use super::tracker::{Needs, Tracker};
use super::view::{DynamicView, Need, State, Unreadable};
use super::viewer::Viewer;
use crate::failure::{Failure, Reason};
use crate::gather::least_fresh;
use crate::inventory::Reference;
use crate::store_errors::worst;

/// Reads one dynamic view for some parents, and knows which of them each change concerns.
pub(crate) struct DynamicReader {
    pub(crate) view: Arc<DynamicView>,
    tracker: Mutex<Tracker>,
}

/// What a kind's stores hold, and how far that can be trusted.
struct Read {
    entries: Vec<Entry>,
    trust: Trust,
}

enum Trust {
    Usable(Freshness),
    Unreadable(Unreadable),
    /// The parent must wait, or cannot be computed.
    Failed(Failure),
}

impl DynamicReader {
    pub(crate) fn new(view: Arc<DynamicView>) -> Self {
        Self { view, tracker: Mutex::default() }
    }

    pub(crate) fn charge_to(&self, account: &Arc<Account>) {
        self.tracker.lock().charge_to(account);
    }

    /// The parents that have looked up this object by name.
    pub(crate) fn readers(&self, kind: &GroupKind, key: &Key) -> Vec<Key> {
        self.tracker.lock().readers(kind, key)
    }

    /// The objects that have been looked up by name.
    pub(crate) fn looked_up(&self) -> Vec<(GroupKind, Key)> {
        self.tracker.lock().objects()
    }

    /// The parents that have read anything.
    pub(crate) fn parents(&self) -> Vec<Key> {
        self.tracker.lock().parents()
    }

    pub(crate) fn forget(&self, parent: &Key) {
        self.tracker.lock().set(parent, None);
    }

    /// Searches all these kinds, and returns the children with the positions of the queries that
    /// found any. Events for the `tracked` objects will name the parent.
    pub(crate) fn search(
        &self,
        viewer: &Viewer,
        kinds: &Arc<KindFilter>,
        queries: &[Query],
        tracked: Vec<(GroupKind, Key)>,
    ) -> Result<(Children, BTreeSet<usize>), Failure> {
        let namespace = viewer.namespace();
        let needs = Needs { kinds: vec![self.view.need_kinds(kinds, namespace)], objects: tracked };
        self.tracker.lock().set(viewer.parent, Some(needs));
        let (state, mut matched) = (self.view.state(), BTreeSet::new());
        let mut children = Children::default();
        let Some(discovery) = discovered(&state, viewer, &mut children)? else {
            return Ok((children, matched));
        };

        let (mut failures, mut uids) = (Vec::new(), HashSet::new());
        if let Some(failure) = undiscovered_built_in(discovery, kinds) {
            failures.extend(children.give_up(viewer, failure).err());
        }
        for (kind, resource) in discovery.resources.iter().filter(|(_, one)| kinds.covers(one)) {
            let Read { mut entries, trust } =
                self.read(&state, viewer, (kind, resource), namespace, |store| {
                    let mut entries = Vec::new();
                    for (position, query) in queries.iter().enumerate() {
                        let found = store.find(query, namespace).1;
                        matched.extend(
                            found.iter().any(|entry| !entry.is_omitted()).then_some(position),
                        );
                        entries.extend(found);
                    }
                    entries
                });
            if entries.is_empty() && matches!(trust, Trust::Usable(Freshness::Current)) {
                continue;
            }
            // One kind to wait for is enough. At a start all are being listed, and every namespace
            // would have each of them reviewed.
            let is_wait = |failure: &Failure| failure.reason == Reason::Syncing;
            if matches!(&trust, Trust::Failed(failure) if is_wait(failure))
                && failures.iter().any(is_wait)
            {
                continue;
            }
            // Access is asked for last, so that it is reviewed only for kinds that could matter.
            match viewer.denial(resource) {
                Ok(None) => {}
                Ok(Some(_)) => continue,
                Err(failure) => {
                    failures.push(failure);
                    continue;
                }
            }
            // One object may be served by several API groups, and be found by several queries.
            entries.retain(|entry| entry.uid().is_empty() || uids.insert(entry.uid().to_owned()));
            match trust {
                Trust::Usable(freshness) => {
                    children.limit_freshness(freshness);
                    let child = |entry| Child { resource: resource.clone(), entry };
                    children.objects.extend(entries.into_iter().map(child));
                }
                Trust::Unreadable(why) => {
                    failures
                        .extend(children.add_unsearched(viewer, resource, &why, &entries).err());
                }
                Trust::Failed(failure) => failures.push(failure),
            }
        }
        children.skipped.extend(skipped_groups(discovery, kinds, viewer.tenant.is_some()));
        children.sort();
        worst(failures).map_or(Ok((children, matched)), Err)
    }

    /// Looks up objects by name. Each that cannot be shown gets a placeholder.
    pub(crate) fn get(
        &self,
        viewer: &Viewer,
        references: &[Reference],
    ) -> Result<Children, Failure> {
        let mut needs = Needs { kinds: vec![self.view.need(Need::Discovery)], objects: Vec::new() };
        self.tracker.lock().add_parent(viewer.parent);
        let (state, mut children) = (self.view.state(), Children::default());
        let discovery = match discovered(&state, viewer, &mut children) {
            Ok(Some(discovery)) => discovery,
            unusable => {
                self.tracker.lock().set(viewer.parent, Some(needs));
                return unusable.map(|_| children);
            }
        };

        let (mut failures, mut seen, mut lookups) = (Vec::new(), HashSet::new(), Vec::new());
        for reference in references {
            let found = discovery.resources.get_key_value(&reference.kind.group_kind());
            let is_namespaced = found.is_none_or(|(_, resource)| resource.namespaced);
            let namespace = reference.namespace.as_deref().filter(|_| is_namespaced);
            let key = Key::new(namespace.unwrap_or_default(), &reference.name);
            if !seen.insert((reference.kind.group_kind(), key.clone())) {
                continue;
            }
            match (obstacle(viewer, discovery, reference, &key), found) {
                (Ok(Some((state, message))), _) => {
                    children.add_listed(viewer, reference.kind.clone(), key, state, message);
                }
                (Ok(None), Some((kind, resource))) => lookups.push((kind, resource, key)),
                (Ok(None), None) => {}
                (Err(failure), _) => failures.push(failure),
            }
        }
        let views = lookups
            .iter()
            .map(|(kind, resource, key)| self.view.key(kind, resource, key.namespace()));
        let views: BTreeSet<_> = views.collect();
        needs.kinds.extend(views.into_iter().map(|key| self.view.need(Need::Kind(key))));
        needs.objects =
            lookups.iter().map(|(kind, _, key)| ((*kind).clone(), key.clone())).collect();
        self.tracker.lock().set(viewer.parent, Some(needs));

        for (kind, resource, key) in lookups {
            let get = |store: &ViewStore| store.read().get(&key).into_iter().collect();
            let Read { mut entries, trust } =
                self.read(&state, viewer, (kind, resource), key.namespace(), get);
            let kind = resource.kind.clone();
            match (trust, entries.pop()) {
                (Trust::Usable(freshness), entry) => {
                    children.limit_freshness(freshness);
                    let was_listed = freshness != Freshness::Unknown;
                    match entry {
                        Some(entry) => {
                            children.objects.push(Child { resource: resource.clone(), entry })
                        }
                        None if was_listed => {
                            children.add(kind, key, PlaceholderState::Missing, "it does not exist")
                        }
                        None => {}
                    }
                }
                (Trust::Unreadable(why), _) => {
                    let message = viewer.describe(resource, &why);
                    children.add(kind, key, PlaceholderState::Unreadable, message);
                }
                (Trust::Failed(failure), _) => failures.push(failure),
            }
        }
        children.sort();
        worst(failures).map_or(Ok(children), Err)
    }

    /// Reads one kind with `find`, and leaves out what a transform has omitted.
    fn read(
        &self,
        state: &State,
        viewer: &Viewer,
        (kind, resource): (&GroupKind, &Resource),
        namespace: Option<&str>,
        mut find: impl FnMut(&ViewStore) -> Vec<Entry>,
    ) -> Read {
        let listing =
            || Trust::Failed(Failure::new(Reason::Syncing, format!("{resource} is being listed")));
        let mut entries = Vec::new();
        let Some(watched) = state.kinds.get(&self.view.key(kind, resource, namespace)) else {
            let trust = if state.is_stale { Trust::Usable(Freshness::Unknown) } else { listing() };
            return Read { entries, trust };
        };
        let mut freshness = watched.view.as_ref().map(|_| Freshness::Current);
        let mut is_current = watched.view.is_some();
        for store in watched.view.iter().flat_map(|view| view.stores(namespace)) {
            // The store may be filled or emptied during the search, so its phase is read on both sides.
            let before = usable(&store.read(), viewer);
            entries.extend(find(&store).into_iter().filter(|entry| !entry.is_omitted()));
            let reader = store.read();
            is_current &= *reader.phase() == Phase::Current;
            freshness = [before, usable(&reader, viewer)]
                .into_iter()
                .fold(freshness, |a, b| Some(least_fresh(a?, b?)));
        }
        let trust = match (&watched.failure, &watched.unreadable, freshness) {
            (Some(failure), ..) if watched.view.is_none() || !entries.is_empty() => {
                Trust::Failed(failure.clone())
            }
            (_, Some(why), _) if !is_current => Trust::Unreadable(why.clone()),
            (_, _, Some(freshness)) => Trust::Usable(freshness),
            (_, _, None) => listing(),
        };
        Read { entries, trust }
    }
}

/// How current a store is, or `None` if it must be waited for.
fn usable(store: &Reader, viewer: &Viewer) -> Option<Freshness> {
    let is_listed = store.resource().is_some();
    match store.phase() {
        _ if store.is_stale() && is_listed => Some(Freshness::Stale),
        _ if store.is_stale() => Some(Freshness::Unknown),
        Phase::Current | Phase::Absent => Some(Freshness::Current),
        _ => (viewer.is_member && is_listed).then_some(Freshness::Current),
    }
}

/// Returns the discovery, or `None` for a member of which nothing is known.
fn discovered<'a>(
    state: &'a State,
    viewer: &Viewer,
    children: &mut Children,
) -> Result<Option<&'a Discovery>, Failure> {
    if state.is_stale {
        let is_known = state.discovery.is_some();
        children.limit_freshness(if is_known { Freshness::Stale } else { Freshness::Unknown });
        return Ok(state.discovery.as_deref());
    }
    state.check_discovered(viewer.is_member || viewer.tenant.is_some()).map(Some)
}

impl State {
    /// With `is_patient`, a discovery that has failed counts as one that is under way.
    pub(super) fn check_discovered(&self, is_patient: bool) -> Result<&Discovery, Failure> {
        self.discovery.as_deref().ok_or_else(|| match &self.discovery_error {
            Some(cause) if !is_patient => {
                Failure::new(Reason::WatchFailed, format!("cannot discover the kinds: {cause}"))
            }
            _ => Failure::new(Reason::Syncing, "the kinds are being discovered"),
        })
    }
}

/// Returns why a listed object is not looked up. Nothing in that depends on whether it exists.
fn obstacle(
    viewer: &Viewer,
    discovery: &Discovery,
    reference: &Reference,
    key: &Key,
) -> Result<Option<(PlaceholderState, String)>, Failure> {
    use PlaceholderState::{Missing, Unknown, Unreadable};

    if let Some(why) = viewer.out_of_reach(key.namespace()) {
        return Ok(Some((Unreadable, why.to_owned())));
    }
    let group = reference.kind.group();
    Ok(match discovery.resources.get(&reference.kind.group_kind()) {
        None if discovery.failed_groups.contains_key(group) => {
            Some((Unreadable, format!("the API group {group} does not answer")))
        }
        None => Some((Missing, "its kind is not installed".to_owned())),
        Some(resource) if resource.namespaced && key.namespace().is_none() => {
            Some((Unknown, "it is listed without a namespace".to_owned()))
        }
        Some(resource) => viewer.denial(resource)?.map(|why| (Unreadable, why)),
    })
}

/// Returns the failure of one of Kubernetes' own API groups, if none of its kinds is known.
pub(super) fn undiscovered_built_in(discovery: &Discovery, kinds: &KindFilter) -> Option<Failure> {
    let group = discovery.failed_groups.keys().find(|group| {
        Kind::new(format!("{group}/"), "").is_built_in()
            && kinds.may_cover_group(group)
            && discovery.resources.keys().all(|kind| kind.group() != *group)
    })?;
    Some(Failure::new(Reason::WatchFailed, format!("the API group {group} does not answer")))
}

pub(super) fn skipped_groups(
    discovery: &Discovery,
    kinds: &KindFilter,
    is_terse: bool,
) -> Vec<Skipped> {
    let failed = discovery.failed_groups.iter().filter(|(group, _)| kinds.may_cover_group(group));
    let failed = failed.map(|(group, cause)| {
        skip(
            group,
            "DiscoveryFailed",
            if is_terse { "the API group does not answer" } else { cause },
        )
    });
    let absent = kinds.include.iter().filter(|pattern| {
        !discovery.resources.keys().any(|kind| pattern.matches(kind.group(), kind.kind()))
    });
    failed
        .chain(absent.map(|kind| skip(kind, "KindNotInstalled", "the kind is not installed")))
        .collect()
}

impl Unreadable {
    pub(super) fn reason(&self) -> &'static str {
        match self {
            Self::Forbidden(_) => "Forbidden",
            Self::NotWatchable => "NotWatchable",
            Self::Failing(_) => "WatchFailed",
        }
    }

    /// Whether the search of the other kinds is worth nothing without this one. Kubernetes' own
    /// kinds hold the workloads, and fail only when the API server is in trouble.
    pub(super) fn is_fatal(&self, resource: &Resource) -> bool {
        matches!(self, Self::Failing(_)) && resource.kind.is_built_in()
    }
}

impl Children {
    /// Ends a search that is worth nothing. A member does not hold up the parent's other clusters.
    fn give_up(&mut self, viewer: &Viewer, failure: Failure) -> Result<(), Failure> {
        self.limit_freshness(Freshness::Unknown);
        if viewer.is_member { Ok(()) } else { Err(failure) }
    }

    /// Notes a kind that cannot be searched. `last_seen` has the matches that it held.
    fn add_unsearched(
        &mut self,
        viewer: &Viewer,
        resource: &Resource,
        why: &Unreadable,
        last_seen: &[Entry],
    ) -> Result<(), Failure> {
        let message = viewer.describe(resource, why);
        if why.is_fatal(resource) {
            return self.give_up(viewer, Failure::new(Reason::WatchFailed, message));
        }
        let mut keys: Vec<_> = last_seen.iter().map(|entry| entry.key().clone()).collect();
        // The tenant expects the verdict to cover all that it may see itself.
        let is_expected = viewer.tenant.is_some() && matches!(why, Unreadable::Forbidden(_));
        if is_expected && keys.is_empty() && resource.status_subresource {
            keys.push(Key::new("", ""));
        }
        for key in keys {
            self.add(resource.kind.clone(), key, PlaceholderState::Unreadable, &message);
        }
        self.skipped.push(skip(resource.kind.group_kind(), why.reason(), message));
        Ok(())
    }

    /// Adds a placeholder for a listed object. A tenant is not told the name of one that it may not
    /// read.
    fn add_listed(
        &mut self,
        viewer: &Viewer,
        kind: Kind,
        key: Key,
        state: PlaceholderState,
        message: String,
    ) {
        let is_hidden = viewer.tenant.is_some() && state == PlaceholderState::Unreadable;
        self.add(kind, if is_hidden { Key::new("", "") } else { key }, state, message);
    }
}
