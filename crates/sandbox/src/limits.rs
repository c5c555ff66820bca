//! What one call may spend.

use std::fmt;
use std::time::Duration;

use wasmtime::ResourceLimiter;

/// What one call may spend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Time, from before the instance is made, host calls included.
    pub timeout: Duration,
    /// Bytes in all of the instance's memories and tables together. The input must fit too.
    pub memory: u64,
    /// Bytes in the result.
    pub output: u64,
}

impl Limits {
    /// The most that a plugin can be granted.
    pub const MAX: Self =
        Self { timeout: Duration::from_secs(60), memory: 4 << 30, output: 64 << 20 };
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(1), memory: 128 << 20, output: 1 << 20 }
    }
}

/// A limit that a call ran into.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum Exceeded {
    #[error("ran past its time limit of {0:?} (a Plugin's limits.timeout)")]
    Time(Duration),
    #[error("needs more than its memory limit of {} (a Plugin's limits.memory)", Bytes(*.0))]
    Memory(u64),
    #[error(
        "its input is larger than its memory limit of {} (a Plugin's limits.memory); \
         show it less with `fields` or a transform",
        Bytes(*.0)
    )]
    Input(u64),
    #[error("returned more than its output limit of {} (a Plugin's limits.output)", Bytes(*.0))]
    Output(u64),
}

/// A size, as a manifest would have it.
struct Bytes(u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let units = [(30, "Gi"), (20, "Mi"), (10, "Ki")];
        match units.iter().find(|(bits, _)| self.0 > 0 && self.0.trailing_zeros() >= *bits) {
            Some((bits, unit)) => write!(f, "{}{unit}", self.0 >> bits),
            None => write!(f, "{} bytes", self.0),
        }
    }
}

/// Charges every memory and table of an instance to one account.
pub(crate) struct MemoryBudget {
    limit: u64,
    used: u64,
}

impl MemoryBudget {
    pub(crate) fn new(limit: u64) -> Self {
        Self { limit, used: 0 }
    }

    /// Traps rather than refuses: a refused guest aborts with a message that hides the cause.
    fn charge(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.used = self.used.saturating_add(bytes as u64);
        if self.used > self.limit { Err(Exceeded::Memory(self.limit).into()) } else { Ok(true) }
    }
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.charge(to.saturating_sub(from))
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.charge(to.saturating_sub(from).saturating_mul(size_of::<usize>()))
    }
}
