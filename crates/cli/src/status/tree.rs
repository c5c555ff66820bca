//! Renders a report for people. The worst objects and the verdict come last, where the end of a log
//! or a terminal shows them.

use termtree::Tree;
use tributary_client::Kind;

use super::report::{Node, Report, Verdict};
use super::subject::Subject;
use crate::explain::paint::{Painter, Tone};

const MAX_NAMED_KINDS: usize = 8;

/// Each reason for which a search skips something, with the words for it.
const SKIPS: [(&str, &str); 5] = [
    ("Forbidden", "you may not list them"),
    ("WatchFailed", "their lists fail"),
    ("DiscoveryFailed", "these API groups do not answer"),
    ("NotWatchable", "they cannot be watched"),
    ("KindNotInstalled", "they are not installed"),
];

pub(super) fn render(subject: &Subject, report: &Report, painter: Painter) -> String {
    let is_cluster_scoped =
        |node: &Node| node.key.namespace().is_none() && !node.key.name().is_empty();
    let title = if !report.children.is_empty() && report.children.iter().all(is_cluster_scoped) {
        subject.title.clone()
    } else {
        format!("{} in namespace {}", subject.title, subject.namespace)
    };
    let children = report.children.iter().map(|child| branch(child, &subject.namespace, painter));
    let mut text = Tree::new(painter.paint(Tone::Strong, title)).with_leaves(children).to_string();
    for note in notes(report) {
        text += &format!("{}\n", painter.paint(Tone::Caution, note));
    }
    format!("{text}{}\n", verdict(report.health, &report.summary, painter))
}

/// A node with all that is shown below it.
pub(super) fn branch(node: &Node, namespace: &str, painter: Painter) -> Tree<String> {
    let name = painter.paint(Tone::Plain, name(node, namespace));
    let mut tree = Tree::new(format!("{name}  {}", verdict(node.health, &node.message, painter)));
    for detail in &node.details {
        tree.push(painter.paint(Tone::Plain, detail));
    }
    let (shown, hidden) = node.owned.split_at(node.shown_count());
    for owned in shown {
        tree.push(branch(owned, node.key.namespace().unwrap_or(namespace), painter));
    }
    if !hidden.is_empty() {
        tree.push(painter.paint(Tone::Faint, format_args!("and {} more", hidden.len())));
    }
    tree
}

/// A node's name, with its namespace unless that is this one.
pub(super) fn name(node: &Node, namespace: &str) -> String {
    match node.key.namespace().filter(|own| *own != namespace) {
        Some(other) => format!("{} in {other}", node.name()),
        None => node.name(),
    }
}

pub(super) fn verdict(health: Verdict, cause: &str, painter: Painter) -> String {
    let tone = match health {
        Verdict::Healthy => Tone::Good,
        Verdict::Suspended | Verdict::Progressing | Verdict::Unknown => Tone::Caution,
        Verdict::Missing | Verdict::Degraded => Tone::Bad,
    };
    let colon = if cause.is_empty() { "" } else { ": " };
    format!("{}{colon}{}", painter.paint(tone, health), painter.paint(Tone::Plain, cause))
}

fn notes(report: &Report) -> Vec<String> {
    let mut notes = Vec::new();
    for (reason, cause) in SKIPS {
        let skipped = report.skipped.iter().filter(|skipped| skipped.reason == reason);
        let mut names: Vec<_> =
            skipped.map(|skipped| without_built_in_group(&skipped.name)).collect();
        // Custom kinds come first. Those of Kubernetes that a user may not list seldom have a status.
        names.sort_by_key(|name| !name.contains('.'));
        if !names.is_empty() {
            notes.push(format!("Skipped, because {cause}: {}", abridge(&names)));
        }
    }
    if !report.unfollowed.is_empty() {
        let kinds = report.unfollowed.join(", ");
        notes.push(format!("The cause may lie in a kind that cannot be read: {kinds}"));
    }
    notes
}

fn without_built_in_group(name: &str) -> &str {
    match name.split_once('.') {
        Some((kind, group)) if Kind::new(format!("{group}/v1"), kind).is_built_in() => kind,
        _ => name,
    }
}

fn abridge(names: &[&str]) -> String {
    match names.split_at_checked(MAX_NAMED_KINDS) {
        Some((named, rest @ [_, ..])) => format!("{} and {} more", named.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
