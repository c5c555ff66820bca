//! Builds the requests that carry out a plan.

use serde_json::{Value, json};
use tributary_client::{FIELD_MANAGER, ObjectWrite, Operation};

use super::managed_fields::ADOPTION_MANAGER;
use super::plan::{ChildPlan, PlannedChild, Step};
use super::record::APPLIED;
use super::secret::{self, is_secret};

/// No object has this version, so an apply that names it can create an object but never change one.
const NO_VERSION: &str = "1";

impl PlannedChild {
    /// Whether it is a Secret with generated values. An update must then start from the live object.
    pub fn has_generated_values(&self) -> bool {
        let mut wanted = self.wanted.iter().filter(|_| is_secret(&self.resource.kind));
        wanted.any(|wanted| secret::generated_keys(&wanted.object["metadata"]).next().is_some())
    }

    /// Takes the values of a Secret that was `sent` out of the server's message about it.
    pub fn redact(&self, message: String, sent: &ObjectWrite) -> String {
        match &sent.operation {
            Operation::Apply { object, .. } | Operation::Create(object)
                if is_secret(&self.resource.kind) =>
            {
                secret::redact(message, &serde_json::from_str(object).unwrap_or_default())
            }
            _ => message,
        }
    }
}

impl ChildPlan {
    /// The apply that creates, adopts or updates a wanted child. It fails if the object is no longer as
    /// the plan saw it. A generated key keeps its value in `live`, or gets one from `generate`.
    pub fn apply(
        &self,
        child: &PlannedChild,
        live: Option<&Value>,
        generate: impl FnMut() -> String,
    ) -> ObjectWrite {
        let (mut object, mut manager) = (self.object(child), FIELD_MANAGER);
        if child.step == Step::Adopt {
            let metadata = json!({"name": child.key.name(), "ownerReferences": [self.owner]});
            object = json!({
                "apiVersion": object["apiVersion"],
                "kind": object["kind"],
                "metadata": metadata,
            });
            manager = ADOPTION_MANAGER;
        } else if child.has_generated_values() {
            secret::fill(&mut object, live, generate);
        }
        let metadata = &mut object["metadata"];
        match &child.existing {
            None => metadata["resourceVersion"] = NO_VERSION.into(),
            Some(existing) => {
                // Without the UID, the server would create a child that has been deleted.
                metadata["uid"] = existing.uid.clone().into();
                metadata["resourceVersion"] = existing.version.to_string().into();
            }
        }
        self.write(Operation::Apply { object: object.to_string(), manager })
    }

    /// The dry run of a create. The server validates the object before it finds that the name is taken.
    pub fn trial_create(&self, child: &PlannedChild) -> ObjectWrite {
        ObjectWrite {
            dry_run: true,
            ..self.write(Operation::Create(self.object(child).to_string()))
        }
    }

    /// The delete of a child, if it exists. It fails if the object is no longer as the plan saw it.
    pub fn delete(&self, child: &PlannedChild) -> Option<ObjectWrite> {
        let existing = child.existing.clone()?;
        Some(self.write(Operation::Delete { uid: existing.uid, version: existing.version }))
    }

    fn object(&self, child: &PlannedChild) -> Value {
        let Some(wanted) = &child.wanted else { return Value::Null };
        let mut object = wanted.object.clone();
        let metadata = &mut object["metadata"];
        metadata["annotations"][APPLIED] = wanted.hash.clone().into();
        let others = metadata["ownerReferences"].as_array().into_iter().flatten();
        metadata["ownerReferences"] = [&self.owner].into_iter().chain(others).cloned().collect();
        object
    }

    fn write(&self, operation: Operation) -> ObjectWrite {
        ObjectWrite { operation, user: self.user.clone(), dry_run: false }
    }
}
