//! Resource versions, and their order where they have one.

use std::cmp::Ordering;
use std::fmt;

/// A `resourceVersion`. Versions compare only within one resource of one cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Version(Box<str>);

impl Version {
    /// Takes the server's text.
    pub fn new(text: &str) -> Self {
        Self(text.into())
    }

    /// The server's text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Some aggregated APIs use versions that are not decimal, and those have no order.
    fn is_decimal(&self) -> bool {
        match self.0.as_bytes() {
            [] | [b'0', _, ..] => false,
            digits => digits.iter().all(u8::is_ascii_digit),
        }
    }

    /// Orders by length, then bytes (KEP-5504), so that no size of number overflows.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        (self.is_decimal() && other.is_decimal())
            .then(|| (self.0.len(), &self.0).cmp(&(other.0.len(), &other.0)))
    }

    /// Whether this version is known to come before the other.
    pub fn is_older_than(&self, other: &Self) -> bool {
        self.compare(other) == Some(Ordering::Less)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn decimal_versions_order_as_numbers(a: u128, b: u128, shift_a in 0..128_u32, shift_b in 0..128_u32) {
            let (a, b): (u128, u128) = (a >> shift_a, b >> shift_b);
            let order = Version::new(&a.to_string()).compare(&Version::new(&b.to_string()));
            prop_assert_eq!(order, Some(a.cmp(&b)));
        }

        #[test]
        fn other_versions_have_no_order(odd in "|0[0-9]+|[0-9]*[^0-9].*", number: u64) {
            let (odd, number) = (Version::new(&odd), Version::new(&number.to_string()));
            prop_assert_eq!(odd.compare(&number), None);
            prop_assert_eq!(number.compare(&odd), None);
            prop_assert_eq!(odd.compare(&odd), None);
        }
    }
}
