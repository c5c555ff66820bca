//! Single programs that come from one conda-forge package each.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::cache::InstallDir;
use super::conda;
use super::host::{on_path, progress};
use super::servers::CONDA_KUBERNETES;

/// A program at a pinned version.
#[derive(Clone, Copy)]
pub struct Program {
    name: &'static str,
    package: &'static str,
    version: &'static str,
}

impl Program {
    /// Checks GitHub workflows.
    pub const ACTIONLINT: Self = Self::new("actionlint", "actionlint", "1.7.12");
    /// Checks the dependencies' licences and versions.
    pub const CARGO_DENY: Self = Self::new("cargo-deny", "cargo-deny", "0.19.0");
    /// Signs OCI artifacts.
    pub const COSIGN: Self = Self::new("cosign", "cosign", "3.0.4");
    /// Prints Flux's CRDs.
    pub const FLUX: Self = Self::new("flux", "flux", "2.8.8");
    /// Renders and installs the chart.
    pub const HELM: Self = Self::new("helm", "kubernetes-helm", "4.2.0");
    /// The earlier major version of Helm.
    pub const HELM_3: Self = Self::new("helm", "kubernetes-helm", "3.19.0");
    /// Pushes and pulls OCI artifacts.
    pub const ORAS: Self = Self::new("oras", "oras", "1.2.3");
    /// Checks shell scripts.
    pub const SHELLCHECK: Self = Self::new("shellcheck", "shellcheck", "0.11.0");

    const fn new(name: &'static str, package: &'static str, version: &'static str) -> Self {
        Self { name, package, version }
    }

    /// Returns the program from conda-forge, or else from the PATH, where it may be of any version.
    /// An earlier install is used without the network.
    pub fn find_or_install(self) -> Result<PathBuf> {
        let Self { name, package, version } = self;
        let install_dir = InstallDir::new(&format!("{package}-{version}"))?;
        if !install_dir.is_complete()
            && let Err(error) = conda::install(&install_dir, &[format!("{package}={version}")])
        {
            progress(format_args!("cannot install {name}: {error:#}"));
            return on_path(name).with_context(|| {
                format!("found no {name}: put it on the PATH, or install micromamba")
            });
        }
        Ok(install_dir.path().join("bin").join(name))
    }
}

/// The kube-controller-manager beside an API server. envtest's archive has none.
pub fn controller_manager(api_server: &Path) -> Result<PathBuf> {
    const NAME: &str = "kube-controller-manager";
    let beside = api_server.with_file_name(NAME);
    if beside.is_file() {
        return Ok(beside);
    }
    Program::new(NAME, "kubernetes-server", CONDA_KUBERNETES).find_or_install()
}
