//! Every kind that a server serves.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::api_server::Resource;
use crate::kind::GroupKind;

/// What discovery says of a whole server.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Discovery {
    /// Each kind once, in the most preferred version that has it.
    pub resources: BTreeMap<GroupKind, Arc<Resource>>,
    /// The API groups whose discovery failed, each with the cause. They may have further kinds.
    pub failed_groups: BTreeMap<String, String>,
}

impl Discovery {
    /// Adds a resource, unless its kind is known in a more preferred version already.
    pub fn add(&mut self, resource: Resource) {
        self.resources.entry(resource.kind.group_kind()).or_insert_with(|| Arc::new(resource));
    }
}
