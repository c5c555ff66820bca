//! `tributary plugin pull`.

use std::io;
use std::path::{Path, PathBuf};

use tributary_registry::{Digest, Policy, Pulled, Reference};

use super::file;
use crate::console::{self, say};
use crate::error::BadInput;
use crate::registry;

const EXAMPLES: &str = "\
Examples:
  tributary plugin pull registry.example/team/my-plugin:1.2
  tributary plugin pull localhost:5000/my-plugin:dev --plain-http -o dev.wasm
  tributary plugin pull registry.example/team/my-plugin:1.2 --verify-key cosign.pub

It prints the reference with its digest. Credentials come from `docker login` or `oras login`.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// What to fetch: HOST/REPOSITORY:TAG or HOST/REPOSITORY@sha256:HEX
    image: Reference,
    /// The file to write, or a folder to write plugin.wasm in
    #[arg(short, long, value_name = "PATH", default_value = "plugin.wasm")]
    output: PathBuf,
    /// Require a cosign signature by one of the public keys in this PEM file
    #[arg(long, value_name = "PATH")]
    verify_key: Option<PathBuf>,
    #[command(flatten)]
    registry: registry::Flags,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    console::start_log();
    let path = file::component_path(&args.output);
    let image = args.registry.image(args.image)?;
    let policy = args.verify_key.as_deref().map(read_keys).transpose()?;
    let Pulled { manifest, component, .. } = registry::pull(&image, policy.as_ref())?;
    write(&path, &component)
        .map_err(|error| BadInput(format!("cannot write {}: {error}", path.display())))?;
    let digest = Digest::of(&component);
    say!("wrote {}, the component {digest}", path.display());
    console::print(&format!("{}\n", image.reference.pinned(manifest)))
}

fn read_keys(path: &Path) -> Result<Policy, BadInput> {
    let invalid = |cause: String| BadInput(format!("--verify-key: {}: {cause}", path.display()));
    let pem = std::fs::read(path).map_err(|error| invalid(format!("cannot read it: {error}")))?;
    Policy::from_keys(&pem).map_err(|error| invalid(error.to_string()))
}

/// Writes the component, and follows a symbolic link rather than replacing it.
fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        // A device or a pipe must not be renamed over.
        return std::fs::write(path, bytes);
    }
    file::replace(&path.canonicalize().or_else(|_| std::path::absolute(path))?, bytes)
}
