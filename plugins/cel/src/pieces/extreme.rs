//! `min` and `max` in pieces.
//!
//! In each function, `better` is the order in which a value must stand to another to replace it.

use std::cmp::Ordering;

use cel::common::types::{CelDouble, CelInt, CelUInt};
use cel::common::value::Val;
use serde::{Deserialize, Serialize};

use super::cause::{Cause, Reduced};
use super::sum::MAX_EXACT;
use crate::library::{Reading, Scalar, as_text, compare};
use crate::object::string;

/// The least or the greatest of some values. Of equal ones, it is the first.
#[derive(Serialize, Deserialize)]
pub(crate) struct Extreme {
    best: Scalar,
    /// For strings, the best in each reading that all of them have. Which reading counts is known
    /// only once all the children are in.
    by_reading: Vec<ByReading>,
    has_double: bool,
    /// Whether an integer is rounded when it is compared with a double.
    has_large_integer: bool,
}

#[derive(Serialize, Deserialize)]
struct ByReading {
    reading: Reading,
    text: String,
    amount: Scalar,
}

impl Extreme {
    pub(super) fn of(values: &[Box<dyn Val>], better: Ordering) -> Reduced<Option<Self>> {
        values.iter().try_fold(None, |earlier: Option<Self>, value| {
            let is_shared = |reading| earlier.as_ref().is_none_or(|earlier| earlier.has(reading));
            let next = Self::one(&**value, is_shared)?;
            Self::merge(earlier, Some(next), better)
        })
    }

    fn one(value: &(dyn Val + 'static), is_shared: impl Fn(Reading) -> bool) -> Reduced<Self> {
        // This fails for a type that has no order, and for NaN.
        compare(value, value)?;
        let read = |reading: Reading| {
            let text = as_text(value).filter(|_| is_shared(reading))?;
            Some(ByReading { reading, amount: Scalar(reading.read(text)?), text: text.into() })
        };
        let signed = value.downcast_ref::<CelInt>().map(|number| number.inner().unsigned_abs());
        let magnitude = signed.or(value.downcast_ref::<CelUInt>().map(|number| *number.inner()));
        Ok(Self {
            best: Scalar(value.clone_as_boxed()),
            by_reading: Reading::ALL.into_iter().filter_map(read).collect(),
            has_double: value.downcast_ref::<CelDouble>().is_some(),
            has_large_integer: magnitude.is_some_and(|magnitude| magnitude > MAX_EXACT),
        })
    }

    fn has(&self, reading: Reading) -> bool {
        self.by_reading.iter().any(|best| best.reading == reading)
    }

    pub(super) fn merge(
        first: Option<Self>,
        later: Option<Self>,
        better: Ordering,
    ) -> Reduced<Option<Self>> {
        let (mut merged, later) = match (first, later) {
            (Some(first), Some(later)) => (first, later),
            (first, later) => return Ok(first.or(later)),
        };
        merged.has_double |= later.has_double;
        merged.has_large_integer |= later.has_large_integer;
        merged.by_reading.retain(|best| later.has(best.reading));
        for new in later.by_reading {
            if let Some(best) = merged.by_reading.iter_mut().find(|old| old.reading == new.reading)
                && compare(&*new.amount.0, &*best.amount.0)? == better
            {
                *best = new;
            }
        }
        if compare(&*later.best.0, &*merged.best.0)? == better {
            merged.best = later.best;
        }
        Ok(Some(merged))
    }

    /// Follows the rules for strings that `min` and `max` have on a whole list.
    pub(super) fn value(self, better: Ordering) -> Reduced<Box<dyn Val>> {
        if self.has_double && self.has_large_integer {
            return Err(Cause::NoOrder);
        }
        let Some(by_value) = self.by_reading.into_iter().next() else { return Ok(self.best.0) };
        if by_value.reading == Reading::Time {
            return Ok(string(by_value.text));
        }
        let amount = as_text(&*self.best.0).and_then(|text| by_value.reading.read(text));
        if compare(&*by_value.amount.0, &*amount.ok_or(Cause::Error)?)? == better {
            return Err(Cause::Error);
        }
        Ok(self.best.0)
    }
}
