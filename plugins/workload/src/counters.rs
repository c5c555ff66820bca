//! Sums the counters of Kubernetes' own kinds.
//!
//! The API server demands that some counters stay below others, such as ready below all replicas.
//! Each copy has passed that test, and neither adding copies nor discounting readiness can fail it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::copy::MemberCopy;

/// Counters are `int32`.
const MOST: u64 = i32::MAX as u64;

#[derive(Clone, Copy)]
pub(crate) struct Counter {
    pub(crate) name: &'static str,
    when_stale: WhenStale,
    zero: Zero,
}

#[derive(Clone, Copy)]
enum WhenStale {
    Counts,
    Nothing,
    /// It takes over the value of this other counter.
    Gains(&'static str),
}

/// How the server stores a zero. A result in the same form needs no write to be found equal.
#[derive(Clone, Copy)]
enum Zero {
    Omitted,
    Kept,
    /// Absent means that the cluster does not count this.
    IfReported,
}

impl Counter {
    pub(crate) const fn new(name: &'static str) -> Self {
        Self { name, when_stale: WhenStale::Counts, zero: Zero::Omitted }
    }

    /// One that says something is working, which nobody can say of a stale member.
    pub(crate) const fn live(name: &'static str) -> Self {
        Self { when_stale: WhenStale::Nothing, ..Self::new(name) }
    }

    /// One that counts what the live counter `other` does not.
    pub(crate) const fn opposite(name: &'static str, other: &'static str) -> Self {
        Self { when_stale: WhenStale::Gains(other), ..Self::new(name) }
    }

    pub(crate) const fn required(self) -> Self {
        Self { zero: Zero::Kept, ..self }
    }

    pub(crate) const fn optional(self) -> Self {
        Self { zero: Zero::IfReported, ..self }
    }

    fn of(&self, copy: &MemberCopy) -> u64 {
        let own = count(copy.status(), self.name);
        match self.when_stale {
            WhenStale::Nothing if copy.is_stale => 0,
            WhenStale::Gains(other) if copy.is_stale => own + count(copy.status(), other),
            _ => own,
        }
    }
}

/// For each of a kind's counters, its sum and whether any copy reports it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sums(Vec<(u64, bool)>);

impl Sums {
    pub(crate) fn of<'a>(
        counters: &[Counter],
        copies: impl Iterator<Item = &'a MemberCopy<'a>> + Clone,
    ) -> Self {
        let sum = |counter: &Counter| {
            let total = copies.clone().map(|copy| counter.of(copy)).sum::<u64>();
            let is_reported = copies.clone().any(|copy| copy.status()[counter.name].is_number());
            (total, is_reported)
        };
        Self(counters.iter().map(sum).collect())
    }

    pub(crate) fn merge(&mut self, other: Self) {
        for ((total, is_reported), other) in self.0.iter_mut().zip(other.0) {
            *total += other.0;
            *is_reported |= other.1;
        }
    }

    /// A status that holds the sums.
    pub(crate) fn status(&self, counters: &[Counter]) -> Value {
        let mut status = json!({});
        for (counter, &(total, is_reported)) in counters.iter().zip(&self.0) {
            let keeps_zero = match counter.zero {
                Zero::Omitted => false,
                Zero::Kept => true,
                Zero::IfReported => is_reported,
            };
            if total > 0 || keeps_zero {
                status[counter.name] = total.min(MOST).into();
            }
        }
        status
    }
}

pub(crate) fn count(status: &Value, name: &str) -> u64 {
    status[name].as_u64().unwrap_or(0).min(MOST)
}

/// Sets a number that the server omits when it is zero.
pub(crate) fn set_nonzero(status: &mut Value, name: &str, value: u64) {
    if value > 0 {
        status[name] = value.into();
    }
}
