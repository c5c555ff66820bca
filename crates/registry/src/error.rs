//! The error of a push or a pull.

/// Why a push or a pull failed. The message never contains a credential or a signed URL.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The registry was unreachable, too slow or overloaded. The same request may work later.
    #[error("{0}")]
    Unavailable(String),
    /// The registry rejected the request, or its response cannot be used. The same request will
    /// fail until the registry's content or the access settings change.
    #[error("{0}")]
    Refused(String),
    /// The manifest has no signature that the policy accepts. One may yet be added.
    #[error("{0}")]
    Unverified(String),
}

impl Error {
    pub(crate) fn refused(cause: impl ToString) -> Self {
        Self::Refused(cause.to_string())
    }
}
