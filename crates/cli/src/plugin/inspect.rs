//! `tributary plugin inspect`: what a component is, and whether it can be a plugin.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::json;
use tributary_manifests::yaml;
use tributary_runtime::is_quick_build;
use tributary_sandbox::{Interfaces, digest};

use super::file::component_path;
use crate::console::{self, say};
use crate::error::{BadInput, did_you_mean};
use crate::sandbox::{read_component_file, sandbox};

const EXAMPLES: &str = "\
Examples:
  tributary plugin inspect my-plugin
  tributary plugin inspect health";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A component's file, a folder that has a plugin.wasm, or a built-in plugin's name
    #[arg(default_value = ".")]
    plugin: PathBuf,
}

pub(crate) fn run(Args { plugin }: Args) -> anyhow::Result<()> {
    console::start_log();
    let (what, bytes) = find(&plugin)?;
    let refused = |error| BadInput(format!("{what}: {error}"));
    let Interfaces { mut imports, mut exports } = Interfaces::of(&bytes).map_err(refused)?;
    imports.sort();
    exports.sort();
    let versions = exports.iter().filter_map(|name| in_contract(name)).map(|(_, version)| version);
    let contract = versions.max_by_key(|version| numbers(version));
    // This is printed before loading, because it helps to explain why a component is refused.
    console::print(&yaml::to_string(&json!({
        "contract": contract,
        "digest": digest(&bytes),
        "exports": exports,
        "imports": imports,
        "size": bytes.len(),
    }))?)?;
    if is_quick_build(&bytes) {
        say!("note: {what} is a quick build, for tests only");
    }
    sandbox()?.load(&bytes).map_err(refused)?;
    Ok(())
}

/// Returns the short name and the version of an interface, if it is part of the plugin contract.
pub(super) fn in_contract(interface: &str) -> Option<(&str, &str)> {
    interface.strip_prefix("tributary:plugin/")?.split_once('@')
}

/// Splits a version, so that 1.10.0 sorts after 1.9.0.
fn numbers(version: &str) -> Vec<Option<u64>> {
    version.split('.').map(|part| part.parse().ok()).collect()
}

/// Returns the component's name for messages, and its bytes. A file wins over a built-in plugin of
/// the same name.
fn find(given: &Path) -> Result<(String, Vec<u8>), BadInput> {
    let name = given.to_string_lossy();
    let path = component_path(given);
    let cause = match (read_component_file(&path), tributary_builtins::get(&name)) {
        (Ok(bytes), _) => return Ok((path.display().to_string(), bytes)),
        (Err(error), _) if error.kind() != ErrorKind::NotFound => {
            format!("cannot be read: {error}")
        }
        (_, Some(bytes)) => return Ok((name.into_owned(), bytes.to_vec())),
        _ if given.is_dir() => "no such file; make it with `tributary plugin build`".to_owned(),
        _ => {
            let hint = did_you_mean(&name, tributary_builtins::names());
            format!("no such file, folder or built-in plugin{hint}")
        }
    };
    Err(BadInput(format!("{}: {cause}", path.display())))
}
