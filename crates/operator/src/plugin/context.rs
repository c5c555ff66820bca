//! What the controllers of all Plugins share.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tributary_cache::BlockingPool;
use tributary_registry::Cache;
use tributary_runtime::{PluginLoader, Sandboxed};

use super::error::PluginError;
use super::users::PluginUsers;
use crate::namespace::OperatorNamespace;
use crate::published::Published;
use crate::resources::Resources;

/// A Plugin's last good component, or the reason that it has never had one.
pub(crate) type PublishedPlugin = Result<Sandboxed, PluginError>;

pub(crate) struct PluginContext {
    pub(crate) resources: Resources,
    pub(crate) published: Published<PublishedPlugin>,
    pub(crate) users: PluginUsers,
    pub(crate) loader: Arc<PluginLoader>,
    pub(crate) pool: Arc<dyn BlockingPool>,
    pub(crate) namespace: OperatorNamespace,
    pub(crate) plugin_dir: Option<PathBuf>,
    pub(crate) cache: Cache,
    pub(crate) registry_timeout: Duration,
    pub(crate) require_signed: bool,
}
