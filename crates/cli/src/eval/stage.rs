//! One parent among the objects of a test case, to be computed as often as it takes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use json_patch::PatchOperation;
use serde_json::Value;
use tributary_cache::{Content, Entry, Key, Kind};
use tributary_engine::{Answers, Failure, Plan, Question};
use tributary_sandbox::Answer;

use super::definitions::Aggregation;
use super::members::Members;
use super::world::World;
use super::{answers, evaluate, kinds};
use crate::input::{self, Document};

/// All that an aggregator's result depends on, but for the Aggregation.
pub(crate) struct Scene {
    pub(crate) parent: Document,
    pub(crate) objects: Vec<Document>,
    pub(crate) clusters: Vec<Cluster>,
    pub(crate) answers: Vec<Document>,
    pub(crate) now: Timestamp,
}

/// A member cluster.
pub(crate) struct Cluster {
    pub(crate) name: String,
    /// Where it is described. It has the `labels`.
    pub(crate) entry: Document,
    /// `None` if it has never been listed.
    pub(crate) objects: Option<Vec<Document>>,
    pub(crate) is_stale: bool,
}

/// A scene, as clusters would hold it.
pub(crate) struct Stage {
    world: World,
    members: Members,
    answers: BTreeMap<Question, Answer>,
    parent: Document,
    kind: Kind,
    key: Key,
    now: Timestamp,
}

/// What the host would write.
pub(crate) struct Write {
    /// The parent after it.
    pub(crate) parent: Value,
    pub(crate) wake_up: Option<Duration>,
    patches: Vec<String>,
}

impl Stage {
    /// The scene's parent must be of the plan's kind.
    pub(crate) fn new(scene: &Scene, crds: &[Document], plan: &Arc<Plan>) -> anyhow::Result<Self> {
        let (parent, kind) = (scene.parent.clone(), plan.rules().parent_kind().clone());
        let documents = crds.iter().chain(&scene.objects).chain([&parent]).cloned().collect();
        let aggregation = Aggregation { name: String::new(), plan: plan.clone() };
        let world = World::new(documents, &[aggregation], None)?;
        world.note_guessed_scope(plan.rules(), "give the parent one or add its CRD to the folder");
        let namespace = match world.resource(&kind)?.namespaced {
            true => kinds::namespace(&parent.value).unwrap_or("default"),
            false => "",
        };
        let endpoints = plan.rules().prometheus.keys().map(String::as_str).collect();
        Ok(Self {
            members: Members::staged(&scene.clusters, &world)?,
            answers: answers::parse(&scene.answers, endpoints, scene.now)?,
            key: Key::new(namespace, parent.name().unwrap_or_default()),
            now: scene.now,
            world,
            parent,
            kind,
        })
    }

    /// Computes the parent and changes nothing. It also returns the queries that had no answer.
    pub(crate) fn compute(
        &self,
        plan: &Arc<Plan>,
    ) -> anyhow::Result<(Result<Write, Failure>, Vec<Question>)> {
        let script = Arc::new(Script { known: self.answers.clone(), open: Mutex::default() });
        let engine = evaluate::engine(plan, &self.world, &self.members)?;
        let engine = Arc::new(engine.with_answers(script.clone()));
        let parent = engine.parent(self.find_parent(engine.parents().all())?);
        let resource = self.world.resource(&self.kind)?;
        let computed = engine.compute(&parent, self.now);
        let write = match computed.and_then(|it| evaluate::plan(it, &parent, &resource, self.now)) {
            Ok((patches, wake_up)) => Ok(Write { parent: self.after(&patches)?, wake_up, patches }),
            Err(failure) => Err(failure),
        };
        Ok((write, script.open.lock().unwrap_or_else(PoisonError::into_inner).split_off(0)))
    }

    /// Lets a write land.
    pub(crate) fn apply(&mut self, write: &Write) -> anyhow::Result<()> {
        self.parent.value = write.parent.clone();
        write.patches.iter().try_for_each(|patch| self.world.patch(&self.kind, &self.key, patch))
    }

    fn find_parent(&self, parents: Vec<Arc<Entry>>) -> Result<Arc<Entry>, input::Error> {
        let cause = match parents.into_iter().find(|entry| *entry.key() == self.key) {
            Some(entry) if *entry.content() != Content::Omitted => return Ok(entry),
            Some(_) => "a transform leaves this parent out, so it is never computed",
            None => "the Aggregation's namespaces and selector do not admit this parent",
        };
        Err(self.parent.error_at("", cause))
    }

    /// The patches were planned from this very object, so their tests would all pass.
    fn after(&self, patches: &[String]) -> anyhow::Result<Value> {
        let mut parent = self.parent.value.clone();
        for patch in patches {
            let mut operations: Vec<PatchOperation> = serde_json::from_str(patch)?;
            operations.retain(|operation| !matches!(operation, PatchOperation::Test(_)));
            json_patch::patch(&mut parent, &operations)?;
        }
        Ok(parent)
    }
}

struct Script {
    known: BTreeMap<Question, Answer>,
    open: Mutex<Vec<Question>>,
}

impl Answers for Script {
    fn ask(&self, _: &Key, question: &Question) -> Answer {
        self.known.get(question).cloned().unwrap_or_else(|| {
            self.open.lock().unwrap_or_else(PoisonError::into_inner).push(question.clone());
            Answer::Pending
        })
    }
}
