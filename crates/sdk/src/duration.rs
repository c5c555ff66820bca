//! Durations, as Go and Kubernetes write them.

use std::fmt;
use std::time::Duration;

/// Go's durations are a signed 64-bit number of nanoseconds.
const MAX_NANOS: u64 = i64::MAX as u64;

/// The text is not a duration, or the duration is negative or longer than about 292 years.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DurationError(String);

/// Parses a duration such as `90s`, `1.5h` or `1h30m`.
///
/// The units are `ns`, `us` or `µs`, `ms`, `s`, `m` and `h`. The result is that of Go's
/// `time.ParseDuration`, except that a negative duration is an error.
///
/// ```
/// assert_eq!(tributary_sdk::parse_duration("1h30m")?.as_secs(), 5400);
/// # Ok::<(), tributary_sdk::DurationError>(())
/// ```
pub fn parse_duration(text: &str) -> Result<Duration, DurationError> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    sum_terms(unsigned)
        .filter(|&nanos| nanos <= if text.starts_with('-') { 0 } else { MAX_NANOS })
        .map(Duration::from_nanos)
        .ok_or_else(|| DurationError(text.into()))
}

/// Adds up one or more terms, each a number and a unit, in nanoseconds.
fn sum_terms(mut text: &str) -> Option<u64> {
    if text == "0" {
        return Some(0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0_u64;
    loop {
        let (number, rest) = text.split_at(text.find(|c| !is_numeric(c))?);
        let (unit, rest) = rest.split_at(rest.find(is_numeric).unwrap_or(rest.len()));
        total = total.checked_add(term_nanos(number, unit_nanos(unit)?)?)?;
        if rest.is_empty() {
            return Some(total);
        }
        text = rest;
    }
}

fn unit_nanos(unit: &str) -> Option<u64> {
    match unit {
        "ns" => Some(1),
        // The micro sign and the Greek letter mu look alike, and both are accepted.
        "us" | "\u{b5}s" | "\u{3bc}s" => Some(1_000),
        "ms" => Some(1_000_000),
        "s" => Some(1_000_000_000),
        "m" => Some(60_000_000_000),
        "h" => Some(3_600_000_000_000),
        _ => None,
    }
}

fn term_nanos(number: &str, unit: u64) -> Option<u64> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.len() + fraction.len() == 0 || fraction.contains('.') {
        return None;
    }
    let whole: u64 = if whole.is_empty() { 0 } else { whole.parse().ok()? };
    whole.checked_mul(unit)?.checked_add(fraction_nanos(fraction, unit))
}

/// Go scales a fraction in floating point, and ignores the digits that would take it past 2^63.
/// Doing the same gives the same nanosecond.
fn fraction_nanos(digits: &str, unit: u64) -> u64 {
    let (mut numerator, mut denominator) = (0_u128, 1.0);
    for digit in digits.bytes() {
        let longer = numerator * 10 + u128::from(digit - b'0');
        if longer > 1 << 63 {
            break;
        }
        numerator = longer;
        denominator *= 10.0;
    }
    (numerator as f64 * (unit as f64 / denominator)) as u64
}

impl fmt::Display for DurationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is not a duration such as 1h30m, from 0 to 292 years", self.0)
    }
}

impl std::error::Error for DurationError {}
