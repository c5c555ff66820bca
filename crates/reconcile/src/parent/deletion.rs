//! What a Controller's parent says about its own deletion, and about that of its children.

use serde_json::json;
use tributary_cache::Entry;
use tributary_json::{Capture, Pointer};

use super::snapshot::Parent;
use crate::captures::Captures;
use crate::failure::{Failure, Reason};
use crate::status::OwnedValues;

/// The annotation that allows more deletions than `maxDeletions`.
pub(crate) const ALLOW_DELETIONS: &str = "tributary.dev/allow-deletions";

/// The capture slots of a parent's entry. No transform can change what they hold.
pub(crate) struct DeletionSlots {
    timestamp: usize,
    finalizers: usize,
    allowed: usize,
}

impl DeletionSlots {
    pub(crate) fn new(captures: &mut Captures) -> Self {
        let mut add = |keys: &[&str]| captures.add(Capture::Value(Pointer::to(keys.to_vec())));
        Self {
            timestamp: add(&["metadata", "deletionTimestamp"]),
            finalizers: add(&["metadata", "finalizers"]),
            allowed: add(&["metadata", "annotations", ALLOW_DELETIONS]),
        }
    }

    pub(crate) fn values(&self, parent: &Entry) -> [Vec<String>; 3] {
        [self.timestamp, self.finalizers, self.allowed]
            .map(|slot| parent.captured(slot).map(str::to_owned).collect())
    }
}

impl Parent {
    /// Whether a Controller's parent has been deleted, and only finalizers keep it.
    pub fn is_terminating(&self) -> bool {
        self.deletion_value(|slots| slots.timestamp).is_some()
    }

    /// Tells the reader of a failure how to get rid of a parent that waits for the plugin.
    pub fn with_finalizer_hint(&self, mut failure: Failure) -> Failure {
        if let Some(hint) = self.finalizer_hint() {
            failure.message = format!("{failure}; {hint}");
        }
        failure
    }

    /// The values to write before children are deleted. Conditions that a failed write has turned
    /// `Unknown` stay so until the deletions are done, or they would change with every retry.
    pub fn before_deletions(&self, wanted: OwnedValues) -> OwnedValues {
        let mut unknown = self.conditions().filter(|condition| condition["status"] == "Unknown");
        let cause = unknown.find_map(|condition| {
            let mut reasons = [Reason::ChildRefused, Reason::WriteFailed].into_iter();
            let reason = reasons.find(|reason| condition["reason"] == reason.to_string())?;
            Some(Failure::new(reason, condition["message"].as_str()?))
        });
        cause.and_then(|cause| wanted.unknown(self.ownership(), &cause, true)).unwrap_or(wanted)
    }

    pub(crate) fn finalizer_hint(&self) -> Option<String> {
        let finalizer = self.own_finalizer().filter(|_| self.is_terminating())?;
        Some(format!("to delete the parent without waiting, remove its finalizer {finalizer}"))
    }

    /// The Controller's finalizer, if the parent has it.
    pub(crate) fn own_finalizer(&self) -> Option<&str> {
        let name = self.plan.rules.controller.as_ref()?.finalizer.as_deref()?;
        self.finalizers()?.iter().any(|other| other == name).then_some(name)
    }

    /// Whether the garbage collector is still orphaning the children, or deleting them first.
    pub(crate) fn waits_for_garbage_collector(&self) -> bool {
        let mut finalizers = self.finalizers().into_iter().flatten();
        finalizers.any(|name| matches!(&*name, "orphan" | "foregroundDeletion"))
    }

    pub(crate) fn allowed_deletions(&self) -> Option<String> {
        serde_json::from_str(self.deletion_value(|slots| slots.allowed)?).ok()
    }

    /// The JSON Patch that adds or removes a finalizer. It fails if another one has changed.
    pub(crate) fn finalizer_patch(&self, name: &str, is_wanted: bool) -> String {
        let before = self.finalizers();
        let others = before.iter().flatten().map(String::as_str).filter(|other| *other != name);
        let after: Vec<_> = others.chain(is_wanted.then_some(name)).collect();
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": self.entry().uid()},
            {"op": "test", "path": "/metadata/finalizers", "value": before},
            {"op": "add", "path": "/metadata/finalizers", "value": after},
        ]);
        patch.to_string()
    }

    fn finalizers(&self) -> Option<Vec<String>> {
        serde_json::from_str(self.deletion_value(|slots| slots.finalizers)?).ok()
    }

    fn deletion_value(&self, slot: fn(&DeletionSlots) -> usize) -> Option<&str> {
        self.captured(slot(self.plan.deletion_slots.as_ref()?))
    }
}
