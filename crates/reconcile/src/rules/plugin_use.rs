//! A spec's reference to a plugin, as its aggregator or as a transform.

use std::fmt;

use serde_json::Value;
use tributary_api::PluginRef;
use tributary_sandbox::Limits;

use crate::builtin::HEALTH;
use crate::failure::{At, Invalid};
use crate::limits::parse_limits;
use crate::plugin::NoSuchBuiltin;

/// How an Aggregation names a plugin.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PluginName {
    /// A plugin that is built into the binary.
    Builtin(String),
    /// A Plugin resource.
    Resource(String),
}

impl PluginName {
    pub(crate) fn is_health(&self) -> bool {
        matches!(self, Self::Builtin(name) if name == HEALTH)
    }
}

impl fmt::Display for PluginName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Self::Builtin(name) | Self::Resource(name)) = self;
        f.write_str(name)
    }
}

/// One place where a spec uses a plugin.
#[derive(Clone, Debug)]
pub struct PluginUse {
    /// The plugin.
    pub name: PluginName,
    /// The limits on one call of a built-in plugin. A Plugin resource has its own.
    pub limits: Limits,
    /// JSON, with sorted keys, so that equal configurations share a store.
    pub(crate) config: String,
    /// The reference's path in the spec, for error messages.
    pub(crate) path: String,
}

impl PluginUse {
    /// Whether it is the built-in `health`.
    pub fn is_health(&self) -> bool {
        self.name.is_health()
    }

    pub(crate) fn new(spec: &PluginRef, path: String) -> Result<Self, Invalid> {
        let name = match (&spec.builtin, &spec.name) {
            (Some(name), None) if tributary_builtins::get(name).is_none() => {
                return Err(NoSuchBuiltin(name.clone())).at(format!("{path}.builtin"));
            }
            (Some(name), None) => PluginName::Builtin(name.clone()),
            (None, Some(name)) => PluginName::Resource(name.clone()),
            _ => return Err(Invalid::new(path, "set exactly one of builtin and name")),
        };
        let limits_path = format!("{path}.limits");
        if spec.limits.is_some() && spec.name.is_some() {
            return Err(Invalid::new(
                limits_path,
                "it goes with builtin; a Plugin has its own limits",
            ));
        }
        let limits = parse_limits(spec.limits.as_ref(), &limits_path)?;
        Ok(Self { name, limits, config: Value::Object(spec.config.clone()).to_string(), path })
    }
}
