//! What cargo knows and builds.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;
use tributary_testkit::cargo;

/// Builds the `tributary` binary with the features that `cargo test --workspace` resolves, so that
/// the two share one build of wasmtime and kube.
pub(crate) fn tributary() -> Result<PathBuf> {
    let mut build = cargo::command("build");
    // Asking for examples makes cargo count the dev-dependencies' features, and builds no test.
    build.args(["--locked", "--workspace", "--bin", "tributary", "--examples"]);
    binary(&mut build)
}

/// Builds the `tributary` binary as it is shipped.
pub(crate) fn release_tributary() -> Result<PathBuf> {
    binary(cargo::command("build").args(["--locked", "--release", "--package", "tributary"]))
}

fn binary(build: &mut Command) -> Result<PathBuf> {
    let artifacts = cargo::artifacts(build)?;
    let binary = artifacts
        .iter()
        .filter(|artifact| artifact["target"]["name"] == "tributary")
        .find_map(|artifact| artifact["executable"].as_str());
    Ok(binary.context("cargo built no `tributary` binary")?.into())
}

/// The packages that become components: the built-in plugins, the examples' and the test guests.
pub(crate) fn guests() -> Result<Vec<String>> {
    let metadata =
        cargo::stdout(cargo::command("metadata").args(["--no-deps", "--format-version=1"]))?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let is_cdylib = |target: &Value| items(&target["crate_types"]).any(|kind| kind == "cdylib");
    Ok(items(&metadata["packages"])
        .filter(|package| items(&package["targets"]).any(is_cdylib))
        .filter_map(|package| package["name"].as_str().map(str::to_owned))
        .collect())
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
