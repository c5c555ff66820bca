//! What a Plugin's status says.

use std::fmt;

use tributary_api::PluginStatus;
use tributary_sandbox::Component;

use crate::readiness::{State, brief};
use crate::resources::Object;

/// What came of the source's last word.
pub(super) struct Attempt {
    /// `None` if there were no bytes.
    pub(super) digest: Option<String>,
    /// `None` until the Aggregations have been asked.
    pub(super) outcome: Option<Result<(), Trouble>>,
}

/// Why the spec's component is not in use. The variant's name is the conditions' reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Trouble {
    /// The registry did not give it, and is asked again.
    PullFailed(String),
    LoadFailed(String),
    HeldBack(String),
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Self::PullFailed(cause) | Self::LoadFailed(cause) | Self::HeldBack(cause)) = self;
        f.write_str(cause)
    }
}

/// `None` while the attempt has no outcome.
pub(super) fn status(
    attempt: &Attempt,
    active: Option<&Component>,
    object: &Object,
    stored: &PluginStatus,
) -> Option<PluginStatus> {
    let (outcome, generation) = (attempt.outcome.as_ref()?, object.generation());
    let exports = active.map(|active| active.exports()).unwrap_or_default();
    let exports = Vec::from_iter(exports.iter().map(ToString::to_string));
    let (state, reason) = match outcome {
        Ok(()) => (State::Ready, "Loaded"),
        Err(Trouble::PullFailed(_)) => (State::Reconciling, "PullFailed"),
        Err(Trouble::LoadFailed(_)) => (State::Stalled, "LoadFailed"),
        Err(Trouble::HeldBack(_)) => (State::Stalled, "HeldBack"),
    };
    let message = match (outcome, active) {
        (Ok(()), _) => format!("exports {}", exports.join(" and ")),
        (Err(trouble), None) => trouble.to_string(),
        (Err(trouble), Some(_)) => format!("{trouble}; the last good component stays in use"),
    };
    Some(PluginStatus {
        observed_generation: Some(generation),
        conditions: state.because(reason, message).conditions(&stored.conditions, generation),
        // A replica that could not get the component must not erase the record of it.
        digest: active.map(|active| active.digest().to_owned()).or(stored.digest.clone()),
        attempted_digest: attempt.digest.clone(),
        exports,
        last_error: outcome.as_ref().err().map(|trouble| brief(&trouble.to_string())),
    })
}
