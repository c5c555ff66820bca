//! `tributary plugin build`: from a project's sources to its `plugin.wasm`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use tributary_project::Project;

use crate::eval::definitions::sandbox;
use crate::{BadInput, console};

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
    replace(&dir, &path, &bytes)
        .map_err(|error| BadInput(format!("cannot write {}: {error}", path.display())))?;
    let exports: Vec<_> = component.exports().iter().map(ToString::to_string).collect();
    let (exports, size) = (exports.join(" and "), bytes.len().div_ceil(1024));
    console::say(format_args!("Built {}: {size} KiB, exports {exports}", path.display()));
    Ok(())
}

/// In one step, since an operator may be reading the file.
fn replace(dir: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Made as any other file is: a temporary one would be private to this user.
    let mut draft = tempfile::Builder::new().make_in(dir, |path| File::create_new(path))?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
