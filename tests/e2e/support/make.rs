//! Builds test objects from defaults and overrides.

use serde_json::{Value, json};

use super::TRIBUTARY;

/// Builds the objects of one test, in its own API group and namespace.
#[derive(Clone)]
pub(crate) struct Make {
    pub(crate) api_version: String,
    pub(crate) namespace: String,
}

impl Default for Make {
    fn default() -> Self {
        Self { api_version: "tributary.test/v1".into(), namespace: "default".into() }
    }
}

impl Make {
    /// The same, in another namespace.
    pub(crate) fn within(&self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self.clone() }
    }

    /// An object of any kind, with `rest` merged in.
    pub(crate) fn object(&self, api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
        let metadata = json!({"name": name, "namespace": self.namespace});
        merged(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}), rest)
    }

    /// Builds a Parent. Fields of its `spec` can tell the probe what to do.
    pub(crate) fn parent(&self, name: &str, spec: Value) -> Value {
        self.object(&self.api_version, "Parent", name, json!({"spec": spec}))
    }

    /// A Child whose label `parent` names its parent, with a value for the probe to add up.
    pub(crate) fn child(&self, name: &str, parent: &str, value: i64) -> Value {
        let rest = json!({"metadata": {"labels": {"parent": parent}}, "spec": {"value": value}});
        self.object(&self.api_version, "Child", name, rest)
    }

    /// A Rollup that does not wait for its conditions to settle, unless `spec` says so.
    pub(crate) fn rollup(&self, name: &str, spec: Value) -> Value {
        let spec = merged(json!({"settleFor": "0s"}), spec);
        self.object(TRIBUTARY, "Rollup", name, json!({"spec": spec}))
    }

    /// Builds an Aggregation in which the probe counts each Parent's Children. `overrides` is
    /// merged into the spec, and each source in it is merged into the default source. A `match`
    /// replaces the default one, and a built-in plugin replaces the probe.
    pub(crate) fn aggregation(&self, name: &str, overrides: Value) -> Value {
        let defaults = json!({
            "parent": {"apiVersion": self.api_version, "kind": "Parent"},
            "sources": [{}],
            "plugin": {},
            "status": {
                "fields": ["count", "names", "sum"],
                "conditions": ["Ready"],
                "minInterval": "10ms",
            },
        });
        let mut spec = merged(defaults, overrides);
        if spec["plugin"]["builtin"].is_null() && spec["plugin"]["name"].is_null() {
            spec["plugin"]["name"] = json!("probe");
        }
        for source in spec.get_mut("sources").and_then(Value::as_array_mut).into_iter().flatten() {
            if source["inventory"].is_object() {
                *source = merged(json!({"name": "children"}), source.take());
                continue;
            }
            let base = json!({"name": "children", "apiVersion": self.api_version, "kind": "Child"});
            let base =
                if source["anyKind"].is_object() { json!({"name": "children"}) } else { base };
            *source = merged(base, source.take());
            if source["match"].is_null() {
                source["match"] = json!({"by": "Label", "label": "parent"});
            }
        }
        own("Aggregation", name, spec)
    }
}

/// A Plugin that is read from the file `NAME.wasm`, with `overrides` merged into its spec.
pub(crate) fn plugin(name: &str, overrides: Value) -> Value {
    own("Plugin", name, merged(json!({"source": {"file": format!("{name}.wasm")}}), overrides))
}

fn own(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": TRIBUTARY, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// Merges objects key by key, where a null removes a key that `base` has. Anything else replaces.
pub(crate) fn merged(base: Value, overrides: Value) -> Value {
    match (base, overrides) {
        (Value::Object(mut base), Value::Object(overrides)) => {
            for (key, value) in overrides {
                match (base.remove(&key), value) {
                    (Some(_), Value::Null) => None,
                    (old, new) => base.insert(key, merged(old.unwrap_or_default(), new)),
                };
            }
            base.into()
        }
        (_, overrides) => overrides,
    }
}
