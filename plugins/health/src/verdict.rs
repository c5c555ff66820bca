//! How healthy one object is, and why.

use std::borrow::Cow;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use tributary_sdk::Condition;

/// The most bytes of a child's explanation that are kept. Ten of them go into the parent's status.
const MESSAGE_LIMIT: usize = 512;

pub(crate) const NO_STATUS: &str = "no status yet";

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

/// The verdict on a child whose status no rule or convention can read.
#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(crate) enum Unrecognized {
    Healthy,
    Unknown,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Verdict<'a> {
    pub(crate) status: Level,
    #[serde(borrow)]
    pub(crate) message: Cow<'a, str>,
    /// Whether it is Healthy only because nothing says otherwise.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) assumed: bool,
    /// Whether it is Healthy unseen, because its kind has no status that could say otherwise.
    #[serde(skip)]
    pub(crate) unread: bool,
}

impl Verdict<'static> {
    /// It has no message, so a healthy child's reduced form never changes.
    pub(crate) const HEALTHY: Self =
        Self { status: Level::Healthy, message: Cow::Borrowed(""), assumed: false, unread: false };

    pub(crate) const ASSUMED: Self =
        Self { status: Level::Healthy, message: Cow::Borrowed(""), assumed: true, unread: false };
}

impl Verdict<'_> {
    pub(crate) fn into_owned(self) -> Verdict<'static> {
        Verdict { message: self.message.into_owned().into(), ..self }
    }

    /// Takes a Healthy back if two of the conditions have one type and different statuses.
    pub(crate) fn unless_contradicted<'c>(
        self,
        conditions: impl IntoIterator<Item = &'c Condition<'c>>,
    ) -> Self {
        if self.status != Level::Healthy {
            return self;
        }
        let mut sorted: Vec<_> = conditions.into_iter().collect();
        sorted.sort_unstable_by_key(|condition| &condition.type_);
        let disagree = |pair: &&[&Condition]| {
            !pair[0].type_.is_empty()
                && pair[0].type_ == pair[1].type_
                && pair[0].status != pair[1].status
        };
        match sorted.windows(2).find(disagree) {
            Some(pair) => {
                Level::Unknown.because(format!("two {} conditions disagree", pair[0].type_))
            }
            None => self,
        }
    }
}

impl Level {
    pub(crate) fn because<'a>(self, message: impl Into<Cow<'a, str>>) -> Verdict<'a> {
        let mut message = message.into();
        if message.len() > MESSAGE_LIMIT {
            let end = message.floor_char_boundary(MESSAGE_LIMIT - '…'.len_utf8());
            message = format!("{}…", &message[..end]).into();
        }
        Verdict { status: self, message, assumed: false, unread: false }
    }

    /// Explains this level in the most telling words that `condition` has.
    pub(crate) fn citing<'a>(self, condition: &Condition<'a>) -> Verdict<'a> {
        self.because(explain(condition))
    }
}

/// A condition's message, or else its reason, or else its status.
pub(crate) fn explain<'a>(condition: &Condition<'a>) -> Cow<'a, str> {
    match [&condition.message, &condition.reason].into_iter().find(|text| !text.is_empty()) {
        Some(text) => text.clone(),
        None => format!("{} is {:?}", condition.type_, condition.status).into(),
    }
}

pub(crate) fn waiting<'a>(message: impl Into<Cow<'a, str>>) -> Verdict<'a> {
    Level::Progressing.because(message)
}

/// Progressing, if any of the `observed` generations is older than the object's own.
pub(crate) fn lag(
    generation: Option<i64>,
    observed: impl IntoIterator<Item = Option<i64>>,
) -> Option<Verdict<'static>> {
    let generation = generation?;
    let is_behind = observed.into_iter().flatten().any(|observed| observed < generation);
    is_behind.then(|| waiting(format!("generation {generation} has not been observed yet")))
}

pub(crate) fn unrecognized(kind: &str) -> Verdict<'static> {
    Level::Unknown.because(format!(
        "its status is not recognized; give {kind} a HealthRule or a rule in a cel or lua \
         transform, or list it under statusless"
    ))
}

/// The verdict on an object that the host cannot read. It keeps the cause even if it is Healthy.
pub(crate) fn unreadable(cause: String, is_statusless: bool) -> Verdict<'static> {
    let level = if is_statusless { Level::Healthy } else { Level::Unknown };
    Verdict { unread: is_statusless, ..level.because(cause) }
}
