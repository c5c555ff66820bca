//! Some of Kubernetes' own controllers.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::control_plane::{ControlPlane, await_ready};
use crate::process::{Process, Scratch};
use crate::tools;

/// A kube-controller-manager that listens on no port. It is killed on drop.
pub struct ControllerManager {
    // Dropped in this order: the process, then its folder.
    process: Process,
    _dir: Scratch,
}

impl ControllerManager {
    /// Runs `controllers`, such as `replicaset-controller`, with every right and any further
    /// `flags`. Their caches may still be filling when this returns.
    pub fn start(plane: &ControlPlane, controllers: &[&str], flags: &[&str]) -> Result<Self> {
        let dir = Scratch::new("controller-manager")?;
        let mut command = Command::new(tools::controller_manager()?);
        command.env_clear().arg("--kubeconfig").arg(plane.kubeconfig());
        command.arg(format!("--controllers={}", controllers.join(",")));
        command.args(["--secure-port=0", "--leader-elect=false"]).args(flags);
        let mut process = Process::spawn(&mut command, dir.join("kube-controller-manager.log"))?;
        await_ready("kube-controller-manager", &mut process, |process| {
            ensure!(process.log().contains("Caches are synced"), "it is still starting");
            Ok(())
        })?;
        Ok(Self { process, _dir: dir })
    }

    /// The process's ID.
    pub fn id(&self) -> u32 {
        self.process.id()
    }
}
