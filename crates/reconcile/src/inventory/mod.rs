//! The lists in which other tools record what they have applied.

mod formats;
mod helm;
mod helm_secret;
mod slots;

use tributary_client::{Key, Kind};
use tributary_sandbox::Freshness;

pub use self::formats::InvalidReference;
pub(crate) use self::helm::Releases;
pub(crate) use self::slots::InventorySlots;
use crate::dynamic::{Children, DynamicReader, Placeholder, PlaceholderState, Viewer};
use crate::failure::Failure;

/// The most objects that one inventory may list.
const MAX_REFERENCES: usize = 10_000;

/// An object that an inventory lists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// Its kind. The version does not matter, since every version shows the same object.
    pub kind: Kind,
    /// Its namespace. A cluster-scoped kind ignores it.
    pub namespace: Option<String>,
    /// Its name.
    pub name: String,
}

/// What one object lists.
pub(crate) struct Inventory {
    pub(crate) references: Vec<Reference>,
    /// What is the matter with the list itself.
    pub(crate) problems: Vec<Placeholder>,
    freshness: Freshness,
}

impl Inventory {
    pub(crate) fn new(references: Vec<Reference>) -> Self {
        Self { references, problems: Vec::new(), freshness: Freshness::Current }
    }

    /// An inventory whose owner could not be shown.
    pub(crate) fn of_unseen(owner: Children) -> Self {
        Self { references: Vec::new(), problems: owner.placeholders, freshness: owner.freshness }
    }

    pub(crate) fn add_problem(
        &mut self,
        kind: &Kind,
        key: &Key,
        state: PlaceholderState,
        message: impl Into<String>,
    ) {
        let (kind, key, message) = (kind.clone(), key.clone(), message.into());
        self.problems.push(Placeholder { kind, key, state, message });
    }

    /// Finds the objects that it lists.
    pub(crate) fn look_up(
        self,
        reader: &DynamicReader,
        viewer: &Viewer,
    ) -> Result<Children, Failure> {
        let mut children = reader.get(viewer, &self.references)?;
        children.placeholders.extend(self.problems);
        children.limit_freshness(self.freshness);
        Ok(children)
    }
}
