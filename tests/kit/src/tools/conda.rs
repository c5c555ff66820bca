//! Installs from conda-forge.

use std::io;
use std::process::Command;

use anyhow::{Context, Result};

use super::cache::Slot;
use super::{on_path, progress};
use crate::cargo::run;

/// Makes `slot` a conda prefix that holds `packages`.
pub(super) fn install(slot: &Slot, packages: &[String]) -> Result<()> {
    let installer = on_path("micromamba")
        .or_else(|| on_path("conda"))
        .context("neither micromamba nor conda is on the PATH")?;
    slot.fill(|prefix, lock| {
        let wanted = packages.join(" ");
        progress(format_args!("installing {wanted} from conda-forge into {}", prefix.display()));
        run(Command::new(installer)
            .args(["create", "--yes", "--override-channels", "--channel", "conda-forge"])
            .arg("--prefix")
            .arg(prefix)
            .args(packages)
            // Keeps the slot locked while the installer lives, should this process be killed.
            .stdin(lock.try_clone()?)
            .stdout(io::stderr()))
    })
}
