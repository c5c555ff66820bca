//! How the model applies, creates and deletes a child.

use serde_json::{Value, json};
use tributary_client::FIELD_MANAGER;
use tributary_reconcile::APPLIED;

use super::managed_fields;
use super::request::{Body, Request};
use crate::simulation::model::Model;
use crate::simulation::object::{Id, Object, owners};

/// The `spec.value` that no child may have.
pub(super) const INVALID: u64 = 9;
/// The finalizers through which a delete asks the garbage collector to go first.
pub(super) const FOREGROUND: &str = "foregroundDeletion";
pub(super) const ORPHAN: &str = "orphan";

impl Model {
    /// Returns the response, or the status code of the refusal.
    pub(super) fn write(&mut self, request: &Request) -> Result<String, u16> {
        let (id, old) = (request.id, self.get(request.id));
        let fits = |old: &Object| {
            request.uid.as_ref().is_none_or(|uid| uid == old.uid())
                && request.version.iter().all(|named| *named == self.format_version(old.version))
        };
        let new = match (&request.body, old.as_deref()) {
            (Body::Delete, None) => return Err(404),
            (_, Some(old)) if !fits(old) => return Err(409),
            // An apply creates an absent object whatever version it names, unless it names a UID.
            (_, None) if request.uid.is_some() => return Err(409),
            (Body::Delete, Some(_)) => {
                self.request_deletion(id, None);
                let done = || json!({"kind": "Status", "status": "Success"}).to_string();
                return Ok(self.get(id).map_or_else(done, |left| left.text.clone()));
            }
            (Body::Apply { object, manager }, old) => self.admit(id, old, object, manager)?,
            // The object is validated before its name is found to be taken.
            (Body::Create(object), old) => {
                let new = self.admit(id, None, object, FIELD_MANAGER)?;
                old.is_none().then_some(new).ok_or(409_u16)?
            }
        };
        Ok(match old {
            _ if request.dry_run => new.to_string(),
            Some(_) => self.update(id, |json| *json = new).text.clone(),
            None => self.insert(id, new).text.clone(),
        })
    }

    /// Deletes an object, or only marks it if it has a finalizer. `policy` is `None` for a deletion in
    /// the background.
    pub(super) fn request_deletion(&mut self, id: Id, policy: Option<&str>) {
        self.update(id, |json| {
            let metadata = &mut json["metadata"];
            if metadata["deletionTimestamp"].is_null() {
                metadata["deletionTimestamp"] = "2004-01-10T13:37:04Z".into();
                metadata["generation"] = (metadata["generation"].as_u64().unwrap() + 1).into();
                policy.into_iter().for_each(|name| set_finalizer(json, name, true));
            }
        });
    }

    /// Merges an apply, and then runs the webhook, the defaults and the validation.
    fn admit(
        &self,
        id: Id,
        old: Option<&Object>,
        applied: &Value,
        manager: &str,
    ) -> Result<Value, u16> {
        let policy = self.scenario.policy.unwrap();
        let blank = || json!({"metadata": {"namespace": id.namespace, "name": id.name}});
        let mut new = old.map_or_else(blank, |old| old.json.clone());
        managed_fields::apply(&mut new, applied, manager);
        if let Some(Value::Object(annotations)) = new.pointer_mut("/metadata/annotations") {
            annotations.retain(|name, _| name != APPLIED || !policy.strips_annotation);
        }
        normalize(&mut new);
        let value = &new["spec"]["value"];
        let is_changed = old.is_some_and(|old| old.json["spec"]["value"] != *value);
        let controllers = owners(&new).filter(|owner| owner["controller"] == true).count();
        if *value == INVALID || policy.is_immutable && is_changed || controllers > 1 {
            return Err(422);
        }
        Ok(new)
    }
}

/// The server's defaults and canonical forms. They change no field's manager.
pub(super) fn normalize(child: &mut Value) {
    let spec = &mut child["spec"];
    if spec["cpu"] == "1000m" {
        spec["cpu"] = "1".into();
    }
    spec["restart"] = "Always".into();
}

pub(in crate::simulation) fn set_finalizer(object: &mut Value, name: &str, is_set: bool) {
    let Some(Value::Object(metadata)) = object.get_mut("metadata") else { return };
    let before = metadata.remove("finalizers").unwrap_or_default();
    let others = before.as_array().into_iter().flatten().filter(|other| *other != name).cloned();
    let after: Vec<_> = others.chain(is_set.then(|| name.into())).collect();
    if !after.is_empty() {
        metadata.insert("finalizers".to_owned(), after.into());
    }
}
