//! Adds and orders the values of a kind whose schema is not known.

use std::cmp::Ordering;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Number, Value};
use tributary_sdk::{Quantity, Result};

/// Integers stay exact, and quantities stay quantities.
pub(super) fn add(a: &Value, b: &Value) -> Result<Value> {
    let sum = match (a, b) {
        (Value::Number(a), Value::Number(b)) => match a.as_i64().zip(b.as_i64()) {
            Some((a, b)) => a.checked_add(b).map(Value::from),
            None => floats(a, b).and_then(|(a, b)| Number::from_f64(a + b)).map(Value::from),
        },
        _ => match quantity(a).zip(quantity(b)) {
            Some((a, b)) => a.checked_add(b).ok().map(|sum| sum.to_string().into()),
            None => return Err(format!("{} is not a number or a quantity", brief(b)).into()),
        },
    };
    sum.ok_or_else(|| "the sum is too large".into())
}

/// Orders numbers, quantities, times or booleans.
pub(super) fn order(a: &Value, b: &Value) -> Result<Ordering> {
    let time = |value: &Value| value.as_str()?.parse::<Timestamp>().ok();
    let ordering = match (a, b) {
        (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
        (Value::Number(a), Value::Number(b)) => match a.as_i128().zip(b.as_i128()) {
            Some((a, b)) => Some(a.cmp(&b)),
            None => floats(a, b).map(|(a, b)| a.total_cmp(&b)),
        },
        _ => (time(a).zip(time(b)).map(|(a, b)| a.cmp(&b)))
            .or_else(|| quantity(a).zip(quantity(b)).map(|(a, b)| a.cmp(&b))),
    };
    ordering.ok_or_else(|| {
        let (a, b) = (brief(a), brief(b));
        format!("{a} and {b} are not both numbers, quantities, times or booleans").into()
    })
}

/// What stands for "none" in place of this value.
pub(super) fn nothing(value: &Value) -> Option<Value> {
    match value {
        Value::Bool(_) => Some(false.into()),
        Value::Number(_) => Some(0.into()),
        _ => quantity(value).map(|_| "0".into()),
    }
}

fn floats(a: &Number, b: &Number) -> Option<(f64, f64)> {
    a.as_f64().zip(b.as_f64())
}

fn quantity(value: &Value) -> Option<Quantity> {
    Quantity::deserialize(value).ok()
}

fn brief(value: &Value) -> String {
    format!("{:.64}", value.to_string())
}
