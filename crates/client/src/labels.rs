//! An object's labels, and the syntax of their keys and values.

use std::fmt;

use tributary_json::{Cursor, Malformed, unquote};

/// Labels in one allocation: keys and values in turn, each ended by a NUL, sorted by key.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Labels(Box<str>);

impl Labels {
    /// Reads the JSON of `metadata.labels`.
    pub fn from_json(text: &[u8]) -> Result<Self, Malformed> {
        let mut pairs = Vec::new();
        if text != b"null" {
            Cursor::new(text).members(|cursor, key| {
                let value = match cursor.value()? {
                    b"null" => Some("".into()),
                    value => unquote(value),
                };
                match (unquote(key), value) {
                    (Some(key), Some(value)) if !key.contains('\0') && !value.contains('\0') => {
                        pairs.push((key, value));
                        Ok(())
                    }
                    _ => Err(Malformed::new(format!(
                        "the value of label {} is not a string; put it in quotes",
                        String::from_utf8_lossy(key)
                    ))),
                }
            })?;
        }
        Ok(pairs.into_iter().collect())
    }

    /// The keys and values, by key.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut parts = self.0.split_terminator('\0');
        std::iter::from_fn(move || parts.next().zip(parts.next()))
    }

    /// The bytes of text that they take.
    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    /// One label's value.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find_map(|(name, value)| (name == key).then_some(value))
    }
}

impl<S: AsRef<str> + Ord> FromIterator<(S, S)> for Labels {
    fn from_iter<I: IntoIterator<Item = (S, S)>>(pairs: I) -> Self {
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.sort_unstable();
        pairs.dedup_by(|later, kept| later.0 == kept.0);
        let length = |(key, value): &(S, S)| key.as_ref().len() + value.as_ref().len() + 2;
        let mut text = String::with_capacity(pairs.iter().map(length).sum());
        for (key, value) in &pairs {
            text.extend([key.as_ref(), "\0", value.as_ref(), "\0"]);
        }
        Self(text.into())
    }
}

impl fmt::Debug for Labels {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

/// Text that Kubernetes does not allow in a label.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidLabel {
    /// It is not a key.
    #[error("{0:?} is not a valid key: expected a name such as `app` or `example.com/app`")]
    Key(String),
    /// It is not a value.
    #[error(
        "{0:?} is not a valid label value: expected at most 63 letters, digits, `-`, `_` and `.`, \
         with a letter or digit at each end"
    )]
    Value(String),
}

/// Checks the syntax that label and annotation keys share.
pub fn check_label_key(key: &str) -> Result<(), InvalidLabel> {
    let is_domain = |prefix: &str| {
        let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        prefix.len() <= 253 && prefix.split('.').all(|part| is_word(part, allowed))
    };
    match key.split_once('/') {
        Some((prefix, name)) if is_domain(prefix) && is_name(name) => Ok(()),
        None if is_name(key) => Ok(()),
        _ => Err(InvalidLabel::Key(key.to_owned())),
    }
}

pub(crate) fn check_label_value(value: &str) -> Result<(), InvalidLabel> {
    if value.is_empty() || is_name(value) { Ok(()) } else { Err(InvalidLabel::Value(value.into())) }
}

fn is_name(text: &str) -> bool {
    text.len() <= 63 && is_word(text, |c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn is_word(text: &str, allowed: impl Fn(char) -> bool) -> bool {
    let edge = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(edge) && text.ends_with(edge) && text.chars().all(allowed)
}
