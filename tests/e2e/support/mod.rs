//! The fixture. [`Make`] builds objects as JSON, and a [`Cluster`] or an [`Eval`] runs them.
//!
//! Every method panics on failure, so that a test reads as its scenario.

mod cluster;
mod crd;
mod eval;
mod guest;
mod make;
mod manifests;

use serde_json::{Value, json};
pub(crate) use tributary_testkit::{wait_for, wait_for_value};

pub(crate) use self::cluster::Cluster;
pub(crate) use self::crd::Crd;
pub(crate) use self::eval::{Eval, Outcome};
pub(crate) use self::guest::Guest;
pub(crate) use self::make::{Make, merged, plugin};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_tributary");
pub(crate) const TRIBUTARY: &str = "tributary.dev/v1alpha1";

/// The probe's component.
pub(crate) fn probe() -> Vec<u8> {
    component("tributary-test-probe")
}

/// The component of a workspace package.
pub(crate) fn component(package: &str) -> Vec<u8> {
    std::fs::read(tributary_testkit::component(package)).unwrap()
}

/// An object's condition of the given type, or null.
pub(crate) fn condition(object: &Value, kind: &str) -> Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind).cloned().unwrap_or_default()
}

/// Returns a string's text, or an empty string for any other value.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The children that the probe was shown, from a status that it made with `echo`.
pub(crate) fn echoed(status: &Value) -> Vec<Value> {
    let children = status["children"].as_array().expect("the status has the probe's echo");
    children.iter().map(|child| serde_json::from_str(text(child)).unwrap()).collect()
}

/// Values that a careless round trip through JSON would change.
pub(crate) fn awkward_values() -> Value {
    json!({
        "empty": [{}, [], null, ""],
        "null": null,
        "numbers": [(1_i64 << 53) + 1, i64::MIN, i64::MAX, 1_000_000, 0.1, -2.5e-9],
        "text": ["\"\\/\n\t\u{1}", "<a>&\u{2028}", "Привет, 世界 🦀", "no", "1e3", "~"],
        "a/b~c": "an awkward key",
    })
}

/// Whether `actual` contains everything in `expected`. An object may have more keys, and an
/// expected null matches an absent key. Lists must have the same length.
pub(crate) fn includes(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(_), Value::Object(expected)) => {
            expected.iter().all(|(key, expected)| includes(&actual[key], expected))
        }
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len()
                && actual.iter().zip(expected).all(|(actual, expected)| includes(actual, expected))
        }
        _ => actual == expected,
    }
}

/// Asserts [`includes`].
#[track_caller]
pub(crate) fn assert_includes(actual: &Value, expected: Value) {
    assert!(includes(actual, &expected), "expected {expected}\n      in {actual}");
}

/// Asserts that a message has each of `parts`.
#[track_caller]
pub(crate) fn assert_mentions(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "expected {part:?} in:\n{message}");
    }
}

/// How often the probe logged a call of `export` for the object `name`.
fn count_calls(log: &str, export: &str, name: &str) -> usize {
    let is_call = |line: &&str| {
        let words: Vec<_> = line.split([' ', '"']).collect();
        words.windows(2).any(|pair| pair == [export, name])
    };
    log.lines().filter(is_call).count()
}

pub(crate) fn gzip(mut bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::copy(&mut bytes, &mut encoder).unwrap();
    encoder.finish().unwrap()
}

/// A small file that unpacks to 2 GiB. The members of a gzip file are unpacked one after another.
pub(crate) fn gzip_bomb() -> Vec<u8> {
    gzip(&[0; 1 << 20]).repeat(2048)
}
