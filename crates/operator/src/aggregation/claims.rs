//! Who owns what, among all Aggregations. Where two would own the same, the older one does.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::watch;
use tributary_cache::Entry;
use tributary_engine::{Claim, Rules};

use crate::resources::Object;

/// Every Aggregation's claims, by UID.
#[derive(Default)]
pub(crate) struct Claims(watch::Sender<BTreeMap<String, Claimant>>);

pub(super) struct Claimant {
    entry: Arc<Entry>,
    /// Its creation time, then its name.
    seniority: (String, String),
    /// What its spec claims. A suspended Aggregation keeps that, so that its statuses stay.
    declared: Option<Claim>,
    /// What its runner claims, which differs while a newer spec cannot be applied.
    running: Option<Claim>,
}

impl Claims {
    /// Takes the claims from the specs, so that they stand before any Aggregation has started.
    pub(super) fn survey(&self, entries: &[Arc<Entry>]) {
        self.0.send_if_modified(|claimants| {
            let mut before = std::mem::take(claimants);
            let mut modified = false;
            for entry in entries {
                let claimant = match before.remove(entry.uid()) {
                    Some(known) if Arc::ptr_eq(&known.entry, entry) => known,
                    known => {
                        let (declared, running) = known.map(|it| (it.declared, it.running)).unzip();
                        let claimant = Claimant::new(entry, running.flatten());
                        modified |= claimant.declared != declared.flatten();
                        claimant
                    }
                };
                claimants.insert(entry.uid().to_owned(), claimant);
            }
            modified || !before.is_empty()
        });
    }

    pub(super) fn set_running(&self, uid: &str, claim: Option<Claim>) {
        self.0.send_if_modified(|claimants| {
            let Some(claimant) = claimants.get_mut(uid) else { return false };
            claimant.running = claim;
            true
        });
    }

    /// The claims of older Aggregations that overlap these rules, oldest first.
    pub(super) fn rivals(&self, uid: &str, rules: &Rules) -> Vec<Claim> {
        let claimants = self.0.borrow();
        let Some(own) = claimants.get(uid) else { return Vec::new() };
        let mut older =
            Vec::from_iter(claimants.values().filter(|it| it.seniority < own.seniority));
        older.sort_by_key(|claimant| &claimant.seniority);
        let claims = older.into_iter().flat_map(|it| it.declared.iter().chain(&it.running));
        let mut rivals = Vec::from_iter(claims.filter(|it| it.overlap(rules).is_some()).cloned());
        rivals.dedup();
        rivals
    }

    pub(super) fn subscribe(&self) -> watch::Receiver<BTreeMap<String, Claimant>> {
        self.0.subscribe()
    }
}

impl Claimant {
    fn new(entry: &Arc<Entry>, running: Option<Claim>) -> Self {
        let (object, name) = (Object::new(entry), entry.key().name());
        let rules = object.spec().ok().and_then(|spec| Rules::new(&spec).ok());
        Self {
            entry: entry.clone(),
            seniority: (object.created().to_owned(), name.to_owned()),
            declared: rules.map(|rules| rules.claim(name)),
            running,
        }
    }
}
