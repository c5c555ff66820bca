//! What a Controller's case comes to beside its status, and how that is compared with an expectation.

use serde_json::{Map, Value, json};
use tributary_runtime::DryRun;

use super::result::as_read;
use crate::children::{Row, is_finalized, rows};

/// The keys that only a Controller's case can expect.
pub(super) const KEYS: [&str; 4] = ["children", "held", "deleted", "finalized"];

#[derive(Clone, PartialEq)]
pub(super) struct Children {
    /// The objects as the plugin gave them.
    wanted: Value,
    /// Each is `KIND/NAME` or `KIND/*`, and they are sorted.
    held: Vec<String>,
    deleted: Vec<String>,
    finalized: bool,
}

impl Children {
    pub(super) fn new(wanted: Vec<Value>, run: &DryRun) -> Self {
        let names = |filter: fn(&Row) -> bool| {
            let rows = run.children().into_iter().flat_map(rows).filter(filter);
            let name = |row: Row| {
                format!("{}/{}", row.kind.kind, row.child.map_or("*", |child| child.key.name()))
            };
            sorted(rows.map(name).collect())
        };
        Self {
            wanted: as_read(&wanted.into()),
            held: names(|row| row.action == "held"),
            deleted: names(|row| row.child.is_some_and(|child| child.step.deletes())),
            finalized: is_finalized(run),
        }
    }

    /// Returns the closest expectation to the `written` one that these children meet. The order of names
    /// does not matter, and a key that is left out expects no names, or `false`.
    pub(super) fn revised(&self, written: &Map<String, Value>) -> Map<String, Value> {
        let mut revised = Map::from_iter([("children".to_owned(), self.wanted.clone())]);
        for (key, names) in [("held", &self.held), ("deleted", &self.deleted)] {
            let is_met = |list: &&Value| {
                serde_json::from_value((*list).clone()).is_ok_and(|list| sorted(list) == *names)
            };
            if written.contains_key(key) || !names.is_empty() {
                let met = written.get(key).filter(is_met).cloned();
                revised.insert(key.to_owned(), met.unwrap_or_else(|| json!(names)));
            }
        }
        if written.contains_key("finalized") || self.finalized {
            revised.insert("finalized".to_owned(), self.finalized.into());
        }
        revised
    }
}

fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort();
    names
}
