//! The validated spec of an Aggregation or a Controller.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Map, Value, json};
use tributary_api::{AggregationSpec, PluginRef, Reporting};
use tributary_client::Kind;
use tributary_sandbox::Export;

use super::controller::{ChildRules, ControllerRules};
use super::dynamic_source::DynamicSourceRules;
use super::plugin_use::{PluginName, PluginUse};
use super::scope::Scope;
use super::served_kind::ServedKind;
use super::source::{SourceRules, check_identity};
use crate::builtin::{self, ResultKeys};
use crate::failure::{At, Invalid, Reason, at_most};
use crate::prometheus::{self, EndpointRules};
use crate::status::Ownership;

const MIN_INTERVAL: Duration = Duration::from_secs(1);
/// The defaults of `unknownAfter`. The one for outages outlasts a restart of the API server.
const UNKNOWN_AFTER_FAULT: Duration = Duration::from_secs(10);
const UNKNOWN_AFTER_OUTAGE: Duration = Duration::from_secs(300);

/// The validated spec of an Aggregation or a Controller.
#[derive(Clone, Debug)]
pub struct Rules {
    pub(crate) parent: Scope,
    /// The sources that name their kind.
    pub(crate) sources: Vec<SourceRules>,
    pub(crate) dynamic_sources: Vec<DynamicSourceRules>,
    pub(crate) aggregator: PluginUse,
    pub(crate) ownership: Ownership,
    pub(crate) result_keys: ResultKeys,
    /// The least time between two writes to one parent, unless the second turns a condition from
    /// `True`.
    pub min_interval: Duration,
    /// How long results must have a condition as `True` before it is written as `True`.
    pub settle_for: Duration,
    pub(super) unknown_after: Option<Duration>,
    /// The endpoints that the aggregator may query, by name.
    pub prometheus: BTreeMap<String, EndpointRules>,
    /// What is reported about the owned conditions.
    pub report: Reporting,
    /// What only a Controller has.
    pub controller: Option<ControllerRules>,
}

impl Rules {
    /// Validates a spec. This repeats the CRD's rules, because no server has checked a spec that
    /// comes from a file.
    pub fn new(spec: &AggregationSpec) -> Result<Self, Invalid> {
        Self::with_sources(spec, Vec::new(), Ownership::new(&spec.status))
    }

    /// Puts the spec's own sources after the given ones.
    pub(super) fn with_sources(
        spec: &AggregationSpec,
        mut sources: Vec<SourceRules>,
        ownership: Result<Ownership, Invalid>,
    ) -> Result<Self, Invalid> {
        let parent = Scope::of_parent(&spec.parent)?;
        at_most(32, &spec.sources, "spec.sources")?;
        let mut dynamic_sources = Vec::new();
        for (position, source) in spec.sources.iter().enumerate() {
            check_identity(&spec.sources, position)?;
            if source.kind.is_some() {
                sources.push(SourceRules::new(&spec.sources, position, &parent, &sources)?);
            } else {
                dynamic_sources.push(DynamicSourceRules::new(source, position, &parent)?);
            }
        }
        let duration = |given: &Option<tributary_api::Duration>, field: &str| {
            given.as_ref().map(|text| text.parse()).transpose().at(format!("spec.status.{field}"))
        };
        let aggregator = builtin::with_source_kinds(&spec.plugin, &spec.sources);
        Ok(Self {
            parent,
            sources,
            dynamic_sources,
            aggregator: PluginUse::new(&aggregator, "spec.plugin".to_owned())?,
            ownership: ownership?,
            result_keys: ResultKeys::of(&spec.plugin),
            min_interval: duration(&spec.status.min_interval, "minInterval")?
                .unwrap_or(MIN_INTERVAL),
            settle_for: duration(&spec.status.settle_for, "settleFor")?.unwrap_or_default(),
            unknown_after: duration(&spec.status.unknown_after, "unknownAfter")?,
            prometheus: prometheus::endpoints(&spec.prometheus)?,
            report: spec.report.unwrap_or_default(),
            controller: None,
        })
    }

    /// Returns rules with only the parent, the conditions and `unknownAfter` of an invalid spec, if
    /// those parts are valid. They are enough to turn the conditions `Unknown`.
    pub fn conditions_only(spec: AggregationSpec) -> Option<Self> {
        let status = tributary_api::Owned {
            fields: Vec::new(),
            min_interval: None,
            settle_for: None,
            ..spec.status
        };
        let bare = AggregationSpec { sources: Vec::new(), prometheus: Vec::new(), status, ..spec };
        let plugin =
            PluginRef { builtin: None, name: Some(String::new()), limits: None, ..bare.plugin };
        Self::new(&AggregationSpec { plugin, ..bare }).ok()
    }

    /// The same rules without the owned fields that hold no condition, so that those need no cache.
    pub fn without_fields(mut self) -> Self {
        self.ownership.retain_conditions();
        self
    }

    /// Returns rules that say only which objects are parents and what is owned on them, whatever is
    /// wrong with the rest of the spec. If the owned fields are invalid, only the conditions count.
    pub fn owned_only(spec: &Value) -> Option<Self> {
        let pick = |section: &str, keys: &[&str]| -> Map<String, Value> {
            let entry = |key: &&str| Some(((*key).to_owned(), spec[section].get(key)?.clone()));
            keys.iter().filter_map(entry).collect()
        };
        let owning = |keys: &[&str]| {
            let bare = json!({
                "parent": pick("parent", &["apiVersion", "kind", "namespaces", "selector"]),
                "plugin": {"name": ""},
                "status": pick("status", keys),
            });
            Self::new(&serde_json::from_value(bare).ok()?).ok()
        };
        owning(&["fields", "conditions"]).or_else(|| owning(&["conditions"]))
    }

    /// Whether any condition is owned, by its type or as part of a field.
    pub fn owns_conditions(&self) -> bool {
        !self.ownership.conditions.is_empty() || self.ownership.owns_all_conditions()
    }

    /// How long reconciles may fail for this reason before a parent's conditions turn `Unknown`.
    pub fn unknown_after(&self, reason: Reason) -> Duration {
        let default = if reason.is_lasting() { UNKNOWN_AFTER_FAULT } else { UNKNOWN_AFTER_OUTAGE };
        self.unknown_after.unwrap_or(default)
    }

    /// Whether the aggregator is the built-in `health`.
    pub fn judges_health(&self) -> bool {
        self.aggregator.is_health()
    }

    /// The parents' kind.
    pub fn parent_kind(&self) -> &Kind {
        &self.parent.kind
    }

    /// Whether the spec is an Aggregation's or a Controller's.
    pub fn resource_kind(&self) -> ServedKind {
        if self.controller.is_some() { ServedKind::Controller } else { ServedKind::Aggregation }
    }

    /// The interface through which the parents are computed.
    pub fn export(&self) -> Export {
        if self.controller.is_some() { Export::Reconcile } else { Export::Aggregate }
    }

    /// The kinds of a Controller's children, which are the first of the sources.
    pub fn children(&self) -> &[ChildRules] {
        self.controller.as_ref().map_or(&[], |controller| &controller.children)
    }

    /// The names of the sources that a plugin may read through the `cache` import.
    pub(crate) fn source_names(&self) -> Vec<String> {
        let named = self.sources.iter().skip(self.children().len()).map(|source| &source.name);
        named.chain(self.dynamic_sources.iter().map(|source| &source.name)).cloned().collect()
    }

    /// Whether any source has `anyKind` or `inventory`.
    pub fn has_dynamic_sources(&self) -> bool {
        !self.dynamic_sources.is_empty()
    }

    /// Whether `health` judges any children, as the aggregator or as a transform.
    pub fn uses_health(&self) -> bool {
        self.plugins().any(PluginName::is_health)
    }

    /// The kinds that sources name, in order.
    pub fn source_kinds(&self) -> impl Iterator<Item = &Kind> {
        self.sources.iter().map(|source| &source.scope.kind)
    }

    /// Whether any source reads member clusters.
    pub fn reads_members(&self) -> bool {
        let dynamic = self.dynamic_sources.iter().map(|source| &source.placement);
        let mut placements = self.sources.iter().map(|source| &source.placement).chain(dynamic);
        placements.any(|placement| placement.clusters.is_some())
    }

    /// Whether the parents can be computed while this kind is not installed.
    pub fn can_do_without(&self, kind: &Kind) -> bool {
        self.parent.kind != *kind
            && self.sources.iter().all(|source| source.optional || source.scope.kind != *kind)
    }

    /// The plugins that the spec uses. One that is used twice is listed twice.
    pub fn plugins(&self) -> impl Iterator<Item = &PluginName> {
        let scopes = self.sources.iter().map(|source| &source.scope).chain([&self.parent]);
        let transforms = scopes.flat_map(|scope| &scope.transforms);
        let dynamic = self.dynamic_sources.iter().flat_map(|source| &source.scope.transforms);
        let health = self.controller.iter().map(|controller| &controller.health);
        transforms.chain(dynamic).chain([&self.aggregator]).chain(health).map(|used| &used.name)
    }
}
