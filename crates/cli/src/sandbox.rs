//! The sandbox of a command, how it reads components, and where it caches their code.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;
use tributary_runtime::{MAX_CONCURRENT_LISTS, read_component, unpack_component};
use tributary_sandbox::Sandbox;

/// Starts a sandbox with room for a transform in each concurrent list, and for the command's own call.
pub(crate) fn sandbox() -> anyhow::Result<Sandbox> {
    let sandbox = Sandbox::new(MAX_CONCURRENT_LISTS as u32 + 1, cache_dir());
    sandbox.map_err(anyhow::Error::from).context("cannot start the sandbox")
}

/// Reads a component's file, and unpacks it if it is gzipped.
pub(crate) fn read_component_file(path: &Path) -> io::Result<Vec<u8>> {
    unpack_component(read_component(File::open(path)?)?).map_err(io::Error::other)
}

/// Returns the folder that holds compiled and pulled components.
pub(crate) fn cache_dir() -> Option<PathBuf> {
    let given = std::env::var_os("TRIBUTARY_CACHE_DIR").filter(|path| !path.is_empty());
    given.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("tributary")))
}
