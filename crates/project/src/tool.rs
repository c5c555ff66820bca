//! Finds and runs a toolchain's programs.

use std::env;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::{Error, Project};

/// The folders where package managers install a project's local programs.
const LOCAL_BINS: [&str; 3] = ["node_modules/.bin", ".venv/bin", ".venv/Scripts"];

/// A program that will run in the project's folder.
pub(crate) struct Tool {
    name: &'static str,
    pub(crate) command: Command,
}

impl Tool {
    /// Looks for any of `names` among the project's local programs, and then on the PATH.
    pub(crate) fn find(project: &Project, names: &[&'static str]) -> Result<Self, Error> {
        let local = LOCAL_BINS.iter().map(|bin| project.dir.join(bin));
        let path = env::var_os("PATH").unwrap_or_default();
        let program = local.chain(env::split_paths(&path)).find_map(|dir| {
            names
                .iter()
                .find_map(|name| which::which(std::path::absolute(dir.join(name)).ok()?).ok())
        });
        let missing = Error::Missing { what: names[0], install: project.language.setup() };
        let mut command = Command::new(program.ok_or(missing)?);
        command.current_dir(&project.dir).stdin(Stdio::null());
        Ok(Self { name: names[0], command })
    }

    /// Runs the program and waits for it. All of its output goes to standard error.
    pub(crate) fn run(mut self) -> Result<(), Error> {
        self.command.stdout(io::stderr());
        self.output().map(drop)
    }

    /// Runs the program and waits for it. Returns whether it succeeded, and its standard error.
    pub(crate) fn capture_stderr(mut self) -> Result<(Result<(), Error>, String), Error> {
        let output = self.command.output();
        let output = output.map_err(Error::io("run", Path::new(self.command.get_program())))?;
        let failed = Error::Failed { program: self.name, status: output.status };
        let result = if output.status.success() { Ok(()) } else { Err(failed) };
        Ok((result, String::from_utf8_lossy(&output.stderr).into_owned()))
    }

    /// Runs the program, waits for it, and returns its standard output.
    pub(crate) fn output(mut self) -> Result<String, Error> {
        let output = self.command.stderr(Stdio::inherit()).output();
        let output = output.map_err(Error::io("run", Path::new(self.command.get_program())))?;
        match output.status {
            status if status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            status => Err(Error::Failed { program: self.name, status }),
        }
    }
}
