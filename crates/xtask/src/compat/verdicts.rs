//! Gets the verdicts of `health` on many objects, in one run of `tributary eval`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::checkout::text;
use super::evaluator::{API_VERSION, eval, synthetic, tributary_resource};
use crate::workspace::items;

pub(super) struct Verdict {
    pub(super) level: String,
    pub(super) message: String,
    pub(super) is_assumed: bool,
}

/// Each object becomes the only child of a parent, and each kind gets an Aggregation. The
/// HealthRules in `rules` stand beside those, which do not mention them.
pub(super) fn of(binary: &Path, objects: &[Value], rules: &[Value]) -> Result<Vec<Verdict>> {
    let (mut input, mut parent_kinds) = (rules.to_vec(), BTreeMap::new());
    let name = |at: usize| format!("case-{at}");
    for (at, object) in objects.iter().enumerate() {
        let kind = (text(&object["apiVersion"]), text(&object["kind"]));
        let next = format!("Case{}", parent_kinds.len());
        let parent_kind = parent_kinds.entry(kind).or_insert(next);
        input.push(synthetic(parent_kind, &name(at), "spec", json!({})));

        let mut child = object.clone();
        child["metadata"]["name"] = name(at).into();
        child["metadata"]["namespace"] = "default".into();
        // A CRD that is a child here must not also define a kind of the input.
        if child["kind"] == "CustomResourceDefinition" {
            child["spec"]["group"] = "child.compat.tributary.test".into();
        }
        input.push(child);
    }
    for ((api_version, kind), parent_kind) in &parent_kinds {
        let spec = json!({
            "parent": {"apiVersion": API_VERSION, "kind": parent_kind},
            "sources": [{"name": "child", "apiVersion": api_version, "kind": kind, "match": {"by": "Name"}}],
            "plugin": {"builtin": "health"},
            "status": {"fields": ["health", "assumed", "unhealthy"]},
        });
        input.push(tributary_resource("Aggregation", &parent_kind.to_lowercase(), spec));
    }

    let parents = eval(binary, tempfile::tempdir()?.path(), &input, &[])?;
    let statuses: BTreeMap<_, _> = items(&parents)
        .map(|parent| (text(&parent["metadata"]["name"]), &parent["status"]))
        .collect();
    let verdict = |at| {
        let status = statuses.get(&*name(at)).context("a parent was not printed")?;
        Ok(Verdict {
            level: text(&status["health"]).to_owned(),
            message: text(&status["unhealthy"][0]["message"]).to_owned(),
            is_assumed: !status["assumed"].is_null(),
        })
    };
    (0..objects.len()).map(verdict).collect()
}
