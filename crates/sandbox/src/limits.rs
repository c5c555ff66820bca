//! The limits on one call, and the enforcement of the memory limit.

use std::fmt;
use std::time::Duration;

use wasmtime::ResourceLimiter;

use crate::memory_pool::Reservation;

/// The limits on one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// CPU time, including instantiation and host calls.
    pub timeout: Duration,
    /// Bytes in all of the instance's memories and tables together. The input must fit too.
    pub memory: u64,
    /// Bytes in the result.
    pub output: u64,
}

impl Limits {
    /// The highest limits that a plugin can have.
    pub const MAX: Self =
        Self { timeout: Duration::from_secs(60), memory: 4 << 30, output: 64 << 20 };

    /// Refuses an input that could not fit into an instance's memory.
    pub(crate) fn check_input(&self, bytes: usize) -> Result<(), Exceeded> {
        if bytes as u64 > self.memory { Err(Exceeded::Input(self.memory)) } else { Ok(()) }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(1), memory: 128 << 20, output: 1 << 20 }
    }
}

const SHOW_LESS: &str = "show it less with `fields` or a transform";
const RAISE: &str = "raise the limit (for a built-in, with `limits` beside `builtin`)";

/// The limit that a call exceeded. Users' test cases match these messages, so they may only grow.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum Exceeded {
    #[error(
        "ran past its time limit of {0:?} (a Plugin's limits.timeout); {SHOW_LESS}, or {RAISE}"
    )]
    Time(Duration),
    #[error(
        "needs more than its memory limit of {} (a Plugin's limits.memory); {SHOW_LESS}, or {RAISE}",
        Bytes(*.0)
    )]
    Memory(u64),
    #[error(
        "its input is larger than its memory limit of {} (a Plugin's limits.memory); {SHOW_LESS}, \
         or {RAISE}",
        Bytes(*.0)
    )]
    Input(u64),
    #[error(
        "returned more than its output limit of {} (a Plugin's limits.output); return less, or {RAISE}",
        Bytes(*.0)
    )]
    Output(u64),
}

/// Displays a size as it is written in a manifest, such as `128Mi`.
pub struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let units = [(30, "Gi"), (20, "Mi"), (10, "Ki")];
        match units.iter().find(|(bits, _)| self.0 > 0 && self.0.trailing_zeros() >= *bits) {
            Some((bits, unit)) => write!(f, "{}{unit}", self.0 >> bits),
            None => write!(f, "{} bytes", self.0),
        }
    }
}

/// Counts all of an instance's memories and tables against one limit.
pub(crate) struct MemoryBudget {
    limit: u64,
    used: u64,
    /// The largest answer to an import that the host has built. It holds one at a time.
    largest_copy: usize,
    reservation: Reservation,
}

impl MemoryBudget {
    pub(crate) fn new(limit: u64, reservation: Reservation) -> Self {
        Self { limit, used: 0, largest_copy: 0, reservation }
    }

    /// Waits until there is room for the host's copy of an answer. The limit does not cover that.
    pub(crate) fn reserve_copy(&mut self, bytes: usize) {
        if bytes > self.largest_copy {
            self.reservation.grow((bytes - self.largest_copy) as u64);
            self.largest_copy = bytes;
        }
    }

    /// Traps at the limit. If the growth were only denied, the guest would abort with a message
    /// that hides the cause.
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.used = self.used.saturating_add(bytes as u64);
        if self.used > self.limit {
            return Err(Exceeded::Memory(self.limit).into());
        }
        self.reservation.grow(bytes as u64);
        Ok(true)
    }
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(to.saturating_sub(from))
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(to.saturating_sub(from).saturating_mul(size_of::<usize>()))
    }
}
