//! The built-in `progress` plugin: tasks' `N/M` into the parent's `N/M`.
//!
//! `tasks` gathers what Pods and WorkflowTaskResults say under each task's name, and `parent` adds
//! what the parent remembers of tasks whose objects are gone. Each task yields one `fraction`, and
//! their sum is the result, unless it would take a finished parent backwards.
//!
//! Any later piece may say more about a task, so a `partial` result must name every one.
//!
//! Tasks write their own reports, so every field is read leniently: one of the wrong type counts as
//! absent, and no task can stop the others from being counted.

mod fraction;
mod parent;
mod partial;
mod tasks;

use serde::Deserialize;
use serde_json::json;
use tributary_sdk::{
    Aggregate, Freshness, Input, Needs, Object, Output, Pieces, Result, Subject, export_aggregate,
    export_pieces,
};

use crate::parent::Parent;
use crate::tasks::Tasks;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Progress {
    /// The field of the result that holds the sum.
    field: String,
    /// The annotation in which a Pod gives its progress.
    progress_annotation: String,
    /// The annotation in which a Pod names its task.
    task_annotation: String,
}

impl Default for Progress {
    fn default() -> Self {
        Self {
            field: "progress".into(),
            progress_annotation: "workflows.argoproj.io/progress".into(),
            task_annotation: "workflows.argoproj.io/node-id".into(),
        }
    }
}

impl Progress {
    fn validate(&self) -> Result<(), String> {
        let field = self.field.as_str();
        if matches!(field, "" | "*") || field.contains('/') {
            return Err(format!(
                "field {field:?} is not the name of a status field; to write elsewhere, map it \
                 with {{from, to}} under status.fields"
            ));
        }
        if matches!(field, "conditions" | "nodes" | "phase") {
            return Err(format!("field {field:?} is one that this plugin reads; name another"));
        }
        for (name, key) in [
            ("progressAnnotation", &self.progress_annotation),
            ("taskAnnotation", &self.task_annotation),
        ] {
            if key.is_empty() || !key.chars().all(is_key_character) {
                return Err(format!(
                    "{name} {key:?} is not an annotation's key, such as example.com/progress"
                ));
            }
        }
        Ok(())
    }
}

fn is_key_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_' | '.' | '/')
}

impl Aggregate for Progress {
    fn check(&self, subject: &Subject) -> Result<Needs> {
        self.validate()?;
        Ok(if subject.is_parent() {
            Needs::fields(parent::FIELDS)
        } else {
            Needs::fields(tasks::fields(self, &subject.kind))
        })
    }

    fn aggregate(&self, input: &Input) -> Result<Output> {
        let tasks = if is_listed(input) { self.summarize(input)? } else { Tasks::default() };
        self.finish(input, tasks)
    }
}

impl Pieces for Progress {
    type Partial = Tasks;

    fn summarize(&self, piece: &Input) -> Result<Tasks> {
        let mut tasks = Tasks::default();
        for group in piece.groups() {
            for child in group.objects::<Object>()? {
                tasks.add(self, &group.cluster, &child.parse()?);
            }
        }
        Ok(tasks.joined())
    }

    fn merge(&self, partials: Vec<Tasks>) -> Result<Tasks> {
        let mut tasks = Tasks::default();
        partials.into_iter().for_each(|partial| tasks.append(partial));
        Ok(tasks.joined())
    }

    fn finish(&self, input: &Input, tasks: Tasks) -> Result<Output> {
        if !is_listed(input) {
            return Ok(Output::unchanged());
        }
        let parent: Parent = input.parent()?;
        let sum = tasks.sum(&parent);

        // A finished parent does no more work, so a lower sum only means that tasks were deleted.
        let is_behind = || parent.stored(&self.field).is_some_and(|stored| sum < stored);
        if parent.is_finished() && (sum.is_empty() || is_behind()) {
            return Ok(Output::unchanged());
        }
        Output::status(&json!({&self.field: sum.to_string()}))
    }
}

/// The tasks of a cluster that has not been listed would be missing from the sum.
fn is_listed(input: &Input) -> bool {
    input.groups().iter().all(|group| group.freshness != Freshness::Unknown)
}

export_aggregate!(Progress);
export_pieces!(Progress);

#[cfg(test)]
mod tests;
