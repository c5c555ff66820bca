//! Finds the plugins that `status` calls, and starts the sandbox only when one needs it.

use std::sync::{Arc, LazyLock};

use tributary_reconcile::{PluginName, PluginUse, Resolver};
use tributary_runtime::PluginLoader;

use super::native_health::NativeHealth;
use crate::sandbox::sandbox;

static LOADER: LazyLock<anyhow::Result<PluginLoader>> =
    LazyLock::new(|| sandbox().map(PluginLoader::new));

/// Finds `health`, and the built-in plugins that HealthRules run in.
pub(super) fn resolver() -> Resolver {
    Arc::new(|used: &PluginUse| {
        let refuse = |name: &str| format!("`tributary status` cannot run the Plugin {name}").into();
        match &used.name {
            _ if used.is_health() => Ok(Arc::new(NativeHealth)),
            PluginName::Resource(name) => Err(refuse(name)),
            PluginName::Builtin(_) => {
                let loader = LOADER.as_ref().map_err(|error| format!("{error:#}"))?;
                loader.resolve(used, |name| Err(refuse(name)))
            }
        }
    })
}
