//! A key that is made of several values of one object.

use serde_json::Value;
use tributary_json::{Capture, Pointer, Segment};

use crate::entry::Entry;
use crate::index::scalar_text;

/// Where an entry holds the parts of its keys. Parts that lie in the elements of a list are taken
/// from the same element, so an entry has one key for each element.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CompoundKey {
    /// The capture slot of the list's elements.
    elements: Option<usize>,
    parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Part {
    /// The value in this capture slot.
    Captured(usize),
    /// The value at this pointer in each element.
    InElement(String),
}

/// Pointers into different lists, whose elements cannot be paired.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the pointers of one side that have a `*` must be the same up to their last `*`")]
pub struct UnrelatedLists;

impl CompoundKey {
    /// Fails unless the pointers lead into at most one list.
    pub fn check(pointers: &[Pointer]) -> Result<(), UnrelatedLists> {
        let mut lists = pointers.iter().filter_map(split).map(|(elements, _)| elements);
        let first = lists.next();
        if lists.all(|other| Some(other) == first) { Ok(()) } else { Err(UnrelatedLists) }
    }

    /// The pointers must have passed [`check`](Self::check). `capture` adds a capture to the
    /// projection, and returns its slot.
    pub fn new(pointers: &[Pointer], mut capture: impl FnMut(Capture) -> usize) -> Self {
        let mut elements = None;
        let part = |pointer| match split(pointer) {
            Some((list, rest)) => {
                elements = Some(capture(Capture::Value(list)));
                Part::InElement(rest.to_string())
            }
            None => Part::Captured(capture(Capture::Value(pointer.clone()))),
        };
        let parts = pointers.iter().map(part).collect();
        Self { elements, parts }
    }

    /// Each term has the parts with `/` between them. A key that lacks a part has none.
    pub(crate) fn terms(&self, entry: &Entry) -> Vec<String> {
        let values = |slot| entry.captured(slot).flat_map(serde_json::from_str::<Value>);
        let captured = self.parts.iter().map(|part| match part {
            Part::Captured(slot) => values(*slot).next().and_then(scalar_text),
            Part::InElement(_) => None,
        });
        let captured: Vec<_> = captured.collect();
        let term = |element: Value| {
            let texts = self.parts.iter().zip(&captured).map(|(part, captured)| {
                let text = match part {
                    Part::Captured(_) => captured.clone()?,
                    Part::InElement(at) => scalar_text(element.pointer(at)?.clone())?,
                };
                Some(text.replace('%', "%25").replace('/', "%2F"))
            });
            Some(texts.collect::<Option<Vec<_>>>()?.join("/"))
        };
        match self.elements {
            Some(slot) => values(slot).filter_map(term).collect(),
            None => term(Value::Null).into_iter().collect(),
        }
    }
}

/// Splits a pointer after its last `*`.
fn split(pointer: &Pointer) -> Option<(Pointer, Pointer)> {
    let last = pointer.segments().iter().rposition(|segment| *segment == Segment::Any)?;
    let (list, rest) = pointer.segments().split_at(last + 1);
    Some((Pointer::from_segments(list.to_vec()), Pointer::from_segments(rest.to_vec())))
}
