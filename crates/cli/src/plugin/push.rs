//! `tributary plugin push`.

use std::path::PathBuf;

use anyhow::Context;
use tributary_registry::Reference;
use tributary_sandbox::Interfaces;

use super::file::component_path;
use super::ship;
use crate::block_on::block_on;
use crate::console::{self, say};
use crate::error::BadInput;
use crate::registry;
use crate::sandbox::sandbox;

const EXAMPLES: &str = "\
Examples:
  tributary plugin push my-plugin registry.example/team/my-plugin:1.2
  tributary plugin push plugin.wasm localhost:5000/my-plugin:dev --plain-http

It prints the reference with its digest. Credentials come from `docker login` or `oras login`.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The component, or a folder that holds plugin.wasm
    path: PathBuf,
    /// Where to put it: HOST/REPOSITORY:TAG
    image: Reference,
    #[command(flatten)]
    registry: registry::Flags,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    console::start_log();
    if args.image.digest().is_some() {
        return Err(BadInput("push to a tag: the digest follows from the content".into()).into());
    }
    let path = component_path(&args.path);
    let bad = |cause: String| BadInput(format!("{}: {cause}", path.display()));
    let component = ship::read(&path)?;
    let loaded = sandbox()?.load(&component);
    let digest = loaded.map_err(|error| bad(error.to_string()))?.digest().to_owned();
    let Interfaces { imports, exports } =
        Interfaces::of(&component).map_err(|error| bad(error.to_string()))?;

    let image = args.registry.image(args.image)?;
    let manifest = block_on(image.push(component, imports, exports))
        .with_context(|| format!("cannot push to {}", image.reference))?;
    say!("pushed {}, the component {digest}", path.display());
    console::print(&format!("{}\n", image.reference.pinned(manifest)))
}
