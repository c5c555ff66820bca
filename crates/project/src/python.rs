//! Builds a Python project with componentize-py.

use std::io::{self, Write};
use std::path::Path;

use crate::tool::Tool;
use crate::{Error, Kind, Project, sdk};

/// The SDK's `_startup.py` starts a line with this if the project's code cannot be imported.
const MARKER: &str = "tributary-error: ";

/// Returns the source of `tributary_main.py`, the module that componentize-py starts from.
pub(crate) fn main_module(project: &Project) -> String {
    let exports = [
        (project.exports(Kind::Aggregate), "_aggregate import Aggregate"),
        (project.exports(Kind::Transform), "_transform import Transform"),
        (project.exports(Kind::Reconcile), "_reconcile import Reconcile"),
        (project.exports_pieces, "_pieces import Pieces"),
    ];
    let mut source =
        "from tributary._startup import importing_plugin\n\nwith importing_plugin():\n".to_owned();
    for (_, import) in exports.iter().filter(|(is_exported, _)| *is_exported) {
        source += &format!("    from tributary.{import}\n");
    }
    source
}

/// Writes the component to `out`.
pub(crate) fn build(project: &Project, out: &Path) -> Result<(), Error> {
    let mut tool = Tool::find(project, &["componentize-py"])?;
    if let Some(mistake) = preflight(project) {
        return Err(Error::Source(mistake));
    }
    tool.command.args(["--quiet", "--wit-path", sdk::WIT, "--world", project.world()]);
    // Tracebacks name these folders by their positions, which the SDK and the sandbox rely on.
    tool.command.args(["componentize", "tributary_main", "-p", sdk::FOLDER, "-p", "."]);
    tool.command.arg("-o").arg(out);
    // This lets the plugin import the virtual environment's packages even if it is not activated.
    let environment = project.dir.join(".venv");
    if environment.is_dir() {
        tool.command.env("VIRTUAL_ENV", environment);
    }
    let (result, stderr) = tool.capture_stderr()?;
    let mistake = stderr.lines().find_map(|line| line.strip_prefix(MARKER));
    if let (Err(_), Some(mistake)) = (&result, mistake) {
        tracing::debug!(target: "plugin", "componentize-py printed:\n{stderr}");
        return Err(Error::Source(mistake.to_owned()));
    }
    // A closed standard error is no reason to fail the build.
    let _ = io::stderr().write_all(stderr.as_bytes());
    result
}

/// Returns a mistake that the SDK's `_preflight.py` finds. It only saves time, so if it cannot run,
/// the build goes on.
fn preflight(project: &Project) -> Option<String> {
    let mut python = Tool::find(project, &["python3", "python"]).ok()?.command;
    python.current_dir(project.dir.join(sdk::FOLDER));
    python.args(["-B", "-E", "-X", "utf8", "-m", "tributary._preflight"]).arg(&project.dir);
    let exports = Kind::ALL.into_iter().filter(|&kind| project.exports(kind));
    let output = python.args(exports.map(|kind| project.language.source(kind))).output().ok()?;
    let mistake = String::from_utf8(output.stdout).ok()?;
    let mistake = mistake.lines().last().filter(|line| !line.is_empty());
    mistake.filter(|_| output.status.success()).map(str::to_owned)
}
