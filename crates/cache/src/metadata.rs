//! What every projection keeps of an object. It is read before any transform, so no plugin can
//! forge it.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use internment::ArcIntern;
use tributary_client::{Key, Labels};

use crate::budget::{Charge, Exclusive};
use crate::footprint::{allocation, interned};

/// The metadata as it was read. All the projections of one event or listed object share it.
#[derive(Debug)]
pub(crate) struct RawMetadata {
    pub(crate) key: Key,
    uid: Uid,
    pub(crate) relations: Relations,
    interned: OnceLock<ArcIntern<Metadata>>,
}

/// The metadata of an entry. All the stores that hold an object share it.
#[derive(Debug)]
pub(crate) struct Metadata {
    pub(crate) key: Key,
    pub(crate) uid: Uid,
    shared: ArcIntern<SharedRelations>,
    _charge: Charge,
}

/// What ties an object to others. The Pods of one ReplicaSet have the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Relations {
    pub(crate) labels: Labels,
    pub(crate) owners: Box<[Uid]>,
}

/// Only one store's objects share it, or it would stay charged to that store long after it has gone.
#[derive(Debug, PartialEq, Eq, Hash)]
struct SharedRelations(Relations, Exclusive);

/// An API server's UIDs are UUIDs, which take no allocation here.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Uid {
    Inline([u8; 36]),
    Other(Box<str>),
}

impl RawMetadata {
    pub(crate) fn new(key: Key, uid: Uid, relations: Relations) -> Self {
        Self { key, uid, relations, interned: OnceLock::new() }
    }

    /// The store that is the first to hold it is charged for it.
    pub(crate) fn intern(self: Arc<Self>, payer: &Charge) -> ArcIntern<Metadata> {
        match Arc::try_unwrap(self) {
            Ok(Self { key, uid, relations, interned }) => interned
                .into_inner()
                .unwrap_or_else(|| Metadata::intern(key, uid, relations, payer)),
            Err(raw) => {
                let Self { key, uid, relations, interned } = &*raw;
                let new = || Metadata::intern(key.clone(), uid.clone(), relations.clone(), payer);
                interned.get_or_init(new).clone()
            }
        }
    }

    pub(crate) fn is_same_as(&self, other: &Metadata) -> bool {
        self.key == other.key && self.uid == other.uid && self.relations == *other.relations()
    }

    /// Roughly how much memory it takes.
    pub(crate) fn bytes(&self) -> usize {
        allocation(size_of::<Self>())
            + identity_bytes(&self.key, &self.uid)
            + self.relations.bytes()
    }
}

impl Metadata {
    fn intern(key: Key, uid: Uid, relations: Relations, payer: &Charge) -> ArcIntern<Self> {
        let charge = Exclusive(payer.another(interned::<SharedRelations>() + relations.bytes()));
        let shared = ArcIntern::new(SharedRelations(relations, charge));
        let _charge = payer.another(interned::<Self>() + identity_bytes(&key, &uid));
        ArcIntern::new(Self { key, uid, shared, _charge })
    }

    pub(crate) fn relations(&self) -> &Relations {
        &self.shared.0
    }

    /// The bytes of text that it would take if it shared none.
    pub(crate) fn text_bytes(&self) -> usize {
        let Relations { labels, owners } = self.relations();
        let uids: usize = owners.iter().chain([&self.uid]).map(|uid| uid.as_bytes().len()).sum();
        self.key.text_bytes() + labels.bytes() + uids
    }
}

/// It does not matter which store pays, so the relations are compared and not their pointers.
impl PartialEq for Metadata {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key && self.uid == other.uid && self.relations() == other.relations()
    }
}

impl Eq for Metadata {}

/// Few states of one object exist at once, so hashing their relations would gain nothing.
impl Hash for Metadata {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.key, &self.uid).hash(state);
    }
}

impl Relations {
    fn bytes(&self) -> usize {
        let owners: usize = self.owners.iter().map(Uid::heap_bytes).sum();
        allocation(self.labels.bytes()) + allocation(size_of_val(&*self.owners)) + owners
    }
}

impl Uid {
    pub(crate) fn new(text: &str) -> Self {
        text.as_bytes().try_into().map_or_else(|_| Self::Other(text.into()), Self::Inline)
    }

    pub(crate) fn as_str(&self) -> &str {
        str::from_utf8(self.as_bytes()).expect("it was copied from a string")
    }

    fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Inline(bytes) => bytes,
            Self::Other(text) => text.as_bytes(),
        }
    }

    fn heap_bytes(&self) -> usize {
        match self {
            Self::Inline(_) => 0,
            Self::Other(text) => allocation(text.len()),
        }
    }
}

/// A key's block also holds two reference counts and a separator.
fn identity_bytes(key: &Key, uid: &Uid) -> usize {
    allocation(2 * size_of::<usize>() + key.text_bytes() + 1) + uid.heap_bytes()
}
