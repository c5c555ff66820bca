//! A parent's children in order, with the partial results over runs of them.
//!
//! A child's hash decides whether a piece starts at it, and up to which level a run of partial results
//! does. So the shape follows from the children alone, and never from the order of their arrival.
//! Every replica and `eval` make the same calls, and there is nothing to rebalance.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::sync::Arc;

use tributary_cache::Entry;
use tributary_client::Key;

use super::plan::PieceSizes;

/// With the default sizes, the top level has one run for four million children.
const LEVELS: usize = 5;

/// The position of a child's group in the input, and the child's key.
pub(super) type Place = (usize, Key);

/// Where a run begins. The first of each level begins before any child.
type Start = Option<Place>;

type Partial = Arc<str>;

/// The two functions that make partial results.
pub(super) trait Reduce {
    type Error;

    fn summarize(&mut self, piece: &[(&Place, &Entry)]) -> Result<String, Self::Error>;

    fn merge(&mut self, partials: &[&str]) -> Result<String, Self::Error>;
}

pub(super) struct Tree {
    sizes: PieceSizes,
    children: BTreeMap<Place, Entry>,
    /// The runs of each level, with their partial results where those are known. The runs of the
    /// first level are the pieces, and those of any other are made of runs of the level below.
    levels: [BTreeMap<Start, Option<Partial>>; LEVELS],
    partial_bytes: usize,
}

impl Tree {
    pub(super) fn new(sizes: PieceSizes) -> Self {
        let levels = std::array::from_fn(|_| BTreeMap::from([(None, None)]));
        Self { sizes, children: BTreeMap::new(), levels, partial_bytes: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.children.len()
    }

    pub(super) fn piece_count(&self) -> usize {
        let first = self.children.keys().next();
        let is_first_empty = first.is_none_or(|first| self.height(first) > 0);
        self.levels[0].len() - usize::from(is_first_empty)
    }

    pub(super) fn get(&self, place: &Place) -> Option<&Entry> {
        self.children.get(place)
    }

    pub(super) fn partial_bytes(&self) -> usize {
        self.partial_bytes
    }

    /// Roughly how much memory it takes. The nodes of a B-tree are at least half full.
    pub(super) fn bytes(&self) -> usize {
        self.len() * size_of::<(Place, Entry)>() * 2 + self.partial_bytes
    }

    /// Adds, replaces or removes one child.
    pub(super) fn set(&mut self, place: Place, child: Option<Entry>) {
        let (height, start) = (self.height(&place), Some(place.clone()));
        let Some(child) = child else {
            if self.children.remove(&place).is_some() {
                self.forget_around(&start);
                self.levels[..height].iter_mut().for_each(|runs| drop(runs.remove(&start)));
                // The runs before it take over what followed it.
                self.forget_around(&start);
            }
            return;
        };
        let old = self.children.insert(place, child.clone());
        if old.is_none_or(|old| old.differs_from(&child)) {
            self.forget_around(&start);
            self.levels[..height]
                .iter_mut()
                .for_each(|runs| drop(runs.insert(start.clone(), None)));
        }
    }

    /// Replaces all the children, which must come in order. The partial results of the runs that
    /// stay the same are kept.
    pub(super) fn replace(&mut self, children: impl Iterator<Item = (Place, Entry)>) {
        let (mut changes, mut held) = (Vec::new(), self.children.iter().peekable());
        for (place, child) in children {
            while let Some((gone, _)) = held.next_if(|(old, _)| **old < place) {
                changes.push((gone.clone(), None));
            }
            if held.next_if(|(old, _)| **old == place).is_none_or(|(_, old)| *old != child) {
                changes.push((place, Some(child)));
            }
        }
        changes.extend(held.map(|(gone, _)| (gone.clone(), None)));
        changes.into_iter().for_each(|(place, child)| self.set(place, child));
    }

    pub(super) fn forget_partials(&mut self) {
        self.levels.iter_mut().flat_map(BTreeMap::values_mut).for_each(|partial| *partial = None);
        self.partial_bytes = 0;
    }

    /// Returns the partial result of all the children, or `None` if there are none. What it computes
    /// on the way is kept, even if a later call fails.
    pub(super) fn reduce<R: Reduce>(&mut self, calls: &mut R) -> Result<Option<Partial>, R::Error> {
        let is_short = |runs: &BTreeMap<_, _>| runs.len() as u64 <= self.sizes.merge;
        let top = self.levels.iter().position(is_short).unwrap_or(LEVELS - 1);
        self.merge(top, (Unbounded, Unbounded), calls)
    }

    fn merge<R: Reduce>(
        &mut self,
        level: usize,
        range: (Bound<Start>, Bound<Start>),
        calls: &mut R,
    ) -> Result<Option<Partial>, R::Error> {
        let runs = self.levels[level].range(range);
        let runs: Vec<_> = runs.map(|(start, known)| (start.clone(), known.clone())).collect();
        let mut partials = Vec::new();
        for (start, known) in runs {
            partials.extend(if known.is_some() {
                known
            } else {
                self.compute(level, start, calls)?
            });
        }
        if partials.len() < 2 {
            return Ok(partials.pop());
        }
        let texts: Vec<_> = partials.iter().map(|partial| &**partial).collect();
        Ok(Some(calls.merge(&texts)?.into()))
    }

    fn compute<R: Reduce>(
        &mut self,
        level: usize,
        start: Start,
        calls: &mut R,
    ) -> Result<Option<Partial>, R::Error> {
        let next = self.levels[level].range((Excluded(&start), Unbounded)).next();
        let end = next.and_then(|(next, _)| next.clone());
        let partial = if level == 0 {
            let from = start.as_ref().map_or(Unbounded, Included);
            let range = (from, end.as_ref().map_or(Unbounded, Excluded));
            let piece: Vec<_> = self.children.range(range).collect();
            (!piece.is_empty()).then(|| calls.summarize(&piece)).transpose()?.map(Partial::from)
        } else {
            let end = end.map_or(Unbounded, |end| Excluded(Some(end)));
            self.merge(level - 1, (Included(start.clone()), end), calls)?
        };
        self.partial_bytes += partial.as_deref().map_or(0, str::len);
        self.levels[level].insert(start, partial.clone());
        Ok(partial)
    }

    /// Forgets the partial result of each run that covers this place.
    fn forget_around(&mut self, place: &Start) {
        for runs in &mut self.levels {
            let partial = runs.range_mut(..=place).next_back().and_then(|(_, known)| known.take());
            self.partial_bytes -= partial.as_deref().map_or(0, str::len);
        }
    }

    /// On how many levels a run starts at this place.
    fn height(&self, place: &Place) -> usize {
        let mut hasher = DefaultHasher::new();
        place.hash(&mut hasher);
        let PieceSizes { piece, merge, .. } = self.sizes;
        let spans = std::iter::successors(Some(piece), |span| span.checked_mul(merge));
        spans.take(LEVELS).take_while(|span| hasher.finish().is_multiple_of(*span)).count()
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use proptest::prelude::*;
    use serde_json::json;
    use tributary_cache::Projection;
    use tributary_client::Kind;

    use super::*;

    /// Its partial results show every child, and every call that made them.
    #[derive(Default)]
    struct Brackets {
        children_seen: usize,
        merges: usize,
    }

    impl Reduce for Brackets {
        type Error = Infallible;

        fn summarize(&mut self, piece: &[(&Place, &Entry)]) -> Result<String, Infallible> {
            self.children_seen += piece.len();
            Ok(format!("<{}>", piece.iter().map(describe).collect::<String>()))
        }

        fn merge(&mut self, partials: &[&str]) -> Result<String, Infallible> {
            assert!(partials.len() > 1);
            self.merges += 1;
            Ok(format!("<{}>", partials.concat()))
        }
    }

    fn describe(((group, _), entry): &(&Place, &Entry)) -> String {
        format!("{group}{}", entry.json().unwrap())
    }

    fn child(group: usize, number: u16, value: u8) -> (Place, Entry) {
        let fields = vec!["/value".parse().unwrap()];
        let projection = Projection::new(Kind::new("v1", "A"), fields, vec![], vec![]).unwrap();
        let object = json!({"metadata": {"name": number.to_string()}, "value": value}).to_string();
        let entry = projection.entry(projection.project(object.as_bytes()).unwrap(), None);
        ((group, entry.key().clone()), entry)
    }

    fn reduce(tree: &mut Tree) -> String {
        let Ok(partial) = tree.reduce(&mut Brackets::default());
        partial.as_deref().unwrap_or_default().to_owned()
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(48))]

        #[test]
        fn the_calls_depend_on_the_children_alone_and_cover_each_once_in_order(
            piece in 1..4_u64,
            changes in prop::collection::vec((0..2_usize, 0..30_u16, 0..3_u8, 0..6_u8), 0..120),
        ) {
            let sizes = PieceSizes { piece, ..PieceSizes::SMALLEST };
            let (mut tree, mut children) = (Tree::new(sizes), BTreeMap::new());
            for (group, number, value, way) in changes {
                let (place, entry) = child(group, number, value);
                let entry = (value > 0).then_some(entry);
                match &entry {
                    Some(entry) => children.insert(place.clone(), entry.clone()),
                    None => children.remove(&place),
                };
                match way {
                    0 => tree.replace(children.clone().into_iter()),
                    _ => tree.set(place, entry),
                }
                if way < 3 {
                    reduce(&mut tree);
                }
            }
            let mut new = Tree::new(sizes);
            new.replace(children.clone().into_iter());
            let reduced = reduce(&mut tree);
            prop_assert_eq!(&reduced, &reduce(&mut new));
            let expected: String = children.iter().map(|child| describe(&child)).collect();
            prop_assert_eq!(reduced.replace(['<', '>'], ""), expected);

            let kept = tree.levels.iter().flat_map(BTreeMap::values).flatten();
            prop_assert_eq!(tree.partial_bytes(), kept.map(|partial| partial.len()).sum::<usize>());
        }
    }

    #[test]
    fn a_change_repeats_one_piece_and_one_merge_for_each_level() {
        let mut tree = Tree::new(PieceSizes { whole: 0, piece: 8, merge: 4 });
        let mut children: BTreeMap<_, _> = (0..2000).map(|number| child(0, number, 0)).collect();
        tree.replace(children.clone().into_iter());
        reduce(&mut tree);
        for number in (0..2000).step_by(200) {
            children.extend([child(0, number, 1)]);
            tree.replace(children.clone().into_iter());
            let mut calls = Brackets::default();
            let Ok(_) = tree.reduce(&mut calls);
            assert!((1..80).contains(&calls.children_seen), "{}", calls.children_seen);
            assert!((1..=LEVELS).contains(&calls.merges), "{}", calls.merges);
        }
    }
}
