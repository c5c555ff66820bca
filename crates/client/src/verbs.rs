//! Whether a kind can be listed and watched, which an informer needs.

use crate::kind::Kind;

/// The verbs of a resource that an informer uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verbs {
    list: bool,
    watch: bool,
}

/// A kind that no informer can follow, such as PodMetrics.
#[derive(Clone, Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum UnsupportedVerb {
    #[error("{0} cannot be listed, so it cannot be a parent or a source")]
    List(Kind),
    #[error("{0} can be listed but not watched, so it cannot be a parent or a source")]
    Watch(Kind),
}

impl Verbs {
    /// Those of nearly every resource, and of every custom one.
    pub const ALL: Self = Self { list: true, watch: true };

    /// Reads the `verbs` of discovery. An aggregated API that names none is taken to have them all.
    pub fn from_discovery(verbs: &[String]) -> Self {
        let has = |wanted: &str| verbs.is_empty() || verbs.iter().any(|verb| verb == wanted);
        Self { list: has("list"), watch: has("watch") }
    }

    /// Whether its objects can be listed. Those of kinds such as TokenReview are never stored.
    pub fn can_list(self) -> bool {
        self.list
    }

    pub(crate) fn check(self, kind: &Kind) -> Result<(), UnsupportedVerb> {
        match self {
            Self { list: false, .. } => Err(UnsupportedVerb::List(kind.clone())),
            Self { watch: false, .. } => Err(UnsupportedVerb::Watch(kind.clone())),
            _ => Ok(()),
        }
    }
}
