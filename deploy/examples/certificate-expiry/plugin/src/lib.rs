//! Turns a Certificate's `Fresh` condition False some days before it expires.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::json;
use tributary_sdk::ConditionStatus::{False, True, Unknown};
use tributary_sdk::{Aggregate, Condition, Input, Needs, Output, Result, Subject, log};

#[derive(Deserialize)]
struct Expiry {
    /// How long before the expiry the condition turns False.
    days: u16,
}

#[derive(Deserialize)]
struct Certificate {
    status: Option<Status>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    not_after: Option<String>,
}

impl Aggregate for Expiry {
    fn check(&self, _: &Subject) -> Result<Needs> {
        Ok(Needs::fields(["/status/notAfter"]))
    }

    fn aggregate(&self, input: &Input) -> Result<Output> {
        let fresh = |status, reason, message: String| {
            let fresh = Condition::new("Fresh", status, reason).with_message(message);
            Output::status(&json!({"conditions": [fresh]}))
        };
        let Certificate { status } = input.parent()?;
        let Some(expiry) = status.and_then(|status| status.not_after) else {
            return fresh(Unknown, "NotIssued", "it has no expiry yet".into());
        };
        let end: Timestamp = expiry.parse().map_err(|error| format!("status.notAfter: {error}"))?;
        let left = end.duration_since(input.now().parse()?);
        let margin = SignedDuration::from_hours(24 * i64::from(self.days));
        log::debug(format!("{} s left until {expiry}", left.as_secs()));

        // No message holds the time left: it would be out of date a moment later.
        Ok(if left > margin {
            fresh(True, "Valid", format!("valid until {expiry}"))?
                .requeue_after((left - margin).unsigned_abs())
        } else if left.is_positive() {
            fresh(False, "ExpiresSoon", format!("expires at {expiry}"))?
                .requeue_after(left.unsigned_abs())
        } else {
            fresh(False, "Expired", format!("expired at {expiry}"))?
        })
    }
}

tributary_sdk::export_aggregate!(Expiry);

#[cfg(test)]
mod tests;
