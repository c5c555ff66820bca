//! Values that pass from one call to another as JSON, and come back exactly as they were.

use cel::common::types::{
    CelBool, CelBytes, CelDouble, CelDuration, CelInt, CelTimestamp, CelUInt,
};
use cel::common::value::Val;
use chrono::{DateTime, TimeDelta};
use semver::Version;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use tributary_sdk::Quantity;

use super::opaque::Opaque;
use super::{as_quantity, as_text};
use crate::object::string;

/// A value of a type that has an order. Any other cannot be serialized.
pub(crate) struct Scalar(pub(crate) Box<dyn Val>);

#[derive(Serialize, Deserialize)]
enum Stored {
    Bool(bool),
    Int(i64),
    UInt(u64),
    /// The bits, since JSON has no infinity.
    Double(u64),
    String(String),
    Bytes(Vec<u8>),
    Nanoseconds(i64),
    /// Seconds and nanoseconds since the Unix epoch. The library's timestamps are all in UTC.
    Timestamp(i64, u32),
    Quantity(String),
    /// Its text may not show the notation: `1.5Ki` prints as `1536`, but twice that as `3Ki`.
    BinaryQuantity(String),
    Version(String),
}

impl Stored {
    fn of(value: &dyn Val) -> Option<Self> {
        Some(if let Some(truth) = value.downcast_ref::<CelBool>() {
            Self::Bool(*truth.inner())
        } else if let Some(number) = value.downcast_ref::<CelInt>() {
            Self::Int(*number.inner())
        } else if let Some(number) = value.downcast_ref::<CelUInt>() {
            Self::UInt(*number.inner())
        } else if let Some(number) = value.downcast_ref::<CelDouble>() {
            Self::Double(number.inner().to_bits())
        } else if let Some(text) = as_text(value) {
            Self::String(text.into())
        } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
            Self::Bytes(bytes.inner().into())
        } else if let Some(duration) = value.downcast_ref::<CelDuration>() {
            Self::Nanoseconds(duration.inner().num_nanoseconds()?)
        } else if let Some(time) = value.downcast_ref::<CelTimestamp>() {
            Self::Timestamp(time.inner().timestamp(), time.inner().timestamp_subsec_nanos())
        } else if let Some(quantity) = as_quantity(value) {
            Self::quantity(quantity)?
        } else {
            Self::Version(value.downcast_ref::<Opaque<Version>>()?.0.to_string())
        })
    }

    fn quantity(quantity: Quantity) -> Option<Self> {
        let text = quantity.to_string();
        // This amount prints differently in each notation, and is given in the one that yields.
        let sample = with_notation_of("1024e3".parse().ok()?, quantity)?.to_string();
        Some(match &*sample {
            "1000Ki" => Self::BinaryQuantity(text),
            "1024e3" if !text.contains('e') => Self::Quantity(text + "e0"),
            _ => Self::Quantity(text),
        })
    }

    fn into_value(self) -> Option<Box<dyn Val>> {
        Some(match self {
            Self::Bool(truth) => Box::new(CelBool::from(truth)),
            Self::Int(number) => Box::new(CelInt::from(number)),
            Self::UInt(number) => Box::new(CelUInt::from(number)),
            Self::Double(bits) => Box::new(CelDouble::from(f64::from_bits(bits))),
            Self::String(text) => string(text),
            Self::Bytes(bytes) => Box::new(CelBytes::from(bytes)),
            Self::Nanoseconds(count) => Box::new(CelDuration::from(TimeDelta::nanoseconds(count))),
            Self::Timestamp(seconds, nanoseconds) => {
                let time = DateTime::from_timestamp(seconds, nanoseconds)?;
                Box::new(CelTimestamp::from(time.fixed_offset()))
            }
            Self::Quantity(text) => Box::new(Opaque(text.parse::<Quantity>().ok()?)),
            Self::BinaryQuantity(text) => {
                Box::new(Opaque(with_notation_of(text.parse().ok()?, "1Ki".parse().ok()?)?))
            }
            Self::Version(text) => Box::new(Opaque(text.parse::<Version>().ok()?)),
        })
    }
}

/// The same amount in the notation that its sum with `other` has.
fn with_notation_of(amount: Quantity, other: Quantity) -> Option<Quantity> {
    amount.checked_sub(other).ok()?.checked_add(other).ok()
}

impl Serialize for Scalar {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let refusal =
            || ser::Error::custom(format!("this {} has no text", self.0.get_type().name()));
        Stored::of(&*self.0).ok_or_else(refusal)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Stored::deserialize(deserializer)?.into_value();
        value.map(Self).ok_or_else(|| de::Error::custom("a value is malformed or out of range"))
    }
}
