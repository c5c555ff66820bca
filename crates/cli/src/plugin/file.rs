//! Finds and writes a component's file.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Returns `path`, or the `plugin.wasm` in it if it is a folder.
pub(super) fn component_path(path: &Path) -> PathBuf {
    if path.is_dir() { path.join("plugin.wasm") } else { path.to_owned() }
}

/// Returns the folder that holds a file.
pub(super) fn folder(file: &Path) -> &Path {
    file.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
}

/// Replaces a file atomically, because an operator may be reading it.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // `create_new` gives the usual permissions, where a temporary file would be private to this user.
    let mut file = tempfile::Builder::new().make_in(folder(path), |path| File::create_new(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
