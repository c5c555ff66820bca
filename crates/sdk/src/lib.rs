//! Write Tributary plugins in Rust.
//!
//! A plugin is a type that deserializes from its configuration and implements [`Aggregate`],
//! [`Transform`], [`Reconcile`] or several of them. For each call the export macro reads the
//! configuration into that type, hands it the host's JSON text to parse into structs of its own,
//! which may borrow, and turns the result back into JSON. Outside WebAssembly the same code runs in
//! unit tests, through `testing`.
//!
//! The sandbox's random numbers, which a plugin gets through WASI, have a fixed seed. They are no
//! source of secrets, so never make a password, a token or a key from them. A controller gets a
//! password by naming its key in the annotation `tributary.dev/generate` of a wanted Secret, which
//! the operator then fills from the system's random source.
//!
//! ```
//! use serde::Deserialize;
//! use serde_json::json;
//! use tributary_sdk::{Aggregate, Condition, Input, Output, Result, export_aggregate};
//!
//! #[derive(Deserialize)]
//! struct Quorum {
//!     minimum: usize,
//! }
//!
//! impl Aggregate for Quorum {
//!     fn aggregate(&self, input: &Input) -> Result<Output> {
//!         let members = input.children::<serde::de::IgnoredAny>()?.len();
//!         let ready = Condition::new("Ready", members >= self.minimum, "Counted");
//!         Output::status(&json!({"members": members, "conditions": [ready]}))
//!     }
//! }
//!
//! export_aggregate!(Quorum);
//! ```

mod aggregate;
pub mod cache;
mod check;
mod condition;
mod duration;
mod export;
mod group;
pub mod log;
mod object;
mod parse;
mod pieces;
pub mod prometheus;
mod quantity;
mod reconcile;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
mod transform;

#[cfg_attr(target_arch = "wasm32", path = "host/wasm.rs")]
#[cfg_attr(not(target_arch = "wasm32"), path = "host/native.rs")]
mod host;

pub use aggregate::{Aggregate, Input, Output};
pub use check::{Needs, Subject};
pub use condition::{Condition, ConditionStatus, Conditions};
pub use duration::{DurationError, parse_duration};
pub use group::{Freshness, Group};
pub use object::Object;
pub use pieces::Pieces;
pub use quantity::{Quantity, QuantityError};
pub use reconcile::{Child, Reconcile, ReconcileInput, ReconcileOutput};
pub use transform::Transform;

/// Why a call failed. `?` converts any error into it, and `.into()` any string.
///
/// Its text, followed by that of its sources, is what an administrator reads.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// The result of anything in a plugin that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What the export macros expand to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::export::{AggregateExport, PiecesExport, ReconcileExport, TransformExport};
    #[cfg(target_arch = "wasm32")]
    pub use crate::host::{aggregator, controller, in_pieces, transformer};
    pub use crate::parse::config;
}
