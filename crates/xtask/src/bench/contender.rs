//! The programs that are measured.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;
use tempfile::TempDir;
use tributary_testkit::{ControlPlane, Daemon, Operator, cargo, try_component};

use super::job::Job;
use crate::workspace;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Contender {
    Tributary,
    TributaryHealth,
    ControllerManager,
    KubeRs,
}

impl Contender {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Tributary => "Tributary",
            Self::TributaryHealth => "Tributary with health",
            Self::ControllerManager => "kube-controller-manager",
            Self::KubeRs => "kube-rs controller",
        }
    }

    pub(super) fn is_tributary(self) -> bool {
        matches!(self, Self::Tributary | Self::TributaryHealth)
    }

    /// What it does when it is compared with the others.
    pub(super) fn job(self) -> Job {
        if self == Self::TributaryHealth { Job::Health } else { Job::Owners }
    }
}

pub(super) struct Programs {
    pub(super) tributary: PathBuf,
    pub(super) plugin: PathBuf,
    pub(super) micro: PathBuf,
    peer: PathBuf,
}

/// A contender's process. It is killed on drop.
pub(super) enum Running {
    Tributary { operator: Box<Operator>, _dir: TempDir },
    Peer(Daemon),
}

impl Programs {
    pub(super) fn build() -> Result<Self> {
        let [tributary, peer, micro] =
            workspace::release(&["tributary", "tributary-bench"], ["tributary", "peer", "micro"])?;
        Ok(Self { tributary, plugin: try_component("tributary-bench-plugin")?, micro, peer })
    }

    pub(super) fn start(&self, contender: Contender, plane: &ControlPlane) -> Result<Running> {
        Ok(match contender {
            Contender::Tributary | Contender::TributaryHealth => {
                let dir = tempfile::tempdir()?;
                fs::copy(&self.plugin, dir.path().join("replicas.wasm"))?;
                if contender == Contender::TributaryHealth {
                    // The operator's image holds the built-in plugins as native code.
                    let mut precompile = Command::new(&self.tributary);
                    precompile.args(["plugin", "precompile"]).arg(dir.path()).arg("health");
                    cargo::run(&mut precompile)?;
                }
                let operator = Operator::command(&self.tributary, &plane.kubeconfig(), "default")
                    .plugin_dir(dir.path())
                    .args(["--listen", "127.0.0.1:0"])
                    .env("TRIBUTARY_PRECOMPILED_DIR", dir.path())
                    // The cache is empty, so the time to start includes compiling any other plugin.
                    .env("TRIBUTARY_CACHE_DIR", dir.path().join("cache"));
                Running::Tributary { operator: operator.start()?.into(), _dir: dir }
            }
            Contender::ControllerManager => Running::Peer(Daemon::controller_manager(
                plane,
                &["replicaset-controller"],
                &["--kube-api-qps=10000", "--kube-api-burst=10000"],
            )?),
            Contender::KubeRs => {
                let mut command = Command::new(&self.peer);
                command.env_clear().env("KUBECONFIG", plane.kubeconfig());
                Running::Peer(Daemon::start(&mut command)?)
            }
        })
    }
}

impl Running {
    pub(super) fn id(&self) -> u32 {
        match self {
            Self::Tributary { operator, .. } => operator.id(),
            Self::Peer(process) => process.id(),
        }
    }

    pub(super) fn operator(&self) -> Option<&Operator> {
        match self {
            Self::Tributary { operator, .. } => Some(operator),
            Self::Peer(_) => None,
        }
    }
}
