//! `tributary plugin build`: from a project's sources to its `plugin.wasm`.

use std::path::PathBuf;

use anyhow::Context;
use tributary_project::Project;
use tributary_sandbox::{Component, Export};

use super::file;
use crate::console::{self, say};
use crate::error::BadInput;
use crate::sandbox::sandbox;

const EXAMPLE: &str = "\
The language is told from the folder's files. A build that fails leaves plugin.wasm as it was.

Example:
  tributary plugin build running-pods";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Args {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
}

pub(crate) fn run(Args { dir }: Args) -> anyhow::Result<()> {
    console::start_log();
    let bytes = Project::open(&dir).and_then(|project| project.build()).map_err(|error| {
        if error.is_build_failure() {
            anyhow::Error::from(error)
        } else {
            BadInput(error.to_string()).into()
        }
    })?;

    // This also fills the compile cache, for the test that usually follows.
    let component = sandbox()?.load(&bytes).context("the build's result is not a plugin")?;

    let path = dir.join("plugin.wasm");
    file::replace(&path, &bytes)
        .map_err(|error| BadInput(format!("cannot write {}: {error}", path.display())))?;
    let (exports, size) = (list_exports(&component), bytes.len().div_ceil(1024));
    say!("Built {}: {size} KiB, exports {exports}", path.display());
    Ok(())
}

/// Returns a phrase such as `transform, aggregate and pieces`.
fn list_exports(component: &Component) -> String {
    let pieces = component.has_pieces().then_some(Export::Pieces);
    let exports = component.exports().into_iter().chain(pieces);
    let names: Vec<_> = exports.map(|export| export.to_string()).collect();
    match names.as_slice() {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => names.concat(),
    }
}
