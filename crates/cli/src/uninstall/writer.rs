//! A blocking client for the requests of `uninstall` that change the cluster.

use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use serde_json::Value;
use tributary_client::{
    ApiError, ApiServer, Endpoint, Key, Remote, Resource, Timeouts, error_chain,
};
use tributary_runtime::{Cleaner, Flow, LeaderState, ParentChange, RequestLimits, Throttle};

use crate::block_on::block_on;
use crate::cluster::Flags;
use crate::error::BadInput;

const TIMEOUT: Duration = Duration::from_secs(30);
/// These are the defaults of `serve`.
const LIMITS: RequestLimits = RequestLimits {
    write_rate: NonZeroU32::new(500).unwrap(),
    in_flight: NonZeroU32::new(32).unwrap(),
};

pub(super) struct Writer {
    remote: Remote,
    flow: Flow,
}

impl Writer {
    /// Connects to the cluster that the flags select. No request is sent yet.
    pub(super) fn open(flags: &Flags) -> Result<Self, BadInput> {
        block_on(async {
            let timeouts = Timeouts { request: TIMEOUT, watch: TIMEOUT };
            let remote = Remote::new(flags.config(None).await?, timeouts).map_err(|error| {
                BadInput(format!("cannot make a client: {}", error_chain(&error)))
            })?;
            Ok(Self { remote, flow: Throttle::new(LIMITS).flow(LeaderState::permanent()) })
        })
    }

    pub(super) fn cleaner<'a>(&'a self, cleanup: &'a dyn ParentChange) -> Cleaner<'a> {
        Cleaner { server: &self.remote, flow: &self.flow, cleanup, now: Timestamp::now() }
    }

    /// Sends a JSON Patch. It is not an error if the object has gone.
    pub(super) fn patch(
        &self,
        resource: &Resource,
        key: &Key,
        endpoint: Endpoint,
        patch: &Value,
    ) -> anyhow::Result<()> {
        let outcome = block_on(self.remote.patch(resource, key, endpoint, patch.to_string()));
        ignore_not_found(outcome.map(drop))
            .with_context(|| format!("cannot patch {} {key}", resource.kind.kind))
    }

    /// It is not an error if the object has gone already.
    pub(super) fn delete(&self, resource: &Resource, key: &Key) -> anyhow::Result<()> {
        ignore_not_found(block_on(self.remote.delete(resource, key)))
            .with_context(|| format!("cannot delete {} {key}", resource.kind.kind))
    }
}

fn ignore_not_found(outcome: Result<(), ApiError>) -> Result<(), ApiError> {
    outcome.or_else(|error| if error.code() == Some(404) { Ok(()) } else { Err(error) })
}
