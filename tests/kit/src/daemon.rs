//! Any program, run in the background.

use std::process::Command;

use anyhow::Result;

use crate::process::{Process, Scratch};

/// A running program. It is killed on drop.
pub struct Daemon {
    // Fields drop in this order, so the process stops before its folder is removed.
    pub(crate) process: Process,
    _dir: Scratch,
}

impl Daemon {
    /// Starts the program, and does not wait.
    pub fn start(command: &mut Command) -> Result<Self> {
        let dir = Scratch::new("daemon")?;
        Ok(Self { process: Process::spawn(command, dir.join("output.log"))?, _dir: dir })
    }

    /// The process's ID.
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// All that it has written to standard output and standard error.
    pub fn log(&self) -> String {
        self.process.log()
    }
}
