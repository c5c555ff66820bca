//! Why a spec cannot be used, and why a parent cannot be brought up to date.

use std::fmt;

/// An invalid field in one of Tributary's resources.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {cause}")]
pub struct Invalid {
    /// The field's path, such as `spec.sources[0].match.by`.
    pub path: String,
    /// What is wrong, and what would be right.
    pub cause: String,
}

impl Invalid {
    pub(crate) fn new(path: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { path: path.into(), cause: cause.into() }
    }
}

/// Refuses a list that is longer than the schema allows.
pub(crate) fn at_most<T>(max: usize, list: &[T], path: impl Into<String>) -> Result<(), Invalid> {
    if list.len() > max {
        return Err(Invalid::new(path, format!("it may have at most {max} entries")));
    }
    Ok(())
}

/// Turns any error into an [`Invalid`] for the field at a path.
pub(crate) trait At<T> {
    fn at(self, path: impl Into<String>) -> Result<T, Invalid>;
}

impl<T, E: fmt::Display> At<T> for Result<T, E> {
    fn at(self, path: impl Into<String>) -> Result<T, Invalid> {
        self.map_err(|cause| Invalid::new(path, cause.to_string()))
    }
}

/// The category of a failure. A variant's name is the `reason` in conditions and Events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The Aggregation's spec is invalid.
    InvalidSpec,
    /// A plugin that the Aggregation names is not available.
    PluginUnavailable,
    /// A plugin's `check` rejected its config.
    ConfigRejected,
    /// A store is being listed.
    Syncing,
    /// A store cannot be listed or watched.
    WatchFailed,
    /// A Rollup cannot be computed for lack of a right.
    Forbidden,
    /// The server does not know a kind.
    KindNotInstalled,
    /// What the Aggregation caches has outgrown the operator's memory.
    CacheLimitExceeded,
    /// A transform failed on the parent, or on one of its children.
    TransformFailed,
    /// The aggregator failed, or a `check` did not return.
    PluginFailed,
    /// The aggregator's result cannot be written.
    InvalidResult,
    /// The parent holds something that cannot be read or written to.
    InvalidParent,
    /// The server did not accept the write.
    WriteFailed,
    /// An older Aggregation owns the same part of this parent.
    Conflict,
    /// Another writer keeps overwriting an owned value.
    Contested,
    /// The server pruned or changed a part of what was written.
    ResultAltered,
    /// The aggregator's result lacks an owned field or condition, probably by mistake.
    ResultMismatch,
    /// The Aggregation's finalizer cannot be added or removed.
    FinalizerFailed,
    /// The Aggregation is being deleted, and its `onDelete` is being carried out.
    Deleting,
    /// The Aggregation is being deleted, and its `onDelete` cannot be carried out.
    CleanupFailed,
    /// The server refused a write to a child.
    ChildRefused,
    /// An object that does not belong to the parent has the name of a wanted child.
    ChildConflict,
    /// A child that is no longer wanted is of a kind that is not deleted by default.
    ChildKept,
    /// A result would delete more children than `maxDeletions`.
    DeletionsHeld,
    /// The parent is being deleted.
    Terminating,
}

impl Reason {
    /// Whether the cause is in the Aggregation or its stores, and not in one parent.
    pub fn is_shared(self) -> bool {
        use Reason::*;
        matches!(
            self,
            InvalidSpec
                | PluginUnavailable
                | ConfigRejected
                | Syncing
                | WatchFailed
                | KindNotInstalled
                | CacheLimitExceeded
        )
    }

    /// Whether a plugin, the spec or the parent is at fault, so that waiting is unlikely to help.
    pub(crate) fn is_lasting(self) -> bool {
        use Reason::*;
        matches!(
            self,
            InvalidSpec
                | ConfigRejected
                | CacheLimitExceeded
                | TransformFailed
                | PluginFailed
                | InvalidResult
                | InvalidParent
                | ChildRefused
        )
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// Why a parent does not have the status that it should.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// The failure's category.
    pub reason: Reason,
    /// The cause, with the plugin and the object concerned.
    pub message: String,
}

impl Failure {
    /// Creates a failure.
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}

/// A problem that did not keep the parent's status from being computed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    /// What is wrong.
    pub cause: Failure,
    /// Whether the Aggregation is certainly not doing what it was written for.
    pub is_severe: bool,
}
