//! A sparse set of small numbers.

use super::steps;

/// The words that have a bit set, in order. Intersecting two bitmaps costs about as much as the
/// smaller one has words, which does not hold for bitmaps with larger blocks, such as Roaring's.
#[derive(Clone, Debug, Default)]
pub(super) struct Bitmap(Vec<Word>);

#[derive(Clone, Copy, Debug)]
struct Word {
    position: u32,
    bits: u64,
}

impl Word {
    fn of(number: u32) -> Self {
        Self { position: number / u64::BITS, bits: 1 << (number % u64::BITS) }
    }
}

impl Bitmap {
    pub(super) fn union(bitmaps: &[&Self]) -> Self {
        let mut words: Vec<_> = bitmaps.iter().flat_map(|bitmap| &bitmap.0).copied().collect();
        steps::add(words.len());
        words.sort_by_key(|word| word.position);
        words.dedup_by(|next, kept| {
            let is_same = next.position == kept.position;
            if is_same {
                kept.bits |= next.bits;
            }
            is_same
        });
        Self(words)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn words(&self) -> usize {
        self.0.len()
    }

    pub(super) fn contains(&self, number: u32) -> bool {
        let word = Word::of(number);
        self.locate(word).is_ok_and(|at| self.0[at].bits & word.bits != 0)
    }

    pub(super) fn insert(&mut self, number: u32) {
        let word = Word::of(number);
        match self.locate(word) {
            Ok(at) => self.0[at].bits |= word.bits,
            Err(at) => self.0.insert(at, word),
        }
    }

    pub(super) fn remove(&mut self, number: u32) {
        let word = Word::of(number);
        let Ok(at) = self.locate(word) else { return };
        self.0[at].bits &= !word.bits;
        if self.0[at].bits == 0 {
            self.0.remove(at);
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(|&Word { position, mut bits }| {
            std::iter::from_fn(move || {
                let lowest = (bits != 0).then(|| bits.trailing_zeros())?;
                bits &= bits - 1;
                Some(position * u64::BITS + lowest)
            })
        })
    }

    /// Keeps the numbers that are in any of the others.
    pub(super) fn keep_in_any(&mut self, others: &[&Self]) {
        self.mask(others, |theirs| theirs);
    }

    /// Keeps the numbers that are in none of the others.
    pub(super) fn keep_in_none(&mut self, others: &[&Self]) {
        self.mask(others, |theirs| !theirs);
    }

    fn mask(&mut self, others: &[&Self], kept: fn(u64) -> u64) {
        let mut theirs = vec![0; self.0.len()];
        for other in others {
            let (mut our_at, mut their_at) = (0, 0);
            while let (Some(our), Some(their)) = (self.0.get(our_at), other.0.get(their_at)) {
                steps::add(1);
                if our.position < their.position {
                    our_at = self.seek(our_at, their.position);
                } else if their.position < our.position {
                    their_at = other.seek(their_at, our.position);
                } else {
                    theirs[our_at] |= their.bits;
                    our_at += 1;
                    their_at += 1;
                }
            }
        }
        for (word, theirs) in self.0.iter_mut().zip(theirs) {
            word.bits &= kept(theirs);
        }
        self.0.retain(|word| word.bits != 0);
    }

    /// The first word from `start` on that is not before `position`. It is found in doubling steps,
    /// so that a near one costs little.
    fn seek(&self, start: usize, position: u32) -> usize {
        let (rest, mut end) = (&self.0[start..], 1);
        while end < rest.len() && rest[end].position < position {
            end *= 2;
        }
        start + rest[..end.min(rest.len())].partition_point(|word| word.position < position)
    }

    fn locate(&self, word: Word) -> Result<usize, usize> {
        self.0.binary_search_by_key(&word.position, |word| word.position)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::{btree_set, vec};
    use proptest::prelude::*;

    use super::*;

    fn numbers() -> impl Strategy<Value = BTreeSet<u32>> {
        btree_set((0..40_u32, 0..3_u32).prop_map(|(word, bit)| word * 65 + bit * 31), 0..40)
    }

    fn bitmap(numbers: &BTreeSet<u32>) -> Bitmap {
        let mut bitmap = Bitmap::default();
        numbers.iter().rev().for_each(|&number| bitmap.insert(number));
        bitmap
    }

    proptest! {
        #[test]
        fn a_bitmap_acts_as_a_set_does(ours in numbers(), others in vec(numbers(), 0..3)) {
            let any: BTreeSet<_> = others.iter().flatten().copied().collect();
            let others: Vec<_> = others.iter().map(bitmap).collect();
            let others: Vec<_> = others.iter().collect();
            prop_assert!(Bitmap::union(&others).iter().eq(any.iter().copied()));

            let [mut both, mut only_ours, mut removed] = [&ours; 3].map(bitmap);
            both.keep_in_any(&others);
            only_ours.keep_in_none(&others);
            any.iter().for_each(|&number| removed.remove(number));
            prop_assert!(both.iter().eq(&ours & &any));
            prop_assert!(only_ours.iter().eq(&ours - &any));
            prop_assert!(removed.iter().eq(&ours - &any));
            prop_assert_eq!(removed.is_empty(), ours.is_subset(&any));
            prop_assert!(ours.iter().all(|number| both.contains(*number) == any.contains(number)));
        }
    }
}
