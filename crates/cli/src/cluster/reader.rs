//! A blocking client that sends nothing but GETs.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use kube::Config;
use tokio::runtime::Runtime;
use tributary_cache::{Kind, Remote, Resource, Server, Timeouts, explain};

use super::Flags;
use crate::BadInput;

const TIMEOUT: Duration = Duration::from_secs(30);

/// One API server, as the user may see it.
pub(crate) struct Reader {
    remote: Arc<Remote>,
    runtime: Runtime,
}

impl Reader {
    /// Connects to the cluster that the flags select. No request is sent yet.
    pub(crate) fn open(flags: &Flags) -> anyhow::Result<Self> {
        Self::new(flags.config(None))
    }

    fn new(config: impl Future<Output = Result<Config, BadInput>>) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let remote = runtime.block_on(async {
            let remote = Remote::new(config.await?, Timeouts { request: TIMEOUT, watch: TIMEOUT });
            remote.map_err(|error| BadInput(format!("cannot make a client: {}", explain(&error))))
        })?;
        Ok(Self { remote: Arc::new(remote), runtime })
    }

    /// `None` if the kind is not installed.
    pub(crate) fn discover(&self, kind: &Kind) -> anyhow::Result<Option<Resource>> {
        let found = self.runtime.block_on(self.remote.discover(kind));
        found.with_context(|| format!("cannot discover {kind}"))
    }
}
