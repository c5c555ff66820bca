//! The question and the answer of `check`.

/// A kind of object that a plugin is about to be shown.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Subject {
    /// The name of the source or of a Controller's entry of `children`, or `None` for the parent.
    pub source: Option<String>,
    /// Such as `v1` or `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
}

impl Subject {
    /// The parent of an Aggregation or a Controller.
    pub fn parent(api_version: &str, kind: &str) -> Self {
        Self { source: None, api_version: api_version.into(), kind: kind.into() }
    }

    /// The source called `name`.
    pub fn source(name: &str, api_version: &str, kind: &str) -> Self {
        Self { source: Some(name.into()), ..Self::parent(api_version, kind) }
    }

    /// Whether this is the parent rather than a source.
    pub fn is_parent(&self) -> bool {
        self.source.is_none()
    }
}

/// What a plugin reads of a subject. The host caches nothing else, and a change to anything else
/// causes no call.
///
/// `apiVersion`, `kind` and the metadata's `name`, `namespace` and `generation` are always shown,
/// and so are a parent's owned fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Needs {
    pub(crate) fields: Option<Vec<String>>,
}

impl Needs {
    /// Whole objects.
    pub fn everything() -> Self {
        Self { fields: None }
    }

    /// Only what is always shown.
    pub fn identity() -> Self {
        Self { fields: Some(Vec::new()) }
    }

    /// The values at these JSON Pointers, in which a `*` segment stands for every element or key.
    pub fn fields(pointers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { fields: Some(pointers.into_iter().map(Into::into).collect()) }
    }

    /// The pointers asked for, or `None` for whole objects.
    pub fn pointers(&self) -> Option<&[String]> {
        self.fields.as_deref()
    }
}
