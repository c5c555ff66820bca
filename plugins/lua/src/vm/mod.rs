//! Lua 5.1 as gopher-lua runs it, on top of `rilua`.
//!
//! `source` rewrites what rilua's parser does not know, which is `goto`, into markers. `bytecode`
//! turns those into jumps, and has each assignment to a table and each `..` call back, so that
//! `order` can give `pairs` the order of insertion and `text` can spell numbers as Go does.
//! `library` and `clock` are what a script can call, `limits` stops one that runs away, and `json`
//! carries values in and out. `snapshot` undoes what a call has changed.
//!
//! rilua's callbacks are plain functions, so what they remember is kept in thread-locals: a thread
//! has one [`Vm`] at a time.

mod bytecode;
mod clock;
mod json;
mod library;
mod limits;
mod order;
mod snapshot;
mod source;
mod text;

use std::fmt;

use jiff::Timestamp;
use rilua::vm::closure::{Closure, RustClosure};
use rilua::vm::state::LuaState;
use rilua::{Function, Lua, LuaApi, LuaApiMut, LuaError, LuaResult, RustFn, Table, Val};
use serde_json::Value;

pub(crate) use self::snapshot::Snapshot;

/// What an error calls the script, as in `script:12: ...`.
const NAME: &str = "script";

/// How much garbage the calls of one [`Vm`] may leave before it is collected.
const GARBAGE: usize = 4 << 20;

/// Why a script gave no result.
#[derive(Debug)]
pub(crate) enum Failure {
    /// It raised an error, as it would have in gopher-lua.
    Raised(String),
    /// It cannot be run here, or ran into a limit.
    Stopped(String),
}

/// A compiled script and its globals. A [`Val`] from it is good until the next call.
pub(crate) struct Vm {
    lua: Lua,
    main: Val,
    pcall: Val,
    /// The heap's size after the last collection.
    live: usize,
}

impl Vm {
    /// Compiles `script`. Without `now`, reading the time stops it.
    pub(crate) fn load(script: &str, now: Option<Timestamp>) -> Result<Self, Failure> {
        let mut lua = library::open()?;
        let state = lua.state_mut();
        clock::set(now);
        order::forget();
        limits::impose(state)?;
        let main = bytecode::compile(state, script)?;
        let pcall = pinned_function(state, rilua::stdlib::base::lua_pcall)?;
        Ok(Self { lua, main, pcall, live: 0 })
    }

    /// Offers a module to `require`.
    pub(crate) fn preload(&mut self, name: &str, functions: &[(&str, RustFn)]) -> LuaResult<()> {
        library::preload(self.lua.state_mut(), name, functions).map(drop)
    }

    pub(crate) fn set_global(&mut self, name: &str, json: &str) -> Result<(), Failure> {
        let value = json::decode(self.lua.state_mut(), json)?;
        Ok(self.lua.set_global(name, value)?)
    }

    pub(crate) fn defines(&mut self, function: &str) -> bool {
        matches!(self.lua.state_mut().get_global_val(function), Val::Function(_))
    }

    /// Whether the top level has a `return` with a value. Nothing is run.
    pub(crate) fn can_return(&self) -> bool {
        bytecode::can_return(self.lua.state(), self.main)
    }

    /// Whether the top level has a definition of that global. Nothing is run.
    pub(crate) fn assigns(&self, global: &str) -> bool {
        bytecode::assigns(self.lua.state(), self.main, global)
    }

    pub(crate) fn snapshot(&mut self) -> LuaResult<Snapshot> {
        Snapshot::take(self.lua.state_mut())
    }

    pub(crate) fn restore(&mut self, snapshot: &mut Snapshot) -> LuaResult<()> {
        snapshot.restore(self.lua.state_mut())
    }

    /// Runs the top level, and gives all that it returns.
    pub(crate) fn run(&mut self) -> Result<Vec<Val>, Failure> {
        self.protected(&[self.main])
    }

    /// Calls a global function with arguments in JSON, and gives its first result.
    pub(crate) fn call(&mut self, function: &str, arguments: &[&str]) -> Result<Val, Failure> {
        // rilua's collector keeps pace with what a script allocates, but not with its arguments.
        if self.lua.gc_count() > 2 * self.live + GARBAGE {
            self.lua.gc_collect()?;
            self.live = self.lua.gc_count();
        }
        let state = self.lua.state_mut();
        let mut call = vec![state.get_global_val(function)];
        for argument in arguments {
            call.push(json::decode(state, argument)?);
        }
        Ok(self.protected(&call)?.first().copied().unwrap_or(Val::Nil))
    }

    /// Through `pcall`, which leaves the interpreter fit for another call after an error.
    fn protected(&mut self, call: &[Val]) -> Result<Vec<Val>, Failure> {
        let Val::Function(pcall) = self.pcall else { unreachable!("`load` made a function") };
        let results = self.lua.call_function(&Function::from_gc_ref(pcall), call);
        if let Some(cause) = limits::breach() {
            return Err(Failure::Stopped(cause));
        }
        match results?.as_slice() {
            [Val::Bool(false), error] => {
                Err(Failure::Raised(self.text(*error).unwrap_or_else(|| {
                    format!("{NAME}: error with a {} value", error.type_name())
                })))
            }
            results => Ok(results.iter().skip(1).copied().collect()),
        }
    }

    /// The value, if it is a string. Bytes that are not UTF-8 become U+FFFD, as in Go's JSON.
    pub(crate) fn text(&self, value: Val) -> Option<String> {
        bytes(self.lua.state(), value).map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    /// A table's keys and values, in no particular order.
    pub(crate) fn entries(&self, table: Val) -> Vec<(Val, Val)> {
        entries(self.lua.state(), table).collect()
    }

    pub(crate) fn field(&mut self, table: Val, name: &str) -> Val {
        let key = self.lua.create_string(name.as_bytes());
        get(self.lua.state(), table, key)
    }

    /// The value as Karmada would store it. An error calls it `name`.
    pub(crate) fn to_json(&self, value: Val, name: &str) -> Result<Value, String> {
        json::encode(self.lua.state(), value, name)
    }

    /// Whether the script has read the time for more than a stamp in `result`.
    pub(crate) fn has_reckoned_with_time(&self, result: &Value) -> bool {
        clock::was_reckoned_with(result)
    }
}

impl From<LuaError> for Failure {
    fn from(error: LuaError) -> Self {
        Self::Stopped(error.to_string())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Raised(message) | Self::Stopped(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for Failure {}

/// A fault that is found before the script runs.
fn fault(line: u32, cause: impl fmt::Display) -> Failure {
    Failure::Stopped(format!("{NAME}:{line}: {cause}"))
}

/// Keeps a value from the collector for good.
fn pin(state: &mut LuaState, value: Val) -> LuaResult<Val> {
    Table::from_gc_ref(state.registry).raw_set(state, value, Val::Bool(true))?;
    Ok(value)
}

fn pinned_function(state: &mut LuaState, function: RustFn) -> LuaResult<Val> {
    let closure = state.gc.alloc_closure(Closure::Rust(RustClosure::new(function, "?")));
    pin(state, Val::Function(closure))
}

/// A callback's argument, counted from 1.
fn argument(state: &LuaState, at: usize) -> Val {
    let slot = state.base + at - 1;
    if slot < state.top { state.stack_get(slot) } else { Val::Nil }
}

fn table_argument(state: &LuaState, at: usize) -> LuaResult<Val> {
    match argument(state, at) {
        table @ Val::Table(_) => Ok(table),
        _ => Err(state.type_error(at, "table")),
    }
}

/// Ends a callback with one result.
fn give(state: &mut LuaState, result: Val) -> LuaResult<u32> {
    state.push(result);
    Ok(1)
}

fn bytes(state: &LuaState, value: Val) -> Option<&[u8]> {
    let Val::Str(string) = value else { return None };
    Some(state.gc.string_arena.get(string)?.data())
}

fn contents(state: &LuaState, value: Val) -> Option<&rilua::vm::table::Table> {
    let Val::Table(table) = value else { return None };
    state.gc.tables.get(table)
}

/// `table[key]` with no metamethods, or nil if it is no table.
fn get(state: &LuaState, table: Val, key: Val) -> Val {
    contents(state, table).map_or(Val::Nil, |table| table.get(key, &state.gc.string_arena))
}

fn entries(state: &LuaState, table: Val) -> impl Iterator<Item = (Val, Val)> {
    contents(state, table).into_iter().flat_map(|table| {
        let listed =
            (1_u32..).map(|at| Val::Num(at.into())).zip(table.array_slice().iter().copied());
        let hashed = (0..table.hash_node_count()).filter_map(|at| table.hash_node_kv(at));
        listed.chain(hashed).filter(|(_, value)| !value.is_nil())
    })
}

/// The number, if it is whole and an `i64` holds it.
fn integer(number: f64) -> Option<i64> {
    const BOUND: f64 = -(i64::MIN as f64);
    (number.fract() == 0.0 && (-BOUND..BOUND).contains(&number)).then_some(number as i64)
}
