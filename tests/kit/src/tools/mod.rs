//! Finds or installs the programs that tests need.
//!
//! Installs go into one cache folder for each user, which `TRIBUTARY_TOOLS_DIR` overrides. Nothing
//! is put on the PATH.

mod cache;
mod conda;
mod envtest;
mod kubectl;
mod languages;
mod program;
mod prometheus;
mod registry;
mod servers;
mod wasm;

use std::env;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

pub use kubectl::kubectl;
pub use languages::{LANGUAGES, Toolchain};
pub use program::{Program, controller_manager};
pub use prometheus::find_or_install_prometheus;
pub use registry::registry;
pub use servers::Servers;
pub use wasm::{WASM_TARGET, WasmToolchain};

/// Goes around the test harness's capture, so that a slow install never looks like a hang.
fn progress(message: impl Display) {
    let _ = writeln!(io::stderr(), "tools: {message}");
}

fn on_path(program: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    env::split_paths(&path).map(|dir| dir.join(program)).find(|file| file.is_file())
}

fn setting(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    std::path::absolute(value).ok()
}
