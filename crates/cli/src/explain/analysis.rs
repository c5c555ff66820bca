//! Runs one Aggregation or Controller on one parent, and reads only what that parent can see.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde_json::Value;
use tributary_api::AggregationStatus;
use tributary_cache::{Entry, Phase, View, WatchSpec};
use tributary_client::{InMemory, Key};
use tributary_manifests::Document;
use tributary_reconcile::{
    Claim, Failure, HealthRules, LOCAL, Member, Parent, Plan, PluginName, Reason, Reconcile,
    Reconciler, Rules, Warning,
};
use tributary_runtime::{DryRun, dry_run};

use super::input::InputRecorder;
use super::placeholder::PlaceholderPlugin;
use crate::block_on::block_on;
use crate::cluster::{OperatorCluster, Reader};
use crate::definitions::own_kind;
use crate::documents::apply_writes;
use crate::health_rules;
use crate::hooks::Hook;
use crate::loader::Aggregation;
use crate::offline::{Members, OfflineCluster, Remarks, list_dynamic_sources};
use crate::prometheus::{Endpoints, QueryResolver};

/// An Aggregation or a Controller, and a parent that it claims.
pub(super) struct Target<'a> {
    pub(super) operator: &'a OperatorCluster<'a>,
    pub(super) aggregation: &'a Document,
    /// The status that the operator last wrote on the Aggregation.
    pub(super) report: AggregationStatus,
    pub(super) rules: &'a Rules,
    /// The claims that older Aggregations have on the same parent.
    pub(super) older: &'a [Claim],
    pub(super) parent: &'a Document,
    pub(super) key: &'a Key,
    pub(super) now: Timestamp,
    /// The cluster's rules, which are read when an Aggregation first needs them.
    pub(super) health_rules: &'a OnceCell<HealthRules>,
}

/// What was found out about a target. A failure leaves the earlier results in place.
pub(super) struct Analysis {
    /// The parent, in the Aggregation's version of its kind.
    pub(super) stored: Value,
    /// The reconciler and its parent, from which the tree of children is drawn.
    pub(super) reconciled: Option<(Arc<Reconciler>, Parent)>,
    pub(super) computed: anyhow::Result<Computation>,
    /// Describes each input that could not be read here, but that the operator may have.
    pub(super) missing_inputs: Vec<String>,
    /// The name, digest and reported status of each Plugin that was loaded.
    pub(super) plugins: Vec<(String, String, Value)>,
    /// Whether the real plugins were loaded, rather than placeholders.
    pub(super) has_plugins: bool,
    /// The members that were connected to, by name.
    pub(super) members: BTreeMap<String, Reader>,
    pub(super) recorder: InputRecorder,
}

pub(super) struct Computation {
    /// The parent as the operator's writes would leave it.
    pub(super) parent: Value,
    /// Whether the writes change more than zero values and the fields that the host stamps.
    pub(super) is_material: bool,
    /// Whether the plugin gave a result at all.
    pub(super) has_result: bool,
    pub(super) wake_up: Option<Duration>,
    /// The warnings that the operator would report for this result.
    pub(super) warnings: Vec<Warning>,
    /// The fields of its status that the kind's schema has no place for.
    pub(super) pruned: Vec<String>,
    /// The owned fields that the result has no value for.
    pub(super) lacking: Vec<String>,
    /// A Controller's dry run, which has the plan for the children.
    pub(super) planned: Option<DryRun>,
}

impl Computation {
    pub(super) fn writes_children(&self) -> bool {
        let plans = self.planned.iter().filter_map(DryRun::children);
        plans.flat_map(|plan| &plan.children).any(|one| one.step.applies() || one.step.deletes())
    }
}

impl Analysis {
    pub(super) fn warnings(&self) -> impl Iterator<Item = &Warning> {
        self.computed.iter().flat_map(|computation| &computation.warnings)
    }

    pub(super) fn is_complete(&self) -> bool {
        self.computed.is_ok() && self.missing_inputs.is_empty()
    }
}

impl Target<'_> {
    pub(super) fn ready_condition(&self) -> Option<&Condition> {
        self.report.conditions.iter().find(|condition| condition.type_ == "Ready")
    }

    pub(super) fn analyze(&self) -> Analysis {
        let mut analysis = Analysis {
            stored: self.parent.value.clone(),
            reconciled: None,
            computed: Err(anyhow!("not yet")),
            missing_inputs: Vec::new(),
            plugins: Vec::new(),
            has_plugins: false,
            members: BTreeMap::new(),
            recorder: InputRecorder::default(),
        };
        analysis.computed = self.compute(&mut analysis);
        analysis
    }

    fn compute(&self, analysis: &mut Analysis) -> anyhow::Result<Computation> {
        let (reader, kind) = (&self.operator.reader, self.rules.parent_kind());
        let resource =
            reader.discover(kind)?.with_context(|| format!("{kind} is not installed"))?;
        resource.check_watchable()?;
        if self.parent.api_version() != kind.api_version {
            analysis.stored =
                reader.get(kind, self.key)?.context("the parent is gone")?.value.clone();
        }
        // The children are shown even if the plugins cannot be loaded.
        let loaded = self.load(analysis);
        analysis.has_plugins = loaded.is_ok();
        let plan = match &loaded {
            Ok(loaded) => loaded.plan.clone(),
            Err(_) => {
                Arc::new(Plan::new(self.rules.clone(), &|_| Ok(Arc::new(PlaceholderPlugin)))?)
            }
        };
        let mut parents = InMemory::default();
        let schema = reader.schema(kind);
        parents.install(resource.clone(), schema.clone());
        parents.insert(kind, analysis.stored.clone())?;
        let reconciler = self.open(plan, &parents, analysis)?;
        let entry = reconciler.parents().all().pop().context("the parent is no longer selected")?;
        ensure!(!entry.is_omitted(), "a transform leaves this parent out");
        let health_rules = loaded.as_ref().map(|loaded| loaded.health_rules.clone());
        self.list_dynamic(&reconciler, &entry, &health_rules.unwrap_or_default(), analysis)?;

        let mut endpoints = Endpoints::default();
        let loaded = loaded.and_then(|loaded| {
            endpoints.add(self.rules, &self.operator.secrets(self.rules)?)?;
            Ok(loaded)
        });
        let loaded = match loaded {
            Ok(loaded) => loaded,
            Err(error) => {
                let parent = reconciler.parent(entry);
                analysis.reconciled = Some((Arc::new(reconciler), parent));
                return Err(error);
            }
        };
        let mut resolver = QueryResolver::new(&loaded, BTreeMap::new());
        let reconciler = Arc::new(reconciler.with_answers(resolver.answers()));
        let parent = reconciler.parent(entry);
        let (reconciler, parent) = &*analysis.reconciled.insert((reconciler, parent));

        // A Controller that has lost the parent would take the winner's children for its own.
        let rivals = if self.rules.controller.is_some() { self.older } else { &[] };
        let reconcile =
            || block_on(dry_run(reconciler.clone(), &parents, self.key, rivals, self.now));
        let run = resolver.resolve(Some(&mut endpoints), reconcile).map_err(describe_failure)?;
        analysis.missing_inputs.extend(endpoints.failures());
        let mut after = analysis.stored.clone();
        apply_writes(&mut after, &run)?;
        let is_material = |write| !parent.alterations(write, &resource).is_empty();
        Ok(Computation {
            pruned: schema
                .map(|schema| schema.prune(&mut after["status"].clone()))
                .unwrap_or_default(),
            parent: after,
            is_material: run.writes.iter().any(is_material),
            has_result: run.status().is_some(),
            wake_up: run.requeue_after(),
            lacking: run.status().map(|wanted| parent.lacking(wanted)).unwrap_or_default(),
            warnings: run.warnings.clone(),
            planned: self.rules.controller.is_some().then_some(run),
        })
    }

    fn load(&self, analysis: &mut Analysis) -> anyhow::Result<Aggregation> {
        let documents = self.operator.with_plugins(self.aggregation, self.rules)?;
        if self.rules.uses_health() && self.health_rules.get().is_none() {
            _ = self.health_rules.set(health_rules::read(&[], Some(self.operator))?);
        }
        let health_rules = self.health_rules.get().cloned().unwrap_or_default();
        let record = |plugin| analysis.recorder.clone().wrap(plugin);
        let loaded = Aggregation::load_wrapped(&documents, &health_rules, record)?.pop();
        let loaded = loaded.context("it cannot be loaded")?;
        for plugin in documents.iter().filter(|document| document.kind() == "Plugin") {
            let name = plugin.name().unwrap_or_default().to_owned();
            if let Some(digest) = loaded.plan.digest(&PluginName::Resource(name.clone())) {
                analysis.plugins.push((name, digest.to_owned(), plugin.value["status"].clone()));
            }
        }
        Ok(loaded)
    }

    fn open(
        &self,
        plan: Arc<Plan>,
        parents: &InMemory,
        analysis: &mut Analysis,
    ) -> anyhow::Result<Reconciler> {
        let manifests = if self.rules.reads_members() {
            self.operator.list(&own_kind("MemberCluster"))?
        } else {
            Vec::new()
        };
        let members = Members::declared(&manifests)?.list();
        let reconciler = |source: &mut dyn FnMut(&WatchSpec, Option<&Member>) -> View| {
            // The first view that a reconciler asks for is that of its parents.
            let mut is_parent = true;
            Reconciler::new(plan.clone(), members.clone(), |spec, member| {
                anyhow::Ok(if std::mem::take(&mut is_parent) {
                    block_on(View::snapshot(parents, spec, None))
                } else {
                    source(spec, member)
                })
            })
        };

        if !members.is_empty() {
            let used = used_members(&reconciler(&mut |spec, _| View::unknown(spec))?);
            for manifest in &manifests {
                let Some(name) = manifest.name().filter(|name| used.contains(*name)) else {
                    continue;
                };
                match self.operator.connect(manifest) {
                    Ok(member) => _ = analysis.members.insert(name.to_owned(), member),
                    Err(error) => analysis
                        .missing_inputs
                        .push(format!("member {name} is unknown here: {error:#}")),
                }
            }
        }
        reconciler(&mut |spec, member| {
            let Some(Member { name, .. }) = member else {
                return self.snapshot(&self.operator.reader, spec);
            };
            let Some(cluster) = analysis.members.get(name) else {
                return View::unknown(spec);
            };
            let view = self.snapshot(cluster, spec);
            let error = match view.phase() {
                Phase::Failing(error) => error.to_string(),
                Phase::WrongVersion(wrong) => wrong.to_string(),
                _ => return view,
            };
            analysis.missing_inputs.push(format!("member {name} is unknown here: {error}"));
            View::unknown(spec)
        })
    }

    /// Lists what the parent needs of the sources with `anyKind` or `inventory`.
    fn list_dynamic(
        &self,
        reconciler: &Reconciler,
        parent: &Entry,
        health_rules: &HealthRules,
        analysis: &mut Analysis,
    ) -> anyhow::Result<()> {
        let sources = reconciler.dynamic_sources().iter();
        let names: BTreeSet<_> = sources.map(|source| source.cluster()).collect();
        let mut clusters = BTreeMap::new();
        for name in names {
            let lists = match analysis.members.get(name).map(Reader::any_kind) {
                _ if name == LOCAL => self.operator.reader.any_kind()?,
                Some(Ok(lists)) => lists,
                Some(Err(error)) => {
                    analysis
                        .missing_inputs
                        .push(format!("member {name} is unknown here: {error:#}"));
                    continue;
                }
                None => continue,
            };
            clusters.insert(name, OfflineCluster::unchanged(lists));
        }
        list_dynamic_sources(reconciler, std::slice::from_ref(parent), health_rules, |member| {
            clusters.get(member.map_or(LOCAL, |member| &member.name))
        });
        analysis.missing_inputs.extend(Remarks::of(reconciler).missing);
        Ok(())
    }

    /// Lists as much of a source as this parent can see.
    fn snapshot(&self, cluster: &Reader, spec: &WatchSpec) -> View {
        let mut sources = self.rules.watched_sources();
        let crosses =
            sources.any(|source| source.kind == spec.projection.kind() && source.cross_namespace);
        cluster.snapshot(spec, self.key.namespace().filter(|_| !crosses))
    }
}

/// Returns the members that the reconciler's only parent reads from.
fn used_members(reconciler: &Reconciler) -> BTreeSet<String> {
    let parents = reconciler.parents().all();
    let views = reconciler.source_views().iter().enumerate();
    let used = views.filter(|(at, _)| parents.iter().any(|parent| reconciler.uses(parent, *at)));
    let named = used.filter_map(|(_, view)| Some(view.member.as_ref()?.name.clone()));
    // With no cluster known, no source waits for a list.
    list_dynamic_sources(reconciler, &parents, &HealthRules::default(), |_| None);
    let groups = parents.iter().flat_map(|parent| reconciler.dynamic_groups(parent)).flatten();
    named.chain(groups.map(|group| group.cluster)).collect()
}

/// A list that fails here says nothing about the operator's watch, so it is not shown as
/// `WatchFailed`.
fn describe_failure(failure: Failure) -> anyhow::Error {
    match failure.reason {
        Reason::WatchFailed => anyhow!(failure),
        reason => anyhow!("{reason}: {failure}"),
    }
}
