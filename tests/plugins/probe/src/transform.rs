//! The probe as a transform. An object asks for misbehaviour in `spec.misbehave`, or a ConfigMap in
//! `data.misbehave`.

use serde::Serialize;
use serde_json::{Value, json};
use tributary_sdk::cache::{self, Filter};
use tributary_sdk::{Needs, Object, Result, Subject, Transform, log};

use crate::Probe;
use crate::misbehave::Misbehaviour;

impl Transform for Probe {
    fn check(&self, _: &Subject) -> Result<Needs> {
        self.needs()
    }

    fn transform(&self, object: Object<'_>) -> Result<Option<impl Serialize>> {
        let mut object: Value = object.parse()?;
        log::info(format!("transform {}", object["metadata"]["name"].as_str().unwrap_or_default()));

        let asked = Misbehaviour::named_by(&object["spec"]["misbehave"])?
            .or(Misbehaviour::named_by(&object["data"]["misbehave"])?);
        if let Some(misbehaviour) = asked.or(self.misbehave) {
            return misbehaviour.act();
        }

        let mut markers = object["markers"].as_array().cloned().unwrap_or_default();
        markers.push(self.marker.as_deref().unwrap_or("x").into());
        object["markers"] = markers.into();

        if self.forge {
            let metadata = &mut object["metadata"];
            for field in ["name", "namespace", "uid"] {
                metadata[field] = "forged".into();
            }
            metadata["resourceVersion"] = "999999999".into();
            metadata["labels"] = json!({"forged": "true"});
            metadata["ownerReferences"] =
                json!([{"apiVersion": "v1", "kind": "Forged", "name": "forged", "uid": "forged"}]);
        }
        if self.read
            && let Err(error) = cache::read("children", Filter::default())
        {
            object["readError"] = error.to_string().into();
        }
        Ok(Some(object))
    }
}
