//! Computes a Plugin's status.

use tributary_api::PluginStatus;
use tributary_registry::{Error, Signed};
use tributary_sandbox::Component;

use super::error::PluginError;
use crate::conditions::{State, truncate};

/// The attempt to load what the source yielded last.
pub(super) struct Attempt {
    /// It is `None` if the source yielded an error.
    pub(super) digest: Option<String>,
    /// It is `None` until the component has been checked against the Aggregations.
    pub(super) outcome: Option<Result<(), PluginError>>,
}

/// Returns `None` while the attempt has no outcome.
pub(super) fn status(
    attempt: &Attempt,
    active: Option<&Component>,
    signed: Option<&Signed>,
    generation: i64,
    stored: &PluginStatus,
) -> Option<PluginStatus> {
    let outcome = attempt.outcome.as_ref()?;
    let exports = active.map(|active| active.exports()).unwrap_or_default();
    let exports: Vec<_> = exports.iter().map(ToString::to_string).collect();
    let (state, reason) = match outcome {
        Ok(()) => (State::Ready, "Loaded"),
        Err(
            PluginError::Pull { cause: Error::Unverified(_), .. } | PluginError::SignatureRequired,
        ) => (State::Stalled, "VerificationFailed"),
        Err(PluginError::Pull { .. }) => (State::Reconciling, "PullFailed"),
        Err(PluginError::HeldBack(_)) => (State::Stalled, "HeldBack"),
        Err(_) => (State::Stalled, "LoadFailed"),
    };
    let message = match (outcome, active) {
        (Ok(()), _) => format!("exports {}", exports.join(" and ")),
        (Err(error), None) => error.to_string(),
        (Err(error), Some(_)) => format!("{error}; the last good component stays in use"),
    };
    Some(PluginStatus {
        observed_generation: Some(generation),
        conditions: state.because(reason, message).conditions(&stored.conditions, generation),
        // A replica that could not get the component must not erase the record of it.
        digest: active.map(|active| active.digest().to_owned()).or(stored.digest.clone()),
        verified_manifest: match active {
            Some(_) => signed.map(|signed| signed.digest().to_string()),
            None => stored.verified_manifest.clone(),
        },
        attempted_digest: attempt.digest.clone(),
        exports,
        last_error: outcome.as_ref().err().map(|error| truncate(&error.to_string())),
    })
}
