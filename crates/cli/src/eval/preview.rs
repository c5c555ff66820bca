//! `eval --live`: fetches a cluster's objects, and lays the files over them.
//!
//! An Aggregation or a Controller is evaluated only if everything that it reads in the operator's cluster could be
//! fetched. Any other is reported, and keeps its claim on the fields that it owns.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, anyhow, ensure};
use tributary_api::PluginSpec;
use tributary_client::{Key, Kind, Resource, Selector, WrongVersion};
use tributary_manifests::{Document, Error};
use tributary_reconcile::{Claim, HealthRules, Member, Rules, Watched, check_namespace};

use super::args::Args;
use super::conflicts;
use super::evaluation::Evaluation;
use super::trials::Trials;
use crate::cluster::kinds::crd;
use crate::cluster::{FetchedObjects, Forbidden, OperatorCluster};
use crate::console::{escape, say};
use crate::definitions::{self, Definition, by_name, check_type, own_kind, plugin_names, title};
use crate::documents::{self, has_kind};
use crate::health_rules;
use crate::loader::Aggregation;
use crate::offline::{self, Members, OfflineCluster};
use crate::prometheus::Endpoints;
use crate::rollups::{PLAN, Rollup, Rollups};

struct Preview<'a> {
    operator: OperatorCluster<'a>,
    files: &'a [Document],
    /// If set, only the parents in this namespace are computed.
    only_namespace: Option<&'a str>,
    fetched: FetchedObjects,
    endpoints: Endpoints,
    unevaluated_claims: BTreeMap<String, Vec<Claim>>,
    /// The MemberClusters of the cluster and the files, which are listed when first needed.
    members: Option<BTreeMap<String, Document>>,
    /// The HealthRules of the cluster and the files, which are read when first needed.
    health_rules: Option<HealthRules>,
    is_incomplete: bool,
}

/// Which of the cluster's Aggregations, Controllers and Rollups are evaluated beside those of the files.
struct Selection<'a> {
    /// All of them are, if the files have no Aggregation, Controller, Rollup or Plugin.
    takes_all: bool,
    /// Those that use one of these Plugins of the files are.
    plugins: BTreeSet<&'a str>,
    /// Those that use `health` are, if a HealthRule uses one of those Plugins.
    takes_health: bool,
    has_rollups: bool,
}

pub(super) fn prepare(args: &Args, files: &[Document]) -> anyhow::Result<Evaluation> {
    files.iter().try_for_each(check_type)?;
    let mut preview = Preview {
        operator: OperatorCluster::open(&args.cluster, &args.operator, files)?,
        files,
        only_namespace: args.namespace.as_deref(),
        fetched: FetchedObjects::default(),
        endpoints: Endpoints::default(),
        unevaluated_claims: BTreeMap::new(),
        members: None,
        health_rules: None,
        is_incomplete: false,
    };
    // An invalid rule in the files is bad input, whether or not anything uses it.
    if files.iter().any(|file| has_kind(file, &own_kind("HealthRule"))) {
        preview.health_rules()?;
    }
    let given_rollups = Rollup::in_files(files, preview.default_namespace())?;
    let selection = preview.selection(!given_rollups.is_empty())?;
    let aggregations = preview.aggregations(&selection)?;
    let rollups = preview.rollups(given_rollups, &selection)?;
    let mut rules: Vec<_> = aggregations.iter().map(Aggregation::rules).collect();
    rules.extend(rollups.as_ref().map(|_| PLAN.0.rules()));
    let fetched = std::mem::take(&mut preview.fetched);
    let cluster =
        OfflineCluster::overlay(fetched, files.to_vec(), &rules, preview.default_namespace())?;

    let declared = preview.members.take().unwrap_or_default();
    let mut members = Members::declared(&declared.values().cloned().collect::<Vec<_>>())?;
    for member in members.list().iter().filter(|member| !args.members.gives(&member.name)) {
        match preview.read_member(member, &declared[&member.name], &aggregations, &cluster) {
            Ok(fetched) => {
                let objects = OfflineCluster::overlay(fetched, Vec::new(), &rules, "default")?;
                members.entry(&member.name).objects = Some(objects);
            }
            Err(error) => preview.report_error(error.context(format!("member {}", member.name))),
        }
    }
    args.members.apply(&mut members, &cluster)?;
    Ok(Evaluation {
        aggregations,
        rollups,
        unevaluated_claims: preview.unevaluated_claims,
        cluster,
        members,
        endpoints: Some(preview.endpoints),
        only_namespace: args.namespace.clone(),
        is_incomplete: preview.is_incomplete,
        trials: Some(Trials::new(preview.operator.reader, files)),
    })
}

impl<'a> Preview<'a> {
    fn selection(&self, has_rollups: bool) -> anyhow::Result<Selection<'a>> {
        let has_aggregations = !Definition::all(self.files)?.is_empty();
        let plugins: BTreeSet<_> =
            by_name::<PluginSpec>(self.files, "Plugin")?.into_keys().collect();
        let kind = own_kind("HealthRule");
        // A failure is reported when the rules themselves are read.
        let stored = (!plugins.is_empty()).then(|| self.operator.list(&kind).unwrap_or_default());
        let given = self.files.iter().filter(|file| has_kind(file, &kind));
        let mut used = stored.iter().flatten().chain(given).filter_map(health_rules::plugin_name);
        Ok(Selection {
            takes_all: !has_aggregations && !has_rollups && plugins.is_empty(),
            takes_health: used.any(|name| plugins.contains(name)),
            plugins,
            has_rollups,
        })
    }

    fn health_rules(&mut self) -> anyhow::Result<HealthRules> {
        if self.health_rules.is_none() {
            self.health_rules = Some(health_rules::read(self.files, Some(&self.operator))?);
        }
        Ok(self.health_rules.clone().unwrap_or_default())
    }

    /// Loads the `given` Rollups of the files, and the selected ones of the cluster.
    fn rollups(
        &mut self,
        mut given: Vec<Rollup>,
        selection: &Selection,
    ) -> anyhow::Result<Option<Rollups>> {
        let (kind, mut stored) = (own_kind("Rollup"), Vec::new());
        let is_previewed = |rollup: &Rollup| {
            let is_inside = self.only_namespace.is_none_or(|only| only == rollup.namespace());
            if !is_inside {
                say!(
                    "note: Rollup {} is outside the namespace of -n",
                    escape(&rollup.key.to_string())
                );
            }
            is_inside
        };
        given.retain(is_previewed);
        for rollup in &given {
            stored.extend(self.operator.reader.get(&kind, &rollup.key)?);
        }
        let mut all = given;
        for document in self.list_rollups(selection)? {
            let plugin = &document.value["spec"]["plugin"];
            let is_selected = match plugin["name"].as_str() {
                _ if selection.takes_all => true,
                Some(name) => selection.plugins.contains(name),
                None => {
                    selection.takes_health && (plugin.is_null() || plugin["builtin"] == "health")
                }
            };
            let key = documents::stored_key(&document);
            if !is_selected || all.iter().any(|rollup| rollup.is_from_files && rollup.key == key) {
                continue;
            }
            match Rollup::stored(&document) {
                Ok(rollup) => all.push(rollup),
                Err(error) => self.report_error(anyhow!("Rollup {key} is left out: {error}")),
            }
            stored.push(document);
        }
        if all.is_empty() {
            return Ok(None);
        }

        if let Some(resource) = self.operator.reader.discover(&kind)? {
            let objects = stored.into_iter().map(|one| (documents::stored_key(&one), one));
            self.fetched.add_kind(resource).objects.extend(objects);
        }
        self.fetched.any_kind = Some(self.operator.reader.any_kind()?);
        say!(
            "note: Rollups are computed with your rights, and not with those of their ServiceAccounts"
        );
        let health_rules = self.health_rules()?;
        Rollups::load(all, health_rules, self.files, Some(&self.operator)).map(Some)
    }

    /// Lists the cluster's Rollups, unless none of them could be selected.
    fn list_rollups(&self, selection: &Selection) -> anyhow::Result<Vec<Document>> {
        let reader = &self.operator.reader;
        if !selection.takes_all && selection.plugins.is_empty() {
            return Ok(Vec::new());
        }
        let Some(resource) = reader.discover(&own_kind("Rollup"))? else { return Ok(Vec::new()) };
        match reader.list(&resource, &BTreeSet::new(), self.only_namespace, &Selector::default()) {
            Err(error) if error.is::<Forbidden>() => {
                say!("note: the cluster's Rollups are left out: {error:#}");
                Ok(Vec::new())
            }
            listed => listed,
        }
    }

    /// Loads the files' Aggregations and Controllers, and the selected ones of the cluster.
    fn aggregations(&mut self, selection: &Selection) -> anyhow::Result<Vec<Aggregation>> {
        let given = Definition::all(self.files)?.into_iter();
        let given: BTreeMap<_, _> = given.map(|one| (title(&one.document), one.document)).collect();
        let &Selection { takes_all, ref plugins, takes_health, has_rollups } = selection;
        // Whoever previews only Rollups need not be allowed to list Aggregations.
        if given.is_empty() && plugins.is_empty() && has_rollups {
            return Ok(Vec::new());
        }

        let (mut chosen, mut claims, mut attempts) = (Vec::new(), Vec::new(), 0);
        for document in self.oldest_first(&given)? {
            let (name, title) = (document.name().unwrap_or_default(), title(&document));
            let rules = definitions::rules(&document);
            let uses_a_plugin = |rules: &Rules| {
                !plugin_names(rules).is_disjoint(plugins) || takes_health && rules.uses_health()
            };
            let claim = rules.as_ref().ok().map(|rules| rules.claim(name));
            if takes_all || given.contains_key(&title) || rules.as_ref().is_ok_and(uses_a_plugin) {
                attempts += 1;
                match rules.and_then(|rules| self.load(&document, &rules)) {
                    Ok(None) => {}
                    Ok(Some(loaded)) => {
                        self.unevaluated_claims.insert(title, claims.clone());
                        chosen.push(loaded);
                        continue;
                    }
                    Err(error) if given.contains_key(&title) && error.is::<Error>() => {
                        return Err(error);
                    }
                    Err(error) => self.report_error(error.context(format!("{title} is left out"))),
                }
            }
            claims.extend(claim);
        }
        if attempts == 0 {
            let which = if takes_all { "" } else { " that uses a Plugin of the input" };
            say!("note: the cluster has no Aggregation or Controller{which}");
        }
        Ok(chosen)
    }

    /// Returns every Aggregation and Controller, oldest first. One that the files replace keeps its age.
    fn oldest_first(&self, given: &BTreeMap<String, Document>) -> anyhow::Result<Vec<Document>> {
        let mut all = match self.operator.definitions() {
            Err(error) if !given.is_empty() => {
                say!("warning: conflicts with the cluster's Aggregations go unchecked: {error:#}");
                Vec::new()
            }
            listed => listed?,
        };
        conflicts::warn(&all, given);
        let mut new = given.clone();
        for applied in &mut all {
            if let Some(changed) = new.remove(&title(applied)) {
                *applied = changed;
            }
        }
        all.extend(new.into_values());
        Ok(all)
    }

    /// Loads an Aggregation, and fetches what it reads in the operator's cluster. Returns `None` if
    /// it does not cover the chosen namespace.
    fn load(&mut self, document: &Document, rules: &Rules) -> anyhow::Result<Option<Aggregation>> {
        let parents = rules.watched_parents();
        let found = self.discover(parents)?;
        let within = self.only_namespace.filter(|_| match &found {
            Some(resource) => resource.namespaced,
            None => offline::discover(parents.kind, self.files, true).resource.namespaced,
        });
        if let Some(only) = within
            && !parents.namespaces.is_empty()
            && !parents.namespaces.contains(only)
        {
            say!("note: {} does not cover namespace {only}", title(document));
            return Ok(None);
        }
        let health_rules =
            if rules.uses_health() { self.health_rules()? } else { HealthRules::default() };
        let documents = self.operator.with_plugins(document, rules)?;
        let loaded = Aggregation::load_all(&documents, &health_rules)?.pop();
        let secrets = self.operator.secrets(rules)?;
        // The error's type is dropped, because an error in the input would end the whole preview.
        self.endpoints.add(rules, &secrets).map_err(|error| anyhow!("{error:#}"))?;

        if rules.controller.is_some() {
            let children = rules.children().iter().map(|children| &children.kind);
            self.fetched.controlled.extend(children.chain([parents.kind]).cloned());
        }
        for watched in [parents].into_iter().chain(rules.watched_sources()) {
            let kind = watched.kind;
            match (self.discover(watched)?, watched.clusters) {
                // Members that come from files take a kind's scope from here.
                (Some(resource), Some(_)) => _ = self.fetched.add_kind(resource),
                (None, Some(_)) => {}
                (None, None) if self.files_define(kind) => {}
                (found, None) => {
                    ensure!(found.is_some() || watched.optional, "{kind} is not installed");
                    found.iter().try_for_each(Resource::check_watchable)?;
                    let replaced =
                        found.map(|resource| self.keys_in_files(&resource)).unwrap_or_default();
                    self.fetched.read(&self.operator.reader, watched, within, &replaced)?;
                }
            }
        }
        if rules.watched_dynamic_sources().any(|source| source.clusters.is_none()) {
            self.fetched.any_kind = Some(self.operator.reader.any_kind()?);
        }
        let needs_schema =
            |kind: &&Kind| loaded.as_ref().is_some_and(|loaded| loaded.plan.needs_schema(kind));
        for kind in rules.source_kinds().filter(needs_schema).chain([parents.kind]) {
            self.fetched.read_schema(&self.operator.reader, kind);
        }
        if rules.reads_members() && self.members.is_none() {
            let kind = own_kind("MemberCluster");
            let given = self.files.iter().filter(|file| has_kind(file, &kind)).cloned();
            let all = self.operator.list(&kind)?.into_iter().chain(given);
            let named = all.map(|member| (member.name().unwrap_or_default().to_owned(), member));
            self.members = Some(named.collect());
        }
        Ok(loaded)
    }

    /// Discovers a kind. A version that the cluster lacks is not an error if the kind is read in
    /// members, or if a CRD in the files would add it. For an optional source, the reconciler
    /// decides.
    fn discover(&self, watched: Watched) -> anyhow::Result<Option<Resource>> {
        let Watched { kind, optional, clusters, .. } = watched;
        let is_excused = || optional || clusters.is_some() || crd(kind, self.files).is_some();
        match self.operator.reader.discover(kind) {
            Err(error) if error.is::<WrongVersion>() && is_excused() => Ok(None),
            found => found,
        }
    }

    /// Returns the namespace of the files' objects that name none.
    fn default_namespace(&self) -> &str {
        self.only_namespace.unwrap_or(&self.operator.reader.namespace)
    }

    /// Returns the keys of the files' objects of one kind. Objects without a valid key are rejected
    /// later.
    fn keys_in_files(&self, resource: &Resource) -> Vec<Key> {
        let key = |object: &Document| {
            let namespace = documents::namespace(object).unwrap_or(self.default_namespace());
            check_namespace(namespace).ok()?;
            Some(documents::key(resource, namespace, object.name()?))
        };
        self.files.iter().filter(|file| has_kind(file, &resource.kind)).filter_map(key).collect()
    }

    fn files_define(&self, kind: &Kind) -> bool {
        crd(kind, self.files).is_some() || self.files.iter().any(|file| has_kind(file, kind))
    }

    /// Fetches what the Aggregations read in a member. It connects only if a source selects the
    /// member.
    fn read_member(
        &self,
        member: &Member,
        manifest: &Document,
        aggregations: &[Aggregation],
        local: &OfflineCluster,
    ) -> anyhow::Result<FetchedObjects> {
        let selects = |clusters: Option<&Selector>| {
            clusters.is_some_and(|selector| selector.matches(&member.labels))
        };
        let all_rules = || aggregations.iter().map(Aggregation::rules);
        let reads_any_kind =
            all_rules().flat_map(Rules::watched_dynamic_sources).any(|one| selects(one.clusters));
        let mut fetched = FetchedObjects::default();
        if !reads_any_kind
            && !all_rules().flat_map(Rules::watched_sources).any(|one| selects(one.clusters))
        {
            return Ok(fetched);
        }
        let cluster = &self.operator.connect(manifest).context("cannot connect")?;
        fetched.any_kind = reads_any_kind.then(|| cluster.any_kind()).transpose()?;
        for Aggregation { plan, .. } in aggregations {
            let rules = plan.rules();
            let is_namespaced = local.resource(rules.parent_kind())?.namespaced;
            let within = self.only_namespace.filter(|_| is_namespaced);
            for source in rules.watched_sources().filter(|source| selects(source.clusters)) {
                // An error of discovery is left to `read`, which knows what is optional.
                if let Ok(Some(resource)) = cluster.discover(source.kind) {
                    resource.check_watchable()?;
                }
                fetched.read(cluster, source, within, &[])?;
                if plan.needs_schema(source.kind) {
                    fetched.read_schema(cluster, source.kind);
                }
            }
        }
        Ok(fetched)
    }

    fn report_error(&mut self, error: anyhow::Error) {
        say!("error: {}", escape(&format!("{error:#}")));
        self.is_incomplete = true;
    }
}
