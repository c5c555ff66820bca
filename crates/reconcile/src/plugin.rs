//! Plugins, as the reconciler calls them.

use std::fmt::Display;
use std::sync::Arc;

use jiff::Timestamp;
use tributary_cache::{TimedOut, Transform, TransformError};
use tributary_client::Key;
use tributary_sandbox::{
    Call, CallError, Exceeded, Export, Imports, Input, Level, Limits, Needs, Output,
    ReconcileInput, ReconcileOutput, Reservation, Subject,
};

use crate::check::PlanError;
use crate::failure::{At, Failure, Reason};
use crate::rules::PluginUse;

/// The functions of the WIT contract. They block, and have no side effects.
pub trait Plugin: Send + Sync {
    /// Two plugins have the same identity only if they give the same results. A component's
    /// identity starts with its digest and a space.
    fn identity(&self) -> String;

    /// Calls the `check` of one exported interface.
    fn check(
        &self,
        export: Export,
        config: &str,
        subject: &Subject,
        imports: Arc<dyn Imports>,
    ) -> Call<Needs>;

    /// Calls `transform.apply`.
    fn transform(&self, object: &str, config: &str) -> Call<Option<String>>;

    /// Calls `aggregate.apply`.
    fn aggregate(&self, input: &Input, now: Timestamp, imports: Arc<dyn Imports>) -> Call<Output>;

    /// Calls `reconcile.apply`.
    fn reconcile(
        &self,
        _input: &ReconcileInput,
        _now: Timestamp,
        _imports: Arc<dyn Imports>,
    ) -> Call<ReconcileOutput> {
        no_export(Export::Reconcile)
    }

    /// Whether it exports `pieces`. If not, the next three functions are never called.
    fn has_pieces(&self) -> bool {
        false
    }

    /// Calls `pieces.summarize`.
    fn summarize(&self, _piece: &Input) -> Call<String> {
        no_export(Export::Pieces)
    }

    /// Calls `pieces.merge`.
    fn merge(&self, _partials: &[&str], _config: &str) -> Call<String> {
        no_export(Export::Pieces)
    }

    /// Calls `pieces.finish`, with an input and the partial result of all its children.
    fn finish(&self, _: (&Input, &str), _now: Timestamp, _: Arc<dyn Imports>) -> Call<Output> {
        no_export(Export::Pieces)
    }

    /// The limits on one call.
    fn limits(&self) -> Limits {
        Limits::default()
    }

    /// Waits until there is room to build an input of this size. It fails as the call would, if the
    /// input is too large for the plugin.
    fn reserve_input(&self, _bytes: usize) -> Call<Option<Reservation>> {
        Call { result: Ok(None), logs: Vec::new() }
    }
}

fn no_export<T>(export: Export) -> Call<T> {
    Call { result: Err(CallError::NoExport(export)), logs: Vec::new() }
}

/// Why a plugin that an Aggregation names is not available.
pub type ResolveError = Box<dyn std::error::Error + Send + Sync>;

/// Finds a plugin, or says why it is not available. It may block.
pub type Resolve<'a> = &'a dyn Fn(&PluginUse) -> Result<Arc<dyn Plugin>, ResolveError>;

/// A [`Resolve`] that can be kept, for plugins that are compiled only once they are needed.
pub type Resolver = Arc<dyn Fn(&PluginUse) -> Result<Arc<dyn Plugin>, ResolveError> + Send + Sync>;

/// A name that no built-in plugin has.
#[derive(Debug, thiserror::Error)]
#[error(
    "there is no built-in plugin {0:?}; the built-in plugins are: {names}",
    names = tributary_builtins::names().collect::<Vec<_>>().join(", ")
)]
pub struct NoSuchBuiltin(pub String);

/// A plugin with the name and configuration that an Aggregation gives it.
#[derive(Clone)]
pub(crate) struct ConfiguredPlugin {
    pub(crate) name: String,
    pub(crate) config: String,
    /// The path in the spec that names it.
    pub(crate) path: String,
    /// Whether it is the built-in `health`.
    pub(crate) is_health: bool,
    pub(crate) plugin: Arc<dyn Plugin>,
}

impl ConfiguredPlugin {
    pub(crate) fn new(used: &PluginUse, plugin: Arc<dyn Plugin>) -> Self {
        Self {
            name: used.name.to_string(),
            config: used.config.clone(),
            path: used.path.clone(),
            is_health: used.is_health(),
            plugin,
        }
    }

    pub(crate) fn resolve(used: &PluginUse, resolve: Resolve) -> Result<Self, PlanError> {
        let unavailable = |invalid| PlanError { reason: Reason::PluginUnavailable, invalid };
        Ok(Self::new(used, resolve(used).at(&used.path).map_err(unavailable)?))
    }

    /// The failure of an aggregator.
    pub(crate) fn failure(&self, cause: impl Display) -> Failure {
        Failure::new(Reason::PluginFailed, format!("plugin {}: {cause}", self.name))
    }

    /// The failure of an aggregator whose result cannot be used.
    pub(crate) fn invalid_result(&self, cause: impl Display) -> Failure {
        Failure { reason: Reason::InvalidResult, ..self.failure(cause) }
    }

    /// Writes what a call logged to the host's log, and returns the call's result.
    pub(crate) fn log_call<T>(&self, object: Option<&Key>, call: Call<T>) -> Result<T, CallError> {
        let (plugin, object) = (self.name.as_str(), object.map(tracing::field::display));
        for line in call.logs {
            let message = line.message;
            match line.level {
                Level::Debug => tracing::debug!(target: "plugin", plugin, object, "{message}"),
                Level::Info => tracing::info!(target: "plugin", plugin, object, "{message}"),
                Level::Warn => tracing::warn!(target: "plugin", plugin, object, "{message}"),
                Level::Error => tracing::error!(target: "plugin", plugin, object, "{message}"),
            }
        }
        if let Err(CallError::Trapped { backtrace, .. }) = &call.result {
            tracing::debug!(target: "plugin", plugin, object, "trapped in {}", backtrace.join(" < "));
        }
        call.result
    }
}

impl Transform for ConfiguredPlugin {
    fn identity(&self) -> String {
        format!("{} {}", self.plugin.identity(), self.config)
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn apply(&self, key: &Key, object: &str) -> Result<Option<String>, TransformError> {
        let result = self.log_call(Some(key), self.plugin.transform(object, &self.config));
        result.map_err(|error| match error {
            CallError::Limit(Exceeded::Time(_)) => TimedOut(error.into()).into(),
            error => error.into(),
        })
    }
}
