//! The two kinds that select parents and run a plugin for each.

use std::fmt;

/// Whether a spec is an Aggregation's or a Controller's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ServedKind {
    /// It writes only statuses.
    Aggregation,
    /// It also writes children.
    Controller,
}

impl ServedKind {
    /// Both kinds.
    pub const ALL: [Self; 2] = [Self::Aggregation, Self::Controller];

    /// The kind as kubectl and the metrics' labels spell it.
    pub fn lowercase(self) -> &'static str {
        match self {
            Self::Aggregation => "aggregation",
            Self::Controller => "controller",
        }
    }

    /// The log fields `aggregation` and `controller`, of which only this kind's has the name.
    pub fn log_fields(self, name: Option<&str>) -> (Option<&str>, Option<&str>) {
        match self {
            Self::Aggregation => (name, None),
            Self::Controller => (None, name),
        }
    }
}

impl fmt::Display for ServedKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Aggregation => "Aggregation",
            Self::Controller => "Controller",
        })
    }
}
