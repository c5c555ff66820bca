//! Runs WebAssembly plugins within their limits.
//!
//! [`Sandbox::load`] turns a file's bytes into a [`Component`]: it compiles them, or reads the
//! compiled code from the cache on disk, and links the result. Each call to the component gets a
//! new instance and its own copies of the arguments, so no call can affect another. The instance
//! can write to a log, and read what its [`Imports`] provide. WASI is linked so that standard
//! toolchains work, but gives no access to the host. The call returns its result and its log as a
//! [`Call`].
//!
//! Loads and calls block, so do not run them on an async runtime's worker threads.
//!
//! This crate is part of the `tributary` binary, and is not offered as an API.
//!
//! ```no_run
//! use tributary_sandbox::{Limits, Sandbox};
//!
//! let sandbox = Sandbox::new(1, None)?;
//! let component = sandbox.load(&std::fs::read("plugin.wasm")?)?;
//! let call = component.transform(&Limits::default(), r#"{"kind":"Pod"}"#, "{}");
//! if let Some(object) = call.result? {
//!     println!("{object}");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod call;
mod compile_cache;
mod compiler;
mod crash_frames;
mod crash_output;
mod deadline;
mod engine;
mod host;
mod interfaces;
mod limits;
mod load;
mod log;
mod memory_pool;
mod pieces;
mod precompiled;
mod private_dir;
mod reconcile;
mod resident;
mod semaphore;
mod ticker;
mod wasi;

mod bindings {
    #![allow(missing_docs, unreachable_pub)]
    wasmtime::component::bindgen!({
        path: "wit",
        inline: "
            package tributary:host;
            world any-plugin {
                include tributary:plugin/plugin@1.1.0;
                export tributary:plugin/reconcile@1.1.0;
            }
        ",
        world: "tributary:host/any-plugin",
        imports: { default: trappable },
    });
}

pub use bindings::exports::tributary::plugin::aggregate::{Input, Output};
pub use bindings::exports::tributary::plugin::reconcile::{
    HeldChild, Input as ReconcileInput, Output as ReconcileOutput, WantedChild,
};
pub use bindings::tributary::plugin::cache::Filter;
pub use bindings::tributary::plugin::log::Level;
pub use bindings::tributary::plugin::prometheus::Answer;
pub use bindings::tributary::plugin::types::{Freshness, Group, Needs, Subject};
pub use call::{Call, CallError, Component, Export};
pub use host::Imports;
pub use interfaces::Interfaces;
pub use limits::{Bytes, Exceeded, Limits};
pub use load::{LoadError, MAX_COMPONENT_SIZE, Sandbox, digest};
pub use log::LogLine;
pub use memory_pool::Reservation;
pub use precompiled::Precompiled;
pub use resident::release_free_memory;
