//! What some of a parent's children come to. It is the partial result of a piece.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tributary_sdk::{Freshness, Group, Result};

use crate::child::Judged;
use crate::first_consumer::StorageClasses;
use crate::status::doubt;
use crate::tally::Tally;
use crate::verdict::Level;

/// Its size depends on the number of kinds, groups and StorageClasses, but not on that of children.
#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    deferred: Deferred,
    tally: Tally,
}

/// What waits for `finish`, which alone sees the missing keys and can read the cache.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Deferred {
    /// The unused claims by cluster and class, counted as if no class bound on first use.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    claims: BTreeMap<String, BTreeMap<Box<str>, Tally>>,
    /// The kind of each group's first child, by cluster and source.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    siblings: BTreeMap<String, BTreeMap<String, String>>,
}

impl Summary {
    pub(crate) fn add(&mut self, group: &Group, children: Vec<Judged>) {
        if group.freshness == Freshness::Absent {
            return;
        }
        let doubt = doubt(group);
        for Judged { kind, metadata, health, unused_claim_of, .. } in children {
            let (tally, verdict) = match (&doubt, unused_claim_of) {
                (Some(doubt), _) => (&mut self.tally, Level::Unknown.because(doubt)),
                (None, Some(class)) => (self.deferred.claims_of(&group.cluster, class), health),
                (None, None) => (&mut self.tally, health),
            };
            tally.add(&group.cluster, &kind, &metadata.name, verdict);
        }
    }

    /// Notes the kind to give to the group's missing children, if the host names none.
    pub(crate) fn set_sibling_kind(&mut self, group: &Group, kind: &str) {
        let sources = self.deferred.siblings.entry(group.cluster.clone()).or_default();
        sources.entry(group.source.clone()).or_insert_with(|| kind.into());
    }

    pub(crate) fn add_missing(&mut self, group: &Group, kind: Option<&String>) {
        if group.freshness == Freshness::Absent || group.missing.is_empty() {
            return;
        }
        let sibling_kind = || self.deferred.siblings.get(&group.cluster)?.get(&group.source);
        let kind = kind.or_else(sibling_kind).map_or("", String::as_str);
        let message = format!("not found in source {}", group.source);
        for name in &group.missing {
            self.tally.add(&group.cluster, kind, name, Level::Missing.because(&message));
        }
    }

    pub(crate) fn merge(summaries: Vec<Self>) -> Self {
        let mut merged = Self::default();
        for Self { deferred, tally } in summaries {
            merged.deferred.merge(deferred);
            merged.tally.merge(tally);
        }
        merged
    }

    /// Looks up the classes of the unused claims, and counts those with the other children.
    pub(crate) fn into_tally(self, classes: &StorageClasses) -> Result<Tally> {
        let Self { deferred, mut tally } = self;
        for (cluster, by_class) in deferred.claims {
            for (class, claims) in by_class {
                if classes.binds_on_first_use(&cluster, &class)? {
                    tally.add_healthy(claims.counts.total);
                } else {
                    tally.merge(claims);
                }
            }
        }
        Ok(tally)
    }
}

impl Deferred {
    fn claims_of(&mut self, cluster: &str, class: Box<str>) -> &mut Tally {
        self.claims.entry(cluster.into()).or_default().entry(class).or_default()
    }

    fn merge(&mut self, later: Self) {
        for (cluster, by_class) in later.claims {
            for (class, claims) in by_class {
                self.claims_of(&cluster, class).merge(claims);
            }
        }
        for (cluster, kinds) in later.siblings {
            let sources = self.siblings.entry(cluster).or_default();
            for (source, kind) in kinds {
                sources.entry(source).or_insert(kind);
            }
        }
    }
}
