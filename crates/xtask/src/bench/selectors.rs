//! The part `selectors`, which is a program of its own because it links the host's crates.

use std::process::Command;

use anyhow::Result;
use tributary_testkit::cargo;

use crate::workspace;

pub(super) fn measure() -> Result<()> {
    // With the packages of the other parts, so that all share one build of the dependencies.
    let [program] = workspace::release(&["tributary", "tributary-bench"], ["selectors"])?;
    cargo::run(&mut Command::new(program))
}
