//! A parent's children, as a tree.

use serde_json::Value;
use termtree::Tree;
use tributary_api::WatchStatus;
use tributary_cache::{Content, Entry};
use tributary_engine::{Branch, Engine, LOCAL};
use tributary_sandbox::Freshness;

use super::paint::{Painter, Tone};

/// For each branch. A child whose transform failed is shown all the same.
const MAX_CHILDREN: usize = 50;

pub(super) struct Family<'a> {
    pub(super) engine: &'a Engine,
    pub(super) parent: &'a Entry,
    /// The operator's own watches.
    pub(super) watches: &'a [WatchStatus],
    pub(super) painter: Painter,
}

impl Family<'_> {
    pub(super) fn draw(&self, title: String) -> String {
        Tree::new(title).with_leaves(self.branches(None)).to_string()
    }

    fn branches(&self, via: Option<(&Branch, &Entry)>) -> Vec<Tree<String>> {
        self.engine.branches(self.parent, via).iter().map(|branch| self.branch(branch)).collect()
    }

    fn branch(&self, branch: &Branch) -> Tree<String> {
        let mut tree = Tree::new(self.heading(branch));
        for (at, child) in branch.children.iter().enumerate() {
            if at < MAX_CHILDREN || matches!(child.content(), Content::Failed { .. }) {
                tree.push(
                    Tree::new(self.child(child)).with_leaves(self.branches(Some((branch, child)))),
                );
            }
        }
        let hidden = branch.children.len() - tree.leaves.len();
        if hidden > 0 {
            tree.push(self.painter.paint(Tone::Faint, format_args!("and {hidden} more")));
        }
        for key in &branch.missing {
            tree.push(self.painter.paint(Tone::Bad, format_args!("{key}  missing")));
        }
        tree
    }

    fn heading(&self, branch: &Branch) -> String {
        let member = branch.cluster.as_deref().filter(|name| *name != LOCAL);
        let place = member.map(|name| format!(" in {name}")).unwrap_or_default();
        let mut parts =
            vec![(Tone::Strong, format!("{} ({}){place}", branch.source, branch.kind.kind))];
        let is_empty = branch.children.is_empty() && branch.missing.is_empty();
        let remark = match &branch.freshness {
            Err(failure) => Some((Tone::Bad, failure.message.as_str())),
            Ok(Freshness::Absent) => Some((Tone::Doubtful, "absent: the kind is not installed")),
            Ok(Freshness::Stale) => Some((Tone::Doubtful, "stale")),
            Ok(Freshness::Unknown) => Some((Tone::Doubtful, "unknown")),
            Ok(_) if branch.cluster.is_none() => Some((Tone::Doubtful, "no member is selected")),
            Ok(_) if branch.is_lookup => Some((Tone::Faint, "as far as the plugin read it")),
            Ok(_) => is_empty.then_some((Tone::Faint, "none")),
        };
        parts.extend(remark.map(|(tone, text)| (tone, text.to_owned())));
        parts.extend(lagging(self.watches, &branch.source, member).map(|watch| {
            (Tone::Doubtful, format!("{} for the operator", watch.state.to_lowercase()))
        }));
        self.join(parts)
    }

    fn child(&self, child: &Entry) -> String {
        let key = child.key();
        let is_near = key.namespace() == self.parent.key().namespace();
        let mut parts =
            vec![(Tone::Plain, if is_near { key.name().to_owned() } else { key.to_string() })];
        match child.content() {
            Content::Shown(json) => {
                parts.extend(gist(&serde_json::from_str(json).unwrap_or_default()))
            }
            Content::Failed { error, .. } => parts.push((Tone::Bad, format!("failed: {error}"))),
            Content::Omitted => {}
        }
        self.join(parts)
    }

    fn join(&self, parts: Vec<(Tone, String)>) -> String {
        Vec::from_iter(parts.into_iter().map(|(tone, text)| self.painter.paint(tone, text)))
            .join("  ")
    }
}

/// The operator's watch on a source in one cluster, if it is behind the truth.
pub(super) fn lagging<'a>(
    watches: &'a [WatchStatus],
    source: &str,
    member: Option<&str>,
) -> Option<&'a WatchStatus> {
    let is_it =
        |it: &&WatchStatus| (it.name.as_deref(), it.cluster.as_deref()) == (Some(source), member);
    watches.iter().find(is_it).filter(|watch| !matches!(&*watch.state, "Current" | "Absent"))
}

/// The usual signs of health, where the plugin sees them.
fn gist(object: &Value) -> Vec<(Tone, String)> {
    let status = &object["status"];
    let phase = status["phase"].as_str().map(|phase| (Tone::Faint, phase.to_owned()));
    let conditions =
        status["conditions"].as_array().into_iter().flatten().filter_map(|condition| {
            let name =
                condition["type"].as_str().filter(|name| ["Ready", "Available"].contains(name))?;
            let holds = condition["status"].as_str()?;
            Some((
                if holds == "True" { Tone::Good } else { Tone::Doubtful },
                format!("{name}={holds}"),
            ))
        });
    phase.into_iter().chain(conditions).collect()
}
