//! `sum` in pieces.
//!
//! The whole computation adds from left to right, so what it gives can depend on each running
//! total. A `Sum` is kept only while that cannot matter.

use cel::common::types::{CelDouble, CelDuration, CelInt, CelUInt};
use cel::common::value::Val;
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use tributary_sdk::Quantity;

use super::cause::{Cause, Reduced};
use crate::library::{self, Scalar};

/// A double holds every whole number up to this.
pub(super) const MAX_EXACT: u64 = 1 << f64::MANTISSA_DIGITS;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sum {
    /// The type of the terms that are not quantities, if there are any.
    unit: Option<Unit>,
    /// The sums of those above and of those below zero. Every running total lies between the two.
    positive: i64,
    negative: i64,
    quantities: Option<Scalar>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Unit {
    Int,
    UInt,
    Double,
    Nanosecond,
}

impl Sum {
    pub(super) fn of(terms: &[Box<dyn Val>]) -> Reduced<Self> {
        terms.iter().try_fold(Self::default(), |sum, term| sum.merge(Self::term(&**term)?))
    }

    fn term(term: &(dyn Val + 'static)) -> Reduced<Self> {
        let (unit, amount) = if let Some(number) = term.downcast_ref::<CelInt>() {
            (Unit::Int, *number.inner())
        } else if let Some(number) = term.downcast_ref::<CelUInt>() {
            (Unit::UInt, i64::try_from(*number.inner()).map_err(|_| Cause::Overflow)?)
        } else if let Some(number) = term.downcast_ref::<CelDouble>() {
            let whole = *number.inner() as i64;
            // By the bits, since `-0.0` equals zero.
            if (whole as f64).to_bits() != number.inner().to_bits() {
                return Err(Cause::Rounding);
            }
            (Unit::Double, whole)
        } else if let Some(duration) = term.downcast_ref::<CelDuration>() {
            (Unit::Nanosecond, duration.inner().num_nanoseconds().ok_or(Cause::Overflow)?)
        } else if library::as_quantity(term).ok_or(Cause::Error)? < Quantity::ZERO {
            return Err(Cause::NegativeQuantity);
        } else {
            return Ok(Self { quantities: Some(Scalar(term.clone_as_boxed())), ..Self::default() });
        };
        let (positive, negative) = (amount.max(0), amount.min(0));
        Ok(Self { unit: Some(unit), positive, negative, quantities: None })
    }

    pub(super) fn merge(self, later: Self) -> Reduced<Self> {
        if self.unit.zip(later.unit).is_some_and(|(a, b)| a != b) {
            return Err(Cause::Error);
        }
        Ok(Self {
            unit: self.unit.or(later.unit),
            positive: self.positive.checked_add(later.positive).ok_or(Cause::Overflow)?,
            negative: self.negative.checked_add(later.negative).ok_or(Cause::Overflow)?,
            quantities: match (self.quantities, later.quantities) {
                (Some(a), Some(b)) => Some(Scalar(plus(&*a.0, &*b.0)?)),
                (a, b) => a.or(b),
            },
        })
    }

    pub(super) fn value(self) -> Reduced<Box<dyn Val>> {
        let total = self.positive + self.negative;
        let largest = self.positive.unsigned_abs().max(self.negative.unsigned_abs());
        Ok(match (self.quantities, self.unit.unwrap_or(Unit::Int)) {
            (Some(_), Unit::Int) if self.negative < 0 => return Err(Cause::NegativeQuantity),
            (Some(quantities), Unit::Int) => plus(&*quantities.0, &CelInt::from(total))?,
            (Some(_), _) => return Err(Cause::Error),
            (None, Unit::Int) => Box::new(CelInt::from(total)),
            (None, Unit::UInt) => Box::new(CelUInt::from(total.unsigned_abs())),
            (None, Unit::Double) if largest > MAX_EXACT => return Err(Cause::Rounding),
            (None, Unit::Double) => Box::new(CelDouble::from(total as f64)),
            (None, Unit::Nanosecond) => Box::new(CelDuration::from(TimeDelta::nanoseconds(total))),
        })
    }
}

fn plus(quantity: &(dyn Val + 'static), term: &(dyn Val + 'static)) -> Reduced<Box<dyn Val>> {
    Ok(library::plus(quantity, term).map_err(|_| Cause::Overflow)?.into_owned())
}
