//! The error of creating or building a project.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

/// Why a project was not created or built, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum Error {
    #[error("{} exists already, so nothing was written; choose another folder", .0.display())]
    Exists(PathBuf),
    #[error(
        "{} holds no plugin: it has no Cargo.toml, and no aggregate.EXT, transform.EXT or \
         reconcile.EXT with EXT one of go, py, js, ts and c; start one with `tributary plugin new`",
        .0.display()
    )]
    NoProject(PathBuf),
    #[error("{} has both {}; a plugin is written in one language", .0.display(), .1.join(" and "))]
    Ambiguous(PathBuf, [String; 2]),
    #[error("{} was not written by tributary, which needs that name; move it away", .0.display())]
    Occupied(PathBuf),
    #[error("{what} is not installed; install it with: {install}")]
    Missing { what: &'static str, install: &'static str },
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{program} failed ({status})")]
    Failed { program: &'static str, status: ExitStatus },
    #[error("cargo made no WebAssembly module; give Cargo.toml's [lib] crate-type = [\"cdylib\"]")]
    NoModule,
    #[error(
        "tributary.engine in package.json is {0}; it must be \"quickjs\" or \"starlingmonkey\""
    )]
    UnknownEngine(String),
    #[error("{0}")]
    Source(String),
    #[error("cannot make a component: {0}")]
    Component(String),
}

impl Error {
    /// Whether the plugin's code is at fault, rather than the folder or the machine.
    pub fn is_build_failure(&self) -> bool {
        matches!(self, Self::Failed { .. } | Self::Source(_) | Self::Component(_))
    }

    /// The WebAssembly tools return untyped errors. The alternate format includes their causes.
    pub(crate) fn component(error: impl Display) -> Self {
        Self::Component(format!("{error:#}"))
    }

    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}
