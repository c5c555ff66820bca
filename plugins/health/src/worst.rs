//! The worst few of any number of children.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::verdict::Level;

/// How many children `unhealthy` lists.
const LISTED: usize = 10;

/// Ordered worst first, then by name. Children that are equal in this order look the same in the
/// status, so it does not matter which of them is kept.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Unhealthy {
    pub(crate) status: Reverse<Level>,
    /// Empty for a missing child if neither the host nor a sibling gives the kind.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) cluster: String,
    pub(crate) message: String,
}

/// At most [`LISTED`] children, in order.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Worst(Vec<Unhealthy>);

impl Worst {
    pub(crate) fn into_children(self) -> Vec<Unhealthy> {
        self.0
    }

    /// Takes the child's kind, name, cluster and message, and copies them only if it is listed.
    pub(crate) fn add(&mut self, level: Level, texts: [&str; 4]) {
        let status = Reverse(level);
        if self.0.get(LISTED - 1).is_some_and(|last| last.key() <= (status, texts)) {
            return;
        }
        let [kind, name, cluster, message] = texts.map(str::to_owned);
        self.insert(Unhealthy { status, kind, name, cluster, message });
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|child| self.insert(child));
    }

    fn insert(&mut self, child: Unhealthy) {
        let index = self.0.partition_point(|listed| *listed <= child);
        self.0.insert(index, child);
        self.0.truncate(LISTED);
    }
}

impl Unhealthy {
    fn key(&self) -> (Reverse<Level>, [&str; 4]) {
        (self.status, [&self.kind, &self.name, &self.cluster, &self.message])
    }
}
