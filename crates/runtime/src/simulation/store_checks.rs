//! Checks a reconciler's stores and plugin calls against the model (guarantees 1 to 4).
//!
//! The model keeps every state that an object has been in, including its absence. A store must show
//! one of those states. It must not be earlier than a state that the store has already shown, or
//! than the result of an acknowledged write. This one rule detects old versions, deleted objects
//! that return, partly published lists and lost writes.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tributary_cache::{Content, Entry, Event, ListEpoch, Phase, Subscription, ViewStore};
use tributary_reconcile::{Reconcile, Reconciler};

use super::aggregate::{Members, transform_revision};
use super::model::Model;
use super::object::{Id, Kind, Object};
use super::recorder::{Case, Recorder};
use super::scenario::{Scenario, Versions};
use super::status_checks;

/// For each object, an index into its entry in [`Model::states`].
type Positions = BTreeMap<Id, usize>;

pub(super) struct StoreChecker {
    reconciler: Weak<Reconciler>,
    revision: u64,
    reached: Positions,
    /// What the stores hold, and the state that each entry stands for.
    held: BTreeMap<Id, (Entry, Arc<Object>)>,
    /// The writes that were acknowledged since the last [`Self::check_writes`].
    acknowledged: Vec<Arc<Object>>,
    /// The list epoch of each parent's store at that last check.
    epochs: BTreeMap<Id, ListEpoch>,
    _subscriptions: Vec<Subscription>,
}

/// What the parents' store showed of one parent when a patch was sent.
pub(super) struct CachedParent {
    epoch: ListEpoch,
    object: Option<Arc<Object>>,
}

impl StoreChecker {
    pub(super) fn current_positions(model: &Model) -> Positions {
        model.states.iter().map(|(id, states)| (*id, states.len() - 1)).collect()
    }

    /// No store may show a state from before `start`. `listener` gets every event of the stores.
    pub(super) fn new(
        reconciler: &Arc<Reconciler>,
        revision: u64,
        start: Positions,
        listener: impl Fn(Kind, &Event) + Clone + Send + Sync + 'static,
    ) -> Self {
        let views = [reconciler.parents()]
            .into_iter()
            .chain(reconciler.source_views().iter().map(|source| &source.view));
        let subscriptions = views.zip(Kind::ALL).map(|(view, kind)| {
            let listener = listener.clone();
            view.subscribe(move |event| listener(kind, event))
        });
        Self {
            reconciler: Arc::downgrade(reconciler),
            revision,
            reached: start,
            held: BTreeMap::new(),
            acknowledged: Vec::new(),
            epochs: BTreeMap::new(),
            _subscriptions: subscriptions.collect(),
        }
    }

    pub(super) fn held(&self, id: Id) -> Option<Arc<Object>> {
        self.held.get(&id).map(|(_, object)| object.clone())
    }

    /// The store that holds an object, once it has been listed.
    fn store(&self, id: Id) -> Option<Arc<ViewStore>> {
        let reconciler = self.reconciler.upgrade()?;
        let view = match id.kind {
            Kind::Parent => reconciler.parents(),
            kind => &reconciler.source_views().get(kind as usize - 1)?.view,
        };
        let store = Arc::clone(view.stores(Some(id.namespace)).first()?);
        let is_listed = store.read().resource().is_some();
        is_listed.then_some(store)
    }

    /// Advances an object's position to the state that its store shows now.
    fn advance(&mut self, model: &Model, id: Id) -> Result<()> {
        let scenario = &model.scenario;
        let Some(store) = self.store(id) else { return Ok(()) };
        let (key, store) = (id.key(), store.read());
        let version = store.version(&key).map(|version| Model::parse_version(&version.to_string()));
        let is_shown = |state: &Option<Arc<Object>>| {
            state.as_ref().filter(|object| scenario.selects(object)).map(|object| object.version)
                == version
        };
        // Until a store detects a restore, it can mix states from before and after it.
        let from = if model.restored { 0 } else { self.reached[&id] };
        let states = &model.states[&id];
        let Some(ahead) = states[from..].iter().position(is_shown) else {
            let [now, before] = [version, states[from].as_ref().map(|object| object.version)];
            bail!("the store has {id} at {now:?}, but had reached {before:?}");
        };
        self.reached.insert(id, from + ahead);
        let Some(held) = store.get(&key).zip(states[from + ahead].clone()) else {
            self.held.remove(&id);
            return Ok(());
        };
        let is_known =
            |known: &(Entry, Arc<Object>)| known.0 == held.0 && Arc::ptr_eq(&known.1, &held.1);
        if !self.held.get(&id).is_some_and(is_known) {
            if !self.is_entry_of(scenario, &held.0, &held.1) {
                bail!("the store has {:?} for {}", held.0, held.1.text);
            }
            self.held.insert(id, held);
        }
        Ok(())
    }

    /// Whether an entry equals the object after exactly one call of this revision's transform.
    fn is_entry_of(&self, scenario: &Scenario, entry: &Entry, object: &Object) -> bool {
        let (spec, transforms) = (&object.json["spec"], scenario.transforms(object.id.kind));
        let content_fits = match entry.content() {
            // A Controller's child is cached as a record. Each call checks what is shown of it.
            _ if scenario.policy.is_some() && object.id.kind == Kind::Child => true,
            Content::Shown(text) => {
                let shown: Value = serde_json::from_str(&text.to_string()).unwrap();
                let marker = transforms.then(|| transform_revision(self.revision));
                shown["spec"] == *spec
                    && shown["transformed"].as_u64() == marker
                    && !(transforms && spec["mode"].is_string())
            }
            Content::Omitted => transforms && spec["mode"] == "hidden",
            Content::Failed(_) => transforms,
        };
        content_fits && entry.uid() == object.uid() && *entry.labels() == object.labels
    }

    pub(super) fn check_stores(&mut self, model: &Model, recorder: &mut Recorder, kind: Kind) {
        let result = kind.ids().try_for_each(|id| self.advance(model, id));
        recorder.check(result.context("never backwards"));
    }

    pub(super) fn check_event(
        &mut self,
        model: &Model,
        recorder: &mut Recorder,
        kind: Kind,
        event: &Event,
    ) {
        if let Event::Changed { old: Some(old), new: None } = event
            && let Some(store) = self.store(Id::of(kind, old.key()))
            && kind != Kind::Parent
            && *store.read().phase() == Phase::Syncing
        {
            recorder.record(Case::DeleteFoundByRelist, old.key());
        }
        self.check_stores(model, recorder, kind);
    }

    /// Checks that the aggregator got everything that the stores hold for this parent, and that
    /// those stores are current.
    pub(super) fn check_call(
        &self,
        scenario: &Scenario,
        revision: u64,
        parent: &Value,
        members: &Members,
    ) -> Result<()> {
        let is_current = self.are_sources_current(scenario, parent);
        let expected = status_checks::members(scenario, parent, |id| {
            let (entry, object) = self.held.get(&id)?;
            let failed = matches!(entry.content(), Content::Failed(_));
            (!entry.is_omitted()).then(|| (object.clone(), failed))
        });
        ensure!(revision == self.revision, "revision {revision} is still called");
        ensure!(is_current, "no partial view: a source is not current");
        ensure!(
            expected.as_ref() == Some(members),
            "no partial view: got {members:?}, and not {expected:?}"
        );
        Ok(())
    }

    pub(super) fn are_sources_current(&self, scenario: &Scenario, parent: &Value) -> bool {
        let sources = scenario.kinds()[1..].iter().flat_map(|kind| kind.ids());
        sources
            .filter(|id| {
                scenario.cross_namespace || parent["metadata"]["namespace"] == id.namespace
            })
            .all(|id| self.store(id).is_some_and(|store| *store.read().phase() == Phase::Current))
    }

    pub(super) fn epoch(&self, id: Id) -> Option<ListEpoch> {
        Some(self.store(id)?.read().epoch())
    }

    pub(super) fn cached_parent(&self, id: Id) -> Option<CachedParent> {
        Some(CachedParent { epoch: self.epoch(id)?, object: self.held(id) })
    }

    /// Records the races that a write's response has run into by the time it reaches the controller.
    pub(super) fn acknowledge(
        &mut self,
        scenario: &Scenario,
        recorder: &mut Recorder,
        written: &Arc<Object>,
        before: CachedParent,
    ) {
        let Some(now) = self.cached_parent(written.id) else { return };
        let races = [
            (Case::ResponseAcrossRelist, before.epoch != now.epoch),
            (Case::ResponseAfterDelete, now.object.is_none()),
            (Case::ResponseDeselected, !scenario.selects(written)),
            (Case::OpaqueVersion, scenario.versions == Versions::Opaque),
            (
                Case::ResponseAfterNewerEvent,
                now.object.as_ref().is_some_and(|object| object.version > written.version),
            ),
            (
                Case::ResponseWithForeignEdit,
                now.object.is_some_and(|object| {
                    object.version < written.version && object.json["spec"] != written.json["spec"]
                }),
            ),
        ];
        for (case, _) in races.into_iter().filter(|(_, happened)| *happened) {
            recorder.record(case, written);
        }
        self.acknowledged.push(written.clone());
    }

    /// Checks that the stores hold every acknowledged write, unless there was a relist in between
    /// or versions cannot be compared. No reconcile may be running.
    pub(super) fn check_writes(&mut self, model: &Model, recorder: &mut Recorder) {
        if model.scenario.versions == Versions::Opaque || model.restored {
            return;
        }
        let epochs: BTreeMap<_, _> = Kind::Parent
            .ids()
            .filter_map(|id| {
                let store = self.store(id)?;
                let store = store.read();
                (*store.phase() == Phase::Current).then(|| (id, store.epoch()))
            })
            .collect();
        for written in std::mem::take(&mut self.acknowledged) {
            let id = written.id;
            if epochs.get(&id).is_some_and(|epoch| self.epochs.get(&id) == Some(epoch)) {
                let mut states = model.states[&id]
                    .iter()
                    .map(|state| state.as_ref().map(|object| object.version));
                let at = states.position(|version| version == Some(written.version)).unwrap();
                self.reached.insert(id, at.max(self.reached[&id]));
                recorder.check(self.advance(model, id).context("read your writes"));
                recorder.record(Case::WriteFoundInStore, written);
            }
        }
        self.epochs = epochs;
    }

    /// Checks that the stores hold exactly what the server does.
    pub(super) fn check_at_rest(&self, model: &Model, recorder: &mut Recorder) {
        let scenario = &model.scenario;
        for id in scenario.kinds().iter().flat_map(|kind| kind.ids()) {
            let stored = model.get(id).filter(|object| scenario.selects(object));
            let [held, stored] =
                [self.held(id), stored].map(|state| state.map(|object| object.version));
            if held != stored {
                let cause = format!("the store has {id} at {held:?}, and the server at {stored:?}");
                recorder.fail(format!("convergence: {cause}"));
            }
        }
    }
}
