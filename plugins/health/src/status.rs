//! Writes the parent's status from the tally of all its children.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use serde::Serialize;
use tributary_sdk::{Condition, ConditionStatus, Freshness, Group};

use crate::tally::{Counts, Kinds, Tally};
use crate::verdict::Level;
use crate::worst::Unhealthy;

/// How many children, and how many unseen groups, the condition's message names.
const NAMED: usize = 3;

#[derive(Serialize)]
pub(crate) struct Status<'a> {
    health: Level,
    healthy: usize,
    total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    assumed: Option<NonZeroUsize>,
    unhealthy: Vec<Unhealthy>,
    conditions: [Condition<'a>; 1],
}

impl<'a> Status<'a> {
    pub(crate) fn new(tally: Tally, groups: &[Group], condition_type: &'a str) -> Self {
        let Tally { counts: Counts { healthy, total, assumed, unread }, worst } = tally;
        let unhealthy = worst.into_children();
        let doubts: BTreeSet<_> = groups.iter().filter_map(doubt).collect();
        let absences: BTreeSet<_> = groups.iter().filter_map(absence).collect();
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
        clauses.extend(abridge(unhealthy.iter().map(describe), total - healthy));
        if !assumed.is_empty() {
            let (count, kinds) = (assumed.count, names(&assumed));
            clauses.push(format!("{count} assumed healthy: no rule reads the status of {kinds}"));
        }
        if !unread.is_empty() {
            let (count, kinds) = (unread.count, names(&unread));
            clauses.push(format!("{count} assumed to exist: {kinds} cannot be read"));
        }
        let unseen = doubts.len() + absences.len();
        clauses.extend(abridge(doubts.into_iter().chain(absences), unseen));

        let is_ready = match health {
            Level::Unknown => ConditionStatus::Unknown,
            health => (health == Level::Healthy).into(),
        };
        let ready = Condition::new(condition_type, is_ready, format!("{health:?}"));
        Self {
            health,
            healthy,
            total,
            assumed: NonZeroUsize::new(assumed.count + unread.count),
            unhealthy,
            conditions: [ready.with_message(clauses.join("; "))],
        }
    }
}

/// Why a stale or unknown group cannot be trusted.
pub(crate) fn doubt(group: &Group) -> Option<String> {
    match group.freshness {
        Freshness::Stale => Some(format!("{} is stale", source(group))),
        Freshness::Unknown => Some(format!("{} has not been listed yet", source(group))),
        Freshness::Current | Freshness::Absent => None,
    }
}

fn absence(group: &Group) -> Option<String> {
    (group.freshness == Freshness::Absent)
        .then(|| format!("{} was not seen: its kind is not installed", source(group)))
}

fn describe(child: &Unhealthy) -> String {
    let Unhealthy { status: Reverse(status), kind, name, cluster, message } = child;
    let space = if kind.is_empty() || name.is_empty() { "" } else { " " };
    let colon = if message.is_empty() { "" } else { ": " };
    format!("{kind}{space}{name}{} is {status:?}{colon}{message}", place(cluster))
}

fn names(kinds: &Kinds) -> String {
    abridge(kinds.names.iter().cloned(), kinds.names.len()).collect::<Vec<_>>().join(", ")
}

/// The first few of `count` clauses, then how many were left out.
fn abridge(clauses: impl Iterator<Item = String>, count: usize) -> impl Iterator<Item = String> {
    clauses.take(NAMED).chain((count > NAMED).then(|| format!("and {} more", count - NAMED)))
}

fn source(group: &Group) -> String {
    format!("source {}{}", group.source, place(&group.cluster))
}

fn place(cluster: &str) -> String {
    if cluster == "local" { String::new() } else { format!(" in cluster {cluster}") }
}
