//! Finds or installs the programs that tests need.
//!
//! Installs go into one cache folder for each user, which `TRIBUTARY_TOOLS_DIR` overrides. Nothing
//! is put on the PATH.

mod cache;
mod conda;
mod envtest;
mod flux;
mod host;
mod kubectl;
mod languages;
mod program;
mod prometheus;
mod registry;
mod servers;
mod wasm;

pub use flux::flux_crds;
pub use kubectl::kubectl;
pub use languages::{LANGUAGES, Toolchain, python_with_kopf};
pub use program::{Program, controller_manager};
pub use prometheus::find_or_install_prometheus;
pub use registry::registry;
pub use servers::Servers;
pub use wasm::{PINNED_RUST, WASM_TARGET, WasmToolchain};
