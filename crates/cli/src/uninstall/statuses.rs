//! Decides what happens to the values of each Aggregation and Controller, and to the finalizers of a
//! Controller's parents. Its own finalizer is released afterwards. No child is touched.

use std::collections::BTreeSet;

use anyhow::Context;
use tributary_api::OnDelete;
use tributary_client::{Endpoint, Kind};
use tributary_reconcile::{
    Claim, Cleanup, CleanupCause, ControllerRules, Rules, ServedKind, finalizer,
};
use tributary_runtime::{CleanupError, ParentChange, ParentScope, Release};

use super::listing::{Listed, list_with_parents};
use super::writer::Writer;
use crate::block_on::block_on;
use crate::cluster::Reader;
use crate::console::say;
use crate::definitions::{self, creation_order};

/// What to do for one Aggregation or Controller.
pub(super) struct AggregationPlan {
    aggregation: Listed,
    /// It is `None` if the spec does not validly say what is owned, or on which parents.
    cleanup: Option<Cleanup>,
    /// It is `None` unless this is a Controller whose parents may have its finalizer.
    release: Option<Release>,
}

/// Plans every Aggregation and Controller, oldest first. A `policy` overrides their `onDelete`.
pub(super) fn plan(
    reader: &Reader,
    policy: Option<OnDelete>,
) -> anyhow::Result<Vec<AggregationPlan>> {
    let mut aggregations = list_with_parents(reader)?;
    aggregations.sort_by_cached_key(|aggregation| creation_order(&aggregation.document));
    let (mut plans, mut older) = (Vec::new(), Vec::<Claim>::new());
    for aggregation in aggregations {
        warn_of_earlier_generation(&aggregation);
        let object = &aggregation.document.value;
        let cleanup = Rules::owned_only(&object["spec"]).map(|rules| {
            let default =
                if rules.owns_conditions() { OnDelete::MarkUnknown } else { OnDelete::Remove };
            let declared = finalizer::on_delete(object);
            if policy.is_none() && declared == Some(OnDelete::Keep) && rules.owns_conditions() {
                say!(
                    "warning: {} sets onDelete to Keep, so a condition that is True \
                     stays True, unless you add --statuses mark-unknown",
                    aggregation.title()
                );
            }
            let mut claim = rules.claim(aggregation.key.name());
            if is_controller(&aggregation) {
                claim.resource_kind = ServedKind::Controller;
            }
            Cleanup {
                claim,
                older: older.clone(),
                policy: policy.or(declared).unwrap_or(default),
                cause: CleanupCause::OperatorUninstalled,
            }
        });
        // What an invalid spec names may have been written by a younger Aggregation.
        if definitions::rules(&aggregation.document).is_ok() {
            older.extend(cleanup.as_ref().map(|cleanup| cleanup.claim.clone()));
        }
        plans.push(AggregationPlan { release: release(&aggregation), aggregation, cleanup });
    }
    Ok(plans)
}

fn is_controller(listed: &Listed) -> bool {
    listed.resource.kind.kind == "Controller"
}

/// All namespaces are searched, because an earlier generation may have had other parents.
fn release(listed: &Listed) -> Option<Release> {
    let object = &listed.document.value;
    let may_have_finalized = object["spec"]["finalize"] == true || finalizer::is_set(object);
    let scope = ParentScope::of_spec(&object["spec"])?;
    (is_controller(listed) && may_have_finalized).then(|| Release {
        finalizer: ControllerRules::finalizer_of(listed.key.name()),
        kind: scope.kind,
        namespaces: BTreeSet::new(),
        kept: Vec::new(),
    })
}

fn warn_of_earlier_generation(aggregation: &Listed) {
    let status = &aggregation.document.value["status"];
    if let Some(applied) = status["appliedGeneration"].as_i64()
        && status["observedGeneration"] != applied
    {
        say!(
            "warning: {} last ran its earlier generation {applied}, whose spec cannot \
             be read, so any value that only that generation owned stays as it is",
            aggregation.title()
        );
    }
}

impl AggregationPlan {
    pub(super) fn title(&self) -> String {
        self.aggregation.title()
    }

    pub(super) fn has_finalizer(&self) -> bool {
        finalizer::is_set(&self.aggregation.document.value)
    }

    /// Says what would happen to the parents. It reads them, and changes nothing.
    pub(super) fn describe(&self, writer: &Writer) -> Result<Vec<String>, CleanupError> {
        let mut steps = Vec::new();
        if self.aggregation.document.value["spec"]["status"].is_object()
            || !is_controller(&self.aggregation)
        {
            steps.push(self.describe_cleanup(writer)?);
        }
        if let Some(release) = &self.release
            && let Some(count @ 1..) = block_on(writer.cleaner(release).count())?
        {
            let parents = count_parents(count, &release.kind);
            steps.push(format!("remove its finalizer from {parents}, without calling the plugin"));
        }
        if is_controller(&self.aggregation) {
            steps.push("keep every child".to_owned());
        }
        Ok(steps)
    }

    fn describe_cleanup(&self, writer: &Writer) -> Result<String, CleanupError> {
        let Some(cleanup) = &self.cleanup else {
            return Ok("change no parent, because spec.parent or spec.status is invalid".to_owned());
        };
        let kind = &cleanup.claim.kind;
        let action = match cleanup.policy {
            OnDelete::Keep => return Ok(format!("keep its values on every {kind}")),
            OnDelete::Remove => "remove its fields and conditions from",
            OnDelete::MarkUnknown => "keep its fields, and mark its conditions Unknown on",
        };
        Ok(match block_on(writer.cleaner(cleanup).count())? {
            None => format!("change no parent, because {kind} is not installed"),
            Some(count) => format!("{action} {}", count_parents(count, kind)),
        })
    }

    /// If the cleanup fails, the finalizer stays, so that the spec is not lost before the next try.
    pub(super) fn carry_out(&self, reader: &Reader, writer: &Writer) -> anyhow::Result<()> {
        let Listed { resource, key, .. } = &self.aggregation;
        let run = |change: &dyn ParentChange| block_on(writer.cleaner(change).run());
        let cleanup = self.cleanup.as_ref().filter(|cleanup| cleanup.policy != OnDelete::Keep);
        let cleaned = cleanup.map(|cleanup| run(cleanup)).transpose();
        let released = self.release.as_ref().map(|release| run(release)).transpose();
        cleaned.and(released).with_context(|| self.title())?;
        let current = reader.get(&resource.kind, key)?;
        match current.and_then(|current| finalizer::patch(&current.value, false)) {
            Some(patch) => writer.patch(resource, key, Endpoint::Object, &patch),
            None => Ok(()),
        }
    }
}

fn count_parents(count: usize, kind: &Kind) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} parent{plural} of kind {kind}")
}
