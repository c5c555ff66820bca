//! Flux's real CRDs, which its CLI has built in.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::program::Program;
use crate::client::parse_yaml;

/// The CRDs of Kustomization and HelmRelease. This needs neither a cluster nor the network.
pub fn flux_crds() -> Result<Vec<Value>> {
    let mut command = Command::new(Program::FLUX.find_or_install()?);
    command.env_clear().args(["install", "--export"]);
    let output = command.arg("--components=kustomize-controller,helm-controller").output();
    let output = output.context("cannot run flux")?;
    ensure!(output.status.success(), "flux: {}", String::from_utf8_lossy(&output.stderr));
    let mut objects = parse_yaml(&String::from_utf8(output.stdout)?)?;
    objects.retain(|object| object["kind"] == "CustomResourceDefinition");
    Ok(objects)
}
