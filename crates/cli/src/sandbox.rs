//! The sandbox of a command, how it reads components, and where it finds their compiled code.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;
use tributary_runtime::{MAX_CONCURRENT_LISTS, read_component, unpack_component};
use tributary_sandbox::{Precompiled, Sandbox};

/// Starts a sandbox with room for a transform in each concurrent list, and for the command's own call.
pub(crate) fn sandbox() -> anyhow::Result<Sandbox> {
    let sandbox = Sandbox::new(MAX_CONCURRENT_LISTS as u32 + 1, cache_dir());
    let sandbox = sandbox.map_err(anyhow::Error::from).context("cannot start the sandbox")?;
    Ok(sandbox.with_precompiled(precompiled()))
}

/// Reads a component's file, and unpacks it if it is gzipped.
pub(crate) fn read_component_file(path: &Path) -> io::Result<Vec<u8>> {
    unpack_component(read_component(File::open(path)?)?).map_err(io::Error::other)
}

/// Returns the folder that holds compiled and pulled components.
pub(crate) fn cache_dir() -> Option<PathBuf> {
    folder_in("TRIBUTARY_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("tributary")))
}

/// Returns the plugins that `plugin precompile` has compiled.
pub(crate) fn precompiled() -> Option<Precompiled> {
    folder_in("TRIBUTARY_PRECOMPILED_DIR").map(Precompiled::new)
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}
