//! Turns the names and bytes of plugins into plugins that can be called.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tributary_reconcile::{
    NoSuchBuiltin, Plugin, PluginName, PluginRules, PluginUse, ResolveError,
};
use tributary_sandbox::{
    Bytes, Call, Component, Export, Imports, Input, Limits, Needs, Output, ReconcileInput,
    ReconcileOutput, Reservation, Sandbox, Subject, digest,
};

/// Why a component was not loaded.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// It is not the one that the Plugin pins.
    #[error("the component's digest is {found}, but spec.sha256 asks for {expected}")]
    Digest {
        /// The digest of the bytes.
        found: String,
        /// The digest in the spec.
        expected: String,
    },
    /// The sandbox refused it.
    #[error(transparent)]
    Sandbox(#[from] tributary_sandbox::LoadError),
}

/// A built-in plugin's limit that an Aggregation may not raise so far.
#[derive(Debug, thiserror::Error)]
#[error("limits.{limit} is above the operator's --max-plugin-{limit} of {ceiling}")]
struct AboveCeiling {
    limit: &'static str,
    ceiling: String,
}

/// Compiles plugins for the operator and for every command. Its methods may block.
pub struct PluginLoader {
    sandbox: Sandbox,
    /// Each is compiled when it is first used.
    builtins: Mutex<HashMap<String, Arc<Component>>>,
    ceilings: Limits,
}

impl PluginLoader {
    /// Compiles nothing yet.
    pub fn new(sandbox: Sandbox) -> Self {
        Self { sandbox, builtins: Mutex::default(), ceilings: Limits::MAX }
    }

    /// Sets how far an Aggregation may raise the limits of a built-in plugin above their defaults.
    pub fn with_ceilings(self, ceilings: Limits) -> Self {
        Self { ceilings, ..self }
    }

    /// The plugin that an Aggregation names. `resource` finds a Plugin that has been loaded.
    pub fn resolve(
        &self,
        used: &PluginUse,
        resource: impl FnOnce(&str) -> Result<Sandboxed, ResolveError>,
    ) -> Result<Arc<dyn Plugin>, ResolveError> {
        Ok(Arc::new(match &used.name {
            PluginName::Builtin(name) => {
                self.check_ceilings(used.limits)?;
                Sandboxed { component: self.builtin(name)?, limits: used.limits }
            }
            PluginName::Resource(name) => resource(name)?,
        }))
    }

    /// Checks a Plugin's component against its `sha256`, and compiles it.
    pub fn load(&self, rules: &PluginRules, bytes: &[u8]) -> Result<Sandboxed, LoadError> {
        if let Some(expected) = rules.digest.clone().filter(|expected| *expected != digest(bytes)) {
            return Err(LoadError::Digest { found: digest(bytes), expected });
        }
        self.compile(bytes, rules.limits)
    }

    /// Compiles a component, whatever its digest.
    pub fn compile(&self, bytes: &[u8], limits: Limits) -> Result<Sandboxed, LoadError> {
        Ok(Sandboxed { component: self.sandbox.load(bytes)?, limits })
    }

    /// Whether [`builtin`](Self::builtin) would return at once.
    pub fn has_compiled(&self, builtin: &str) -> bool {
        self.builtins.lock().contains_key(builtin)
    }

    /// A built-in plugin's component.
    pub fn builtin(&self, name: &str) -> Result<Arc<Component>, ResolveError> {
        if let Some(component) = self.builtins.lock().get(name) {
            return Ok(component.clone());
        }
        let builtin = tributary_builtins::get(name).zip(tributary_builtins::digest(name));
        let (bytes, digest) = builtin.ok_or_else(|| NoSuchBuiltin(name.to_owned()))?;
        let component = self.sandbox.load_with_digest(bytes, digest)?;
        self.builtins.lock().insert(name.to_owned(), component.clone());
        Ok(component)
    }

    fn check_ceilings(&self, limits: Limits) -> Result<(), AboveCeiling> {
        let (Limits { timeout, memory, output }, default) = (self.ceilings, Limits::default());
        let (limit, ceiling) = if limits.timeout > timeout.max(default.timeout) {
            ("timeout", format!("{timeout:?}"))
        } else if limits.memory > memory.max(default.memory) {
            ("memory", Bytes(memory).to_string())
        } else if limits.output > output.max(default.output) {
            ("output", Bytes(output).to_string())
        } else {
            return Ok(());
        };
        Err(AboveCeiling { limit, ceiling })
    }
}

/// A component, within its limits.
#[derive(Clone)]
pub struct Sandboxed {
    /// The code.
    pub component: Arc<Component>,
    /// What one call may spend.
    pub limits: Limits,
}

impl Plugin for Sandboxed {
    fn identity(&self) -> String {
        format!("{} {:?}", self.component.digest(), self.limits)
    }

    fn check(
        &self,
        export: Export,
        config: &str,
        subject: &Subject,
        imports: Arc<dyn Imports>,
    ) -> Call<Needs> {
        self.component.check(&self.limits, export, config, subject, imports)
    }

    fn transform(&self, object: &str, config: &str) -> Call<Option<String>> {
        self.component.transform(&self.limits, object, config)
    }

    fn aggregate(&self, input: &Input, now: Timestamp, imports: Arc<dyn Imports>) -> Call<Output> {
        self.component.aggregate(&self.limits, input, since_epoch(now), imports)
    }

    fn reconcile(
        &self,
        input: &ReconcileInput,
        now: Timestamp,
        imports: Arc<dyn Imports>,
    ) -> Call<ReconcileOutput> {
        self.component.reconcile(&self.limits, input, since_epoch(now), imports)
    }

    fn has_pieces(&self) -> bool {
        self.component.has_pieces()
    }

    fn summarize(&self, piece: &Input) -> Call<String> {
        self.component.summarize(&self.limits, piece)
    }

    fn merge(&self, partials: &[&str], config: &str) -> Call<String> {
        self.component.merge(&self.limits, partials, config)
    }

    fn finish(
        &self,
        input: (&Input, &str),
        now: Timestamp,
        imports: Arc<dyn Imports>,
    ) -> Call<Output> {
        self.component.finish(&self.limits, input, since_epoch(now), imports)
    }

    fn limits(&self) -> Limits {
        self.limits
    }

    fn reserve_input(&self, bytes: usize) -> Call<Option<Reservation>> {
        Call {
            result: self.component.reserve_input(&self.limits, bytes).map(Some),
            logs: Vec::new(),
        }
    }
}

fn since_epoch(now: Timestamp) -> Duration {
    now.as_duration().try_into().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_component_with_the_given_digest_is_loaded() {
        let loader = PluginLoader::new(Sandbox::new(1, None).unwrap());
        let bytes = tributary_builtins::get("prune").unwrap();
        let load = |sha256: &str| {
            let spec =
                json!({"source": {"file": "a"}, "sha256": sha256, "limits": {"output": "2Ki"}});
            loader.load(&PluginRules::new(&serde_json::from_value(spec).unwrap()).unwrap(), bytes)
        };
        let bare_and_upper_case = digest(bytes).replace("sha256:", "").to_uppercase();
        assert_eq!(load(&bare_and_upper_case).unwrap().limits.output, 2048);
        let error = load(&digest(b"other")).err().unwrap().to_string();
        assert!(error.contains(&digest(bytes)) && error.contains(&digest(b"other")), "{error}");
    }

    #[test]
    fn the_recorded_digest_of_each_built_in_is_that_of_its_component() {
        for name in tributary_builtins::names() {
            assert_eq!(tributary_builtins::digest(name), tributary_builtins::get(name).map(digest));
        }
    }
}
