//! Fills the views of an Aggregation's sources with `anyKind` or `inventory`, and says what they lack.

use tributary_api::Skipped;
use tributary_cache::Entry;
use tributary_reconcile::{DynamicSource, HealthRules, Member, Reconciler, WatchedKinds};
use tributary_runtime::list_dynamic;

use super::OfflineCluster;
use super::dynamic_server::DynamicServer;
use crate::block_on::block_on;

/// What a user should know of the kinds that were listed.
#[derive(Default)]
pub(crate) struct Remarks {
    /// The plugins' warnings about their configs.
    pub(crate) config_warnings: Vec<String>,
    /// The kinds that a search has left out.
    pub(crate) skipped: Vec<String>,
    /// The kinds that were asked for by name and that the user may not read. The operator may.
    pub(crate) missing: Vec<String>,
}

/// Lists what these parents need. `cluster` returns the objects of the local cluster or of a member,
/// or `None` if they are not known.
pub(crate) fn list_dynamic_sources<'a>(
    reconciler: &Reconciler,
    parents: &[Entry],
    health_rules: &HealthRules,
    cluster: impl Fn(Option<&Member>) -> Option<&'a OfflineCluster>,
) {
    let mut known = Vec::new();
    for source in reconciler.dynamic_sources() {
        match cluster(source.member.as_ref()) {
            Some(cluster) => known.push((source, cluster)),
            None => source.views().for_each(|view| _ = view.set_stale(true)),
        }
    }
    let mut has_listed = !known.is_empty() && !parents.is_empty();
    while std::mem::take(&mut has_listed) {
        // An error shows again when the parent is reconciled.
        parents.iter().for_each(|parent| _ = reconciler.dynamic_groups(parent));
        for (source, cluster) in &known {
            let (extent, names_kinds) = (source.extent(parents), names_kinds(reconciler, source));
            let server = DynamicServer::new(cluster, extent, names_kinds);
            for view in source.views() {
                has_listed |= block_on(list_dynamic(view, &server, health_rules, None));
            }
        }
    }
}

impl Remarks {
    pub(crate) fn of(reconciler: &Reconciler) -> Self {
        let mut remarks = Self::default();
        for source in reconciler.dynamic_sources() {
            remarks.config_warnings.extend(source.views().flat_map(|view| view.warnings()));
            let member = source.member.as_ref().map(|member| format!(" in {}", member.name));
            let place = format!("source {}{}", source.name, member.unwrap_or_default());
            let in_place = |text| format!("{place} {text}");
            let is_missing =
                |kind: &Skipped| kind.reason == "Forbidden" && names_kinds(reconciler, source);
            let (missing, skipped): (Vec<_>, Vec<_>) =
                source.skipped().into_iter().partition(is_missing);
            remarks.missing.extend(describe_skipped(&missing).into_iter().map(in_place));
            remarks.skipped.extend(describe_skipped(&skipped).into_iter().map(in_place));
        }
        remarks.config_warnings.sort();
        remarks.config_warnings.dedup();
        remarks
    }
}

/// Returns a phrase that starts with `skips` for each kind, and one for all that are forbidden.
pub(crate) fn describe_skipped(skipped: &[Skipped]) -> Vec<String> {
    let (forbidden, others): (Vec<_>, Vec<_>) =
        skipped.iter().partition(|kind| kind.reason == "Forbidden");
    let mut phrases: Vec<_> =
        others.iter().map(|kind| format!("skips {}: {}", kind.name, kind.message)).collect();
    let names: Vec<_> = forbidden.iter().map(|kind| kind.name.as_str()).collect();
    if !names.is_empty() {
        phrases.push(format!("skips what you may not list: {}", names.join(", ")));
    }
    phrases
}

/// Whether the spec or an inventory names the kinds that a source reads.
fn names_kinds(reconciler: &Reconciler, source: &DynamicSource) -> bool {
    reconciler.rules().watched_dynamic_sources().any(|WatchedKinds { name, kinds, .. }| {
        name == source.name && kinds.is_none_or(|kinds| kinds.names_its_kinds())
    })
}
