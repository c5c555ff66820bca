//! Loads the manifests and plugins of the folder under test, and adapts a definition to a case.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::bail;
use serde_json::json;
use tributary_api::{AggregationSpec, PluginRef, PluginSpec};
use tributary_client::Resource;
use tributary_manifests::{Document, Error};
use tributary_reconcile::{
    HealthRules, Invalid, PieceSizes, Plan, PlanError, PluginUse, Reason, Rules, WatchedKinds,
    suggest,
};

use super::case::{AggregateInput, Case, Task};
use super::observer::Observer;
use crate::definitions::{self, Definition, Validated, by_name, is_plugin_used, locate, own_kind};
use crate::documents::{self, has_kind};
use crate::error::{BadInput, did_you_mean};
use crate::health_rules;
use crate::hooks::Hook;
use crate::loader::Plugins;

pub(super) struct Project {
    definitions: Vec<Definition>,
    plugins: Plugins,
    health_rules: HealthRules,
    pub(super) crds: Vec<Document>,
    /// The files of the Plugins that are in use.
    pub(super) components: BTreeSet<PathBuf>,
}

/// An Aggregation or a Controller, with the config that one case gives it.
pub(super) struct Setup<'a> {
    plugins: &'a Plugins,
    manifest: &'a Document,
    pub(super) rules: Rules,
    pub(super) health_rules: &'a HealthRules,
    /// The watch whose transforms are tested: 0 for the parent's, then one for each kind of child and each
    /// source that names its kind, in order.
    pub(super) watch_index: usize,
}

impl Project {
    pub(super) fn open(folder: &Path) -> anyhow::Result<Self> {
        let documents = tributary_manifests::read_project(folder)?;
        if documents.is_empty() {
            let cause =
                "there are no manifests; put an Aggregation or a Controller in manifest.yaml";
            bail!(BadInput(format!("{}: {cause}", folder.display())));
        }
        let validated = definitions::validate(&documents)?;
        if validated.is_empty() {
            bail!(definitions::none_of("Aggregation or Controller"));
        }
        let components = component_files(&documents, &validated)?;
        let crds =
            documents.iter().filter(|document| document.kind() == "CustomResourceDefinition");
        Ok(Self {
            plugins: Plugins::load(&documents, &validated)?,
            health_rules: health_rules::read(&documents, None)?,
            definitions: Definition::all(&documents)?,
            crds: crds.cloned().collect(),
            components,
        })
    }

    pub(super) fn setup(&self, case: &Case) -> Result<Setup<'_>, Error> {
        let written = self.definition(case)?;
        let (manifest, mut adapted) = (&written.document, written.clone());
        let (watch_index, plugin) = match &case.task {
            Task::Aggregate(_) => (0, Some(&mut adapted.spec.plugin)),
            Task::Transform { object, source } => {
                // Without members, each source has exactly one watch, so its index is known.
                for source in &mut adapted.spec.sources {
                    source.clusters = None;
                    source.clusters_from = None;
                }
                let rules = adapted.rules()?;
                name_kind(&mut adapted.spec, &rules, object);
                let (index, transforms) = chain(&mut adapted, case, object, source.as_deref())?;
                // The watches of children come before those of the sources.
                let skipped = if index == 0 { 0 } else { rules.children().len() };
                (index + skipped, under_test(transforms))
            }
        };
        if let Some(config) = &case.config {
            let unclear = "it could be meant for any of several transforms";
            plugin.ok_or_else(|| case.document.error_at("config", unclear))?.config =
                config.clone();
        }
        let rules = adapted.rules()?;
        if let Task::Aggregate(input) = &case.task {
            check_kinds(input, &rules)?;
        }
        if rules.controller.is_none() {
            case.expect.refuse_children(&case.document)?;
        }
        Ok(Setup {
            plugins: &self.plugins,
            manifest,
            rules,
            health_rules: &self.health_rules,
            watch_index,
        })
    }

    /// Finds the Aggregation or the Controller that a case names, or else the only one.
    fn definition(&self, case: &Case) -> Result<&Definition, Error> {
        let (kind, name) = match (&case.aggregation, &case.controller, &self.definitions[..]) {
            (Some(name), ..) => ("Aggregation", Some(name)),
            (_, Some(name), _) => ("Controller", Some(name)),
            (.., [only]) => return Ok(only),
            (.., all) => (all.first().map_or("Aggregation", |first| first.document.kind()), None),
        };
        let (of_kind, others): (Vec<_>, Vec<_>) =
            self.definitions.iter().partition(|one| one.document.kind() == kind);
        if let Some(found) = of_kind.iter().find(|one| Some(&one.name) == name) {
            return Ok(found);
        }
        let names: Vec<_> = of_kind.iter().map(|one| one.name.as_str()).collect();
        let mut cause = match name {
            Some(name) => format!("there is none named {name}{}", did_you_mean(name, names)),
            None => format!("it is missing; name one of {}", names.join(", ")),
        };
        if let Some(other) = others.iter().find(|one| name.is_none_or(|name| one.name == *name)) {
            let field = other.document.kind().to_lowercase();
            cause += &format!("; or write `{field}: {}`", other.name);
        }
        Err(case.document.error_at(&kind.to_lowercase(), cause))
    }
}

impl Setup<'_> {
    /// Makes a plan, which calls every `check`. The inner error is a plugin's, which a case may
    /// expect.
    pub(super) fn plan(
        &self,
        observer: &Observer,
        sizes: PieceSizes,
    ) -> anyhow::Result<Result<Arc<Plan>, Invalid>> {
        let resolve =
            |used: &PluginUse| self.plugins.get(used).map(|plugin| observer.clone().wrap(plugin));
        match Plan::with_health_rules(self.rules.clone(), &resolve, self.health_rules) {
            Ok(plan) => Ok(Ok(Arc::new(plan.with_piece_sizes(sizes)))),
            Err(PlanError { reason: Reason::ConfigRejected | Reason::PluginFailed, invalid }) => {
                Ok(Err(invalid))
            }
            Err(PlanError { invalid, .. }) => Err(locate(self.manifest)(invalid).into()),
        }
    }
}

/// Returns the files of the Plugins that are in use. If one does not exist yet, the error tells the
/// user to build it.
fn component_files(
    documents: &[Document],
    aggregations: &[Validated],
) -> Result<BTreeSet<PathBuf>, Error> {
    let mut files = BTreeSet::new();
    for (name, (manifest, spec)) in by_name::<PluginSpec>(documents, "Plugin")? {
        let mut rules = documents.iter().filter(|one| has_kind(one, &own_kind("HealthRule")));
        let is_used = is_plugin_used(aggregations, name)
            || rules.any(|rule| health_rules::plugin_name(rule) == Some(name));
        let Some(file) = spec.source.file.filter(|_| is_used) else { continue };
        let file = manifest.folder().join(file);
        if !file.exists() {
            let cause = format!("there is no {}; run `tributary plugin build`", file.display());
            return Err(manifest.error_at("spec.source.file", cause));
        }
        files.insert(file);
    }
    Ok(files)
}

/// Rejects an object of a kind that the Aggregation does not name. It would be ignored, and the
/// case could pass without it.
fn check_kinds(input: &AggregateInput, rules: &Rules) -> Result<(), Error> {
    let (parent, resource) = (rules.parent_kind(), rules.resource_kind());
    if !has_kind(&input.parent, parent) {
        let cause = format!("the {resource}'s parents are of the kind {parent}");
        return Err(input.parent.error_at("", cause));
    }
    if let Some(rule) = input.all_objects().find(|one| has_kind(one, &own_kind("HealthRule"))) {
        return Err(rule.error_at(
            "",
            format!("a HealthRule belongs beside the {resource}, and not in a case"),
        ));
    }
    let kinds: BTreeSet<_> = rules.source_kinds().chain([parent]).collect();
    let is_stray = |object: &&Document| {
        object.kind() != "CustomResourceDefinition"
            && !kinds.iter().any(|kind| has_kind(object, kind))
            && !rules.watched_dynamic_sources().any(|source| may_read(source, object))
    };
    let Some(stray) = input.all_objects().find(is_stray) else { return Ok(()) };
    let (kind, version) = (stray.kind(), stray.api_version());
    let near = suggest(kind, kinds.iter().map(|known| known.kind.as_str()));
    let hint = match kinds.iter().find(|known| Some(known.kind.as_str()) == near) {
        Some(meant) => format!("did you mean {meant}?"),
        None if rules.has_dynamic_sources() => "`anyKind` leaves this kind out".to_owned(),
        None => {
            let all: Vec<_> = kinds.iter().map(ToString::to_string).collect();
            format!("expected one of {}", all.join(", "))
        }
    };
    Err(stray.error_at("", format!("the {resource} does not name {kind} ({version}); {hint}")))
}

fn may_read(source: WatchedKinds, object: &Document) -> bool {
    source
        .kinds
        .is_none_or(|kinds| kinds.covers(&Resource::namespaced(documents::kind(object), "")))
}

/// Makes each dynamic source whose transforms could get this object a source of the object's kind,
/// so that it has a watch.
fn name_kind(spec: &mut AggregationSpec, rules: &Rules, object: &Document) {
    for dynamic in rules.watched_dynamic_sources().filter(|source| may_read(*source, object)) {
        let source = spec.sources.iter_mut().find(|source| source.name == dynamic.name);
        let Some(source) = source.filter(|source| !source.transforms.is_empty()) else { continue };
        source.api_version = Some(object.api_version().to_owned());
        source.kind = Some(object.kind().to_owned());
        source.any_kind = None;
        if source.inventory.take().is_some() {
            source.r#match = serde_json::from_value(json!({"by": "All"})).ok();
        }
    }
}

/// Returns the index of the watch that an object belongs to, and the transforms of that watch.
fn chain<'a>(
    Definition { spec, document, .. }: &'a mut Definition,
    case: &Case,
    object: &Document,
    source: Option<&str>,
) -> Result<(usize, &'a mut Vec<PluginRef>), Error> {
    let is_kind = |api_version: &str, kind: &str| {
        (api_version, kind) == (object.api_version(), object.kind())
    };
    let parent = &mut spec.parent;
    let parent = (None, is_kind(&parent.api_version, &parent.kind), &mut parent.transforms);
    let sources = spec.sources.iter_mut().filter(|source| source.kind.is_some()).map(|source| {
        let kind = source.api_version.as_deref().zip(source.kind.as_deref());
        let fits = kind.is_some_and(|(api_version, kind)| is_kind(api_version, kind));
        (Some(&*source.name), fits, &mut source.transforms)
    });
    let mut found: Vec<_> = [parent].into_iter().chain(sources).enumerate().collect();
    found.retain(|(_, (name, fits, transforms))| {
        *fits && !transforms.is_empty() && source.is_none_or(|_| *name == source)
    });
    let names: Vec<_> = found.iter().filter_map(|(_, (name, ..))| *name).collect();
    let kind = format!("{} ({})", object.kind(), object.api_version());
    let (field, cause) = match (found.into_iter().next(), source) {
        (Some((at, (name, _, transforms))), _) if name.is_none() || names.len() == 1 => {
            return Ok((at, transforms));
        }
        (Some(_), _) => ("source", format!("it is missing; name one of {}", names.join(", "))),
        (None, Some(name)) => ("source", format!("no source {name} has transforms for {kind}")),
        (None, None) => {
            ("transform", format!("the {} has no transforms for {kind}", document.kind()))
        }
    };
    Err(case.document.error_at(field, cause))
}

/// Returns the only transform of a chain, or else the only one that is not built in.
fn under_test(chain: &mut [PluginRef]) -> Option<&mut PluginRef> {
    let is_alone = chain.len() == 1;
    let mut own = chain.iter_mut().filter(|transform| is_alone || transform.builtin.is_none());
    own.next().filter(|_| own.next().is_none())
}
