//! Finds the plugin that a spec names, and counts its calls.

use std::sync::Arc;

use tributary_reconcile::{PluginUse, Resolver};
use tributary_runtime::{PluginLoader, Sandboxed};

use super::context::PublishedPlugin;
use super::error::PluginError;
use crate::metrics::Metrics;
use crate::published::Snapshot;

#[derive(Clone)]
pub(crate) struct PluginResolver {
    pub(crate) loader: Arc<PluginLoader>,
    pub(crate) metrics: Arc<Metrics>,
}

#[derive(Debug, thiserror::Error)]
enum PluginUnavailable {
    #[error("there is no Plugin named {0}")]
    Missing(String),
    #[error("Plugin {0} is being loaded")]
    Loading(String),
    #[error("Plugin {0} cannot be loaded: {1}")]
    Failed(String, Box<PluginError>),
}

impl PluginResolver {
    /// Resolves names among the built-in plugins and these. It compiles a built-in on its first use.
    pub(crate) fn with(&self, plugins: Snapshot<PublishedPlugin>) -> Resolver {
        let Self { loader, metrics } = self.clone();
        Arc::new(move |used: &PluginUse| {
            let plugin = loader.resolve(used, |name| Ok(find(&plugins, name)?))?;
            Ok(metrics.plugin(&used.name).instrument(plugin))
        })
    }
}

fn find(plugins: &Snapshot<PublishedPlugin>, name: &str) -> Result<Sandboxed, PluginUnavailable> {
    match plugins.get(name).cloned() {
        None => Err(PluginUnavailable::Missing(name.to_owned())),
        Some(None) => Err(PluginUnavailable::Loading(name.to_owned())),
        Some(Some(Err(error))) => Err(PluginUnavailable::Failed(name.to_owned(), Box::new(error))),
        Some(Some(Ok(plugin))) => Ok(plugin),
    }
}
