//! The controllers that do the WebApp job.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde_json::json;
use tempfile::TempDir;
use tributary_testkit::{ControlPlane, Daemon, Operator, cargo, try_component};

use super::cluster::example;
use super::kopf::Kopf;
use crate::bench::job::tributary_resource;
use crate::workspace;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Contender {
    Template,
    RustPlugin,
    KubeRs,
    KubeRsSkipping,
    Kopf,
}

impl Contender {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Template => "Tributary with template",
            Self::RustPlugin => "Tributary with a Rust plugin",
            Self::KubeRs => "kube-rs",
            Self::KubeRsSkipping => "kube-rs that skips applies",
            Self::Kopf => "kopf",
        }
    }

    pub(super) fn is_tributary(self) -> bool {
        matches!(self, Self::Template | Self::RustPlugin)
    }
}

pub(super) struct Programs {
    tributary: PathBuf,
    /// Holds the Rust plugin, and the built-in plugins as native code, as the operator's image does.
    plugins: TempDir,
    peer: PathBuf,
    kopf: Option<Kopf>,
}

impl Programs {
    pub(super) fn build(tributary: Option<&Path>, contenders: &[Contender]) -> Result<Self> {
        let [built, peer] =
            workspace::release(&["tributary", "tributary-bench"], ["tributary", "webapp"])?;
        let tributary = tributary.map_or(built, Path::to_owned);
        let plugins = tempfile::tempdir()?;
        if contenders.iter().any(|contender| contender.is_tributary()) {
            fs::copy(try_component("tributary-bench-webapp")?, plugins.path().join("webapp.wasm"))?;
            let mut precompile = Command::new(&tributary);
            precompile.args(["plugin", "precompile"]).arg(plugins.path());
            cargo::run(precompile.args(["health", "template"]))?;
        }
        let kopf = contenders.contains(&Contender::Kopf).then(Kopf::install).transpose()?;
        Ok(Self { tributary, plugins, peer, kopf })
    }

    /// Creates the resources that a contender needs before it starts.
    pub(super) fn install(&self, contender: Contender, plane: &ControlPlane) -> Result<()> {
        if !contender.is_tributary() {
            return Ok(());
        }
        let (client, mut controller) = (plane.client(), example("controller.yaml")?);
        Operator::install_crds(&self.tributary, client)?;
        if contender == Contender::RustPlugin {
            let spec = json!({"source": {"file": "webapp.wasm"}});
            client.create(&tributary_resource("Plugin", "webapp", spec))?;
            controller["spec"]["plugin"] = json!({"name": "webapp"});
        }
        client.create(&controller)?;
        Ok(())
    }

    /// Starts a contender as the user whose requests are audited. `cache` is its compile cache.
    pub(super) fn start(
        &self,
        contender: Contender,
        plane: &ControlPlane,
        cache: &Path,
    ) -> Result<Daemon> {
        let kubeconfig = plane.user_kubeconfig();
        if contender == Contender::Kopf {
            let kopf = self.kopf.as_ref().context("kopf is not installed")?;
            return Daemon::start(&mut kopf.command(&kubeconfig));
        }
        let program = if contender.is_tributary() { &self.tributary } else { &self.peer };
        let mut command = Command::new(program);
        command.env_clear().env("KUBECONFIG", kubeconfig);
        if contender.is_tributary() {
            command
                .args(["serve", "--listen=127.0.0.1:0", "--plugin-dir"])
                .arg(self.plugins.path());
            command.env("TRIBUTARY_PRECOMPILED_DIR", self.plugins.path());
            command.env("TRIBUTARY_CACHE_DIR", cache);
        } else if contender == Contender::KubeRsSkipping {
            command.arg("--skip-unchanged");
        }
        Daemon::start(&mut command)
    }
}
