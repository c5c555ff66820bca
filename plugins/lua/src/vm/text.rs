//! Numbers as text. Lua 5.1 prints 14 digits, where gopher-lua prints all that a number has.

use std::ops::RangeInclusive;

use rilua::stdlib::{base, string};
use rilua::vm::state::LuaState;
use rilua::{LuaApiMut, LuaResult, Val};

use super::{argument, bytes, give, integer, limits};

/// Spells the numbers among the operands of `..`, unless they are meant for a metamethod.
pub(super) fn before_concatenation(
    state: &mut LuaState,
    slots: RangeInclusive<usize>,
) -> LuaResult<()> {
    if !slots.clone().all(|slot| matches!(state.stack_get(slot), Val::Num(_) | Val::Str(_))) {
        return Ok(());
    }
    let mut length = 0;
    for slot in slots {
        let operand = spelt(state, state.stack_get(slot));
        state.stack_set(slot, operand);
        length += bytes(state, operand).unwrap_or_default().len() as u64;
    }
    limits::check_string(state, length)
}

pub(super) fn tostring(state: &mut LuaState) -> LuaResult<u32> {
    match argument(state, 1) {
        number @ Val::Num(_) => {
            let text = spelt(state, number);
            give(state, text)
        }
        _ => base::lua_tostring(state),
    }
}

/// `string.rep`, within the limit.
pub(super) fn rep(state: &mut LuaState) -> LuaResult<u32> {
    let (unit, times) = (state.check_string(1)?.len() as u64, state.check_integer(2)?.max(0));
    limits::check_string(state, unit.saturating_mul(times as u64))?;
    string::str_rep(state)
}

/// A number's text, or any other value as it is.
pub(super) fn spelt(state: &mut LuaState, value: Val) -> Val {
    match value {
        Val::Num(number) => state.create_string(spell(number).as_bytes()),
        other => other,
    }
}

fn spell(number: f64) -> String {
    if let Some(integer) = integer(number) {
        return integer.to_string();
    }
    if number.is_infinite() {
        return if number > 0.0 { "+Inf" } else { "-Inf" }.into();
    }
    let scientific = format!("{number:e}");
    let parts = scientific.split_once('e').and_then(|(a, b)| Some((a, b.parse::<i32>().ok()?)));
    match parts {
        Some((digits, exponent)) if !(-4..21).contains(&exponent) => {
            format!("{digits}e{exponent:+03}")
        }
        _ => number.to_string(),
    }
}
