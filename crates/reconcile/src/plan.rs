//! Turns rules into a plan: what to cache of each kind, and how to match it.

use std::collections::BTreeMap;
use std::sync::Arc;

use tributary_cache::{Entry, WatchSpec};
use tributary_client::Kind;
use tributary_json::Capture;
use tributary_sandbox::Export;

use crate::captures::Captures;
use crate::check::{Checks, PlanError};
use crate::dynamic::DynamicSourcePlan;
use crate::failure::Failure;
use crate::health_rule::HealthRules;
use crate::matching::Join;
use crate::parent::DeletionSlots;
use crate::pieces::{PieceSizes, PiecesPlan};
use crate::plugin::{ConfiguredPlugin, Plugin, Resolve};
use crate::rules::{PluginName, Rules, Scope};
use crate::status::Layout;
use crate::watch_template::WatchTemplate;

/// Everything about an Aggregation or a Controller that does not depend on objects.
pub struct Plan {
    pub(crate) rules: Rules,
    pub(crate) aggregator: Result<ConfiguredPlugin, Failure>,
    /// `None` if the aggregator does not export `pieces`. An error says why they cannot be used.
    pub(crate) pieces: Option<Result<PiecesPlan, String>>,
    /// The built-in `health`, which judges a Controller's children.
    pub(crate) health: Option<ConfiguredPlugin>,
    pub(crate) layout: Layout,
    /// Where a Controller's parent holds what decides about deletions.
    pub(crate) deletion_slots: Option<DeletionSlots>,
    pub(crate) parents: WatchSpec,
    /// One for each of the rules' sources, in the same order.
    pub(crate) sources: Vec<SourcePlan>,
    /// One for each of the rules' dynamic sources, in the same order.
    pub(crate) dynamic_sources: Vec<DynamicSourcePlan>,
    identities: BTreeMap<PluginName, String>,
    warnings: Vec<String>,
}

/// What is cached of one source, and how it is matched.
pub(crate) struct SourcePlan {
    pub(crate) watch_spec: WatchSpec,
    pub(crate) join: Join,
    /// The capture slot in which a parent holds the value at the source's `clustersFrom`.
    pub(crate) clusters_from: Option<usize>,
    pub(crate) has_health_rule: bool,
}

impl Plan {
    /// Finds the plugins, and calls their `check` for everything that they will see. It blocks.
    pub fn new(rules: Rules, resolve: Resolve) -> Result<Self, PlanError> {
        Self::with_health_rules(rules, resolve, &HealthRules::default())
    }

    /// Like [`new`](Self::new), and lets a kind's rule judge it wherever `health` would. The kinds
    /// of dynamic sources get their rules later, as they appear.
    pub fn with_health_rules(
        rules: Rules,
        resolve: Resolve,
        health_rules: &HealthRules,
    ) -> Result<Self, PlanError> {
        let aggregator = ConfiguredPlugin::resolve(&rules.aggregator, resolve)?;
        let mut parent_captures = Captures::default();
        let layout = Layout::new(&rules.ownership, &mut parent_captures);
        let controller = rules.controller.as_ref();
        let deletion_slots = controller.map(|_| DeletionSlots::new(&mut parent_captures));
        let health = controller.map(|rules| ConfiguredPlugin::resolve(&rules.health, resolve));
        let health = health.transpose()?;
        let mut captures: Vec<Captures> = Vec::new();
        let mut joins = Vec::new();
        for source in &rules.sources {
            let mut lower = Captures::default();
            let upper = source.via.map_or(&mut parent_captures, |via| &mut captures[via]);
            let join = Join::new(&source.matching, upper, &mut lower);
            let clusters_from = source.placement.from.clone().map(Capture::Value);
            joins.push((join, clusters_from.map(|capture| parent_captures.add(capture))));
            captures.push(lower);
        }

        let mut identities =
            BTreeMap::from([(rules.aggregator.name.clone(), aggregator.plugin.identity())]);
        let mut template = |scope: Scope<()>, source: Option<&String>, Captures(captures)| {
            let mut transforms = Vec::new();
            for used in &scope.transforms {
                let transform = ConfiguredPlugin::resolve(used, resolve)?;
                identities.insert(used.name.clone(), transform.plugin.identity());
                transforms.push(transform);
            }
            let (source, aggregator) = (source.cloned(), Some(aggregator.clone()));
            let template =
                WatchTemplate { export: rules.export(), ..WatchTemplate::new(scope, captures) };
            Ok::<_, PlanError>(WatchTemplate { source, transforms, aggregator, ..template })
        };
        let mut dynamic_sources = Vec::new();
        for source in &rules.dynamic_sources {
            let template = template(source.scope.clone(), Some(&source.name), Captures::default())?;
            dynamic_sources.push(DynamicSourcePlan::new(source, template, &mut parent_captures));
        }
        let mut checks = Checks::new(rules.source_names());
        let parents = template(rules.parent.without_kind(), None, parent_captures)?;
        let parents = parents.for_kind(rules.parent_kind(), None, &mut checks)?;
        let mut sources = Vec::new();
        let planned = captures.into_iter().zip(joins);
        for (source, (captures, (join, clusters_from))) in rules.sources.iter().zip(planned) {
            let template = template(source.scope.without_kind(), Some(&source.name), captures)?;
            let kind = &source.scope.kind;
            let rule = health_rules.find(kind);
            let watch_spec = match &health {
                Some(health) if sources.len() < rules.children().len() => {
                    template.for_children((rules.parent_kind(), kind), health, rule, &mut checks)?
                }
                _ => template.for_kind(kind, rule, &mut checks)?,
            };
            let has_health_rule = rule.is_some();
            sources.push(SourcePlan { watch_spec, join, clusters_from, has_health_rule });
        }
        checks.warnings.extend(controller.and_then(|controller| controller.warning.clone()));
        let has_pieces = controller.is_none() && aggregator.plugin.has_pieces();
        let pieces = has_pieces.then(|| PiecesPlan::new(&rules, &aggregator));
        Ok(Self {
            pieces: pieces.transpose()?,
            aggregator: Ok(aggregator),
            health,
            layout,
            deletion_slots,
            parents,
            sources,
            dynamic_sources,
            identities,
            warnings: checks.warnings,
            rules,
        })
    }

    /// Creates a plan that watches only the parents, and fails each reconcile with `why`. It lets
    /// the conditions of an Aggregation that cannot run turn `Unknown`.
    pub fn blocked(mut rules: Rules, why: Failure) -> Result<Self, PlanError> {
        rules.parent.fields = None;
        Self::parents_only(rules, why)
    }

    /// Creates a plan that caches the parents' `fields`, and has neither sources nor an aggregator.
    pub(crate) fn parents_only(mut rules: Rules, why: Failure) -> Result<Self, PlanError> {
        rules.sources.clear();
        rules.dynamic_sources.clear();
        let mut captures = Captures::default();
        let layout = Layout::new(&rules.ownership, &mut captures);
        let deletion_slots = rules.controller.as_ref().map(|_| DeletionSlots::new(&mut captures));
        let template = WatchTemplate::new(rules.parent.without_kind(), captures.0);
        let fields = rules.parent.fields.clone().unwrap_or_default();
        Ok(Self {
            aggregator: Err(why),
            pieces: None,
            health: None,
            layout,
            deletion_slots,
            parents: template.showing(rules.parent_kind(), fields)?,
            sources: Vec::new(),
            dynamic_sources: Vec::new(),
            identities: BTreeMap::new(),
            warnings: Vec::new(),
            rules,
        })
    }

    /// Divides parents' children otherwise than the operator does, so that small tests have pieces.
    pub fn with_piece_sizes(mut self, sizes: PieceSizes) -> Self {
        self.pieces.iter_mut().flatten().for_each(|pieces| pieces.sizes = sizes);
        self
    }

    /// Whether large parents are computed in pieces.
    pub fn has_pieces(&self) -> bool {
        self.pieces().is_some()
    }

    pub(crate) fn pieces(&self) -> Option<&PiecesPlan> {
        self.pieces.as_ref()?.as_ref().ok()
    }

    /// The digest of the component that the plan uses for this plugin.
    pub fn digest(&self, plugin: &PluginName) -> Option<&str> {
        self.identities.get(plugin)?.split(' ').next()
    }

    /// The watch specs of the parents, and then of each source.
    pub fn watch_specs(&self) -> impl Iterator<Item = &WatchSpec> {
        [&self.parents].into_iter().chain(self.sources.iter().map(|source| &source.watch_spec))
    }

    /// Whether a source needs to know if this kind's schema has a status.
    pub fn needs_schema(&self, kind: &Kind) -> bool {
        let mut projections = self.sources.iter().map(|source| &source.watch_spec.projection);
        projections.any(|projection| projection.kind() == kind && projection.needs_schema())
    }

    /// The values in a parent that decide which children it has: its side of each match, the
    /// clusters that it names, and for a Controller whether it is being deleted.
    pub(crate) fn match_keys(&self, parent: &Entry) -> Vec<Vec<String>> {
        let sources = self.sources.iter().zip(&self.rules.sources);
        let direct = sources.filter(|(_, source)| source.via.is_none());
        let keys = direct.map(|(plan, _)| plan.join.upper_keys(parent));
        let placements = self.sources.iter().filter_map(|source| source.clusters_from);
        let placements = placements.map(|slot| parent.captured(slot).map(str::to_owned).collect());
        let dynamic = self.dynamic_sources.iter().map(|source| source.match_keys(parent));
        let deletion = self.deletion_slots.iter().flat_map(|slots| slots.values(parent));
        keys.chain(placements).chain(dynamic).chain(deletion).collect()
    }

    /// Whether a child's event may reach one of these versions of a parent and not the other.
    pub fn may_match_differently(&self, old: &Entry, new: &Entry) -> bool {
        old.is_omitted() != new.is_omitted() || self.match_keys(old) != self.match_keys(new)
    }

    /// The warnings that the plugins logged about their configs.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The rules that the plan was made from.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }
}

impl Rules {
    /// Calls one plugin's `check` as a plan would, wherever these rules use it. It blocks.
    pub fn check_plugin(
        &self,
        name: &PluginName,
        plugin: Arc<dyn Plugin>,
    ) -> Result<(), PlanError> {
        let mut checks = Checks::new(self.source_names());
        let sources = self.sources.iter().map(|source| (&source.scope, Some(&source.name)));
        for (scope, source) in [(&self.parent, None)].into_iter().chain(sources) {
            let template = WatchTemplate::new(scope.without_kind(), Vec::new());
            let template = WatchTemplate { source: source.cloned(), ..template };
            let transforms = scope.transforms.iter().map(|used| (used, Export::Transform));
            let uses = transforms.chain([(&self.aggregator, self.export())]).enumerate();
            for (index, (used, export)) in uses.filter(|(_, (used, _))| used.name == *name) {
                let configured = ConfiguredPlugin::new(used, plugin.clone());
                let needs = checks.run(&configured, export, &template.subject(&scope.kind))?;
                // Only the first plugin to read an object decides which fields are cached.
                if index == 0 && scope.fields.is_none() {
                    template.showing(&scope.kind, needs)?;
                }
            }
        }
        if self.aggregator.name == *name && self.controller.is_none() && plugin.has_pieces() {
            _ = PiecesPlan::new(self, &ConfiguredPlugin::new(&self.aggregator, plugin))?;
        }
        Ok(())
    }
}
