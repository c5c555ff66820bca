//! `tributary plugin build`: from a project's sources to its `plugin.wasm`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use tributary_project::{Profile, Project};
use tributary_runtime::{is_quick_build, mark_quick_build};
use tributary_sandbox::{Component, Export, Sandbox, digest};

use super::file;
use super::last_build::LastBuild;
use crate::console::{self, say};
use crate::error::BadInput;
use crate::sandbox::{read_component_file, sandbox};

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
    /// Optimize less, to test sooner. `plugin push` and `plugin manifest` refuse the result
    #[arg(long)]
    quick: bool,
}

pub(crate) fn run(Args { dir, quick }: Args) -> anyhow::Result<()> {
    console::start_log();
    build(&dir, if quick { Profile::Quick } else { Profile::Release })
}

/// Builds the project in `dir`, replaces its `plugin.wasm`, and records the outcome.
pub(super) fn build(dir: &Path, profile: Profile) -> anyhow::Result<()> {
    let project = Project::open(dir).map_err(classify)?;
    let sandbox = match profile {
        Profile::Release => sandbox()?,
        Profile::Quick => sandbox()?.with_quick_compiles(),
    };
    let path = dir.join("plugin.wasm");
    let old = read_component_file(&path).ok();
    // The sources are read first, so that an edit during the build leaves the component stale.
    let (sources, previous) = (project.source_digest(), LastBuild::read(dir));

    let (bytes, component) = compile(&project, profile, &sandbox).inspect_err(|error| {
        if let Some(old) = old.as_ref().filter(|_| !error.is::<BadInput>()) {
            LastBuild::failed(previous, digest(old), sources.clone()).write(dir);
        }
    })?;
    file::replace(&path, &bytes)
        .map_err(|error| BadInput(format!("cannot write {}: {error}", path.display())))?;
    LastBuild::succeeded(component.digest().to_owned(), sources).write(dir);
    // Otherwise every save under `plugin watch` would leave megabytes in the compile cache.
    if let Some(old) = old.filter(|old| is_quick_build(old) && *old != bytes) {
        sandbox.remove_cached(&digest(&old));
    }

    let (exports, size) = (list_exports(&component), bytes.len().div_ceil(1024));
    let note = if profile == Profile::Quick { " (quick, for tests only)" } else { "" };
    say!("Built {}{note}: {size} KiB, exports {exports}", path.display());
    Ok(())
}

/// Runs the toolchain and loads its result. That also fills the compile cache, for the test that
/// usually follows.
fn compile(
    project: &Project,
    profile: Profile,
    sandbox: &Sandbox,
) -> anyhow::Result<(Vec<u8>, Arc<Component>)> {
    let mut bytes = project.build(profile).map_err(classify)?;
    if profile == Profile::Quick {
        mark_quick_build(&mut bytes);
    }
    let component = sandbox.load(&bytes).context("the build's result is not a plugin")?;
    Ok((bytes, component))
}

/// An error counts as bad input unless the plugin's code is at fault.
fn classify(error: tributary_project::Error) -> anyhow::Error {
    if error.is_build_failure() { error.into() } else { BadInput(error.to_string()).into() }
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
