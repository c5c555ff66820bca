//! The keys that have changed lately, so that a reader of many objects need not read them all again.

use std::collections::VecDeque;

use tributary_client::Key;

/// A store remembers one change for this many of its objects. So a reader that has fallen further
/// behind, and must start again, spends about this many steps for each change that it has missed.
const OBJECTS_PER_CHANGE: usize = 16;
const MIN_CHANGES: usize = 256;

/// A moment in the history of one store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position(u64);

#[derive(Default)]
pub(super) struct ChangeLog {
    /// Most stores are never asked, and keep no keys.
    is_in_use: bool,
    /// The position before the first key.
    start: u64,
    keys: VecDeque<Key>,
}

impl ChangeLog {
    /// `objects` is the size of the store.
    pub(super) fn push(&mut self, key: &Key, objects: usize) {
        if !self.is_in_use {
            return;
        }
        self.keys.push_back(key.clone());
        if self.keys.len() > MIN_CHANGES.max(objects / OBJECTS_PER_CHANGE) {
            self.keys.pop_front();
            self.start += 1;
        }
    }

    /// Makes every reader start again.
    pub(super) fn reset(&mut self) {
        *self = Self { start: self.end() + 1, ..Self::default() };
    }

    pub(super) fn position(&mut self) -> Position {
        self.is_in_use = true;
        Position(self.end())
    }

    pub(super) fn since(&self, position: Position) -> Option<impl ExactSizeIterator<Item = &Key>> {
        let seen = usize::try_from(position.0.checked_sub(self.start)?).ok()?;
        (seen <= self.keys.len()).then(|| self.keys.range(seen..))
    }

    fn end(&self) -> u64 {
        self.start + self.keys.len() as u64
    }
}
