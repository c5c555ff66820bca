//! Calls each plugin's `check`, and collects the warnings that it logs.

use std::sync::Arc;

use tributary_json::Pointer;
use tributary_sandbox::{Answer, CallError, Export, Filter, Group, Imports, Level, Needs, Subject};

use crate::failure::{Failure, Invalid, Reason};
use crate::plugin::ConfiguredPlugin;
use crate::rules::MAX_FIELDS;

/// Why valid rules cannot be turned into a plan.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{invalid}")]
pub struct PlanError {
    /// `PluginUnavailable`, `ConfigRejected`, `InvalidSpec`, or `PluginFailed` if `check` trapped.
    pub reason: Reason,
    /// The field concerned, and the cause.
    pub invalid: Invalid,
}

impl From<PlanError> for Failure {
    fn from(error: PlanError) -> Self {
        Self::new(error.reason, error.to_string())
    }
}

/// The checks of one Aggregation.
pub(crate) struct Checks {
    sources: Arc<SourceNames>,
    /// Each warning starts with the path of the config that it is about.
    pub(crate) warnings: Vec<String>,
}

impl Checks {
    /// `sources` has the names that a plugin may read.
    pub(crate) fn new(sources: Vec<String>) -> Self {
        Self { sources: Arc::new(SourceNames(sources)), warnings: Vec::new() }
    }

    /// Calls a plugin's `check` for one subject, and returns the fields that the plugin reads.
    pub(crate) fn run(
        &mut self,
        configured: &ConfiguredPlugin,
        export: Export,
        subject: &Subject,
    ) -> Result<Vec<Pointer>, PlanError> {
        let ConfiguredPlugin { name, config, path, plugin, .. } = configured;
        let failed = |reason, path: String, cause: String| PlanError {
            reason,
            invalid: Invalid::new(path, cause),
        };
        let unusable = |cause| failed(Reason::PluginUnavailable, path.clone(), cause);
        let mut call = plugin.check(export, config, subject, self.sources.clone());
        for line in call.logs.extract_if(.., |line| matches!(line.level, Level::Warn)) {
            // A plugin is checked once for each subject, and may repeat a warning each time.
            let warning = format!("{path}.config: {}", line.message);
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
        let needs = configured.log_call(None, call).map_err(|error| {
            let reason = match error {
                CallError::Returned(_) => {
                    let cause = format!("plugin {name} rejects it, for {}: {error}", subject.kind);
                    return failed(Reason::ConfigRejected, format!("{path}.config"), cause);
                }
                CallError::NoExport(_) => Reason::PluginUnavailable,
                _ => Reason::PluginFailed,
            };
            failed(reason, path.clone(), format!("plugin {name} cannot be used: {error}"))
        })?;
        pointers(name, needs).map_err(unusable)
    }

    /// Calls an aggregator's `pieces.check`, and returns the parent's fields that `summarize` reads,
    /// or the plugin's reason for computing the config whole.
    pub(crate) fn run_for_pieces(
        aggregator: &ConfiguredPlugin,
    ) -> Result<Result<Vec<Pointer>, String>, PlanError> {
        let ConfiguredPlugin { name, config, path, plugin, .. } = aggregator;
        let failed = |reason, cause| PlanError { reason, invalid: Invalid::new(path, cause) };
        let no_subject = Subject { source: None, api_version: String::new(), kind: String::new() };
        let call = plugin.check(Export::Pieces, config, &no_subject, no_imports());
        match aggregator.log_call(None, call) {
            Ok(needs) => pointers(name, needs)
                .map(Ok)
                .map_err(|cause| failed(Reason::PluginUnavailable, cause)),
            Err(CallError::Returned(reason)) => Ok(Err(reason)),
            Err(error) => {
                Err(failed(Reason::PluginFailed, format!("plugin {name} cannot be used: {error}")))
            }
        }
    }
}

fn pointers(plugin: &str, Needs { fields }: Needs) -> Result<Vec<Pointer>, String> {
    let Some(fields) = fields else { return Ok(vec![Pointer::default()]) };
    if fields.len() > MAX_FIELDS {
        return Err(format!("plugin {plugin} asks for more than {MAX_FIELDS} fields"));
    }
    fields
        .iter()
        .map(|field| field.parse())
        .collect::<Result<_, tributary_json::InvalidPointer>>()
        .map_err(|cause| format!("plugin {plugin} asks for a malformed field: {cause}"))
}

/// The imports of a call that has no source to read.
pub(crate) fn no_imports() -> Arc<dyn Imports> {
    Arc::new(SourceNames(Vec::new()))
}

/// The imports of a `check`, which tell only whether a source is declared.
struct SourceNames(Vec<String>);

impl Imports for SourceNames {
    fn read(
        &self,
        source: &str,
        _: &Filter,
        _: &mut dyn FnMut(usize),
    ) -> Result<Vec<Group>, String> {
        if self.0.iter().any(|name| name == source) {
            return Ok(Vec::new());
        }
        let declared = if self.0.is_empty() { "none".to_owned() } else { self.0.join(", ") };
        Err(format!("there is no source {source:?}; the sources are: {declared}"))
    }

    fn query(&self, _: &str, _: &str) -> Answer {
        Answer::Failed("no query can be made during a check".to_owned())
    }
}
