//! `cargo xtask test`: the cheap checks first, then the tests.

use std::time::Instant;

use anyhow::{Context, Result};
use tributary_testkit::cargo;
use tributary_testkit::tools::{LANGUAGES, Toolchain};
use tributary_testkit::tools::{Servers, WasmToolchain, find_or_install_prometheus, kubectl};

use crate::{generate, lint, packaging, workspace};

const DENY_WARNINGS: [&str; 3] = ["--", "-D", "warnings"];

pub(crate) fn run() -> Result<()> {
    let start = Instant::now();
    let wasm = step("tools", || {
        Servers::find_or_install()?;
        kubectl()?;
        find_or_install_prometheus()?;
        LANGUAGES.iter().try_for_each(|language| Toolchain::find_or_install(language).map(drop))?;
        WasmToolchain::find_or_install()
    })?;
    step("rustfmt", || cargo::run(cargo::command("fmt").args(["--all", "--check"])))?;
    step("licences and duplicate dependencies", packaging::check_dependencies)?;
    step("the chart, the workflows and their scripts", packaging::lint)?;
    step("clippy", || {
        let mut clippy = cargo::command("clippy");
        cargo::run(clippy.args(["--locked", "--workspace", "--all-targets"]).args(DENY_WARNINGS))
    })?;
    step("clippy for wasm", || {
        let mut clippy = wasm.cargo("clippy");
        clippy.args(["--package", "tributary-sdk"]);
        for guest in workspace::guests()? {
            clippy.args(["--package", &guest]);
        }
        cargo::run(clippy.args(DENY_WARNINGS))
    })?;
    step("the fuzz targets' rustfmt and clippy", || {
        let manifest = ["--manifest-path", "fuzz/Cargo.toml"];
        cargo::run(cargo::command("fmt").args(manifest).arg("--check"))?;
        let mut clippy = cargo::command("clippy");
        cargo::run(
            clippy.args(manifest).args(["--locked", "--no-default-features"]).args(DENY_WARNINGS),
        )
    })?;
    step("generated files", || generate::run(&generate::Options::CHECK_ALL))?;
    step("every language's linters", lint::run)?;
    step("tests", || {
        cargo::run(cargo::command("test").args(["--locked", "--workspace", "--no-fail-fast"]))
    })?;
    eprintln!("==> everything passed in {} s", start.elapsed().as_secs());
    Ok(())
}

fn step<T>(name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    eprintln!("==> {name}");
    work().with_context(|| name.to_owned())
}
