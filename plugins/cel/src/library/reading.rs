//! Strings that stand for amounts.
//!
//! Without a schema, a time, a duration or a quantity in an object is a string, which CEL joins
//! with `+` and orders by its characters. This module tells when that gives a wrong answer.

use std::cmp::Ordering;

use cel::common::types::CelString;
use cel::common::value::{CowVal, Val};
use serde::{Deserialize, Serialize};

use super::{invoke, semver, time};
use crate::failure::{Evaluated, failure};

const DATE: &str = "0000-00-00";
/// With nanoseconds and an offset.
const MAX_TIME_LENGTH: usize = 35;

/// What a string stands for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Reading {
    Time,
    /// Digits with no unit.
    Number,
    /// Such as `5m`, which is five thousandths or five minutes.
    QuantityOrDuration,
    Quantity,
    Duration,
    /// Three numbers, or two after a `v`, which sets it apart from a fraction.
    Version,
}

impl Reading {
    /// The earlier of two readings wins.
    pub(crate) const ALL: [Self; 6] = [
        Self::Time,
        Self::Number,
        Self::QuantityOrDuration,
        Self::Quantity,
        Self::Duration,
        Self::Version,
    ];

    pub(crate) fn of(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|reading| reading.read(text).is_some())
    }

    /// The reading that all the texts have, and their values in it.
    pub(super) fn shared(texts: &[&str]) -> Option<(Self, Vec<Box<dyn Val>>)> {
        Self::ALL.into_iter().find_map(|reading| {
            let values = texts.iter().map(|text| reading.read(text));
            Some((reading, values.collect::<Option<_>>()?))
        })
    }

    /// The call that turns such a string into a value.
    pub(crate) fn conversion(self) -> &'static str {
        match self {
            Self::Time => "`timestamp(...)`",
            Self::Number => "`int(...)` or `double(...)`",
            Self::QuantityOrDuration => "`quantity(...)` or `duration(...)`",
            Self::Quantity => "`quantity(...)`",
            Self::Duration => "`duration(...)`",
            Self::Version => "`semver(..., true)`",
        }
    }

    pub(crate) fn read(self, text: &str) -> Option<Box<dyn Val>> {
        let digits = text.strip_prefix(['v', '+', '-']).unwrap_or(text);
        if !digits.starts_with(|c: char| c == '.' || c.is_ascii_digit()) {
            return None;
        }
        let is_number = digits.chars().all(|c| c == '.' || c.is_ascii_digit());
        let dots = || text.matches('.').count();
        let (function, text) = match self {
            Self::Time if starts_with_date(text) => ("@timestamp", text.into()),
            Self::Number if is_number => ("quantity", text.into()),
            Self::QuantityOrDuration if text.ends_with('m') => ("quantity", text.into()),
            Self::Quantity => ("quantity", text.into()),
            Self::Duration if time::is_duration(text) => ("@duration", text.into()),
            Self::Version if dots() + usize::from(text.starts_with('v')) >= 2 => {
                ("semver", semver::normalize(text))
            }
            _ => return None,
        };
        invoke(function, &CelString::from(text)).ok().map(CowVal::into_owned)
    }
}

/// Fails for a `+` that was meant to add. Durations such as `1h` and `30m` pass, since they join
/// to their sum.
pub(super) fn check_join(a: &str, b: &str) -> Evaluated<()> {
    let is_time = |text: &str| {
        starts_with_date(text) && (text.len() == DATE.len() || Reading::Time.read(text).is_some())
    };
    let fix = if (is_time(a) && is_period(b)) || (is_time(b) && is_period(a)) {
        "`timestamp(...)` and `duration(...)`"
    } else if [a, b].iter().any(|text| text.ends_with(char::is_alphabetic))
        && let Some((found @ (Reading::Quantity | Reading::QuantityOrDuration), _)) =
            Reading::shared(&[a, b])
    {
        found.conversion()
    } else {
        return Ok(());
    };
    Err(failure(format!(
        "`+` would join the strings '{a:.40}' and '{b:.40}'; read them with {fix} to add them, or \
         use `format` to join them"
    )))
}

/// Whether the order of two strings passes `holds`. Times go by the instant, as they do where
/// Kubernetes has a schema. For other amounts it is an error if text and value give different
/// answers.
pub(super) fn decide(a: &str, b: &str, holds: fn(Ordering) -> bool) -> Evaluated<bool> {
    let as_text = holds(a.cmp(b));
    let Some((reading, values)) = Reading::shared(&[a, b]) else {
        check_extended_time(a, b)?;
        check_extended_time(b, a)?;
        return Ok(as_text);
    };
    let by_value = holds(super::order::compare(&*values[0], &*values[1])?);
    if reading == Reading::Time || by_value == as_text {
        return Ok(by_value);
    }
    Err(misordered(reading, a, b))
}

pub(super) fn misordered(reading: Reading, a: &str, b: &str) -> cel::ExecutionError {
    failure(format!(
        "the strings '{a:.40}' and '{b:.40}' are in another order as text than by value; read them \
         with {}, or with `bytes(...)` to order them as text",
        reading.conversion()
    ))
}

/// Fails if a time is ordered against a time to which something was joined.
fn check_extended_time(time: &str, other: &str) -> Evaluated<()> {
    let is_time = |text: &str| Reading::Time.read(text).is_some();
    let mut starts =
        (DATE.len()..other.len().min(MAX_TIME_LENGTH + 1)).filter_map(|end| other.get(..end));
    if is_time(time) && starts.any(is_time) {
        return Err(failure(format!(
            "'{other:.64}' is a time with a string joined to it; to add to a time, read the two \
             with `timestamp(...)` and `duration(...)`"
        )));
    }
    Ok(())
}

fn starts_with_date(text: &str) -> bool {
    let fits =
        |(byte, pattern): (u8, u8)| byte == pattern || (pattern == b'0' && byte.is_ascii_digit());
    text.len() >= DATE.len() && text.bytes().zip(DATE.bytes()).all(fits)
}

/// Whether the text is a duration, also with the days, weeks and years that Prometheus allows.
fn is_period(text: &str) -> bool {
    time::is_duration(&text.replace(['d', 'w', 'y'], "h"))
}
