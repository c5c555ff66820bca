//! Flux's conditions, as our own resources carry them.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

/// Short enough for a dozen in one status, and for `kubectl get` to print.
const MAX_MESSAGE: usize = 1000;

/// How a resource is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Readiness {
    pub(crate) state: State,
    pub(crate) reason: String,
    pub(crate) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Ready,
    /// Not ready, and the operator keeps trying.
    Reconciling,
    /// Not ready until someone changes something.
    Stalled,
    /// Not ready, by request.
    Suspended,
}

impl State {
    pub(crate) fn because(self, reason: impl ToString, message: impl Into<String>) -> Readiness {
        Readiness { state: self, reason: reason.to_string(), message: message.into() }
    }
}

impl Readiness {
    /// `Ready`, and whichever of `Reconciling` and `Stalled` is true.
    pub(crate) fn conditions(&self, stored: &[Condition], generation: i64) -> Vec<Condition> {
        let abnormal = match self.state {
            State::Reconciling => Some("Reconciling"),
            State::Stalled => Some("Stalled"),
            State::Ready | State::Suspended => None,
        };
        let ready = ("Ready", self.state == State::Ready);
        let all = [ready].into_iter().chain(abnormal.map(|name| (name, true)));
        all.map(|(name, holds)| self.condition(name, holds, stored, generation)).collect()
    }

    /// One condition with this reason and message.
    pub(crate) fn condition(
        &self,
        name: &str,
        holds: bool,
        stored: &[Condition],
        generation: i64,
    ) -> Condition {
        let status = if holds { "True" } else { "False" };
        let unchanged = stored.iter().find(|it| it.type_ == name && it.status == status);
        Condition {
            type_: name.to_owned(),
            status: status.to_owned(),
            reason: self.reason.clone(),
            message: brief(&self.message),
            observed_generation: Some(generation),
            last_transition_time: unchanged
                .map_or_else(|| Time(Timestamp::now()), |it| it.last_transition_time.clone()),
        }
    }
}

/// Cuts a message to fit a status or an Event.
pub(crate) fn brief(message: &str) -> String {
    match message.len() <= MAX_MESSAGE {
        true => message.to_owned(),
        false => format!("{}...", &message[..message.floor_char_boundary(MAX_MESSAGE)]),
    }
}
