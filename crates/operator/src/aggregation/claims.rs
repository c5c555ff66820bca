//! Tracks which parts of which parents each Aggregation and Controller claims. Where two claims
//! overlap, the older object wins, whatever its kind.

use std::collections::BTreeMap;

use tokio::sync::watch;
use tributary_api::AggregationStatus;
use tributary_cache::Entry;
use tributary_client::Selector;
use tributary_reconcile::{Claim, Rules, ServedKind};

use crate::resources::Object;

/// Limits the claims that are kept for an Aggregation that is edited while no shard serves it.
const MAX_GENERATIONS: usize = 8;

/// Every Aggregation's claims, by UID.
#[derive(Default)]
pub(crate) struct Claims(watch::Sender<BTreeMap<String, Claimant>>);

pub(super) struct Claimant {
    entry: Entry,
    precedence: Precedence,
    /// The claim of the spec. A suspended Aggregation keeps it, so that no rival overwrites its
    /// fields.
    declared: Option<Claim>,
    /// The claim of the plan in effect, which differs while a newer spec cannot be applied.
    running: Option<Claim>,
    /// This replica cannot see which plan another shard runs. So it keeps the claim of each
    /// generation that it has seen and that the status does not rule out, newest first.
    in_other_shard: Vec<(i64, Claim)>,
}

/// The lowest wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Precedence {
    created: String,
    name: String,
    kind: ServedKind,
}

impl Claims {
    /// Takes the claims from the specs, so that they apply before any Aggregation has started.
    pub(super) fn sync(&self, kind: ServedKind, entries: &[Entry], shard: &Selector) {
        self.0.send_if_modified(|claimants| {
            let mut previous: BTreeMap<_, _> =
                claimants.extract_if(.., |_, one| one.precedence.kind == kind).collect();
            let mut modified = false;
            for entry in entries {
                let claimant = match previous.remove(entry.uid()) {
                    Some(known) if known.entry == *entry => known,
                    known => {
                        let claimant = Claimant::new(kind, entry, known.as_ref(), shard);
                        modified |= !claimant.claims().eq(known.iter().flat_map(Claimant::claims));
                        claimant
                    }
                };
                claimants.insert(entry.uid().to_owned(), claimant);
            }
            modified || !previous.is_empty()
        });
    }

    pub(super) fn set_running(&self, uid: &str, claim: Option<Claim>) {
        self.0.send_if_modified(|claimants| {
            let Some(claimant) = claimants.get_mut(uid) else { return false };
            claimant.running = claim;
            true
        });
    }

    /// Returns the claim of the plan that an Aggregation has in effect.
    pub(super) fn running(&self, uid: &str) -> Option<Claim> {
        self.0.borrow().get(uid)?.running.clone()
    }

    /// Returns the claims of older Aggregations that overlap these rules, oldest first.
    pub(super) fn rivals(&self, uid: &str, rules: &Rules) -> Vec<Claim> {
        self.older(uid, |claim| claim.overlap(rules).is_some())
    }

    /// Returns the claims of older Aggregations that pass a filter, oldest first.
    pub(super) fn older(&self, uid: &str, filter: impl Fn(&Claim) -> bool) -> Vec<Claim> {
        let claimants = self.0.borrow();
        let Some(own) = claimants.get(uid) else { return Vec::new() };
        let mut older: Vec<_> =
            claimants.values().filter(|other| other.precedence < own.precedence).collect();
        older.sort_by_key(|claimant| &claimant.precedence);
        let claims = older.into_iter().flat_map(Claimant::claims);
        let mut found: Vec<_> = claims.filter(|claim| filter(claim)).cloned().collect();
        found.dedup();
        found
    }

    pub(super) fn subscribe(&self) -> watch::Receiver<BTreeMap<String, Claimant>> {
        self.0.subscribe()
    }
}

impl Claimant {
    fn new(kind: ServedKind, entry: &Entry, known: Option<&Self>, shard: &Selector) -> Self {
        let (object, name) = (Object::new(entry), entry.key().name());
        let declared = object.rules(kind).ok().map(|rules| rules.claim(name));

        let (generation, status) = (object.generation(), object.status::<AggregationStatus>());
        // If no generation was ever applied, the valid part of an invalid spec still runs, to turn
        // the parents' conditions `Unknown`.
        let conditions_only = || {
            let rules =
                object.conditions_only(kind).filter(|_| status.applied_generation.is_none());
            Some(rules?.claim(name))
        };
        let newest = declared.clone().or_else(conditions_only).map(|claim| (generation, claim));
        let may_run = |(seen, _): &&(i64, Claim)| {
            Some(*seen) == status.applied_generation || Some(*seen) >= status.observed_generation
        };
        let earlier = known.iter().flat_map(|known| &known.in_other_shard).filter(may_run);
        let earlier = earlier.filter(|(seen, _)| *seen != generation).cloned();
        let kept = if shard.matches(&object.labels) { 0 } else { MAX_GENERATIONS };
        Self {
            entry: entry.clone(),
            precedence: Precedence {
                created: object.creation_timestamp().to_owned(),
                name: name.to_owned(),
                kind,
            },
            running: known.and_then(|known| known.running.clone()),
            in_other_shard: newest.into_iter().chain(earlier).take(kept).collect(),
            declared,
        }
    }

    fn claims(&self) -> impl Iterator<Item = &Claim> {
        let in_other_shard = self.in_other_shard.iter().map(|(_, claim)| claim);
        self.declared.iter().chain(&self.running).chain(in_other_shard)
    }
}
