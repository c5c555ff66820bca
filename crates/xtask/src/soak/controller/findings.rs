//! Judges each of the operator's writes to a child, and collects the broken guarantees.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;
use std::{fmt, mem};

use serde_json::Value;
use tributary_testkit::proxy::{Request, Verb};

use super::history::History;
use super::{CONFIG_MAPS, POOLS, Pools, pool_of};

const EXAMPLES_SHOWN: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Breach {
    CreatedTwice,
    ChangedForeign,
    DeletedWanted,
    DeletedAfterFailure,
    SentAtRest,
    WrongChildren,
}

impl Breach {
    const ALL: [Self; 6] = [
        Self::CreatedTwice,
        Self::ChangedForeign,
        Self::DeletedWanted,
        Self::DeletedAfterFailure,
        Self::SentAtRest,
        Self::WrongChildren,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::CreatedTwice => "children created twice",
            Self::ChangedForeign => "foreign objects changed",
            Self::DeletedWanted => "wanted children deleted",
            Self::DeletedAfterFailure => "deletions after a failure",
            Self::SentAtRest => "requests at rest",
            Self::WrongChildren => "wrong children",
        }
    }
}

pub(in crate::soak) struct Findings {
    pub(super) pools: Arc<Pools>,
    breaches: BTreeMap<Breach, Vec<String>>,
    /// By name, the owner's UID and the time of each create that the operator knows to have succeeded.
    created: HashMap<String, (Value, Instant)>,
    /// When the operator last read each Pool, unless it has written the Pool's status since.
    reads: HashMap<String, Instant>,
    /// The last period, whose requests may not all have been answered yet, and whether it lost replies.
    pending: (Vec<Arc<Request>>, bool),
    /// How many writes to children there were of each kind.
    writes: BTreeMap<&'static str, usize>,
}

impl Findings {
    pub(in crate::soak) fn new(pools: Arc<Pools>) -> Self {
        let (breaches, created, reads, pending, writes) = Default::default();
        Self { pools, breaches, created, reads, pending, writes }
    }

    /// Takes one period's requests, and judges those of the period before. `loses_replies` says that
    /// the operator may not have learnt of its own writes in this period.
    pub(in crate::soak) fn record(&mut self, requests: &[Arc<Request>], loses_replies: bool) {
        let (requests, lost_replies) =
            mem::replace(&mut self.pending, (requests.to_vec(), loses_replies));
        let pools = self.pools.clone();
        let mut state = pools.state();
        for request in requests {
            if lost_replies {
                self.created.clear();
            }
            match (request.resource.as_str(), request.verb) {
                (POOLS, Verb::Get) => _ = self.reads.insert(request.name.clone(), request.at),
                (POOLS, Verb::Patch) => _ = self.reads.remove(&request.name),
                (CONFIG_MAPS, Verb::Create | Verb::Update | Verb::Patch | Verb::Delete) => {
                    let history = state.histories.entry(pool_of(&request.name).to_owned());
                    self.judge_write(&request, history.or_default());
                }
                _ => {}
            }
        }
        if lost_replies {
            self.created.clear();
        }
        for name in state.foreign_changed.drain(..) {
            self.add(Breach::ChangedForeign, name);
        }
    }

    pub(in crate::soak) fn failed_checks(&self) -> Vec<&'static str> {
        self.breaches.keys().map(|breach| breach.name()).collect()
    }

    pub(super) fn add(&mut self, breach: Breach, example: String) {
        self.breaches.entry(breach).or_default().push(example);
    }

    fn judge_write(&mut self, request: &Request, history: &History) {
        let body: Value = serde_json::from_str(&request.body).unwrap_or_default();
        let kind = if request.verb == Verb::Delete {
            self.judge_delete(request, history);
            "deletes"
        } else if body["metadata"]["uid"].is_null() {
            self.judge_create(request, &body["metadata"]["ownerReferences"][0]["uid"], history);
            "creates"
        } else {
            "updates"
        };
        let kind = match request.code() {
            Some(200..300) => kind,
            Some(404 | 409) => "refused as out of date",
            _ => "failed",
        };
        *self.writes.entry(kind).or_default() += 1;
    }

    /// A create must never land on an object that exists. It must not even be sent for a child that
    /// the operator has created, and that no one has deleted since.
    fn judge_create(&mut self, request: &Request, owner: &Value, history: &History) {
        let is_repeated = self.created.get(&request.name).is_some_and(|(earlier, at)| {
            earlier == owner && !history.has_deletion_between(*at, request.at)
        });
        if is_repeated || request.code() == Some(200) {
            self.add(Breach::CreatedTwice, describe(request));
        }
        if request.code() == Some(201) {
            self.created.insert(request.name.clone(), (owner.clone(), request.at));
        }
    }

    /// A spec that the Pool had since the operator read it must justify the delete.
    fn judge_delete(&mut self, request: &Request, history: &History) {
        self.created.remove(&request.name);
        let read = self.reads.get(pool_of(&request.name)).unwrap_or(&request.at);
        let mut specs = history.specs_between(*read, request.at);
        specs.retain(|spec| !spec.fails);
        if specs.is_empty() {
            self.add(Breach::DeletedAfterFailure, describe(request));
        } else if specs.iter().all(|spec| spec.children.contains_key(&request.name)) {
            self.add(Breach::DeletedWanted, describe(request));
        }
    }
}

pub(super) fn describe(request: &Request) -> String {
    let code = request.code().map_or("no answer".to_owned(), |code| code.to_string());
    format!("{:?} {} {}: {code}", request.verb, request.resource, request.name)
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let writes = self.writes.iter().map(|(kind, count)| format!("{count} {kind}"));
        let foreign = self.pools.state().foreign_created;
        let writes = writes.collect::<Vec<_>>().join(", ");
        writeln!(f, "Controller      {writes}, among {foreign} foreign objects")?;
        for breach in Breach::ALL {
            let examples = self.breaches.get(&breach).map_or(&[][..], Vec::as_slice);
            writeln!(f, "  {:>5}  {}", examples.len(), breach.name())?;
            for example in examples.iter().take(EXAMPLES_SHOWN) {
                writeln!(f, "           {example}")?;
            }
        }
        Ok(())
    }
}
