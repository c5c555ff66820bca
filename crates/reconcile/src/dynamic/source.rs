//! One of an Aggregation's sources with `anyKind` or `inventory`, in one cluster.

use std::sync::Arc;

use serde_json::Value;
use tributary_api::{InventoryFormat, Skipped};
use tributary_cache::{Entry, Phase, View};
use tributary_client::{Key, Kind};
use tributary_json::Capture;
use tributary_sandbox::Freshness;

use super::children::{Children, PlaceholderState, skip};
use super::controlled::controller_capture;
use super::extent::Extent;
use super::filter::KindFilter;
use super::reader::{DynamicReader, skipped_groups, undiscovered_built_in};
use super::view::{DynamicEvent, DynamicView, Need};
use super::viewer::{Reach, Viewer};
use crate::captures::Captures;
use crate::clusters::{LOCAL, Member};
use crate::failure::{Failure, Reason};
use crate::inventory::{Inventory, InventorySlots, Releases};
use crate::matching::Join;
use crate::plan::Plan;
use crate::rules::{DynamicSourceRules, Membership};
use crate::store_errors::worst;
use crate::watch_template::WatchTemplate;

/// How one dynamic source is cached and matched.
pub(crate) struct DynamicSourcePlan {
    template: WatchTemplate,
    lookup: Lookup,
    pub(super) clusters_from: Option<usize>,
}

/// A [`Membership`] whose pointers have been resolved to capture slots.
enum Lookup {
    Search { kinds: Arc<KindFilter>, join: Join, controller_slot: Option<usize>, required: bool },
    Inventory(InventorySlots),
}

/// One dynamic source in one cluster.
pub struct DynamicSource {
    /// The source's name.
    pub name: String,
    /// The member cluster, or `None` for the local one.
    pub member: Option<Member>,
    /// The source's index among the dynamic ones.
    pub(super) index: usize,
    plan: Arc<Plan>,
    pub(super) children: DynamicReader,
    pub(super) releases: Option<Releases>,
    /// A search needs its kinds before any parent does, so that a standby has them too.
    _need: Option<Arc<Need>>,
}

impl DynamicSourcePlan {
    /// Adds what the source needs to the captures of the parents.
    pub(crate) fn new(
        rules: &DynamicSourceRules,
        template: WatchTemplate,
        parents: &mut Captures,
    ) -> Self {
        let mut captures = Captures::default();
        let lookup = match &rules.membership {
            Membership::AnyKind { kinds, matching, include_controlled, required } => {
                Lookup::Search {
                    kinds: kinds.clone(),
                    join: Join::new(matching, parents, &mut captures),
                    controller_slot: (!include_controlled)
                        .then(|| captures.add(controller_capture())),
                    required: *required,
                }
            }
            Membership::Inventory { format, at } => {
                Lookup::Inventory(InventorySlots::new(*format, at.as_ref(), parents))
            }
        };
        let clusters_from = rules.placement.from.clone().map(|at| parents.add(Capture::Value(at)));
        Self { template: WatchTemplate { captures: captures.0, ..template }, lookup, clusters_from }
    }

    /// The values in a parent that decide which children it has.
    pub(crate) fn match_keys(&self, parent: &Entry) -> Vec<String> {
        let captured = |slot: &usize| parent.captured(*slot).map(str::to_owned);
        let mut keys = match &self.lookup {
            Lookup::Search { join, .. } => join.upper_keys(parent),
            Lookup::Inventory(slots) => {
                slots.texts(parent).into_iter().map(str::to_owned).collect()
            }
        };
        keys.extend(self.clusters_from.iter().flat_map(captured));
        keys
    }
}

impl DynamicSource {
    pub(super) fn new(plan: &Arc<Plan>, index: usize, member: Option<&Member>) -> Self {
        let DynamicSourcePlan { template, lookup, .. } = &plan.dynamic_sources[index];
        let view = DynamicView::new(template.clone(), plan.rules.source_names(), false);
        let (need, releases) = match lookup {
            Lookup::Search { kinds, .. } => (Some(view.need_kinds(kinds, None)), None),
            Lookup::Inventory(slots) if slots.format == InventoryFormat::Helm => (
                None,
                Some(Releases::new(Releases::view(plan.rules.parent.namespaces.clone(), false))),
            ),
            Lookup::Inventory(_) => (None, None),
        };
        Self {
            name: plan.rules.dynamic_sources[index].name.clone(),
            member: member.cloned(),
            index,
            plan: plan.clone(),
            children: DynamicReader::new(view),
            releases,
            _need: need,
        }
    }

    /// The cluster's name.
    pub fn cluster(&self) -> &str {
        self.member.as_ref().map_or(LOCAL, |member| &member.name)
    }

    /// The views that must be filled: that of the children, and for Helm that of the releases.
    pub fn views(&self) -> impl Iterator<Item = &Arc<DynamicView>> {
        [&self.children.view].into_iter().chain(self.releases.as_ref().map(Releases::dynamic_view))
    }

    /// Where the children of these parents can be. Their groups must have been asked for.
    pub fn extent(&self, parents: &[Entry]) -> Extent {
        let namespace = |parent: &Entry| self.viewer(parent.key()).namespace().map(str::to_owned);
        let (selector, listed) = match self.lookup() {
            Lookup::Search { join, .. } => (join.common_selector(parents), None),
            Lookup::Inventory { .. } => (None, Some(self.children.looked_up())),
        };
        Extent {
            namespaces: parents.iter().map(namespace).collect(),
            selector: selector.unwrap_or_default(),
            listed,
            releases: self.releases.iter().flat_map(Releases::looked_up).collect(),
        }
    }

    /// The kinds and API groups that cannot be read, with those that access is refused to last.
    pub fn skipped(&self) -> Vec<Skipped> {
        let mut skipped = match (&self.lookup(), self.children.view.discovery()) {
            (Lookup::Search { kinds, .. }, Some(discovery)) => {
                skipped_groups(&discovery, kinds, false)
            }
            _ => Vec::new(),
        };
        let discovery_error = self.children.view.state().discovery_error.clone();
        skipped.extend(discovery_error.map(|cause| skip("*", "DiscoveryFailed", cause)));
        let nobody = Key::new("", "");
        for (key, kind) in self.views().flat_map(|view| view.kinds()) {
            skipped.extend(kind.unreadable.as_ref().map(|why| {
                skip(key.kind, why.reason(), self.viewer(&nobody).describe(&kind.resource, why))
            }));
        }
        skipped.sort_by_key(|one| one.reason == "Forbidden");
        skipped
    }

    /// Whether it is in a member that has stopped answering, and then whether that ever has.
    pub fn staleness(&self) -> Option<Freshness> {
        let state = self.children.view.state();
        let is_known = state.discovery.is_some();
        state.is_stale.then_some(if is_known { Freshness::Stale } else { Freshness::Unknown })
    }

    /// Returns why some kind that parents need is neither current nor given up, or why the plugins
    /// have refused every kind.
    pub fn error(&self) -> Option<Failure> {
        let mut failures = Vec::new();
        if let Lookup::Search { kinds, .. } = self.lookup() {
            let state = self.children.view.state();
            failures.extend(
                state.discovery.iter().flat_map(|found| undiscovered_built_in(found, kinds)),
            );
            let planned = state.kinds.values().filter(|kind| kind.view.is_some());
            let refusals: Option<Vec<_>> = planned.map(|kind| kind.failure.clone()).collect();
            failures.extend(refusals.into_iter().flatten());
        }
        for view in self.views().filter(|view| view.is_needed()) {
            let state = view.state();
            failures.extend(state.check_discovered(false).err());
            for (key, resource) in view.wanted() {
                let kind = state.kinds.get(&key);
                let phase = kind.and_then(|kind| Some(kind.view.as_ref()?.phase()));
                failures.extend(
                    match (kind.map(|kind| (&kind.unreadable, &kind.failure)), phase) {
                        (_, Some(Phase::Current | Phase::Absent)) => None,
                        (Some((Some(why), _)), _) => why.is_fatal(&resource).then(|| {
                            Failure::new(
                                Reason::WatchFailed,
                                self.viewer(&Key::new("", "")).describe(&resource, why),
                            )
                        }),
                        (Some((_, Some(failure))), None) => Some(failure.clone()),
                        _ => Some(Failure::new(
                            Reason::Syncing,
                            format!("{resource} is being listed"),
                        )),
                    },
                );
            }
        }
        worst(failures).map(|failure| in_source(&self.name, failure))
    }

    fn lookup(&self) -> &Lookup {
        &self.plan.dynamic_sources[self.index].lookup
    }

    fn crosses_namespaces(&self) -> bool {
        self.plan.rules.dynamic_sources[self.index].cross_namespace
    }

    fn viewer<'a>(&self, parent: &'a Key) -> Viewer<'a> {
        let reach = if self.crosses_namespaces() { Reach::Everywhere } else { Reach::Namespace };
        Viewer { parent, reach, tenant: None, is_member: self.member.is_some() }
    }

    pub(super) fn children_of(&self, parent: &Entry) -> Result<Children, Failure> {
        let viewer = self.viewer(parent.key());
        let mut children = match self.lookup() {
            Lookup::Search { kinds, join, controller_slot, required } => {
                let queries = join.child_queries(parent).map_err(|cause| {
                    let message = format!("{} has a malformed selector: {cause}", parent.key());
                    Failure::new(Reason::InvalidParent, message)
                })?;
                let (keys, queries): (Vec<_>, Vec<_>) =
                    queries.into_iter().map(|one| (one.key, one.query)).unzip();
                let (mut children, matched) =
                    self.children.search(&viewer, kinds, &queries, Vec::new())?;
                let is_searched = *required && children.freshness != Freshness::Unknown;
                for (_, key) in
                    keys.iter().enumerate().filter(|(at, _)| is_searched && !matched.contains(at))
                {
                    let message = format!("not found in source {}", self.name);
                    children.add(
                        Kind::new("", ""),
                        Key::new("", key),
                        PlaceholderState::Missing,
                        message,
                    );
                }
                children.objects.retain(|child| child.entry.uid() != parent.uid());
                controller_slot.inspect(|slot| children.drop_controlled(*slot));
                children
            }
            Lookup::Inventory(slots) => {
                self.inventory(slots, parent, &viewer)?.look_up(&self.children, &viewer)?
            }
        };
        // Flux's own Kustomization lists itself.
        children.objects.retain(|child| child.entry.uid() != parent.uid());
        Ok(children)
    }

    fn inventory(
        &self,
        slots: &InventorySlots,
        parent: &Entry,
        viewer: &Viewer,
    ) -> Result<Inventory, Failure> {
        let Some(releases) = &self.releases else {
            let kind = self.plan.rules.parent_kind();
            return Ok(match self.member {
                Some(_) => slots.read(kind, parent),
                None => slots.read_local(kind, parent),
            });
        };
        let name = slots.texts(parent).first().and_then(|text| text.parse::<Value>().ok());
        match (name.as_ref().and_then(Value::as_str), parent.key().namespace()) {
            (Some(name), Some(_)) => releases.inventory(viewer, name),
            _ => {
                let message =
                    "a Helm inventory needs a parent that has a namespace and names a release";
                Err(Failure::new(Reason::InvalidParent, message))
            }
        }
    }

    pub(super) fn concerned_by(&self, event: &DynamicEvent, parents: &View) -> Vec<Key> {
        match (event, self.lookup()) {
            (DynamicEvent::Kinds, _) => self.children.parents(),
            (DynamicEvent::Object(kind, child), Lookup::Inventory(_)) => {
                self.children.readers(kind, child.key())
            }
            (DynamicEvent::Object(_, child), Lookup::Search { join, .. }) => {
                let Some(query) = join.upper_query(child) else { return Vec::new() };
                let namespace = child.key().namespace().filter(|_| !self.crosses_namespaces());
                let stores = parents.stores(namespace);
                let found = stores.iter().flat_map(|store| store.find(&query, namespace).1);
                found.map(|parent| parent.key().clone()).collect()
            }
        }
    }

    pub(super) fn forget(&self, parent: &Key) {
        self.children.forget(parent);
        self.releases.iter().for_each(|releases| releases.forget(parent));
    }
}

pub(super) fn in_source(name: &str, Failure { reason, message }: Failure) -> Failure {
    Failure::new(reason, format!("source {name}: {message}"))
}
