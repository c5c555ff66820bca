//! Tasks as they pass between calls. A partial result names every task, and a call's output is
//! limited, so each state and the start that all names share are written only once.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::fraction::Fraction;
use crate::tasks::{Pod, Scope, Task, Tasks};

/// The tasks of one scope. `S` is a string.
#[derive(Serialize, Deserialize)]
struct Packed<S> {
    prefix: S,
    /// For each state, the names of its tasks without the prefix.
    states: Vec<(State, Vec<S>)>,
}

/// A [`Task`] without the names of its fields.
#[derive(Serialize, Deserialize)]
struct State(bool, Option<Fraction>, bool, Option<Fraction>);

impl Serialize for Tasks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|(scope, tasks)| (scope, pack(tasks))))
    }
}

impl<'de> Deserialize<'de> for Tasks {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let scopes = Vec::<(Scope, Packed<String>)>::deserialize(deserializer)?;
        Ok(Self(scopes.into_iter().map(|(scope, packed)| (scope, unpack(packed))).collect()))
    }
}

fn pack(tasks: &[(String, Task)]) -> Packed<&str> {
    let names = tasks.iter().map(|(name, _)| name.as_str());
    let prefix = names.reduce(common_prefix).unwrap_or_default();
    let mut states: BTreeMap<&Task, Vec<&str>> = BTreeMap::new();
    for (name, task) in tasks {
        states.entry(task).or_default().push(&name[prefix.len()..]);
    }
    let states = states.into_iter().map(|(task, names)| {
        let Task { pod, result, result_succeeded } = *task;
        (State(pod.succeeded, pod.annotation, result_succeeded, result), names)
    });
    Packed { prefix, states: states.collect() }
}

fn unpack(Packed { prefix, states }: Packed<String>) -> Vec<(String, Task)> {
    let mut tasks = Vec::with_capacity(states.iter().map(|(_, names)| names.len()).sum());
    for (State(succeeded, annotation, result_succeeded, result), names) in states {
        let task = Task { pod: Pod { succeeded, annotation }, result, result_succeeded };
        tasks.extend(names.into_iter().map(|rest| ([&*prefix, &rest].concat(), task)));
    }
    tasks
}

fn common_prefix<'a>(a: &'a str, b: &'a str) -> &'a str {
    let shared = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    &a[..a.floor_char_boundary(shared)]
}
