//! Finds the items that have some terms and lack others, without visiting those that do not fit.
//!
//! A term that few items have is *rare*, and lists them. Any other is *common*. Items with the same
//! common terms form a *group*, and a common term has a bitmap of its groups. A search first takes
//! intersections and differences of those bitmaps, which accept or reject whole groups. Only the few
//! items under the rare terms that it names are then examined one by one.
//!
//! So a term that is unique to each item splits no group, and a term that all share rejects them all
//! in one step. At worst every item has its own mix of common terms, and a search takes one step for
//! every 64 items.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use slab::Slab;
use smallvec::SmallVec;

use super::bitmap::Bitmap;
use super::steps;
use super::terms::Terms;
use crate::footprint::{allocation, in_hash_table};

/// A term turns common beyond this many items. Tests have few, and must meet both kinds of term.
const MAX_RARE: usize = if cfg!(test) { 2 } else { 32 };
/// An item's place in the list of a rare term, which is up to half empty.
const RARE_BYTES: usize = 6;

pub(super) type ItemId = u32;
type GroupId = u32;
type CommonId = u32;

pub(super) struct TermSets<V> {
    items: Slab<Item<V>>,
    terms: HashMap<Box<str>, Holders>,
    /// The groups that have each common term.
    common: Slab<Bitmap>,
    groups: Slab<Group>,
    groups_by_terms: HashMap<Arc<[CommonId]>, GroupId>,
    all_groups: Bitmap,
    /// What the terms and groups take.
    bytes: usize,
}

struct Item<V> {
    value: V,
    group: GroupId,
}

/// The items that have one term. A term stays common until no item has it.
enum Holders {
    Rare(SmallVec<[ItemId; 4]>),
    Common(CommonId),
}

struct Group {
    /// In ascending order.
    terms: Arc<[CommonId]>,
    items: Bitmap,
}

/// The items that have any of several terms. Both lists are in ascending order.
#[derive(Default)]
struct AnyOf {
    rare: Vec<ItemId>,
    common: Vec<CommonId>,
}

impl<V> Default for TermSets<V> {
    fn default() -> Self {
        Self {
            items: Slab::new(),
            terms: HashMap::new(),
            common: Slab::new(),
            groups: Slab::new(),
            groups_by_terms: HashMap::new(),
            all_groups: Bitmap::default(),
            bytes: 0,
        }
    }
}

impl<V> TermSets<V> {
    /// Roughly how much memory it takes.
    pub(super) fn bytes(&self) -> usize {
        self.bytes + self.items.len() * (size_of::<Item<V>>() + 4)
    }

    pub(super) fn insert(&mut self, terms: &Terms, value: V) -> ItemId {
        let item = self.items.vacant_key() as ItemId;
        let mut own_terms = Vec::new();
        // Many terms may turn common at once, and each of their items then changes its group once.
        let mut gained: BTreeMap<ItemId, Vec<CommonId>> = BTreeMap::new();
        for term in terms.iter() {
            let Some(holders) = self.terms.get_mut(term) else {
                self.terms.insert(term.into(), Holders::Rare(SmallVec::from_slice(&[item])));
                self.bytes += term_bytes(term) + RARE_BYTES;
                continue;
            };
            match holders {
                Holders::Common(common) => own_terms.push(*common),
                Holders::Rare(items) if items.last() == Some(&item) => {}
                Holders::Rare(items) if items.len() < MAX_RARE => {
                    items.push(item);
                    self.bytes += RARE_BYTES;
                }
                Holders::Rare(items) => {
                    let common = self.common.insert(Bitmap::default()) as CommonId;
                    items.iter().for_each(|&other| gained.entry(other).or_default().push(common));
                    own_terms.push(common);
                    self.bytes -= items.len() * RARE_BYTES;
                    *holders = Holders::Common(common);
                }
            }
        }
        for (other, mut terms) in gained {
            terms.extend_from_slice(&self.group_of(other).terms);
            self.leave_group(other);
            self.items[other as usize].group = self.join_group(other, terms);
        }
        let group = self.join_group(item, own_terms);
        self.items.insert(Item { value, group });
        item
    }

    /// Gives an item another value, and keeps its terms.
    pub(super) fn replace(&mut self, item: ItemId, value: V) {
        self.items[item as usize].value = value;
    }

    /// `terms` must be those that the item was inserted with.
    pub(super) fn remove(&mut self, item: ItemId, terms: &Terms) {
        self.leave_group(item);
        self.items.remove(item as usize);
        for term in terms.iter() {
            let is_unused = match self.terms.get_mut(term) {
                None => false,
                Some(Holders::Rare(items)) => {
                    if let Some(at) = items.iter().position(|&other| other == item) {
                        items.swap_remove(at);
                        self.bytes -= RARE_BYTES;
                    }
                    items.is_empty()
                }
                Some(Holders::Common(common)) => self.common[*common as usize].is_empty(),
            };
            if is_unused {
                self.bytes -= term_bytes(term);
                if let Some(Holders::Common(common)) = self.terms.remove(term) {
                    self.common.remove(common as usize);
                }
            }
        }
    }

    /// The items that have a term from each of `required`, and none from `excluded`, each once.
    pub(super) fn find(&self, required: &[Terms], excluded: &Terms) -> Vec<&V> {
        let required: Vec<_> = required.iter().map(|terms| self.any_of(terms)).collect();
        let excluded = self.any_of(excluded);
        let only_rare = required.iter().filter(|any_of| any_of.common.is_empty());
        let (groups, mut candidates) = match only_rare.min_by_key(|any_of| any_of.rare.len()) {
            Some(fewest) => (Bitmap::default(), fewest.rare.clone()),
            None => {
                let rare = required.iter().flat_map(|any_of| &any_of.rare);
                (self.groups_that_fit(&required, &excluded), rare.copied().collect())
            }
        };
        candidates.sort_unstable();
        candidates.dedup();
        steps::add(candidates.len());
        candidates.retain(|&item| {
            !groups.contains(self.items[item as usize].group)
                && required.iter().all(|any_of| self.has(item, any_of))
                && !self.has(item, &excluded)
        });
        let grouped = groups.iter().flat_map(|group| self.groups[group as usize].items.iter());
        let grouped = grouped.filter(|item| {
            steps::add(1);
            excluded.rare.binary_search(item).is_err()
        });
        grouped.chain(candidates).map(|item| &self.items[item as usize].value).collect()
    }

    /// The groups whose common terms alone satisfy a search.
    fn groups_that_fit(&self, required: &[AnyOf], excluded: &AnyOf) -> Bitmap {
        let bitmaps = |any_of: &AnyOf| -> Vec<_> {
            any_of.common.iter().map(|&common| &self.common[common as usize]).collect()
        };
        let mut required: Vec<_> = required.iter().map(bitmaps).collect();
        required.sort_by_cached_key(|any| any.iter().map(|one| one.words()).sum::<usize>());
        let mut groups = match required.first() {
            Some(smallest) => Bitmap::union(smallest),
            None => Bitmap::union(&[&self.all_groups]),
        };
        required.iter().skip(1).for_each(|any| groups.keep_in_any(any));
        groups.keep_in_none(&bitmaps(excluded));
        groups
    }

    fn any_of(&self, terms: &Terms) -> AnyOf {
        let mut any_of = AnyOf::default();
        for holders in terms.iter().filter_map(|term| self.terms.get(term)) {
            match holders {
                Holders::Rare(items) => any_of.rare.extend_from_slice(items),
                Holders::Common(common) => any_of.common.push(*common),
            }
        }
        any_of.rare.sort_unstable();
        any_of.common.sort_unstable();
        any_of
    }

    fn has(&self, item: ItemId, any_of: &AnyOf) -> bool {
        let (its, wanted) = (&*self.group_of(item).terms, &*any_of.common);
        let (fewer, more) = if its.len() < wanted.len() { (its, wanted) } else { (wanted, its) };
        any_of.rare.binary_search(&item).is_ok()
            || fewer.iter().any(|common| more.binary_search(common).is_ok())
    }

    fn group_of(&self, item: ItemId) -> &Group {
        &self.groups[self.items[item as usize].group as usize]
    }

    fn join_group(&mut self, item: ItemId, mut terms: Vec<CommonId>) -> GroupId {
        terms.sort_unstable();
        terms.dedup();
        let known = self.groups_by_terms.get(&*terms).copied();
        let group = known.unwrap_or_else(|| self.add_group(terms.into()));
        self.groups[group as usize].items.insert(item);
        group
    }

    fn add_group(&mut self, terms: Arc<[CommonId]>) -> GroupId {
        let group = Group { terms: terms.clone(), items: Bitmap::default() };
        let group = self.groups.insert(group) as GroupId;
        terms.iter().for_each(|&common| self.common[common as usize].insert(group));
        self.all_groups.insert(group);
        self.bytes += group_bytes(&terms);
        self.groups_by_terms.insert(terms, group);
        group
    }

    fn leave_group(&mut self, item: ItemId) {
        let group = self.items[item as usize].group;
        let items = &mut self.groups[group as usize].items;
        items.remove(item);
        if items.is_empty() {
            let Group { terms, .. } = self.groups.remove(group as usize);
            terms.iter().for_each(|&common| self.common[common as usize].remove(group));
            self.all_groups.remove(group);
            self.bytes -= group_bytes(&terms);
            self.groups_by_terms.remove(&terms);
        }
    }
}

fn term_bytes(term: &str) -> usize {
    in_hash_table::<(Box<str>, Holders)>() + allocation(term.len())
}

/// A group has a bitmap of its own, and a bit in that of each of its terms.
fn group_bytes(terms: &[CommonId]) -> usize {
    size_of::<Group>() + in_hash_table::<(Arc<[CommonId]>, GroupId)>() + 128 + terms.len() * 16
}
