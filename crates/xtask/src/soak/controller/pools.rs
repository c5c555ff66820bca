//! Changes the Pools at random, disturbs their children, and puts foreign objects in the way.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Instant;

use anyhow::{Result, ensure};
use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tributary_testkit::{Client, Error, Resource, try_wait_for};

use super::history::{History, Spec};
use super::{CONFIG_MAPS, POOLS, name, pool_of};
use crate::soak::cluster::{NAMESPACE, SENTINEL, api_version};

/// A conflict holds back a Pool's deletions, so most Pools must have none.
const POOLS_PER_FOREIGN_OBJECT: usize = 4;

pub(in crate::soak) struct Pools {
    pub(super) pools: Resource,
    pub(super) config_maps: Resource,
    client: Client,
    count: usize,
    /// The controller of some foreign objects.
    other_owner: Value,
    barriers: AtomicU8,
    /// It is locked for the whole of a change, so that no two overlap.
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) histories: HashMap<String, History>,
    /// The foreign objects as they were created, the oldest first.
    pub(super) foreign: VecDeque<Value>,
    pub(super) foreign_created: usize,
    /// The names of those that were no longer the same when the soak came to delete them.
    pub(super) foreign_changed: Vec<String>,
}

impl Pools {
    pub(super) fn create(client: &Client, count: usize) -> Result<Self> {
        let uid = client.resource("v1", "Namespace", "").get(NAMESPACE)?["metadata"]["uid"].take();
        let pools = Self {
            pools: client.resource(&api_version(), "Pool", NAMESPACE),
            config_maps: client.resource("v1", "ConfigMap", NAMESPACE),
            client: client.clone(),
            count,
            other_owner: json!({
                "apiVersion": "v1",
                "kind": "Namespace",
                "name": NAMESPACE,
                "uid": uid,
                "controller": true,
            }),
            barriers: AtomicU8::new(0),
            state: Mutex::default(),
        };
        for pool in (0..count).map(pool_name) {
            let children = ('a'..='c').map(|letter| (format!("{pool}-{letter}"), 0)).collect();
            pools.write(&mut pools.state(), &pool, Spec { children, fails: false })?;
        }
        Ok(pools)
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Makes one change that concerns one child's name.
    pub(in crate::soak) fn change(&self, rng: &mut Rng) -> Result<(), Error> {
        let child = format!("{}-{}", pool_name(rng.usize(..self.count)), rng.char('a'..='f'));
        let state = &mut *self.state();
        let is_foreign = state.foreign.iter().any(|object| name(object) == child);
        match rng.u8(..100) {
            0..2 => self.replace_pool(state, pool_of(&child), rng),
            2..7 if !is_foreign => self.delete_child(state, &child),
            7..12 if !is_foreign => {
                let edit = json!({"data": {"value": "edited"}});
                unless_absent(self.config_maps.merge_patch(&child, &edit))
            }
            // If the ConfigMaps' watch lags, the operator then acts on a child that is gone.
            12..30 if !is_foreign => {
                self.delete_child(state, &child)?;
                self.create_foreign(state, &child, rng)?;
                self.change_spec(state, &child, rng)
            }
            _ => self.change_spec(state, &child, rng),
        }
    }

    /// Deletes a Pool, and creates another of its name.
    pub(in crate::soak) fn recreate_pool(&self, rng: &mut Rng) -> Result<(), Error> {
        self.replace_pool(&mut self.state(), &pool_name(rng.usize(..self.count)), rng)
    }

    /// Returns once the operator has seen every earlier change to a Pool and to a ConfigMap.
    pub(in crate::soak) fn barrier(&self) -> Result<()> {
        let (child, value) =
            (format!("{SENTINEL}-a"), self.barriers.fetch_add(1, Ordering::Relaxed));
        let await_child = || {
            try_wait_for("the Controller to write the sentinel's child", || {
                let data = &self.config_maps.get(&child)?["data"];
                ensure!(data["value"].as_str() == Some(&value.to_string()), "{data}");
                Ok(())
            })
        };
        let spec = Spec { children: [(child.clone(), value)].into(), fails: false };
        self.write(&mut self.state(), SENTINEL, spec)?;
        await_child()?;
        self.delete_child(&mut self.state(), &child)?;
        await_child()
    }

    /// Adds, changes or removes a child, and sometimes makes the plugin fail until the next change.
    fn change_spec(&self, state: &mut State, child: &str, rng: &mut Rng) -> Result<(), Error> {
        let pool = pool_of(child);
        let mut children = state.histories[pool].latest().children;
        if rng.u8(..5) < 2 && children.len() > 1 {
            children.remove(child);
        } else {
            children.insert(child.to_owned(), rng.u8(..10));
        }
        self.write(state, pool, Spec { children, fails: rng.u8(..10) == 0 })
    }

    fn write(&self, state: &mut State, pool: &str, spec: Spec) -> Result<(), Error> {
        let children =
            spec.children.iter().map(|(name, value)| config_map(name, &value.to_string()));
        let mut object = json!({
            "apiVersion": api_version(),
            "kind": "Pool",
            "metadata": {"name": pool, "namespace": NAMESPACE},
            "spec": {"children": children.collect::<Vec<_>>()},
        });
        if spec.fails {
            object["spec"]["error"] = "the spec says so".into();
        }
        let sent = Instant::now();
        let outcome = self.client.apply(&object).map(drop);
        let history = state.histories.entry(pool.to_owned()).or_default();
        history.note_write(spec, sent, outcome.is_ok().then(Instant::now));
        outcome
    }

    /// After a deletion in the foreground, the Pool may stay away until its next change.
    fn replace_pool(&self, state: &mut State, pool: &str, rng: &mut Rng) -> Result<(), Error> {
        let policy = if rng.bool() { "Background" } else { "Foreground" };
        let path = format!("/apis/{}/namespaces/{NAMESPACE}/{POOLS}/{pool}", api_version());
        let (sent, options) = (Instant::now(), json!({"propagationPolicy": policy}));
        let outcome = self.client.request("DELETE", &path, Some(("application/json", &options)));
        let history = state.histories.entry(pool.to_owned()).or_default();
        history.note_deletion(sent);
        let spec = history.latest();
        unless_absent(outcome)?;
        self.write(state, pool, spec)
    }

    fn delete_child(&self, state: &mut State, child: &str) -> Result<(), Error> {
        let sent = Instant::now();
        let outcome = self.config_maps.delete(child);
        state.histories.entry(pool_of(child).to_owned()).or_default().note_deletion(sent);
        unless_absent(outcome)
    }

    /// Creates an object with a child's name and labels, unless the operator is quicker.
    fn create_foreign(&self, state: &mut State, child: &str, rng: &mut Rng) -> Result<(), Error> {
        let mut object = config_map(child, "foreign");
        if rng.bool() {
            object["metadata"]["ownerReferences"] = json!([self.other_owner]);
        }
        match self.client.create(&object) {
            Err(error) if error.code == Some(409) => return Ok(()),
            created => state.foreign.push_back(created?),
        }
        state.foreign_created += 1;
        if state.foreign.len() <= self.count.div_ceil(POOLS_PER_FOREIGN_OBJECT) {
            return Ok(());
        }
        let oldest = state.foreign.pop_front().unwrap_or_default();
        let unchanged = json!({"resourceVersion": oldest["metadata"]["resourceVersion"]});
        let options = json!({"preconditions": unchanged});
        let path = format!("/api/v1/namespaces/{NAMESPACE}/{CONFIG_MAPS}/{}", name(&oldest));
        match self.client.request("DELETE", &path, Some(("application/json", &options))) {
            Err(error) if matches!(error.code, Some(404 | 409)) => {
                state.foreign_changed.push(name(&oldest).to_owned());
                Ok(())
            }
            outcome => outcome.map(drop),
        }
    }
}

fn config_map(name: &str, value: &str) -> Value {
    let metadata = json!({"name": name, "labels": {"pool": pool_of(name)}});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"value": value}})
}

fn pool_name(number: usize) -> String {
    format!("pool-{number}")
}

fn unless_absent(outcome: Result<Value, Error>) -> Result<(), Error> {
    match outcome {
        Err(error) if error.code == Some(404) => Ok(()),
        outcome => outcome.map(drop),
    }
}
