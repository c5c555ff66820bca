//! Why a push or a pull failed.

/// A failure, in words that hold no credential and no signed URL.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The registry gave no usable answer, so the same request may work later.
    #[error("{0}")]
    Unavailable(String),
    /// The registry said no, or what it holds cannot be used.
    #[error("{0}")]
    Refused(String),
}

/// Makes a server's text fit to print: short, on one line, and without escape codes.
pub(crate) fn quote(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).take(200).collect()
}
