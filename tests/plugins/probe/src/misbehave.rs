//! The ways in which a plugin can go wrong.

use std::hint::black_box;

use serde::Deserialize;
use serde_json::{Value, json};
use tributary_sdk::{Result, log};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Misbehaviour {
    Error,
    Panic,
    Loop,
    Recurse,
    Allocate,
    Log,
    Flood,
    None,
    Array,
}

impl Misbehaviour {
    /// The one that `value` names. Null and the empty string name none.
    pub(crate) fn named_by(value: &Value) -> Result<Option<Self>> {
        Ok(if value == "" { None } else { Option::deserialize(value)? })
    }

    /// The call's result, if it gets as far as having one.
    pub(crate) fn act(self) -> Result<Option<Value>> {
        match self {
            Self::Error => Err("the probe was asked to fail".into()),
            Self::Panic => panic!("the probe was asked to panic"),
            Self::Loop => loop {
                black_box(());
            },
            Self::Recurse => Ok(Some(json!({"depth": recurse(0)}))),
            Self::Allocate => loop {
                black_box(Vec::<u8>::with_capacity(1 << 20).leak());
            },
            Self::Log => loop {
                log::info("the probe was asked to log for ever");
            },
            Self::Flood => Ok(Some(json!({"flood": "x".repeat(4 << 20)}))),
            Self::None => Ok(None),
            Self::Array => Ok(Some(json!([1]))),
        }
    }
}

/// Calls itself through a table, which the optimiser cannot turn into a loop. It keeps nothing in
/// linear memory, so what runs out is the host's stack.
fn recurse(depth: u64) -> u64 {
    #[inline(never)]
    fn next() -> fn(u64) -> u64 {
        black_box(recurse)
    }

    next()(depth + 1).rotate_left(1) ^ depth
}
