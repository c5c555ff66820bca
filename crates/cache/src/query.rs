//! The searches that a store answers from its indexes.

use tributary_client::{Labels, Selector};

use crate::index::{IndexBy, IndexKind};

/// Which objects to find.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Query<'a> {
    /// Those with any of these terms.
    Terms(&'a IndexBy, Vec<String>),
    /// Those with this name.
    Name(&'a str),
    /// Those whose labels fit this selector. The empty selector finds every object.
    Selector(Selector),
    /// Those that hold, in the capture at this position, a selector that these labels fit.
    Selecting(usize, &'a Labels),
}

impl Query<'_> {
    /// The query that finds every object.
    pub fn all() -> Self {
        Self::Selector(Selector::default())
    }

    /// The index that answers it, or `None` if the store's keys are enough.
    pub(crate) fn index(&self, namespace: Option<&str>) -> Option<IndexKind> {
        match self {
            Self::Terms(by, _) => Some(IndexKind::Equal((*by).clone())),
            Self::Name(_) => namespace.is_none().then_some(IndexKind::Equal(IndexBy::Name)),
            Self::Selector(selector) => (!selector.is_empty()).then_some(IndexKind::Labels),
            Self::Selecting(slot, _) => Some(IndexKind::Selectors(*slot)),
        }
    }
}
