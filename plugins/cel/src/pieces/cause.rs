//! Why a reduction has no value in pieces.

use std::fmt;

use cel::ExecutionError;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Cause {
    /// The whole computation of it fails too, and can say why.
    Error,
    Overflow,
    Rounding,
    /// A running total of quantities loses its notation whenever it is zero.
    NegativeQuantity,
    NoOrder,
    OtherConfig,
}

pub(super) type Reduced<T> = Result<T, Cause>;

impl From<ExecutionError> for Cause {
    fn from(_: ExecutionError) -> Self {
        Self::Error
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "it fails for these objects",
            Self::Overflow => "the sum may overflow",
            Self::Rounding => "a sum of these doubles depends on the order of its terms",
            Self::NegativeQuantity => "a sum of quantities has a negative term",
            Self::NoOrder => "doubles and integers beyond 2^53 have no single order",
            Self::OtherConfig => "a partial result is for another config",
        })
    }
}
