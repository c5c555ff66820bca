//! Tracks the position in a document for either parser, and detects two objects that were written as one.
//!
//! The last of two equal keys wins, as it does in kubectl. If two manifests lack the `---` between
//! them, or two list items lack the `-`, that rule would silently drop the first object.

use crate::error::{Cause, ParseError};
use crate::limits::MAX_DEPTH;
use crate::packed::{Node, Packed};

const IDENTITY: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// The position of a value in its document.
#[derive(Clone, Copy)]
pub(super) struct Level {
    /// How many maps and lists enclose it.
    depth: usize,
    /// Whether a map here is a whole object, and not a part of one.
    holds_objects: bool,
}

impl Level {
    pub(super) const ROOT: Self = Self { depth: 0, holds_objects: true };

    pub(super) fn item(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }

    pub(super) fn field(self, key: &str) -> Self {
        Self { depth: self.depth + 1, holds_objects: self.holds_objects && key == "items" }
    }

    /// Checks that a map or list may start at this level.
    pub(super) fn check_depth(self) -> Result<(), Cause> {
        if self.depth < MAX_DEPTH { Ok(()) } else { Err(Cause::TooDeep) }
    }
}

/// The keys of [`IDENTITY`] that are written in one map. Those from a `<<` may be overridden.
pub(super) struct IdentityKeys {
    level: Level,
    /// The position of the last value of each.
    written: [Option<usize>; IDENTITY.len()],
    /// The index and line of the first that was written twice.
    repeated: Option<(usize, u32)>,
}

impl IdentityKeys {
    pub(super) fn new(level: Level) -> Self {
        Self { level, written: [None; IDENTITY.len()], repeated: None }
    }

    /// Checks the next field of the map, whose value has been packed at a position.
    pub(super) fn check(
        &mut self,
        key: &str,
        packed: &Packed,
        value: usize,
        line: u32,
    ) -> Result<(), ParseError> {
        let index = IDENTITY.iter().position(|name| self.level.holds_objects && *name == key);
        let Some(index) = index else { return Ok(()) };
        let Some(old) = self.written[index].replace(value) else { return Ok(()) };
        let (first, line) = *self.repeated.get_or_insert((index, line));
        let name = |at| packed.node(at).find("name").map(Node::to_value);
        if first != index || name(old).zip(name(value)).is_some_and(|(old, new)| old != new) {
            let separator = if self.level.depth == 0 { "a `---` line" } else { "a new list item" };
            return Err(Cause::SecondObject { key: IDENTITY[first], separator }.at(line));
        }
        Ok(())
    }
}
