//! Runs the real Helm.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::cargo;
use crate::control_plane::FRUGAL_GO;
use crate::process::Scratch;
use crate::tools::Program;

/// Runs Helm from the root of the checkout. It sees none of the user's settings.
pub struct Helm {
    program: PathBuf,
    kubeconfig: PathBuf,
    home: Scratch,
}

impl Helm {
    /// Where the chart is, from the root of the checkout.
    pub const CHART: &str = "deploy/chart";

    /// A Helm with no cluster, installed if need be.
    pub fn new() -> Result<Self> {
        let (program, home) = (Program::HELM.find_or_install()?, Scratch::new("helm")?);
        Ok(Self { program, kubeconfig: home.join("no-kubeconfig"), home })
    }

    /// A Helm for the cluster of `kubeconfig`.
    pub fn with_cluster(kubeconfig: &Path) -> Result<Self> {
        Ok(Self { kubeconfig: kubeconfig.to_owned(), ..Self::new()? })
    }

    /// The same with Helm 3, in place of Helm 4.
    pub fn version_3(self) -> Result<Self> {
        let helm = Self { program: Program::HELM_3.find_or_install()?, ..self };
        let version = helm.run(&["version", "--short"])?;
        ensure!(version.starts_with("v3."), "found Helm {version}, and not Helm 3");
        Ok(helm)
    }

    /// Encodes bytes as Helm does a release, for the `stringData` of a Secret.
    pub fn encode_release(release: &[u8]) -> Result<String> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(release)?;
        Ok(BASE64_STANDARD.encode(encoder.finish()?))
    }

    /// Runs Helm and returns its standard output. If it fails, the error includes its standard
    /// error.
    pub fn run(&self, args: &[&str]) -> Result<String> {
        let mut command = Command::new(&self.program);
        command.env_clear().env("HOME", self.home.join("")).env("KUBECONFIG", &self.kubeconfig);
        command.envs(FRUGAL_GO.iter().copied());
        let output = command.current_dir(cargo::workspace()).args(args).output();
        let output = output.context("cannot run helm")?;
        let (stdout, stderr) = (String::from_utf8(output.stdout)?, output.stderr);
        ensure!(output.status.success(), "helm: {stdout}{}", String::from_utf8_lossy(&stderr));
        Ok(stdout)
    }
}
