//! A rule's verdict on one object, in the form that `health` reads.

use std::fmt;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The verdicts of `health`, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the reference of `health` defines them")]
pub enum Level {
    Healthy,
    Suspended,
    Progressing,
    Missing,
    Degraded,
    Unknown,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Verdict {
    pub(super) status: Level,
    #[serde(default)]
    pub(super) message: String,
    /// Whether it is Healthy only because nothing says otherwise.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) assumed: bool,
}

impl Verdict {
    pub(super) fn new(status: Level, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), assumed: false }
    }

    /// Reads the field `health` of a transform's result.
    pub(super) fn from_result(result: &str) -> Option<Self> {
        Self::deserialize(&result.parse::<Value>().ok()?["health"]).ok()
    }

    /// Progressing instead, if the status describes an earlier generation.
    ///
    /// The exceptions are those of `health`. A controller may never observe the generation that
    /// suspends it, and some record a generation only once they have carried it out, so that a
    /// failure shows only in the conditions.
    pub(super) fn unless_behind(self, object: &Value) -> Self {
        let Some(generation) = object["metadata"]["generation"].as_i64() else { return self };
        let conditions = object["status"]["conditions"].as_array().into_iter().flatten();
        let in_conditions = conditions.filter_map(observed_generation).max();
        let observed = observed_generation(&object["status"]).or(in_conditions);
        let stands = match self.status {
            Level::Suspended => true,
            Level::Degraded => in_conditions == Some(generation),
            _ => false,
        };
        if stands || observed.is_none_or(|observed| observed >= generation) {
            return self;
        }
        Self::new(Level::Progressing, format!("generation {generation} has not been observed yet"))
    }
}

/// Some controllers, such as that of Argo Rollouts, write it as a string.
fn observed_generation(holder: &Value) -> Option<i64> {
    let observed = &holder["observedGeneration"];
    observed.as_i64().or_else(|| observed.as_str()?.parse().ok())
}
