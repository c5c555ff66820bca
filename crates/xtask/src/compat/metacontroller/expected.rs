//! Asks a hook what it wants of the cluster as it is now, and compares the two.

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};
use tributary_testkit::Client;

use super::example::{is_decorated, is_decorator};
use super::hooks::Native;
use super::translate::Kind;
use crate::compat::checkout::text;
use crate::workspace::items;

/// A CompositeController and its hook.
pub(super) struct Judge<'a> {
    pub client: &'a Client,
    pub composite: &'a Value,
    pub native: &'a Native<'a>,
}

impl Judge<'_> {
    pub(super) fn parents(&self) -> Result<Vec<Value>> {
        let rule = &self.composite["spec"]["parentResource"];
        let mut parents = Vec::new();
        for parent in Kind::of(self.client, rule)?.list(self.client)? {
            let is_ignored = is_decorator(self.composite) && !is_decorated(self.composite, &parent);
            if !is_ignored && selects(&rule["labelSelector"], &parent)? {
                parents.push(parent);
            }
        }
        Ok(parents)
    }

    /// What the customize hook asks for, if there is one.
    pub(super) fn rules(&self, parent: &Value) -> Result<Vec<Value>> {
        if self.composite["spec"]["hooks"]["customize"].is_null() {
            return Ok(Vec::new());
        }
        let request = json!({"controller": self.composite, "parent": parent});
        Ok(items(&self.native.call("customize", &request)?["relatedResources"]).cloned().collect())
    }

    /// Fails unless the parent has exactly the children and the status that the hook wants.
    /// Returns the number of children.
    pub(super) fn check(&self, parent: &Value) -> Result<usize> {
        let spec = &self.composite["spec"];
        let is_owned = |object: &Value| {
            let mut owners = items(&object["metadata"]["ownerReferences"]);
            Ok(owners.any(|by| by["uid"] == parent["metadata"]["uid"] && by["controller"] == true))
        };
        let (mut children, mut related) = (json!({}), json!({}));
        for rule in items(&spec["childResources"]) {
            self.gather(&mut children, rule, parent, is_owned)?;
        }
        for rule in &self.rules(parent)? {
            self.gather(&mut related, rule, parent, |object| is_related(rule, object))?;
        }
        let request = json!({
            "controller": self.composite, "parent": parent, "children": children,
            "related": related, "finalizing": false,
        });
        let response = self.native.call("sync", &request)?;

        let count = items(&response["children"]).count();
        for wanted in items(&response["children"]) {
            let mut wanted = wanted.clone();
            wanted.as_object_mut().context("a child is not an object")?.remove("status");
            if wanted["metadata"]["namespace"].is_null() {
                wanted["metadata"]["namespace"] = parent["metadata"]["namespace"].clone();
            }
            if spec["generateSelector"] == true {
                wanted["metadata"]["labels"]["controller-uid"] = parent["metadata"]["uid"].clone();
            }
            let kind = format!("{}.{}", text(&wanted["kind"]), text(&wanted["apiVersion"]));
            let found = &children[kind][self.name(parent, &wanted)];
            ensure!(includes(found, &wanted), "the hook wants {wanted}, but there is {found}");
        }
        let kinds = children.as_object().into_iter().flat_map(Map::values);
        let existing: usize = kinds.filter_map(Value::as_object).map(Map::len).sum();
        ensure!(existing == count, "the hook wants {count} children, but there are {existing}");

        if !is_decorator(self.composite) {
            let wanted = self.stored_status(parent, &response["status"])?;
            let found = without_stamps(parent["status"].clone(), &wanted);
            ensure!(found == wanted, "the hook wants the status {wanted}, but it is {found}");
        }
        Ok(count)
    }

    /// Adds the objects of a rule's kind that pass `test` to a request's `children` or `related`.
    fn gather(
        &self,
        index: &mut Value,
        rule: &Value,
        parent: &Value,
        test: impl Fn(&Value) -> Result<bool>,
    ) -> Result<()> {
        let kind = Kind::of(self.client, rule)?;
        let objects = &mut index[kind.key()];
        if objects.is_null() {
            *objects = json!({});
        }
        for object in kind.list(self.client)? {
            if test(&object)? {
                let name = self.name(parent, &object);
                objects[name] = object;
            }
        }
        Ok(())
    }

    fn name(&self, parent: &Value, object: &Value) -> String {
        let [name, namespace] = ["name", "namespace"].map(|key| text(&object["metadata"][key]));
        let is_v1 = self.composite["spec"]["hooks"]["sync"]["version"] != "v2";
        if namespace.is_empty() || is_v1 && parent["metadata"]["namespace"] == namespace {
            name.to_owned()
        } else {
            format!("{namespace}/{name}")
        }
    }

    /// What Metacontroller's write of this status would leave, by a dry run on the server.
    fn stored_status(&self, parent: &Value, status: &Value) -> Result<Value> {
        let (mut updated, metadata) = (parent.clone(), &parent["metadata"]);
        updated["status"] = status.clone();
        updated["status"]["observedGeneration"] = metadata["generation"].clone();
        let namespace = metadata["namespace"].as_str().map(|name| format!("/namespaces/{name}"));
        let path = format!(
            "/apis/{}{}/{}/{}/status?dryRun=All",
            text(&parent["apiVersion"]),
            namespace.unwrap_or_default(),
            text(&self.composite["spec"]["parentResource"]["resource"]),
            text(&metadata["name"]),
        );
        Ok(self.client.request("PUT", &path, Some(("application/json", &updated)))?["status"]
            .take())
    }
}

/// Removes the fields that the operator adds to every condition, where the hook has not set them.
fn without_stamps(mut status: Value, wanted: &Value) -> Value {
    let stamps = ["lastTransitionTime", "observedGeneration", "message"];
    let conditions = status.get_mut("conditions").and_then(Value::as_array_mut);
    for (found, wanted) in conditions.into_iter().flatten().zip(items(&wanted["conditions"])) {
        if let Some(found) = found.as_object_mut() {
            found.retain(|key, _| !stamps.contains(&key.as_str()) || wanted.get(key).is_some());
        }
    }
    status
}

fn is_related(rule: &Value, object: &Value) -> Result<bool> {
    ensure!(rule["namespaceSelector"].is_null(), "namespaceSelector cannot be judged here");
    let metadata = &object["metadata"];
    Ok((rule["namespace"].is_null() || rule["namespace"] == metadata["namespace"])
        && (rule["names"].is_null() || items(&rule["names"]).any(|name| *name == metadata["name"]))
        && selects(&rule["labelSelector"], object)?)
}

fn selects(selector: &Value, object: &Value) -> Result<bool> {
    ensure!(selector["matchExpressions"].is_null(), "matchExpressions cannot be judged here");
    Ok(includes(&object["metadata"]["labels"], &selector["matchLabels"]))
}

/// Whether `found` has everything that `wanted` sets. The server adds its defaults to that.
fn includes(found: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Null => true,
        Value::Object(fields) => fields.iter().all(|(key, wanted)| includes(&found[key], wanted)),
        Value::Array(list) => {
            items(found).count() == list.len()
                && items(found).zip(list).all(|(found, wanted)| includes(found, wanted))
        }
        _ => found == wanted,
    }
}
