//! Reads a component that is about to go to a registry or a cluster.

use std::path::Path;

use tributary_runtime::is_quick_build;

use super::last_build::warn_if_stale;
use crate::error::BadInput;
use crate::sandbox::read_component_file;

/// Returns the unpacked component. It refuses a quick build, and warns of a stale one.
pub(super) fn read(path: &Path) -> Result<Vec<u8>, BadInput> {
    let bad = |cause: &str| BadInput(format!("{}: {cause}", path.display()));
    let component =
        read_component_file(path).map_err(|error| bad(&format!("cannot read it: {error}")))?;
    if is_quick_build(&component) {
        return Err(bad("it is a quick build, for tests only; run `tributary plugin build` first"));
    }
    warn_if_stale(path);
    Ok(component)
}
