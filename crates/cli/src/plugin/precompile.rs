//! `tributary plugin precompile`.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use tributary_sandbox::Precompiled;

use crate::error::BadInput;

const EXAMPLES: &str = "\
Example:
  tributary plugin precompile /usr/local/lib/tributary
  TRIBUTARY_PRECOMPILED_DIR=/usr/local/lib/tributary tributary serve

The files are native code, so let only those write to the folder who could replace this program.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The folder to write to
    dir: PathBuf,
    /// The built-in plugins to compile [default: all]
    #[arg(value_name = "NAME", value_parser = PossibleValuesParser::new(tributary_builtins::names()))]
    names: Vec<String>,
}

pub(crate) fn run(Args { dir, names }: Args) -> anyhow::Result<()> {
    let precompiled = Precompiled::new(dir.clone());
    let is_wanted = |name: &&str| names.is_empty() || names.iter().any(|wanted| wanted == name);
    for name in tributary_builtins::names().filter(is_wanted) {
        precompiled.add(tributary_builtins::get(name).unwrap_or_default()).map_err(|error| {
            BadInput(format!("cannot compile {name} into {}: {error:#}", dir.display()))
        })?;
    }
    Ok(())
}
