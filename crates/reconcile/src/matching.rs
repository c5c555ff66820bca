//! Matches children to parents, in both directions, through the indexes of their stores.
//!
//! A match has two sides. The upper side is the parent, or an object of the source that `via` names.
//! The lower side is the child.
//!
//! [`Matching::new`] reduces each kind of `match.by` to one of a few general forms. A new kind that
//! compares a key on each side needs one arm there, and no other change in this crate.

use tributary_api::{self as api, MatchBy};
use tributary_cache::{CompoundKey, Entry, IndexBy, Query};
use tributary_client::{InvalidSelector, Selector, check_label_key};
use tributary_json::{Capture, Pointer};

use crate::captures::Captures;
use crate::failure::{At, Invalid};

/// A source's validated `match`.
#[derive(Clone, Debug)]
pub(crate) enum Matching {
    /// The two sides have a key in common.
    Equal { upper: Keys, lower: Keys },
    /// The child's labels fit a selector at this pointer in the upper object.
    Selector(Pointer),
    /// Every object matches.
    All,
    /// No object matches. The plugin reads the source through the `cache` import.
    Lookup,
}

/// Where one side of a match holds its keys.
#[derive(Clone, Debug)]
pub(crate) enum Keys {
    /// In the metadata that every entry has.
    Metadata(IndexBy),
    /// At a pointer into the object.
    At(Pointer),
    /// At several pointers, all of which must agree.
    Compound(Vec<Pointer>),
}

impl Matching {
    pub(crate) fn new(spec: &api::Match, path: &str) -> Result<Self, Invalid> {
        use Keys::Metadata;

        let allow = |fields| allow_only(fields, spec, path);
        let missing = |field| Invalid::new(path, format!("`by: {:?}` needs `{field}`", spec.by));
        let parent_or = |default: &str| {
            let text = spec.parent.as_ref().map_or(default, |pointer| &pointer.0);
            text.parse().at(format!("{path}.parent"))
        };
        Ok(match spec.by {
            MatchBy::Field if let Some(keys) = &spec.keys => {
                allow(&["keys", "via"])?;
                let path = format!("{path}.keys");
                if !(1..=8).contains(&keys.len()) {
                    return Err(Invalid::new(path, "it must have 1 to 8 entries"));
                }
                let side = |pointer: fn(&api::MatchKey) -> &api::Pointer| {
                    let pointers = keys.iter().map(|key| pointer(key).0.parse().at(&path));
                    let pointers: Vec<_> = pointers.collect::<Result<_, _>>()?;
                    CompoundKey::check(&pointers).at(&path)?;
                    Ok::<_, Invalid>(Keys::Compound(pointers))
                };
                Self::Equal { upper: side(|key| &key.parent)?, lower: side(|key| &key.child)? }
            }
            MatchBy::Field => {
                allow(&["child", "parent", "via"])?;
                let child = spec.child.as_ref().ok_or_else(|| missing("child"))?;
                let lower = Keys::At(child.0.parse().at(format!("{path}.child"))?);
                Self::Equal { upper: Keys::At(parent_or("/metadata/name")?), lower }
            }
            MatchBy::Owner => {
                allow(&["via"])?;
                Self::by_owner()
            }
            MatchBy::Label => {
                allow(&["label", "via"])?;
                let key = spec.label.clone().ok_or_else(|| missing("label"))?;
                check_label_key(&key).at(format!("{path}.label"))?;
                Self::Equal { upper: Metadata(IndexBy::Name), lower: Metadata(IndexBy::Label(key)) }
            }
            MatchBy::Name => {
                allow(&["via"])?;
                Self::Equal { upper: Metadata(IndexBy::Name), lower: Metadata(IndexBy::Name) }
            }
            MatchBy::Selector => {
                allow(&["parent", "via"])?;
                Self::Selector(parent_or("/spec/selector")?)
            }
            MatchBy::All => {
                allow(&["via"])?;
                Self::All
            }
            MatchBy::Lookup => {
                allow(&[])?;
                Self::Lookup
            }
        })
    }

    pub(crate) fn by_owner() -> Self {
        Self::Equal { upper: Keys::Metadata(IndexBy::Uid), lower: Keys::Metadata(IndexBy::Owners) }
    }

    pub(crate) fn is_lookup(&self) -> bool {
        matches!(self, Self::Lookup)
    }
}

/// Fails if the match sets an optional field that is not among `allowed`.
fn allow_only(allowed: &[&str], spec: &api::Match, path: &str) -> Result<(), Invalid> {
    let api::Match { by, label, child, parent, keys, via } = spec;
    let fields = [
        ("label", label.is_some()),
        ("child", child.is_some()),
        ("parent", parent.is_some()),
        ("keys", keys.is_some()),
        ("via", via.is_some()),
    ];
    for (field, is_set) in fields {
        if is_set && !allowed.contains(&field) {
            let cause = format!("it does not go with `by: {by:?}`");
            return Err(Invalid::new(format!("{path}.{field}"), cause));
        }
    }
    Ok(())
}

impl Keys {
    /// A pointer to the name, the UID or a label needs no capture. That leaves the projection as it
    /// is, so that more Aggregations can share its store.
    fn index(&self, captures: &mut Captures) -> IndexBy {
        match self {
            Self::Metadata(index) => index.clone(),
            Self::Compound(pointers) => {
                IndexBy::Compound(CompoundKey::new(pointers, |capture| captures.add(capture)))
            }
            Self::At(pointer) => match pointer.keys().as_deref() {
                Some(["metadata", "name"]) => IndexBy::Name,
                Some(["metadata", "uid"]) => IndexBy::Uid,
                Some(["metadata", "labels", key]) => IndexBy::Label((*key).to_owned()),
                _ => IndexBy::Values(captures.add(Capture::Value(pointer.clone()))),
            },
        }
    }
}

/// A [`Matching`] whose pointers have been resolved to indexes and capture slots.
#[derive(Debug)]
pub(crate) enum Join {
    Equal { upper: IndexBy, lower: IndexBy },
    Selector(usize),
    All,
    Lookup,
}

/// What a child must have, to match one key of an upper object.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Wanted {
    Term(String),
    Labels(Selector),
}

/// The query for the children that match one key of an upper object.
pub(crate) struct ChildQuery<'a> {
    /// The name under which the key is reported as missing, if the query finds nothing.
    pub(crate) key: String,
    pub(crate) query: Query<'a>,
    pub(crate) wanted: Wanted,
}

impl Join {
    /// Adds what the match needs to the captures of each side.
    pub(crate) fn new(matching: &Matching, uppers: &mut Captures, lowers: &mut Captures) -> Self {
        match matching {
            Matching::Equal { upper, lower } => {
                Self::Equal { upper: upper.index(uppers), lower: lower.index(lowers) }
            }
            Matching::Selector(at) => Self::Selector(uppers.add(Capture::Value(at.clone()))),
            Matching::All => Self::All,
            Matching::Lookup => Self::Lookup,
        }
    }

    /// Returns one query for each key of an upper object. Fails if it holds a malformed selector.
    pub(crate) fn child_queries(&self, of: &Entry) -> Result<Vec<ChildQuery<'_>>, InvalidSelector> {
        let name = || of.key().name().to_owned();
        match self {
            Self::Equal { upper, lower } => {
                let by_term = |term: String| ChildQuery {
                    key: if *upper == IndexBy::Uid { name() } else { term.clone() },
                    query: Query::Terms(lower, vec![term.clone()]),
                    wanted: Wanted::Term(term),
                };
                Ok(upper.of(of).into_iter().map(by_term).collect())
            }
            Self::Selector(slot) => {
                let by_selector = |selector: Selector| ChildQuery {
                    key: selector.to_string(),
                    query: Query::Selector(selector.clone()),
                    wanted: Wanted::Labels(selector),
                };
                of.selectors(*slot).map(|selector| selector.map(by_selector)).collect()
            }
            Self::All => {
                let wanted = Wanted::Labels(Selector::default());
                Ok(vec![ChildQuery { key: name(), query: Query::all(), wanted }])
            }
            Self::Lookup => Ok(Vec::new()),
        }
    }

    /// Returns the query for the upper objects that a child belongs to, if it can belong to any.
    pub(crate) fn upper_query<'a>(&'a self, child: &'a Entry) -> Option<Query<'a>> {
        match self {
            Self::Equal { upper, lower } => Some(Query::Terms(upper, lower.of(child))),
            Self::Selector(slot) => Some(Query::Selecting(*slot, child.labels())),
            Self::All => Some(Query::all()),
            Self::Lookup => None,
        }
    }

    /// Returns the terms by which a child can be [`Wanted`].
    pub(crate) fn lower_keys(&self, of: &Entry) -> Vec<String> {
        match self {
            Self::Equal { lower, .. } => lower.of(of),
            Self::Selector(_) | Self::All | Self::Lookup => Vec::new(),
        }
    }

    /// Returns the values in an upper object that decide which children it has.
    pub(crate) fn upper_keys(&self, of: &Entry) -> Vec<String> {
        match self {
            Self::Equal { upper, .. } => upper.of(of),
            Self::Selector(slot) => of.captured(*slot).map(str::to_owned).collect(),
            Self::All | Self::Lookup => Vec::new(),
        }
    }
}
