//! What the host knows about particular built-in aggregators.

use std::collections::BTreeSet;

use serde_json::Value;
use tributary_api::{PluginRef, Source};

pub(crate) const HEALTH: &str = "health";
pub(crate) const LUA: &str = "lua";
pub(crate) const CEL: &str = "cel";
pub(crate) const TEMPLATE: &str = "template";

/// Adds each source's kind to the config of `health`. It needs the kind to report a missing child,
/// and the groups in its input do not carry one.
pub(crate) fn with_source_kinds(plugin: &PluginRef, sources: &[Source]) -> PluginRef {
    let mut plugin = plugin.clone();
    if plugin.builtin.as_deref() == Some(HEALTH) {
        let kinds = sources.iter().filter_map(|source| Some((&source.name, source.kind.clone()?)));
        plugin.config.insert("sourceKinds".to_owned(), kinds.collect());
    }
    plugin
}

/// The keys that an aggregator's results can ever have. A set is `None` if it is not known.
#[derive(Clone, Debug, Default)]
pub(crate) struct ResultKeys {
    fields: Option<BTreeSet<String>>,
    conditions: Option<BTreeSet<String>>,
}

impl ResultKeys {
    pub(crate) fn of(plugin: &PluginRef) -> Self {
        let config = |key| plugin.config.get(key).unwrap_or(&Value::Null);
        let (fields, conditions): (Vec<&str>, Option<Vec<&str>>) = match plugin.builtin.as_deref() {
            Some(HEALTH) => (
                vec!["health", "healthy", "total", "assumed", "unhealthy"],
                Some(vec![config("condition").as_str().unwrap_or("Ready")]),
            ),
            Some(CEL) => {
                let fields = config("status").as_object().into_iter().flatten();
                let conditions = config("conditions").as_array().into_iter().flatten();
                let types = conditions.filter_map(|condition| condition["type"].as_str());
                let computes_the_list = config("status").get("conditions").is_some();
                (
                    fields.map(|(key, _)| &**key).collect(),
                    (!computes_the_list).then(|| types.collect()),
                )
            }
            _ => return Self::default(),
        };
        let set = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect();
        Self { fields: Some(set(fields)), conditions: conditions.map(set) }
    }

    /// Whether a result can have this top-level field, if that is known.
    pub(crate) fn has_field(&self, name: &str) -> Option<bool> {
        self.fields.as_ref().map(|fields| name == "conditions" || fields.contains(name))
    }

    /// Whether a result can have a condition of this type, if that is known.
    pub(crate) fn has_condition(&self, type_: &str) -> Option<bool> {
        self.conditions.as_ref().map(|types| types.contains(type_))
    }
}
