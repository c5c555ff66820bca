//! Asks cargo about the workspace, and has it build binaries.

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
    let [binary] = binaries(&mut build, ["tributary"])?;
    Ok(binary)
}

/// Builds the `tributary` binary as it is shipped.
pub(crate) fn release_tributary() -> Result<PathBuf> {
    let [binary] = release(&["tributary"], ["tributary"])?;
    Ok(binary)
}

/// Builds packages in the release profile, and returns the binaries of these names.
pub(crate) fn release<const N: usize>(packages: &[&str], names: [&str; N]) -> Result<[PathBuf; N]> {
    let mut build = cargo::command("build");
    build
        .args(["--locked", "--release"])
        .args(packages.iter().flat_map(|name| ["--package", name]));
    binaries(&mut build, names)
}

fn binaries<const N: usize>(build: &mut Command, names: [&str; N]) -> Result<[PathBuf; N]> {
    let artifacts = cargo::artifacts(build)?;
    let mut paths = names.map(PathBuf::from);
    for (path, name) in paths.iter_mut().zip(names) {
        let mut named = artifacts.iter().filter(|artifact| artifact["target"]["name"] == name);
        let binary = named.find_map(|artifact| artifact["executable"].as_str());
        *path = binary.with_context(|| format!("cargo built no `{name}` binary"))?.into();
    }
    Ok(paths)
}

/// The packages that become components: the built-in plugins, the examples' and the test guests.
pub(crate) fn guests() -> Result<Vec<String>> {
    let is_cdylib = |target: &Value| items(&target["crate_types"]).any(|kind| kind == "cdylib");
    // `health` and `cel` are ordinary libraries in their manifests, because other crates link them.
    let is_library = |package: &Value| {
        matches!(package["name"].as_str(), Some("tributary-plugin-health" | "tributary-plugin-cel"))
    };
    Ok(items(&packages()?)
        .filter(|package| is_library(package) || items(&package["targets"]).any(is_cdylib))
        .filter_map(|package| package["name"].as_str().map(str::to_owned))
        .collect())
}

/// The names of the integration test targets in every package.
pub(crate) fn test_targets() -> Result<Vec<String>> {
    Ok(items(&packages()?)
        .flat_map(|package| items(&package["targets"]))
        .filter(|target| target["kind"][0] == "test")
        .filter_map(|target| target["name"].as_str().map(str::to_owned))
        .collect())
}

fn packages() -> Result<Value> {
    let metadata =
        cargo::stdout(cargo::command("metadata").args(["--no-deps", "--format-version=1"]))?;
    Ok(serde_json::from_str::<Value>(&metadata)?["packages"].take())
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
