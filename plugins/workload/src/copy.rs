//! One copy of the parent, in one cluster.

use serde_json::Value;
use tributary_sdk::{Freshness, Group, Input, Result};

use crate::revision::{Revision, generation};

pub(crate) const UNOBSERVED: &str = "the copy's latest change has not been observed";

pub(crate) struct MemberCopy<'a> {
    pub(crate) cluster: &'a str,
    pub(crate) object: Value,
    /// Whether this is only the last that was seen of it.
    pub(crate) is_stale: bool,
    /// Why it is not of the parent's present revision.
    pub(crate) mismatch: Option<String>,
}

impl<'a> MemberCopy<'a> {
    /// The input's copies, ordered by cluster, those of stale members included.
    pub(crate) fn read(parent: &Value, input: &'a Input, revision: &Revision) -> Result<Vec<Self>> {
        let mut copies = Vec::new();
        for group in groups_by_cluster(input) {
            let cluster = group.cluster.as_str();
            let is_stale = group.freshness != Freshness::Current;
            copies.extend(group.objects()?.into_iter().map(|object| {
                let mismatch = revision.mismatch(parent, &object);
                Self { cluster, object, is_stale, mismatch }
            }));
        }
        Ok(copies)
    }

    pub(crate) fn status(&self) -> &Value {
        &self.object["status"]
    }

    /// Why its status does not speak for the parent's present generation, if it does not.
    pub(crate) fn lag(&self) -> Option<&str> {
        let observed = self.status()["observedGeneration"].as_u64().unwrap_or(0);
        if self.mismatch.is_some() {
            self.mismatch.as_deref()
        } else if self.status().as_object().is_none_or(|status| status.is_empty()) {
            Some("the copy has no status yet")
        } else {
            (observed < generation(&self.object)).then_some(UNOBSERVED)
        }
    }
}

pub(crate) fn groups_by_cluster(input: &Input) -> Vec<&Group> {
    let mut groups: Vec<_> = input.groups().iter().collect();
    groups.sort_by_key(|group| &group.cluster);
    groups
}

/// The condition of this type in a status, or null.
pub(crate) fn condition<'a>(status: &'a Value, type_: &str) -> &'a Value {
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == type_).unwrap_or(&Value::Null)
}

pub(crate) fn holds(status: &Value, type_: &str) -> bool {
    condition(status, type_)["status"] == "True"
}
