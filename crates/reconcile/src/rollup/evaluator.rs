//! Finds the children of the Rollups of one namespace.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use tributary_cache::{Account, Query, Subscription};
use tributary_client::{GroupKind, Key, Kind, Resource, Selector};

use super::access::Audience;
use super::rules::{RollupRules, Selection};
use super::views::{CONTROLLER_SLOT, RollupViews, inventory_of};
use crate::dynamic::{
    Child, Children, DynamicEvent, DynamicReader, KindFilter, KindPattern, PlaceholderState, Reach,
    Tenant, Viewer,
};
use crate::failure::{Failure, Reason};
use crate::inventory::{Inventory, Reference, Releases};
use crate::plugin::Resolver;
use crate::reconcile::{Requeue, Trigger};
use crate::store_errors::worst;

/// Computes the Rollups of one namespace, and knows which of them each change concerns.
pub struct RollupEvaluator {
    namespace: String,
    pub(super) audience: Audience,
    pub(super) resolve: Resolver,
    children: DynamicReader,
    whole: DynamicReader,
    owners: DynamicReader,
    releases: Releases,
    account: Arc<Account>,
    /// What each Rollup that has a selector looks for.
    selectors: Mutex<HashMap<Key, Search>>,
    /// For each Rollup, a hash of its plugin and config, and the kinds that have passed its `check`.
    pub(super) checked: Mutex<HashMap<Key, (blake3::Hash, BTreeSet<Kind>)>>,
}

struct Search {
    selector: Selector,
    kinds: Arc<KindFilter>,
    service_account: Option<String>,
    /// A plugin other than `health` can show when it was called, and so that some object changed.
    shows_calls: bool,
}

impl RollupEvaluator {
    /// `resolve` finds a Rollup's plugin. It may fail with a [`Failure`], to choose the reason.
    pub fn new(
        views: &RollupViews,
        namespace: &str,
        audience: Audience,
        resolve: Resolver,
    ) -> Self {
        Self {
            namespace: namespace.to_owned(),
            audience,
            resolve,
            children: DynamicReader::new(views.children.clone()),
            whole: DynamicReader::new(views.whole.clone()),
            owners: DynamicReader::new(views.owners.clone()),
            releases: Releases::new(views.releases.clone()),
            account: Arc::default(),
            selectors: Mutex::default(),
            checked: Mutex::default(),
        }
    }

    /// Charges what it tracks to this account. While that is stopped, no Rollup is computed.
    pub fn with_account(self, account: Arc<Account>) -> Self {
        self.readers().into_iter().for_each(|reader| reader.charge_to(&account));
        Self { account, ..self }
    }

    /// Calls `requeue` with the Rollups that a change concerns, until the result is dropped.
    pub fn subscribe(self: &Arc<Self>, requeue: &Requeue) -> Vec<Subscription> {
        let subscriptions = self.readers().into_iter().enumerate().map(|(position, reader)| {
            let (evaluator, requeue) = (self.clone(), requeue.clone());
            reader.view.subscribe(move |event| {
                let rollups = evaluator.concerned_by(evaluator.readers()[position], event);
                if !rollups.is_empty() {
                    requeue(rollups, Trigger::Inputs);
                }
            })
        });
        subscriptions.chain([self.releases.subscribe(requeue)]).collect()
    }

    /// Drops all that is tracked for a Rollup.
    pub fn forget(&self, rollup: &Key) {
        self.readers().into_iter().for_each(|reader| reader.forget(rollup));
        self.releases.forget(rollup);
        self.selectors.lock().remove(rollup);
        self.checked.lock().remove(rollup);
        if let Audience::Tenant(access) = &self.audience {
            access.forget(rollup);
        }
    }

    pub(super) fn was_revoked(&self, rollup: &Key) -> bool {
        matches!(&self.audience, Audience::Tenant(access) if access.was_revoked(rollup))
    }

    /// The children of a Rollup, as its plugin will see them. This also makes the views ask for the
    /// kinds that are needed. It fails with the reason `Syncing` while those are being listed.
    pub fn children(&self, rollup: &Key, rules: &RollupRules) -> Result<Children, Failure> {
        if self.account.stop_cause().is_some() {
            self.forget(rollup);
            let message =
                "the inventories of this namespace's Rollups outgrew the operator's memory";
            return Err(Failure::new(Reason::CacheLimitExceeded, message));
        }
        let viewer = self.viewer(rollup, rules);
        if let Some(tenant) = viewer.tenant {
            tenant.access.forget(rollup);
            // One review is always needed. Otherwise a review that fails would give away that some
            // object matches.
            viewer.denial(&Resource::namespaced(Kind::new("v1", "Pod"), "pods"))?;
        }
        self.forget_what_is_unused(rollup, rules);
        let mut children = match &rules.selection {
            Selection::Labels(selector) => self.search(&viewer, rules, selector)?,
            Selection::InventoryOf(owner) => {
                self.look_up(&viewer, rules, self.inventory(&viewer, owner)?)?
            }
            Selection::HelmRelease(name) => {
                self.look_up(&viewer, rules, self.releases.inventory(&viewer, name)?)?
            }
            Selection::Objects(objects) => {
                self.look_up(&viewer, rules, self.with_inventories(&viewer, objects)?)?
            }
        };
        self.add_expectations(&viewer, rules, &mut children)?;
        if !rules.plugin.is_health() {
            children.objects = self.whole_objects(&viewer, &children.objects)?;
        }
        Ok(children)
    }

    fn readers(&self) -> [&DynamicReader; 3] {
        [&self.children, &self.whole, &self.owners]
    }

    fn concerned_by(&self, reader: &DynamicReader, event: &DynamicEvent) -> Vec<Key> {
        let DynamicEvent::Object(kind, object) = event else { return reader.parents() };
        let is_near = object.key().namespace() == Some(&self.namespace);
        if !is_near && !matches!(self.audience, Audience::User) {
            return Vec::new();
        }
        let mut rollups = reader.readers(kind, object.key());
        if is_near && std::ptr::eq(reader, &self.children) {
            let selectors = self.selectors.lock();
            let selecting = selectors.iter().filter(|(rollup, search)| {
                search.selector.matches(object.labels()) && !self.is_hidden(rollup, search, kind)
            });
            rollups.extend(selecting.map(|(rollup, _)| rollup.clone()));
        }
        rollups
    }

    /// Whether the changes of a kind must not call a Rollup's plugin.
    fn is_hidden(&self, rollup: &Key, search: &Search, kind: &GroupKind) -> bool {
        let (Audience::Tenant(access), true) = (&self.audience, search.shows_calls) else {
            return false;
        };
        let discovery = self.children.view.discovery().unwrap_or_default();
        discovery.resources.get(kind).is_some_and(|resource| {
            !search.kinds.covers(resource)
                || access.denial(rollup, search.service_account.as_deref(), resource) != Ok(None)
        })
    }

    fn viewer<'a>(&'a self, rollup: &'a Key, rules: &'a RollupRules) -> Viewer<'a> {
        let service_account = rules.service_account.as_deref();
        let (reach, tenant) = match &self.audience {
            Audience::Tenant(access) => {
                (Reach::NamespaceOnly, Some(Tenant { access: &**access, service_account }))
            }
            Audience::UserAsRollup => (Reach::NamespaceOnly, None),
            Audience::User => (Reach::Everywhere, None),
        };
        Viewer { parent: rollup, reach, tenant, is_member: false }
    }

    /// Lets go of what only an earlier spec needed.
    fn forget_what_is_unused(&self, rollup: &Key, rules: &RollupRules) {
        if !matches!(rules.selection, Selection::Labels(_)) {
            self.selectors.lock().remove(rollup);
        }
        if !matches!(rules.selection, Selection::InventoryOf(_) | Selection::Objects(_)) {
            self.owners.forget(rollup);
        }
        if !matches!(rules.selection, Selection::HelmRelease(_)) {
            self.releases.forget(rollup);
        }
        if rules.plugin.is_health() {
            self.whole.forget(rollup);
        }
    }

    fn search(
        &self,
        viewer: &Viewer,
        rules: &RollupRules,
        selector: &Selector,
    ) -> Result<Children, Failure> {
        let search = Search {
            selector: selector.clone(),
            kinds: rules.kinds.clone(),
            service_account: rules.service_account.clone(),
            shows_calls: !rules.plugin.is_health(),
        };
        self.selectors.lock().insert(viewer.parent.clone(), search);
        let viewer = Viewer { reach: Reach::NamespaceOnly, ..*viewer };
        let queries = [Query::Selector(selector.clone())];
        let (mut children, _) =
            self.children.search(&viewer, &rules.kinds, &queries, Vec::new())?;
        children.drop_controlled(CONTROLLER_SLOT);
        if !rules.plugin.is_health() {
            // With every answer at hand, the arrival of one cannot give away that an object matches.
            let discovery = self.children.view.discovery().unwrap_or_default();
            let covered = discovery.resources.values().filter(|one| rules.kinds.covers(one));
            worst(covered.filter_map(|one| viewer.denial(one).err())).map_or(Ok(()), Err)?;
        }
        for kind in &rules.kinds.include {
            if let Some((kind, why)) = self.denied(&viewer, kind)? {
                children.add(kind, Key::new("", ""), PlaceholderState::Unknown, why);
            }
        }
        Ok(children)
    }

    fn look_up(
        &self,
        viewer: &Viewer,
        rules: &RollupRules,
        mut inventory: Inventory,
    ) -> Result<Children, Failure> {
        inventory.references.retain(|one| rules.kinds.admits(one.kind.group(), &one.kind.kind));
        inventory.look_up(&self.children, viewer)
    }

    fn inventory(&self, viewer: &Viewer, owner: &Reference) -> Result<Inventory, Failure> {
        let mut found = self.owners.get(viewer, &[owner.clone().or_in(Some(&self.namespace))])?;
        let Some(Child { resource, entry }) = found.objects.pop() else {
            // Whatever its kind, an owner that cannot be read hides all the children.
            for placeholder in &mut found.placeholders {
                if placeholder.state == PlaceholderState::Unreadable {
                    placeholder.state = PlaceholderState::Unknown;
                }
            }
            return Ok(Inventory::of_unseen(found));
        };
        let mut inventory = inventory_of(&resource.kind, &entry).unwrap_or_else(|| {
            let (mut none, message) = (
                Inventory::new(Vec::new()),
                "it has no inventory of Flux, Argo CD or Crossplane yet",
            );
            none.add_problem(&resource.kind, entry.key(), PlaceholderState::Progressing, message);
            none
        });
        // Flux's own Kustomization lists itself.
        inventory.references.retain(|one| {
            (one.kind.group_kind(), one.namespace.as_deref(), &*one.name)
                != (resource.kind.group_kind(), entry.key().namespace(), entry.key().name())
        });
        Ok(inventory)
    }

    /// Kubernetes' own kinds have no inventories, so they are not read a second time for one.
    fn with_inventories(
        &self,
        viewer: &Viewer,
        objects: &[Reference],
    ) -> Result<Inventory, Failure> {
        let mut all = Inventory::new(objects.to_vec());
        let custom: Vec<_> =
            objects.iter().filter(|one| !one.kind.is_built_in()).cloned().collect();
        for Child { resource, entry } in self.owners.get(viewer, &custom)?.objects {
            if let Some(inventory) = inventory_of(&resource.kind, &entry) {
                all.references.extend(inventory.references);
                all.problems.extend(inventory.problems);
            }
        }
        Ok(all)
    }

    fn add_expectations(
        &self,
        viewer: &Viewer,
        rules: &RollupRules,
        children: &mut Children,
    ) -> Result<(), Failure> {
        for (kind, min) in &rules.expect {
            let all = children.objects.iter().chain(&children.controlled);
            let count = all
                .filter(|one| kind.matches(one.resource.kind.group(), &one.resource.kind.kind))
                .count();
            if count >= *min {
                continue;
            }
            let (kind, state, message) = match self.denied(viewer, kind)? {
                Some((kind, why)) => (kind, PlaceholderState::Unknown, why),
                None => (
                    Kind::new("", &kind.kind),
                    PlaceholderState::Missing,
                    format!("expected at least {min}, and found {count}"),
                ),
            };
            if !children
                .placeholders
                .iter()
                .any(|known| (&known.kind, &known.message) == (&kind, &message))
            {
                children.add(kind, Key::new("", ""), state, message);
            }
        }
        Ok(())
    }

    /// Returns a kind that the spec names and the Rollup may not list, with the cause. If several API
    /// groups have a kind of that name, it is enough to be allowed one.
    fn denied(
        &self,
        viewer: &Viewer,
        pattern: &KindPattern,
    ) -> Result<Option<(Kind, String)>, Failure> {
        let (discovery, mut denied) = (self.children.view.discovery().unwrap_or_default(), None);
        for (kind, resource) in &discovery.resources {
            if resource.namespaced && pattern.matches(kind.group(), kind.kind()) {
                let Some(why) = viewer.denial(resource)? else { return Ok(None) };
                denied.get_or_insert((resource.kind.clone(), why));
            }
        }
        Ok(denied)
    }

    fn whole_objects(&self, viewer: &Viewer, children: &[Child]) -> Result<Vec<Child>, Failure> {
        let reference = |Child { resource, entry }: &Child| Reference {
            kind: resource.kind.clone(),
            namespace: entry.key().namespace().map(str::to_owned),
            name: entry.key().name().to_owned(),
        };
        let found = self.whole.get(viewer, &children.iter().map(reference).collect::<Vec<_>>())?;
        match found.placeholders.first() {
            None => Ok(found.objects),
            // The two watches disagree for a moment. The one that is behind will queue the Rollup.
            Some(one) if one.state == PlaceholderState::Missing => {
                Err(Failure::new(Reason::Syncing, format!("{} is being read", one.name())))
            }
            Some(one) => Err(Failure::new(Reason::WatchFailed, &one.message)),
        }
    }
}
