//! Runs WebAssembly plugins within their limits.
//!
//! A [`Sandbox`] compiles a component once, or finds it in the cache on disk, and links it. Every
//! call to the resulting [`Component`] then gets a new instance and its own copies of the
//! arguments, so no call can reach another. The instance may log, and read what its [`Imports`]
//! allow. WASI is there so that stock toolchains link, and grants nothing. Calls block: run them
//! off the async threads.
//!
//! This crate is a part of the `tributary` binary, and has no stable API of its own.

mod call;
mod compile_cache;
mod host;
mod interfaces;
mod last_words;
mod limits;
mod load;
mod log;
mod ticker;
mod wasi;

mod bindings {
    #![allow(missing_docs, unreachable_pub)]
    wasmtime::component::bindgen!({ world: "plugin", imports: { default: trappable } });
}

pub use bindings::exports::tributary::plugin::aggregate::{Input, Output};
pub use bindings::tributary::plugin::cache::Filter;
pub use bindings::tributary::plugin::log::Level;
pub use bindings::tributary::plugin::prometheus::Answer;
pub use bindings::tributary::plugin::types::{Freshness, Group, Needs, Subject};
pub use call::{Call, CallError, Component, Export};
pub use host::Imports;
pub use interfaces::Interfaces;
pub use limits::Limits;
pub use load::{LoadError, MAX_COMPONENT_SIZE, Sandbox, digest};
pub use log::LogLine;
