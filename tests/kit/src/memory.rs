//! How much memory a process has.

use std::fs;

use anyhow::{Context, Result};

/// A process's resident memory, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// The current resident size.
    pub resident: u64,
    /// The highest resident size so far.
    pub peak: u64,
    /// The part of the current size that no file backs, which is the heap and the stacks.
    pub anonymous: u64,
}

impl Memory {
    /// Reads the memory of the process with this ID. This works only on Linux.
    pub fn of(id: u32) -> Result<Self> {
        let path = format!("/proc/{id}/status");
        let status = fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
        let bytes = |field: &str| {
            let text = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"));
            anyhow::Ok(text.context("the process has exited")?.trim().parse::<u64>()? * 1024)
        };
        Ok(Self {
            resident: bytes("VmRSS:")?,
            peak: bytes("VmHWM:")?,
            anonymous: bytes("RssAnon:")?,
        })
    }
}
