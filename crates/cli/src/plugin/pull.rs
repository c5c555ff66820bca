//! `tributary plugin pull`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tributary_registry::{Digest, Pulled, Reference};

use crate::{BadInput, console, registry};

const EXAMPLES: &str = "\
Examples:
  tributary plugin pull registry.example/team/my-plugin:1.2
  tributary plugin pull localhost:5000/my-plugin:dev --plain-http -o dev.wasm

It prints the reference with its digest. Credentials come from `docker login` or `oras login`.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// What to fetch: HOST/REPOSITORY:TAG or HOST/REPOSITORY@sha256:HEX
    image: Reference,
    /// The file to write, or a folder to write plugin.wasm in
    #[arg(short, long, value_name = "PATH", default_value = "plugin.wasm")]
    output: PathBuf,
    #[command(flatten)]
    registry: registry::Flags,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    console::start_log();
    let path = if args.output.is_dir() { args.output.join("plugin.wasm") } else { args.output };
    let image = args.registry.image(args.image)?;
    let Pulled { manifest, component } = registry::pull(&image)?;
    write(&path, &component)
        .map_err(|error| BadInput(format!("cannot write {}: {error}", path.display())))?;
    let digest = Digest::of(&component);
    console::say(format_args!("wrote {}, the component {digest}", path.display()));
    console::print(&format!("{}\n", image.reference.pinned(manifest)))
}

/// Replaces a file in one step, since an operator may be following it.
fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        // A device or a pipe must not be renamed over.
        return std::fs::write(path, bytes);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let create = |draft: &Path| std::fs::File::create_new(draft);
    let mut draft = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    draft.write_all(bytes)?;
    draft.persist(path)?;
    Ok(())
}
