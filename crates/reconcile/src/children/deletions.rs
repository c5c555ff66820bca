//! Takes each deletion that is in doubt out of a plan.

use super::plan::{ChildPlan, PlannedChild, Step};
use crate::failure::{Failure, Reason, Warning};
use crate::parent::{ALLOW_DELETIONS, Parent};
use crate::rules::ControllerRules;
use crate::status::json::hash;

impl ChildPlan {
    /// Turns deletions into [`Step::Kept`], and returns the warnings about those that need a person.
    /// `doubt` says why the plugin may not have seen everything.
    pub(super) fn limit_deletions(
        &mut self,
        rules: &ControllerRules,
        parent: &Parent,
        doubt: Option<&str>,
    ) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for (index, kind) in rules.children.iter().enumerate() {
            let is_of_kind = |child: &PlannedChild| child.index == index;
            if let Some((_, reason)) = self.held_kinds.iter().find(|(held, _)| *held == kind.kind) {
                self.keep(is_of_kind, &format!("the plugin holds its kind: {reason}"));
            }
            let is_unwanted = |child: &PlannedChild| is_of_kind(child) && child.wanted.is_none();
            let is_unwritten = |child: &PlannedChild| is_unwanted(child) && child.is_unwritten;
            let kept = if !kind.prunes() {
                let kept = self.keep(is_of_kind, "`prune` is off for its kind");
                kept.map(|kept| format!("{kept} is no longer wanted, and is kept"))
            } else if kind.prune.is_none() {
                let cause = "another controller may have made it";
                let kept = self.keep(is_unwritten, cause);
                kept.map(|kept| format!("{kept} is not wanted, and is kept because {cause}"))
            } else {
                None
            };
            if let Some(kept) = kept.filter(|_| kind.prune.is_none()) {
                let advice = "if nothing needs it, delete it or set `prune: true` for its kind";
                warnings.push(warning(Reason::ChildKept, format!("{kept}; {advice}")));
            }
            // A held child that does not exist yet may be meant to take the place of an old one.
            let is_awaited = |child: &&PlannedChild| {
                is_of_kind(child) && matches!(child.step, Step::Held(_)) && child.existing.is_none()
            };
            if let Some(held) = self.children.iter().find(is_awaited).map(ToString::to_string) {
                self.keep(is_unwanted, &format!("{held} is held, and does not exist yet"));
            }
        }
        let pending = self.children.iter().find(|child| {
            child.wanted.is_some()
                && matches!(
                    child.step,
                    Step::Adopt | Step::Conflict(_) | Step::Held(_) | Step::Terminating
                )
        });
        let pending = pending.map(|child| format!("{child} is not written yet"));
        if let Some(cause) = doubt.or(pending.as_deref()) {
            self.keep(|_| true, cause);
        }
        // The garbage collector is about to delete all the children of a deleted parent anyway.
        if !parent.is_terminating() {
            warnings.extend(self.keep_if_too_many(rules.max_deletions, parent));
        }
        warnings
    }

    /// Deleting as many as are allowed would only spread the rest over the next reconciles.
    fn keep_if_too_many(&mut self, max: usize, parent: &Parent) -> Option<Warning> {
        let deleted = self.children.iter().filter(|child| child.step.deletes());
        let mut uids: Vec<_> =
            deleted.flat_map(|child| &child.existing).map(|one| &one.uid).collect();
        let count = uids.len();
        if count <= max {
            return None;
        }
        uids.sort();
        // The prefix keeps the value from being read as a number in YAML.
        let token = format!("set-{:.12}", hash(&uids).to_hex().as_str());
        if parent.allowed_deletions().as_ref() == Some(&token) {
            return None;
        }
        let cause = format!(
            "{count} children would be deleted, and maxDeletions is {max}; to allow it, annotate \
             the parent with {ALLOW_DELETIONS}={token}"
        );
        let first = self.keep(|_| true, &cause)?;
        Some(warning(Reason::DeletionsHeld, format!("{first} and others are kept: {cause}")))
    }

    /// Returns the name of the first child that it kept.
    fn keep(&mut self, filter: impl Fn(&PlannedChild) -> bool, cause: &str) -> Option<String> {
        let mut first = None;
        for child in self.children.iter_mut().filter(|child| child.step.deletes() && filter(child))
        {
            child.step = Step::Kept(cause.to_owned());
            first.get_or_insert_with(|| child.to_string());
        }
        first
    }
}

pub(super) fn warning(reason: Reason, message: String) -> Warning {
    Warning { cause: Failure::new(reason, message), is_severe: false }
}
