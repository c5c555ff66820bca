//! Folds the children's verdicts into the parent's status.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::num::NonZeroUsize;

use serde::Serialize;
use tributary_sdk::{Condition, ConditionStatus, Freshness, Group};

use crate::child::Judged;
use crate::verdict::{Level, Verdict};

/// How many children `unhealthy` lists.
const LISTED: usize = 10;
/// How many children, and how many unseen groups, the condition's message names.
const NAMED: usize = 3;

/// Nothing in it depends on the order in which groups or children are added.
#[derive(Default)]
pub(crate) struct Summary<'a> {
    healthy: usize,
    total: usize,
    /// The healthy children that are so only because nothing says otherwise.
    assumed: Kinds<'a>,
    /// The healthy children that could not be read, and whose kinds have no status.
    unread: Kinds<'a>,
    /// The worst children so far, with the mildest of them on top.
    worst: BinaryHeap<Unhealthy<'a>>,
    /// Why each stale or unknown group cannot be trusted.
    doubts: BTreeSet<String>,
    /// A note for each absent group.
    absences: BTreeSet<String>,
}

/// A number of children, and their kinds.
#[derive(Default)]
struct Kinds<'a> {
    count: usize,
    names: BTreeSet<Cow<'a, str>>,
}

impl<'a> Kinds<'a> {
    fn add(&mut self, kind: Cow<'a, str>) {
        self.count += 1;
        self.names.insert(kind);
    }

    fn names(&self) -> String {
        let names = self.names.iter().map(ToString::to_string);
        abridge(names, self.names.len()).collect::<Vec<_>>().join(", ")
    }
}

/// Ordered worst first, then by name.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Unhealthy<'a> {
    status: Reverse<Level>,
    /// Empty for a missing child if neither the host nor a sibling gives the kind.
    #[serde(skip_serializing_if = "str::is_empty")]
    kind: Cow<'a, str>,
    name: Cow<'a, str>,
    cluster: &'a str,
    message: Cow<'a, str>,
}

#[derive(Serialize)]
pub(crate) struct Status<'a> {
    health: Level,
    healthy: usize,
    total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    assumed: Option<NonZeroUsize>,
    unhealthy: Vec<Unhealthy<'a>>,
    conditions: [Condition<'a>; 1],
}

impl<'a> Summary<'a> {
    pub(crate) fn add(
        &mut self,
        group: &'a Group,
        kind: Option<&'a String>,
        children: Vec<Judged<'a>>,
    ) {
        let source = || format!("source {}{}", group.source, place(&group.cluster));
        let doubt = match group.freshness {
            Freshness::Current => None,
            Freshness::Stale => Some(format!("{} is stale", source())),
            Freshness::Unknown => Some(format!("{} has not been listed yet", source())),
            Freshness::Absent => {
                self.absences
                    .insert(format!("{} was not seen: its kind is not installed", source()));
                return;
            }
        };

        let sibling_kind = || children.first().map(|child| child.kind.clone());
        let kind = kind.map(Cow::from).or_else(sibling_kind).unwrap_or_default();
        for name in &group.missing {
            let verdict = Level::Missing.because(format!("not found in source {}", group.source));
            self.count(group, kind.clone(), name.into(), verdict);
        }
        for Judged { kind, metadata, health, .. } in children {
            let verdict = doubt.clone().map_or(health, |doubt| Level::Unknown.because(doubt));
            self.count(group, kind, metadata.name, verdict);
        }
        self.doubts.extend(doubt);
    }

    fn count(
        &mut self,
        group: &'a Group,
        kind: Cow<'a, str>,
        name: Cow<'a, str>,
        verdict: Verdict<'a>,
    ) {
        self.total += 1;
        if verdict.status == Level::Healthy {
            self.healthy += 1;
            if verdict.assumed {
                self.assumed.add(kind);
            } else if verdict.unread {
                self.unread.add(kind);
            }
            return;
        }
        // Another transform may have written this verdict, with a message of any length.
        let Verdict { status, message, .. } = verdict.status.because(verdict.message);
        let cluster = &group.cluster;
        self.worst.push(Unhealthy { status: Reverse(status), kind, name, cluster, message });
        if self.worst.len() > LISTED {
            self.worst.pop();
        }
    }

    pub(crate) fn finish(self, condition_type: &'a str) -> Status<'a> {
        let Self { healthy, total, assumed, unread, worst, doubts, absences } = self;
        let unhealthy = worst.into_sorted_vec();
        let health = match unhealthy.first() {
            _ if !doubts.is_empty() => Level::Unknown,
            Some(worst) => worst.status.0,
            None if total == 0 => Level::Missing,
            None => Level::Healthy,
        };

        let mut clauses = vec![match total {
            0 => "no children found".into(),
            _ => format!("{healthy} of {total} healthy"),
        }];
        clauses.extend(abridge(unhealthy.iter().map(Unhealthy::describe), total - healthy));
        if assumed.count > 0 {
            let (count, kinds) = (assumed.count, assumed.names());
            clauses.push(format!("{count} assumed healthy: no rule reads the status of {kinds}"));
        }
        if unread.count > 0 {
            let (count, kinds) = (unread.count, unread.names());
            clauses.push(format!("{count} assumed to exist: {kinds} cannot be read"));
        }
        let unseen = doubts.len() + absences.len();
        clauses.extend(abridge(doubts.into_iter().chain(absences), unseen));

        let is_ready = match health {
            Level::Unknown => ConditionStatus::Unknown,
            health => (health == Level::Healthy).into(),
        };
        let ready = Condition::new(condition_type, is_ready, format!("{health:?}"));
        let conditions = [ready.with_message(clauses.join("; "))];
        Status {
            health,
            healthy,
            total,
            assumed: NonZeroUsize::new(assumed.count + unread.count),
            unhealthy,
            conditions,
        }
    }
}

impl Unhealthy<'_> {
    fn describe(&self) -> String {
        let Self { status: Reverse(status), kind, name, cluster, message } = self;
        let space = if kind.is_empty() || name.is_empty() { "" } else { " " };
        let colon = if message.is_empty() { "" } else { ": " };
        format!("{kind}{space}{name}{} is {status:?}{colon}{message}", place(cluster))
    }
}

/// The first few of `count` clauses, then how many were left out.
fn abridge(clauses: impl Iterator<Item = String>, count: usize) -> impl Iterator<Item = String> {
    clauses.take(NAMED).chain((count > NAMED).then(|| format!("and {} more", count - NAMED)))
}

fn place(cluster: &str) -> String {
    if cluster == "local" { String::new() } else { format!(" in cluster {cluster}") }
}
