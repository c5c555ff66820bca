//! Joins each task's Pods, its result and the parent's record of it, so that it counts once.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tributary_pointer::Pointer;

use crate::Progress;
use crate::fraction::Fraction;
use crate::parent::{Parent, Record};

const POD: &str = "Pod";
const RESULT: &str = "WorkflowTaskResult";

/// What is read of a child. One of any other kind is only a step on the way to Pods.
pub(crate) fn fields(config: &Progress, kind: &str) -> Vec<String> {
    let annotation = |key: &str| Pointer::new(["metadata", "annotations", key]).to_string();
    match kind {
        POD => vec![
            annotation(&config.progress_annotation),
            annotation(&config.task_annotation),
            "/status/phase".into(),
        ],
        RESULT => vec!["/phase".into(), "/progress".into()],
        _ => Vec::new(),
    }
}

/// Each scope's tasks, with their names. A name may come several times until they are `joined`.
#[derive(Default)]
pub(crate) struct Tasks(pub(crate) BTreeMap<Scope, Vec<(String, Task)>>);

/// Where a name stands for one task.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Scope {
    cluster: String,
    namespace: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Task {
    /// Of several attempts, the furthest.
    pub(crate) pod: Pod,
    pub(crate) result: Option<Fraction>,
    pub(crate) result_succeeded: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Pod {
    pub(crate) succeeded: bool,
    pub(crate) annotation: Option<Fraction>,
}

impl Tasks {
    pub(crate) fn add(&mut self, config: &Progress, cluster: &str, child: &Value) {
        let metadata = &child["metadata"];
        let (name, task) = match child["kind"].as_str() {
            Some(POD) => {
                let annotations = &metadata["annotations"];
                let name = annotations[&config.task_annotation].as_str();
                let pod = Pod {
                    succeeded: child["status"]["phase"] == "Succeeded",
                    annotation: Fraction::of_task(&annotations[&config.progress_annotation]),
                };
                (name.filter(|name| !name.is_empty()), Task { pod, ..Task::default() })
            }
            Some(RESULT) => {
                let result = Fraction::of_task(&child["progress"]);
                let result_succeeded = child["phase"] == "Succeeded";
                (None, Task { result, result_succeeded, ..Task::default() })
            }
            _ => return,
        };
        let name = name.or(metadata["name"].as_str()).unwrap_or_default();
        let namespace = metadata["namespace"].as_str().map(Into::into);
        let scope = Scope { cluster: cluster.into(), namespace };
        self.0.entry(scope).or_default().push((name.into(), task));
    }

    pub(crate) fn append(&mut self, other: Self) {
        for (scope, tasks) in other.0 {
            self.0.entry(scope).or_default().extend(tasks);
        }
    }

    /// Makes one task of all that have the same scope and name.
    pub(crate) fn joined(mut self) -> Self {
        for tasks in self.0.values_mut() {
            // Sorting would cost more than all the rest of a merge.
            let mut seen = HashMap::with_capacity(tasks.len());
            let firsts: Vec<usize> = (tasks.iter().enumerate())
                .map(|(index, (name, _))| *seen.entry(name.as_str()).or_insert(index))
                .collect();
            for (index, &first) in firsts.iter().enumerate() {
                if first != index {
                    let (_, repeated) = tasks[index];
                    tasks[first].1.join(&repeated);
                }
            }
            let mut is_first = firsts.into_iter().enumerate().map(|(index, first)| index == first);
            tasks.retain(|_| is_first.next() == Some(true));
        }
        self
    }

    /// The sum of these tasks, and of those that only the parent still knows.
    pub(crate) fn sum(&self, parent: &Parent) -> Fraction {
        let records: BTreeMap<_, _> = parent.records().collect();
        let mut gone = records.clone();
        let mut fractions = Vec::new();
        for (name, task) in self.0.values().flatten() {
            gone.remove(name.as_str());
            fractions.push(task.progress(records.get(name.as_str()).copied().unwrap_or_default()));
        }
        fractions.extend(gone.into_values().map(|record| Task::default().progress(record)));
        fractions.into_iter().sum()
    }
}

impl Task {
    fn join(&mut self, other: &Self) {
        self.pod = self.pod.max(other.pod);
        self.result = self.result.max(other.result);
        self.result_succeeded |= other.result_succeeded;
    }

    fn progress(&self, record: Record) -> Fraction {
        // Without a result, the record may hold the last report of a deleted one, or may not have
        // caught up with the annotation. Whichever is further along is the later.
        let reported = self.result.or(self.pod.annotation.max(record.progress));
        let progress = reported.unwrap_or(Fraction::UNREPORTED);
        let succeeded = self.pod.succeeded || self.result_succeeded || record.succeeded;
        if succeeded { progress.completed() } else { progress }
    }
}
