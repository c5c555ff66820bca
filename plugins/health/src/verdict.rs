//! How healthy one object is, and why.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use tributary_sdk::Condition;

/// The most bytes of a child's explanation that are kept. Ten of them go into the parent's status.
const MESSAGE_LIMIT: usize = 512;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Level {
    Healthy,
    Suspended,
    Progressing,
    Missing,
    Degraded,
    Unknown,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Verdict<'a> {
    pub(crate) status: Level,
    #[serde(borrow)]
    pub(crate) message: Cow<'a, str>,
}

impl Verdict<'_> {
    /// It has no message, so a healthy child's reduced form never changes.
    pub(crate) const HEALTHY: Self = Self { status: Level::Healthy, message: Cow::Borrowed("") };
}

impl Level {
    pub(crate) fn because<'a>(self, message: impl Into<Cow<'a, str>>) -> Verdict<'a> {
        let mut message = message.into();
        if message.len() > MESSAGE_LIMIT {
            let end = message.floor_char_boundary(MESSAGE_LIMIT - '…'.len_utf8());
            message = format!("{}…", &message[..end]).into();
        }
        Verdict { status: self, message }
    }

    /// Explains this level in the most telling words that `condition` has.
    pub(crate) fn citing<'a>(self, condition: &Condition<'a>) -> Verdict<'a> {
        match [&condition.message, &condition.reason].into_iter().find(|text| !text.is_empty()) {
            Some(text) => self.because(text.clone()),
            None => self.because(format!("{} is {:?}", condition.type_, condition.status)),
        }
    }
}
