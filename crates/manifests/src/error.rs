//! Errors in the input, with the file and line where they are.

use std::fmt::{self, Display};

use crate::limits::{MAX_COPIED_VALUES, MAX_DEPTH};

/// An error in the input. It is displayed on one line, as `FILE:LINE: cause` or `FILE: cause`.
#[derive(Debug, thiserror::Error)]
pub struct Error {
    file: String,
    line: Option<u32>,
    cause: String,
}

impl Error {
    pub(crate) fn new(file: impl Display, line: Option<u32>, cause: impl Display) -> Self {
        Self { file: file.to_string(), line, cause: cause.to_string() }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_escaped(f, &self.file)?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        f.write_str(": ")?;
        write_escaped(f, &self.cause)
    }
}

/// A message can quote the input, whose line breaks and escape codes must not reach the terminal.
fn write_escaped(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    text.chars().try_for_each(|c| if c.is_control() { c.escape_default().fmt(f) } else { c.fmt(f) })
}

/// An error from a decoder or parser, which does not know the name of the file.
#[derive(Debug)]
pub(crate) struct ParseError {
    pub(crate) line: u32,
    pub(crate) cause: Cause,
}

impl ParseError {
    pub(crate) fn in_file(self, file: &str) -> Error {
        Error::new(file, Some(self.line), self.cause)
    }
}

/// The reason why a file could not be parsed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("the text is not valid {0}; save the file as UTF-8")]
    Encoding(&'static str),
    #[error(
        "the control character U+0000 is not allowed; if the file is UTF-32, or UTF-16 without a byte-order mark, save it as UTF-8"
    )]
    NullCharacter,
    #[error("the control character U+{0:04X} is not allowed in YAML or JSON")]
    ControlCharacter(u8),
    #[error("not valid {format} at column {column}: {message}")]
    Syntax { format: &'static str, column: usize, message: String },
    #[error("not valid {format}: {message}")]
    Invalid { format: &'static str, message: &'static str },
    /// Another cause that was returned through serde_json, which keeps only the message.
    #[error("{0}")]
    FromVisitor(String),
    #[error("{0}; JSON has no NaN or Infinity")]
    NonFiniteInJson(Box<Self>),
    #[error("`{0}` is not a number that JSON can hold; quote it if it is text")]
    NonFinite(String),
    // The value is left out, because it may be a Secret's.
    #[error("the value is not a valid !!{0}")]
    WrongTag(String),
    #[error("a !!binary value must be base64")]
    Base64,
    #[error("a key cannot be null; quote it if it is text")]
    NullKey,
    #[error("a key cannot be a map or a list; if this is a template, render it first")]
    CollectionKey,
    #[error("`<<` takes a map or a list of maps")]
    MergeValue,
    #[error("this alias is inside its own anchor")]
    RecursiveAlias,
    #[error(
        "`{key}` appears again, so a second object would replace the first; start it with {separator}"
    )]
    SecondObject { key: &'static str, separator: &'static str },
    #[error("maps and lists are nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error(
        "aliases expand past the limit of {MAX_COPIED_VALUES} values plus one for each byte of the file"
    )]
    TooManyCopies,
}

impl Cause {
    pub(crate) fn at(self, line: u32) -> ParseError {
        ParseError { line, cause: self }
    }
}
