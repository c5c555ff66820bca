//! `cel` as a transform.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tributary_sdk::{Needs, Result, Subject, Transform};

use crate::forms::truth;
use crate::needs;
use crate::object::Object;
use crate::output::{Json, Members};
use crate::program::{Program, section};
use crate::review::{self, Wanted};
use crate::syntax::Text;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Transformer {
    #[serde(default)]
    variables: BTreeMap<String, Text>,
    keep: Option<Text>,
    fields: Option<BTreeMap<String, Text>>,
    /// Lets `status` stand for `object.status`, and so on, as in Flux's health checks.
    #[serde(default)]
    top_level_names: bool,
}

/// What every plugin may count on seeing, and so what is cached beside `fields`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Identity {
    api_version: Option<Box<RawValue>>,
    kind: Option<Box<RawValue>>,
    #[serde(default)]
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
struct Metadata {
    name: Option<Box<RawValue>>,
    namespace: Option<Box<RawValue>>,
    generation: Option<Box<RawValue>>,
}

impl Transform for Transformer {
    fn check(&self, subject: &Subject) -> Result<Needs> {
        if self.keep.is_none() && self.fields.is_none() {
            return Err("there is nothing to compute; give `keep` or `fields`".into());
        }
        let program = self.compile()?;
        let wanted = |place: &str| if place == "keep" { Wanted::Bool } else { Wanted::Anything };
        review::check(&program, subject, None, wanted)?;
        // With no `fields` the object passes through, to plugins whose needs are not known here.
        Ok(if self.fields.is_some() { needs::of(&program, None) } else { Needs::everything() })
    }

    fn transform(&self, object: tributary_sdk::Object<'_>) -> Result<Option<impl Serialize>> {
        let program = self.compile()?;
        let run = program.start(vec![("object", Box::new(Object::new(object)?))]);
        if run.result("keep", truth)? == Some(false) {
            return Ok(None);
        }
        let Some(fields) = &self.fields else { return Ok(Some(Json::Raw(object.parse()?))) };

        let Identity { api_version, kind, metadata } = object.parse()?;
        let Metadata { name, namespace, generation } = metadata;
        let metadata =
            present([("name", name), ("namespace", namespace), ("generation", generation)]);
        let mut result = present([("apiVersion", api_version), ("kind", kind)]);
        result.insert("metadata".into(), Json::Map(metadata));
        result.extend(run.members("fields", fields)?);
        Ok(Some(Json::Map(result)))
    }
}

impl Transformer {
    fn compile(&self) -> Result<Program> {
        let mut results =
            self.fields.as_ref().map_or_else(Vec::new, |fields| section("fields", fields));
        results.extend(self.keep.iter().map(|text| ("keep".into(), text)));
        Ok(Program::compile(
            &["object"],
            self.top_level_names.then_some("object"),
            &self.variables,
            results,
        )?)
    }
}

fn present<const N: usize>(members: [(&str, Option<Box<RawValue>>); N]) -> Members {
    members.into_iter().filter_map(|(name, json)| Some((name.into(), Json::Raw(json?)))).collect()
}
