//! Renders a parent's children as a tree.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use termtree::Tree;
use tributary_api::WatchStatus;
use tributary_cache::{Content, Entry};
use tributary_client::{Key, Kind};
use tributary_manifests::Document;
use tributary_reconcile::{ChildGroup, Children, DynamicGroup, LOCAL, Parent, Reconciler};
use tributary_sandbox::Freshness;

use super::analysis::{Analysis, Target};
use super::paint::{Painter, Tone};
use super::{dynamic_tree, health};

/// A group shows this many children, and as many again if they are unhealthy. A child whose
/// transform failed is always shown.
pub(super) const MAX_CHILDREN: usize = 50;
const MAX_NEAR_MISSES: usize = 5;

/// The objects that might nearly match, by cluster, kind and namespace.
type Candidates<'a> = BTreeMap<(String, Kind, Option<&'a str>), Vec<Document>>;

struct ChildTree<'a> {
    target: &'a Target<'a>,
    analysis: &'a Analysis,
    reconciler: &'a Arc<Reconciler>,
    parent: &'a Parent,
    candidates: RefCell<Candidates<'a>>,
    /// Whether a Controller's plugin gave no result, so that its children are shown nowhere else.
    lacks_plan: bool,
    painter: Painter,
}

/// Returns `None` if the analysis failed before any children were matched, or for a Controller that has
/// no sources.
pub(super) fn render(target: &Target, analysis: &Analysis, painter: Painter) -> Option<String> {
    let (reconciler, parent) = analysis.reconciled.as_ref()?;
    let candidates = RefCell::default();
    let is_controller = target.rules.controller.is_some();
    let lacks_plan = is_controller && analysis.has_plugins && analysis.computed.is_err();
    let tree = ChildTree { target, analysis, reconciler, parent, candidates, lacks_plan, painter };
    let title = match (is_controller, lacks_plan) {
        (true, true) => "Existing children and sources",
        (true, false) => "Sources",
        (false, _) => "Children",
    };
    let remark = if analysis.has_plugins { "" } else { ", with no transform run" };
    let root = Tree::new(painter.paint(Tone::Strong, format_args!("{title}{remark}")));
    let root = root.with_leaves(tree.child_groups(None).into_iter().chain(tree.dynamic_groups()));
    (!is_controller || !root.leaves.is_empty()).then(|| root.to_string())
}

impl ChildTree<'_> {
    fn child_groups(&self, via: Option<(&ChildGroup, &Entry)>) -> Vec<Tree<String>> {
        let owner = via.map_or(self.parent.entry(), |(_, owner)| owner);
        let mut trees = Vec::new();
        for group in &self.reconciler.child_groups(self.parent.entry(), via) {
            let mut written = self.target.rules.children().iter();
            if !self.lacks_plan && written.any(|entry| entry.name == group.source) {
                trees.extend(self.sources_via(group));
            } else {
                trees.push(self.group_tree(group, owner));
            }
        }
        trees
    }

    /// A Controller's own children are shown with its plan. Here they only lead to further sources.
    fn sources_via(&self, group: &ChildGroup) -> Vec<Tree<String>> {
        let trees = group.children.iter().map(|child| {
            let name = format!("via {}/{}", group.kind.kind, self.name(child.key()));
            let sources = self.child_groups(Some((group, child)));
            Tree::new(self.painter.paint(Tone::Plain, name)).with_leaves(sources)
        });
        trees.filter(|tree| !tree.leaves.is_empty()).take(MAX_CHILDREN).collect()
    }

    fn dynamic_groups(&self) -> Vec<Tree<String>> {
        let groups = match self.reconciler.dynamic_groups(self.parent.entry()) {
            Ok(groups) => groups,
            Err(failure) => return vec![Tree::new(self.painter.paint(Tone::Bad, failure))],
        };
        let mut trees = Vec::new();
        for source in self.target.rules.watched_dynamic_sources() {
            let form = source.inventory.map(|format| format!("{format:?} inventory"));
            let title = format!("{} ({})", source.name, form.as_deref().unwrap_or("any kind"));
            let own: Vec<_> = groups.iter().filter(|group| group.source == source.name).collect();
            if own.is_empty() {
                let remark = (Tone::Caution, "no member is selected".to_owned());
                trees.push(Tree::new(
                    self.painter.join(vec![(Tone::Strong, title.clone()), remark]),
                ));
            }
            trees.extend(own.into_iter().map(|group| self.dynamic_group_tree(&title, group)));
        }
        trees
    }

    fn dynamic_group_tree(&self, title: &str, group: &DynamicGroup) -> Tree<String> {
        let DynamicGroup { source, cluster, children, .. } = group;
        let member = Some(cluster.as_str()).filter(|name| *name != LOCAL);
        let place = member.map(|name| format!(" in {name}")).unwrap_or_default();
        let mut parts = vec![(Tone::Strong, format!("{title}{place}"))];
        if children.freshness == Freshness::Unknown {
            parts.push((Tone::Caution, "unknown".to_owned()));
        } else if children.objects.is_empty() && children.placeholders.is_empty() {
            parts.push((Tone::Faint, "none".to_owned()));
        }
        parts.extend(self.operators_lag(source, member));
        let is_judged = self.target.rules.judges_health() && self.analysis.has_plugins;
        let result_for = |only: Children| {
            let group = is_judged.then(|| only.to_group(source, true).ok())??;
            self.reconciler.result_for_group(self.parent, group, self.target.now)
        };
        let leaves = dynamic_tree::leaves(children, self.target.key, result_for, self.painter);
        Tree::new(self.painter.join(parts)).with_leaves(leaves)
    }

    fn group_tree(&self, group: &ChildGroup, owner: &Entry) -> Tree<String> {
        let mut tree = Tree::new(self.heading(group));
        for child in &group.children {
            let health = self.health(group, child);
            let is_notable =
                health.iter().any(|(tone, _)| matches!(tone, Tone::Bad | Tone::Caution));
            let is_failed = matches!(child.content(), Content::Failed { .. });
            let limit = if is_notable { 2 * MAX_CHILDREN } else { MAX_CHILDREN };
            if is_failed || tree.leaves.len() < limit {
                let name = (Tone::Plain, self.name(child.key()));
                let line = self.painter.join([name].into_iter().chain(health).collect());
                tree.push(Tree::new(line).with_leaves(self.child_groups(Some((group, child)))));
            }
        }
        let hidden = group.children.len() - tree.leaves.len();
        if hidden > 0 {
            tree.push(self.painter.paint(Tone::Faint, format_args!("and {hidden} more")));
        }
        for key in &group.missing {
            tree.push(self.painter.paint(Tone::Bad, format_args!("{key}  missing")));
        }
        for (key, why) in self.near_misses(group, owner).into_iter().take(MAX_NEAR_MISSES) {
            let text = format!("{}  nearly matches: {why}", self.name(&key));
            tree.push(self.painter.paint(Tone::Caution, text));
        }
        tree
    }

    /// Finds objects that nearly match. That takes further lists, so it is done only for a group
    /// that is empty or misses a child.
    fn near_misses(&self, group: &ChildGroup, owner: &Entry) -> Vec<(Key, String)> {
        let lacks = group.children.is_empty() || !group.missing.is_empty();
        let is_read = matches!(group.freshness, Ok(Freshness::Current)) && !group.is_lookup;
        let Some(cluster) = group.cluster.clone().filter(|_| lacks && is_read) else {
            return Vec::new();
        };
        let reader = self.analysis.members.get(&cluster).unwrap_or(&self.target.operator.reader);
        let own = self.target.key.namespace();
        // A source that has some of its children is not looking in the wrong namespace.
        let everywhere = (own.is_some() && group.children.is_empty()).then_some(None);
        let key = |namespace| (cluster.clone(), group.kind.clone(), namespace);
        let keys: Vec<_> = [own].into_iter().chain(everywhere).map(key).collect();
        let mut candidates = self.candidates.borrow_mut();
        for key @ (.., namespace) in &keys {
            candidates.entry(key.clone()).or_insert_with(|| reader.sample(&group.kind, *namespace));
        }
        let objects = keys.iter().flat_map(|key| &candidates[key]).map(|object| &*object.value);
        self.reconciler.near_misses((self.parent.entry(), owner), group, objects)
    }

    fn heading(&self, group: &ChildGroup) -> String {
        let member = group.cluster.as_deref().filter(|name| *name != LOCAL);
        let place = member.map(|name| format!(" in {name}")).unwrap_or_default();
        let mut parts =
            vec![(Tone::Strong, format!("{} ({}){place}", group.source, group.kind.kind))];
        let is_empty = group.children.is_empty() && group.missing.is_empty();
        let remark = match &group.freshness {
            Err(failure) => Some((Tone::Bad, failure.message.as_str())),
            Ok(Freshness::Absent) => Some((Tone::Caution, "absent: the kind is not installed")),
            Ok(Freshness::Stale) => Some((Tone::Caution, "stale")),
            Ok(Freshness::Unknown) => Some((Tone::Caution, "unknown")),
            Ok(_) if group.cluster.is_none() => Some((Tone::Caution, "no member is selected")),
            Ok(_) if group.is_lookup => Some((Tone::Faint, "as far as the plugin read it")),
            Ok(_) => is_empty.then_some((Tone::Faint, "none")),
        };
        parts.extend(remark.map(|(tone, text)| (tone, text.to_owned())));
        parts.extend(self.operators_lag(&group.source, member));
        self.painter.join(parts)
    }

    fn operators_lag(&self, source: &str, member: Option<&str>) -> Option<(Tone, String)> {
        let watch = lagging(&self.target.report.sources, source, member)?;
        Some((Tone::Caution, format!("{} for the operator", watch.state.to_lowercase())))
    }

    fn name(&self, key: &Key) -> String {
        let is_near = key.namespace() == self.target.key.namespace();
        if is_near { key.name().to_owned() } else { key.to_string() }
    }

    fn health(&self, group: &ChildGroup, child: &Entry) -> Vec<(Tone, String)> {
        match child.content() {
            Content::Shown(json) => {
                let object: Value = serde_json::from_str(&json.to_string()).unwrap_or_default();
                let is_judged = self.target.rules.judges_health() && !group.is_lookup;
                let own_result = is_judged.then(|| {
                    self.reconciler.result_for(self.parent, (group, child), self.target.now)
                });
                health::describe(&object, own_result.flatten().as_ref())
            }
            Content::Failed(error) => vec![(Tone::Bad, format!("failed: {error}"))],
            Content::Omitted => Vec::new(),
        }
    }
}

/// Returns the operator's watch on a source in one cluster, if that watch is not up to date.
pub(super) fn lagging<'a>(
    watches: &'a [WatchStatus],
    source: &str,
    member: Option<&str>,
) -> Option<&'a WatchStatus> {
    let is_of_source = |watch: &&WatchStatus| {
        (watch.name.as_deref(), watch.cluster.as_deref()) == (Some(source), member)
    };
    watches.iter().find(is_of_source).filter(|watch| !matches!(&*watch.state, "Current" | "Absent"))
}
