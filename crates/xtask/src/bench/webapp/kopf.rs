//! Installs kopf, and checks and runs the operator that is written with it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tributary_testkit::cargo;
use tributary_testkit::tools::{self, Toolchain};

const SOURCE: &str = "bench/programs/kopf_webapp.py";

pub(super) struct Kopf {
    python: PathBuf,
}

impl Kopf {
    pub(super) fn install() -> Result<Self> {
        let kopf = Self { python: tools::python_with_kopf()? };
        kopf.lint()?;
        // The first run compiles kopf's modules, which an image would hold compiled.
        cargo::stdout(Command::new(&kopf.python).env_clear().args(["-m", "kopf", "--version"]))?;
        Ok(kopf)
    }

    pub(super) fn command(&self, kubeconfig: &Path) -> Command {
        let mut command = Command::new(&self.python);
        command.env_clear().env("KUBECONFIG", kubeconfig).env("PYTHONDONTWRITEBYTECODE", "1");
        command.args(["-m", "kopf", "run", "--standalone", "--all-namespaces"]);
        command.arg(cargo::workspace().join(SOURCE));
        command
    }

    /// This is not part of `cargo xtask lint`, because mypy needs kopf to be installed.
    fn lint(&self) -> Result<()> {
        let toolchain = Toolchain::find_or_install("python")?;
        let ruff = "--quiet --no-cache --line-length 100 --target-version py313";
        for line in [
            &format!("ruff format --diff {ruff}"),
            &format!("ruff check --extend-select ANN,B,E,W --ignore ANN401 {ruff}"),
            "mypy --strict --no-error-summary",
        ] {
            let mut words = line.split(' ');
            let mut command = Command::new(words.next().unwrap_or_default());
            toolchain.configure(command.args(words).arg(cargo::workspace().join(SOURCE)))?;
            if line.starts_with("mypy") {
                command.arg("--python-executable").arg(&self.python);
                command.arg("--cache-dir").arg(cargo::target_dir().join("mypy-cache/kopf"));
            }
            cargo::run(&mut command)?;
        }
        Ok(())
    }
}
