//! The namespace and name of an object.

use std::fmt;
use std::sync::Arc;

/// An object's namespace and name, ordered by the first, then the second.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(Arc<str>);

impl Key {
    /// The namespace is empty for a cluster-scoped object.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self([namespace, "\0", name].concat().into())
    }

    /// `None` for a cluster-scoped object.
    pub fn namespace(&self) -> Option<&str> {
        Some(self.parts().0).filter(|namespace| !namespace.is_empty())
    }

    /// The object's name.
    pub fn name(&self) -> &str {
        self.parts().1
    }

    /// The length of the namespace and the name together.
    pub fn text_bytes(&self) -> usize {
        self.0.len() - 1
    }

    fn parts(&self) -> (&str, &str) {
        let end = memchr::memchr(0, self.0.as_bytes()).unwrap_or_default();
        (&self.0[..end], &self.0[end + 1..])
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.namespace() {
            Some(namespace) => write!(f, "{namespace}/{}", self.name()),
            None => f.write_str(self.name()),
        }
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
