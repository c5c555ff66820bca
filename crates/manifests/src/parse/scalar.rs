//! Gives YAML scalars the meaning that they have for kubectl, which is close to YAML 1.1's.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD};
use serde_json::Value;

use crate::error::Cause;
use crate::packed::{Packed, Tag};

/// A scalar that is not yet known to be a key or a value.
pub(super) enum Scalar<'a> {
    Null,
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Text(Cow<'a, str>),
}

impl<'a> Scalar<'a> {
    /// Reads a scalar that has neither quotes nor a tag. Timestamps stay text.
    pub(super) fn plain(text: &'a str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Self::Bool(true),
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Self::Bool(false),
            "true" | "True" | "TRUE" => Self::Bool(true),
            "false" | "False" | "FALSE" => Self::Bool(false),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            _ => number(text).unwrap_or_else(|| Self::Text(text.into())),
        }
    }

    /// Reads a scalar tagged `!!tag`. A tag that kubectl does not know leaves it as text.
    pub(super) fn tagged(text: &'a str, tag: &str) -> Result<Self, Cause> {
        match (tag, Self::plain(text)) {
            ("null", scalar @ Self::Null)
            | ("bool", scalar @ Self::Bool(_))
            | ("int", scalar @ (Self::Signed(_) | Self::Unsigned(_)))
            | ("float", scalar @ Self::Float(_)) => Ok(scalar),
            ("float", Self::Signed(number)) => Ok(Self::Float(number as f64)),
            ("null" | "bool" | "int" | "float", _) => Err(Cause::WrongTag(tag.to_owned())),
            ("binary", _) => Ok(Self::Text(binary(text)?.into())),
            _ => Ok(Self::Text(text.into())),
        }
    }

    /// Adds it to `packed` as a value.
    pub(super) fn pack(&self, packed: &mut Packed) -> Result<(), Cause> {
        let value = match *self {
            Self::Null => Value::Null,
            Self::Bool(value) => value.into(),
            Self::Signed(number) => number.into(),
            Self::Unsigned(number) => number.into(),
            // kubectl sends `1.0` and `1e3` as integers, so they fit an integer field.
            Self::Float(number) if number.is_finite() => {
                number.to_string().parse::<i64>().map_or_else(|_| number.into(), Value::from)
            }
            Self::Float(number) => return Err(Cause::NonFinite(float_key(number))),
            Self::Text(ref text) => {
                packed.push(Tag::Text, text.as_bytes());
                return Ok(());
            }
        };
        packed.push_value(&value);
        Ok(())
    }

    pub(super) fn into_key(self) -> Result<String, Cause> {
        Ok(match self {
            Self::Null => return Err(Cause::NullKey),
            Self::Bool(value) => value.to_string(),
            Self::Signed(number) => number.to_string(),
            Self::Unsigned(number) => number.to_string(),
            Self::Float(number) => float_key(number),
            Self::Text(text) => text.into_owned(),
        })
    }
}

fn number(text: &str) -> Option<Scalar<'static>> {
    match text.as_bytes() {
        // After a leading dot an underscore must be between digits. Elsewhere it is ignored.
        bytes @ [b'.', ..] => {
            let is_digit = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_digit);
            let fits = text.match_indices('_').all(|(at, _)| is_digit(at - 1) && is_digit(at + 1));
            float(&text.replace('_', "")).filter(|_| fits)
        }
        [b'+' | b'-' | b'0'..=b'9', ..] => {
            let text = text.replace('_', "");
            integer(&text).or_else(|| float(&text))
        }
        _ => None,
    }
}

fn integer(text: &str) -> Option<Scalar<'static>> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with(['+', '-']) {
        // kubectl accepts a sign after `0b`, and after no other prefix.
        return i64::from_str_radix(text.strip_prefix("0b")?, 2).ok().map(Scalar::Signed);
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    let sign = if text.starts_with('-') { -1 } else { 1 };
    match i64::try_from(sign * i128::from(magnitude)) {
        Ok(number) => Some(Scalar::Signed(number)),
        Err(_) => (text == unsigned).then_some(Scalar::Unsigned(magnitude)),
    }
}

/// Rust parses the same forms as kubectl. It also parses `inf`, `nan` and numbers that overflow,
/// which kubectl reads as strings.
fn float(text: &str) -> Option<Scalar<'static>> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).map(Scalar::Float)
}

/// kubectl writes a float key in single precision, in the shortest form of Go's `%g`.
fn float_key(number: f64) -> String {
    let number = number as f32;
    let scientific = format!("{number:e}");
    match scientific.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) if !(-4..6).contains(&exponent) => {
            format!("{digits}e{exponent:+03}")
        }
        Some(_) => number.to_string(),
        None => scientific.replace("inf", ".inf").replace("NaN", ".nan"),
    }
}

/// Like Go's decoder, this ignores line breaks and the unused bits of the last digit.
fn binary(text: &str) -> Result<String, Cause> {
    let config = PAD.with_decode_allow_trailing_bits(true);
    let digits: String = text.split_whitespace().collect();
    let bytes = GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(digits);
    Ok(String::from_utf8_lossy(&bytes.map_err(|_| Cause::Base64)?).into_owned())
}

/// The expected values are what kubectl 1.32 gives, except that it rounds the greatest `u64`.
#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::tests::value_of;

    fn list(items: &str) -> Value {
        value_of(&format!("--- [{items}]")).unwrap()
    }

    #[test]
    fn words_are_read_as_kubectl_reads_them() {
        assert_eq!(
            list("y, Yes, ON, true, n, NO, off"),
            json!([true, true, true, true, false, false, false])
        );
        assert_eq!(list("~, Null, 'yes', \"1\""), json!([null, null, "yes", "1"]));
    }

    #[test]
    fn numbers_are_read_as_kubectl_reads_them() {
        assert_eq!(list("0777, 0o17, 0X1f, -0x1f, 0b11, 0b-1"), json!([511, 15, 31, -31, 3, -1]));
        assert_eq!(list("1_000, 1_, -_1, +1, 08, -0"), json!([1000, 1, -1, 1, 8, 0]));
        assert_eq!(list("1e3, 1.0, 1., -0.0, 1e21"), json!([1000, 1, 1, 0, 1e21]));
        assert_eq!(list("0.1, +.5, .5_0, 09.5"), json!([0.1, 0.5, 0.5, 9.5]));
    }

    #[test]
    fn what_only_looks_like_a_number_stays_text() {
        let texts = "yEs nULL _1 ._5 1e999 1:20 0x1p3 0x 0x-1 +inf -.nan 1.2.3 << = 2001-01-01 2001-01-01T00:00:00Z";
        for text in texts.split(' ') {
            assert_eq!(list(text), json!([text]));
        }
    }

    #[test]
    fn large_integers_stay_exact_in_yaml_and_json() {
        let exact = json!([(1_u64 << 53) + 1, i64::MIN, u64::MAX]);
        assert_eq!(value_of(&exact.to_string()).unwrap(), exact);
        assert_eq!(value_of(&format!("--- {exact}")).unwrap(), exact);
    }

    #[test]
    fn keys_become_text() {
        let keys =
            "{1: a, yes: b, 0x10: c, 1e3: d, 1e6: e, 0.00001: f, 3.14159265358979: g, .inf: h}";
        let expected = json!({
            "1": "a", "true": "b", "16": "c", "1000": "d",
            "1e+06": "e", "1e-05": "f", "3.1415927": "g", ".inf": "h",
        });
        assert_eq!(value_of(keys).unwrap(), expected);
    }

    #[test]
    fn tags_decide_the_type() {
        assert_eq!(
            list("!!str 1, !!int '1', !!float 1, !!bool 'yes', !!null ''"),
            json!(["1", 1, 1, true, null])
        );
        assert_eq!(
            list("!mine 1, ! 1, !!binary aGk=, !!binary aGV5"),
            json!(["1", "1", "hi", "hey"])
        );
    }

    #[test]
    fn what_json_cannot_hold_is_refused() {
        for (text, cause) in [
            ("a: -.Inf", "`-.inf` is not a number"),
            ("a: .nan", "`.nan` is not a number"),
            ("~: a", "a key cannot be null"),
            ("a: !!int b", "the value is not a valid !!int"),
            ("a: !!binary a", "must be base64"),
        ] {
            assert!(value_of(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
