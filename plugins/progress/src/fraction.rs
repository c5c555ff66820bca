//! `N/M`: so many units of work done, of so many.

use std::fmt;
use std::iter::Sum;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Ordered by the work done, then by the total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "[u128; 2]", into = "[u128; 2]")]
pub(crate) struct Fraction {
    done: u128,
    total: u128,
}

impl Fraction {
    /// A task that has said nothing is one unit of work.
    pub(crate) const UNREPORTED: Self = Self { done: 0, total: 1 };

    /// One task's report, if it is valid. Its parts fit in 64 bits, so no sum can overflow.
    pub(crate) fn of_task(text: &Value) -> Option<Self> {
        Self::of_sum(text).filter(|fraction| (1..=u64::MAX.into()).contains(&fraction.total))
    }

    /// A sum, as this plugin writes it.
    pub(crate) fn of_sum(text: &Value) -> Option<Self> {
        // `parse` alone would take a sign.
        let number = |text: &str| text.parse().ok().filter(|_| !text.starts_with('+'));
        let (done, total) = text.as_str()?.split_once('/')?;
        let (done, total) = (number(done)?, number(total)?);
        (done <= total).then_some(Self { done, total })
    }

    pub(crate) fn completed(self) -> Self {
        Self { done: self.total, ..self }
    }

    /// Whether this is the sum of no tasks.
    pub(crate) fn is_empty(self) -> bool {
        self.total == 0
    }
}

impl From<[u128; 2]> for Fraction {
    fn from([done, total]: [u128; 2]) -> Self {
        Self { done, total }
    }
}

impl From<Fraction> for [u128; 2] {
    fn from(Fraction { done, total }: Fraction) -> Self {
        [done, total]
    }
}

impl Sum for Fraction {
    fn sum<I: Iterator<Item = Self>>(tasks: I) -> Self {
        tasks.fold(Self::default(), |sum, task| Self {
            done: sum.done + task.done,
            total: sum.total + task.total,
        })
    }
}

impl fmt::Display for Fraction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.done, self.total)
    }
}
