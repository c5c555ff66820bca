//! Where the Rust toolchain for plugins comes from.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::{Context, Result, ensure};

use super::cache::InstallDir;
use super::conda;
use super::host::{on_path, progress};
use crate::cargo::{self, in_workspace, run, stdout};

/// The target that plugins are built for.
pub const WASM_TARGET: &str = "wasm32-unknown-unknown";
/// The release that builds the committed components. Each release gives other bytes.
pub const PINNED_RUST: &str = "1.96.0";

/// A Rust toolchain that has [`WASM_TARGET`].
#[derive(Clone, Debug)]
pub struct WasmToolchain {
    sysroot: PathBuf,
    origin: Origin,
}

#[derive(Clone, Debug)]
enum Origin {
    Installed,
    Conda { host: String },
}

impl WasmToolchain {
    /// Takes the installed toolchain if it has the target or rustup can add it, and else a whole
    /// toolchain from conda-forge. Once that is in the cache, rustup is not asked again.
    pub fn find_or_install() -> Result<Self> {
        let rustc = PathBuf::from(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
        let installed =
            Self { sysroot: print(&rustc, "sysroot")?.into(), origin: Origin::Installed };
        if installed.has_target() {
            return Ok(installed);
        }

        if !Self::pinned_dir()?.is_complete() {
            match installed.add_target() {
                Ok(()) => return Ok(installed),
                Err(error) => progress(format_args!("no wasm target from rustup: {error:#}")),
            }
        }
        Self::pinned().with_context(|| {
            format!("found no Rust for {WASM_TARGET}: add that target, or install micromamba")
        })
    }

    /// Takes [`PINNED_RUST`] from conda-forge, whichever toolchain is installed.
    pub fn pinned() -> Result<Self> {
        let install_dir = Self::pinned_dir()?;
        if !install_dir.is_complete() {
            let packages =
                [format!("rust={PINNED_RUST}"), format!("rust-std-{WASM_TARGET}={PINNED_RUST}")];
            conda::install(&install_dir, &packages)
                .with_context(|| format!("cannot install Rust {PINNED_RUST}"))?;
        }
        let host = print(&install_dir.path().join("bin/rustc"), "host-tuple")?;
        Ok(Self { sysroot: install_dir.path(), origin: Origin::Conda { host } })
    }

    /// The toolchain's own folder.
    pub fn sysroot(&self) -> &Path {
        &self.sysroot
    }

    /// `cargo SUBCOMMAND` for the wasm target. It has a target folder of its own, so it never waits
    /// for the lock of a cargo that is running tests.
    pub fn cargo(&self, subcommand: &str) -> Command {
        let mut command = match &self.origin {
            Origin::Installed => cargo::command(subcommand),
            Origin::Conda { .. } => {
                // cargo would look for clippy among rustup's programs first.
                let program = if subcommand == "clippy" { "cargo-clippy" } else { "cargo" };
                let mut command = in_workspace(&self.sysroot.join("bin").join(program));
                self.select(command.arg(subcommand));
                command
            }
        };
        command.args(["--locked", "--target", WASM_TARGET]);
        // A module's file name has no hash, so two toolchains would overwrite each other's modules.
        let folder = match self.origin {
            Origin::Installed => "wasm",
            Origin::Conda { .. } => "wasm/pinned",
        };
        command.env("CARGO_TARGET_DIR", cargo::target_dir().join(folder));
        command
    }

    /// Makes any cargo that `command` runs use this toolchain. Returns the folder of its programs,
    /// unless they are on the PATH.
    pub(super) fn select(&self, command: &mut Command) -> Option<PathBuf> {
        let Origin::Conda { host } = &self.origin else { return None };
        let bin = self.sysroot.join("bin");
        // This toolchain's default linker is a compiler wrapper that the prefix lacks.
        let linker = format!("CARGO_TARGET_{}_LINKER", host.replace('-', "_"));
        command
            .env("CARGO", bin.join("cargo"))
            .env("RUSTC", bin.join("rustc"))
            .env(linker.to_uppercase(), "cc")
            .env_remove("RUSTUP_HOME")
            .env_remove("RUSTUP_TOOLCHAIN");
        Some(bin)
    }

    fn pinned_dir() -> Result<InstallDir> {
        InstallDir::new(&format!("rust-{PINNED_RUST}"))
    }

    fn has_target(&self) -> bool {
        let libraries = self.sysroot.join("lib/rustlib").join(WASM_TARGET).join("lib");
        libraries.read_dir().is_ok_and(|mut entries| entries.next().is_some())
    }

    fn add_target(&self) -> Result<()> {
        let rustup = on_path("rustup").context("it is not on the PATH")?;
        // rustup does not lock against a second rustup running at the same time.
        let _lock = InstallDir::new("rustup")?.lock()?;
        progress(format_args!("adding {WASM_TARGET} with rustup"));
        run(in_workspace(&rustup)
            .args(["target", "add", WASM_TARGET])
            // conda-forge is the fallback, so give up quickly if the network does not answer.
            .env("RUSTUP_MAX_RETRIES", "0")
            .env("RUSTUP_DOWNLOAD_TIMEOUT", "30")
            .env("RUST_BACKTRACE", "0")
            .stdout(io::stderr()))?;
        ensure!(self.has_target(), "it does not manage {}", self.sysroot.display());
        Ok(())
    }
}

fn print(rustc: &Path, what: &str) -> Result<String> {
    Ok(stdout(in_workspace(rustc).args(["--print", what]))?.trim().to_owned())
}
