//! Where the toolchains and linters for plugins in each language come from.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, bail};

use super::cache::InstallDir;
use super::host::progress;
use super::{WasmToolchain, conda};
use crate::cargo::{self, run};

/// Every value of `tributary plugin new --lang`.
pub const LANGUAGES: [&str; 6] = ["rust", "go", "python", "js", "ts", "c"];

const GO: &str = "go-nocgo=1.26.3";
const PYTHON: &str = "python=3.13";
const NODE: &str = "nodejs=24";
const FOR_PYTHON: [&str; 3] = ["componentize-py==0.25.1", "mypy==2.5.0", "ruff==0.17.8"];
const KOPF: [&str; 2] = ["kopf==1.45.2", "aiohttp==3.14.5"];
const FOR_C: [&str; 1] = ["ziglang==0.17.1"];
const FOR_SCRIPTS: [&str; 6] = [
    "@bytecodealliance/jco@1.42.0",
    "@biomejs/biome@2.6.11",
    "@types/node@24.19.3",
    "componentize-qjs@0.5.0",
    "rolldown@1.6.0",
    "typescript@7.1.2",
];

/// One language's programs.
pub struct Toolchain {
    bins: Vec<PathBuf>,
    rust: Option<WasmToolchain>,
}

impl Toolchain {
    /// Installs pinned versions, unless an earlier call did. Only Rust may be the user's own.
    pub fn find_or_install(language: &str) -> Result<Self> {
        let bins = match language {
            "rust" => {
                return Ok(Self { bins: vec![], rust: Some(WasmToolchain::find_or_install()?) });
            }
            "go" => from_conda(GO).map(|bin| vec![bin]),
            "python" => from_pypi(&FOR_PYTHON).map(|bin| vec![bin]),
            "c" => from_pypi(&FOR_C).map(|bin| vec![bin]),
            "js" | "ts" => from_npm(&FOR_SCRIPTS),
            _ => bail!("there is no language {language}"),
        };
        let bins = bins.with_context(|| format!("cannot install the tools for {language}"))?;
        Ok(Self { bins, rust: None })
    }

    /// Reuses the results of componentize-py and jco while their inputs stay the same. The other
    /// languages' compilers have caches of their own.
    pub(crate) fn enable_build_cache(&mut self) {
        self.bins.insert(0, cargo::workspace().join("tests/kit/cached-tools"));
    }

    /// Puts the programs first on a command's PATH. All Rust projects share one target folder.
    pub fn configure(&self, command: &mut Command) -> Result<()> {
        let mut bins = self.bins.clone();
        if let Some(rust) = &self.rust {
            bins.extend(rust.select(command));
            command.env("CARGO_TARGET_DIR", cargo::target_dir().join("projects"));
        }
        command.env("TRIBUTARY_BUILD_CACHE", cargo::target_dir().join("build-cache"));
        // The user's settings for other projects must not affect the build.
        command.env_remove("GOROOT").env_remove("GOFLAGS").env_remove("VIRTUAL_ENV");
        prepend_path(command, bins)
    }
}

/// A Python that has kopf, which only the benchmark uses.
pub fn python_with_kopf() -> Result<PathBuf> {
    Ok(from_pypi(&KOPF).context("cannot install kopf")?.join("python"))
}

fn prepend_path(command: &mut Command, bins: Vec<PathBuf>) -> Result<()> {
    let path = env::var_os("PATH").unwrap_or_default();
    command.env("PATH", env::join_paths(bins.into_iter().chain(env::split_paths(&path)))?);
    Ok(())
}

/// The folder is named after all of its packages, so that a new version gets a new install.
fn install_dir(packages: &[&str]) -> Result<InstallDir> {
    let unscoped = packages.iter().map(|package| package.rsplit('/').next().unwrap_or(package));
    InstallDir::new(
        &unscoped.collect::<Vec<_>>().join("_").replace("==", "-").replace(['=', '@'], "-"),
    )
}

fn from_conda(package: &str) -> Result<PathBuf> {
    let install_dir = install_dir(&[package])?;
    if !install_dir.is_complete() {
        conda::install(&install_dir, &[package.to_owned()])?;
    }
    Ok(install_dir.path().join("bin"))
}

fn from_pypi(packages: &[&str]) -> Result<PathBuf> {
    let (python, install_dir) = (from_conda(PYTHON)?.join("python3"), install_dir(packages)?);
    install_dir.fill(|dir, lock| {
        progress(format_args!("installing {} into {}", packages.join(" "), dir.display()));
        run(Command::new(python).args(["-m", "venv"]).arg(dir))?;
        run(Command::new(dir.join("bin/python"))
            .args(["-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"])
            .args(packages)
            .stdin(lock.try_clone()?)
            .stdout(io::stderr()))
    })?;
    Ok(install_dir.path().join("bin"))
}

fn from_npm(packages: &[&str]) -> Result<Vec<PathBuf>> {
    let (node, install_dir) = (from_conda(NODE)?, install_dir(packages)?);
    install_dir.fill(|dir, lock| {
        progress(format_args!("installing {} into {}", packages.join(" "), dir.display()));
        fs::create_dir_all(dir)?;
        let mut npm = Command::new(node.join("npm"));
        prepend_path(&mut npm, vec![node.clone()])?;
        run(npm
            .args(["install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix"])
            .arg(dir)
            .args(packages)
            .stdin(lock.try_clone()?)
            .stdout(io::stderr()))
    })?;
    Ok(vec![install_dir.path().join("node_modules/.bin"), node])
}
