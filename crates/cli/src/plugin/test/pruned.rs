//! Finds the parts of a status that the parent's CRD has no place for.

use serde_json::Value;
use tributary_cache::{Kind, Pointer};

use super::trial::{Outcome, Warning};
use crate::cluster::kinds::crd;
use crate::cluster::schema::{self, is_pruned};
use crate::eval::stage::Scene;
use crate::input::Document;

pub(super) fn find(
    outcome: &Outcome,
    kind: &Kind,
    scene: &Scene,
    crds: &[Document],
) -> Option<Warning> {
    let mut outcome = outcome.clone();
    let Outcome::Written { status, .. } = &mut outcome else { return None };
    let crd = crd(kind, &scene.objects).or_else(|| crd(kind, crds))?;
    let mut pruner =
        Pruner { schema: schema::of(crd, kind)?, keys: Vec::new(), places: Vec::new() };
    if !status.is_null() && !pruner.keeps("status", status) {
        *status = Value::Null;
    }
    let (origin, places) = (crd.origin(), pruner.places.join(", "));
    let text = format!("the CRD at {origin} lacks {places}, which the server would prune");
    (!places.is_empty()).then_some(Warning { text, label: "as stored", outcome })
}

struct Pruner<'a> {
    schema: &'a Value,
    /// The way from the parent to where it is now.
    keys: Vec<String>,
    /// What it has dropped.
    places: Vec<String>,
}

impl Pruner<'_> {
    /// Prunes what is inside the value under `key`, and tells whether that itself stays.
    fn keeps(&mut self, key: &str, value: &mut Value) -> bool {
        self.keys.push(key.to_owned());
        let stays = !is_pruned(self.schema, &self.keys);
        match value {
            _ if !stays => self.places.push(Pointer::to(&self.keys).to_string()),
            Value::Object(fields) => fields.retain(|key, value| self.keeps(key, value)),
            Value::Array(items) => {
                for (at, item) in items.iter_mut().enumerate() {
                    self.keeps(&at.to_string(), item);
                }
            }
            _ => {}
        }
        self.keys.pop();
        stays
    }
}
