//! The part of Karmada's `kube` library that is about statuses.

use rilua::vm::state::LuaState;
use rilua::{LuaApiMut, LuaResult, RustFn, runtime_error};
use tributary_sdk::Quantity;

pub(crate) const FUNCTIONS: &[(&str, RustFn)] = &[
    ("resourceAdd", resource_add),
    ("getResourceQuantity", get_resource_quantity),
    ("accuratePodRequirements", |_| unsupported("accuratePodRequirements")),
    ("getPodDependencies", |_| unsupported("getPodDependencies")),
];

fn resource_add(state: &mut LuaState) -> LuaResult<u32> {
    let terms = (1..=state.top - state.base).map(|at| quantity(state, at));
    let sum = Quantity::sum(terms.collect::<LuaResult<Vec<_>>>()?)
        .map_err(|error| runtime_error(error.to_string()))?;
    let sum = state.create_string(sum.to_string().as_bytes());
    state.push(sum);
    Ok(1)
}

fn get_resource_quantity(state: &mut LuaState) -> LuaResult<u32> {
    let quantity = quantity(state, 1)?;
    if quantity < Quantity::ZERO {
        return Err(state.arg_error(1, "the quantity is negative"));
    }
    state.push_number(quantity.to_f64());
    Ok(1)
}

/// Nil counts as zero, so that a sum needs no first term.
fn quantity(state: &LuaState, at: usize) -> LuaResult<Quantity> {
    let Some(text) = state.opt_string(at)? else { return Ok(Quantity::ZERO) };
    let parsed = String::from_utf8_lossy(&text).parse::<Quantity>();
    parsed.map_err(|error| state.arg_error(at, &error.to_string()))
}

fn unsupported(name: &str) -> LuaResult<u32> {
    Err(runtime_error(format!("kube.{name} serves Karmada's scheduler, and is not available here")))
}
