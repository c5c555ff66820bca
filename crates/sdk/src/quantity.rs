//! Kubernetes quantities, with exact arithmetic.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const NANOS_PER_UNIT: i128 = 1_000_000_000;
/// From 10^-9 upwards, in steps of 10^3.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// From 1 upwards, in steps of 2^10.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// An amount such as `500m`, `1.5Gi` or `1e3`, held exactly in billionths, up to about 10^29.
///
/// As in Kubernetes, anything finer is rounded away from zero. Quantities compare by value,
/// deserialize from a string or a number, and print and serialize in canonical form.
///
/// ```
/// # use tributary_sdk::Quantity;
/// let total = Quantity::sum(["1.5Gi".parse()?, "512Mi".parse()?])?;
/// assert_eq!(total.to_string(), "2Gi");
/// # Ok::<(), tributary_sdk::QuantityError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    nanos: i128,
    notation: Notation,
}

/// A sum is printed in the greatest notation among its terms, whatever their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Notation {
    Exponent,
    Decimal,
    Binary,
}

/// Why there is no [`Quantity`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum QuantityError {
    /// This text is not a quantity.
    Malformed(String),
    /// The value is too large, or has too many digits, to be held exactly.
    Overflow,
}

impl Quantity {
    /// Nothing.
    pub const ZERO: Self = Self { nanos: 0, notation: Notation::Decimal };

    /// `self + other`.
    pub fn checked_add(self, other: Self) -> Result<Self, QuantityError> {
        self.combine(other, i128::checked_add)
    }

    /// `self - other`.
    pub fn checked_sub(self, other: Self) -> Result<Self, QuantityError> {
        self.combine(other, i128::checked_sub)
    }

    /// The sum of `terms`, which is zero when there are none.
    pub fn sum(terms: impl IntoIterator<Item = Self>) -> Result<Self, QuantityError> {
        terms.into_iter().try_fold(Self::ZERO, Self::checked_add)
    }

    /// The nearest float, for ratios.
    pub fn to_f64(self) -> f64 {
        self.nanos as f64 / NANOS_PER_UNIT as f64
    }

    fn combine(
        self,
        other: Self,
        by: fn(i128, i128) -> Option<i128>,
    ) -> Result<Self, QuantityError> {
        let notation = match (self.nanos, other.nanos) {
            (0, _) => other.notation,
            (_, 0) => self.notation,
            _ => self.notation.max(other.notation),
        };
        Ok(Self { nanos: by(self.nanos, other.nanos).ok_or(QuantityError::Overflow)?, notation })
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let malformed = || QuantityError::Malformed(text.into());
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.');
        let (number, suffix) = unsigned.split_at(end.unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if whole.len() + fraction.len() == 0 || fraction.contains('.') {
            return Err(malformed());
        }
        let (notation, factor, exponent) = read_suffix(suffix).ok_or_else(malformed)?;
        let magnitude =
            to_nanos(whole, fraction, factor, exponent).ok_or(QuantityError::Overflow)?;
        Ok(Self { nanos: if text.starts_with('-') { -magnitude } else { magnitude }, notation })
    }
}

/// A suffix's notation, and what it multiplies by: a factor and a power of ten.
fn read_suffix(suffix: &str) -> Option<(Notation, i128, i64)> {
    if let Some(step) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        Some((Notation::Decimal, 1, 3 * step as i64 - 9))
    } else if let Some(step) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        Some((Notation::Binary, 1 << (10 * step), 0))
    } else {
        let exponent: i32 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
        Some((Notation::Exponent, 1, exponent.into()))
    }
}

/// `whole.fraction * factor * 10^exponent` in billionths, rounded up.
fn to_nanos(whole: &str, fraction: &str, factor: i128, exponent: i64) -> Option<i128> {
    let fraction = fraction.trim_end_matches('0');
    let mut digits = whole.bytes().chain(fraction.bytes()).map(|digit| i128::from(digit - b'0'));
    let mantissa = digits.try_fold(0_i128, |sum, digit| sum.checked_mul(10)?.checked_add(digit))?;
    let mantissa = mantissa.checked_mul(factor)?;
    if mantissa == 0 {
        return Some(0);
    }
    let shift = exponent + 9 - fraction.len() as i64;
    let scale = u32::try_from(shift.abs()).ok().and_then(|shift| 10_i128.checked_pow(shift));
    if shift >= 0 {
        mantissa.checked_mul(scale?)
    } else {
        Some(scale.map_or(1, |scale| (mantissa - 1) / scale + 1))
    }
}

impl fmt::Display for Quantity {
    /// An integer with the largest suffix that loses nothing.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.nanos == 0 {
            return f.write_str("0");
        }
        let units = self.nanos / NANOS_PER_UNIT;
        let is_whole = self.nanos % NANOS_PER_UNIT == 0;
        match self.notation {
            Notation::Binary if is_whole && units.abs() >= 1024 => {
                let (mantissa, steps) = divide_out(units, 1024, BINARY_SUFFIXES.len() - 1);
                write!(f, "{mantissa}{}", BINARY_SUFFIXES[steps])
            }
            Notation::Binary | Notation::Decimal => {
                let (mantissa, steps) = divide_out(self.nanos, 1000, DECIMAL_SUFFIXES.len() - 1);
                write!(f, "{mantissa}{}", DECIMAL_SUFFIXES[steps])
            }
            Notation::Exponent => {
                let (mantissa, steps) = divide_out(self.nanos, 1000, usize::MAX);
                match 3 * steps as i64 - 9 {
                    0 => write!(f, "{mantissa}"),
                    exponent => write!(f, "{mantissa}e{exponent}"),
                }
            }
        }
    }
}

/// Divides a value other than zero by `base` while that is exact, at most `limit` times.
fn divide_out(mut value: i128, base: i128, limit: usize) -> (i128, usize) {
    let mut steps = 0;
    while steps < limit && value % base == 0 {
        value /= base;
        steps += 1;
    }
    (value, steps)
}

impl Default for Quantity {
    fn default() -> Self {
        Self::ZERO
    }
}

impl From<i64> for Quantity {
    fn from(units: i64) -> Self {
        Self { nanos: i128::from(units) * NANOS_PER_UNIT, notation: Notation::Decimal }
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

impl Hash for Quantity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.nanos.hash(state);
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor)
    }
}

struct Visitor;

impl de::Visitor<'_> for Visitor {
    type Value = Quantity;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a quantity, as a string or a number")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Quantity, E> {
        text.trim().parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, units: i64) -> Result<Quantity, E> {
        Ok(units.into())
    }

    fn visit_u64<E: de::Error>(self, units: u64) -> Result<Quantity, E> {
        Ok(Quantity { nanos: i128::from(units) * NANOS_PER_UNIT, notation: Notation::Decimal })
    }

    /// By way of its shortest decimal form, so that `0.1` is exactly `100m`.
    fn visit_f64<E: de::Error>(self, units: f64) -> Result<Quantity, E> {
        self.visit_str(&units.to_string())
    }
}

impl fmt::Display for QuantityError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed(text) => {
                write!(f, "{text:?} is not a quantity such as 500m, 1.5Gi or 1e3")
            }
            Self::Overflow => f.write_str("the quantity is too large or too long to hold exactly"),
        }
    }
}

impl std::error::Error for QuantityError {}
