//! Renders children of many kinds as the leaves of a tree.

use serde_json::Value;
use termtree::Tree;
use tributary_cache::Content;
use tributary_client::Key;
use tributary_reconcile::{Child, Children, Placeholder, PlaceholderState};

use super::health;
use super::paint::{Painter, Tone};
use super::tree::MAX_CHILDREN;
use crate::offline::describe_skipped;

/// Returns a leaf for each child, placeholder and skipped kind. `result_for` gives the result of
/// `health` for other children, or `None` if the plugin is another.
pub(super) fn leaves(
    children: &Children,
    parent: &Key,
    result_for: impl Fn(Children) -> Option<Value>,
    painter: Painter,
) -> Vec<Tree<String>> {
    let mut lines = Vec::new();
    let mut objects: Vec<_> = children.objects.iter().collect();
    objects.sort_by_key(|child| &child.resource.kind.kind);
    for child @ Child { resource, entry } in objects {
        let health = match entry.content() {
            Content::Shown(json) => {
                let object = serde_json::from_str(&json.to_string()).unwrap_or_default();
                let only = Children { objects: vec![child.clone()], ..Children::default() };
                health::describe(&object, result_for(only).as_ref())
            }
            Content::Failed(error) => vec![(Tone::Bad, format!("failed: {error}"))],
            Content::Omitted => Vec::new(),
        };
        let is_notable = health.iter().any(|(tone, _)| matches!(tone, Tone::Bad | Tone::Caution));
        if lines.len() < if is_notable { 2 * MAX_CHILDREN } else { MAX_CHILDREN } {
            let name = (Tone::Plain, name(&resource.kind.kind, entry.key(), parent));
            lines.push([name].into_iter().chain(health).collect());
        }
    }
    let shown = children.placeholders.iter().take(MAX_CHILDREN);
    let hidden = children.objects.len() + children.placeholders.len() - lines.len() - shown.len();
    lines.extend(shown.map(|placeholder| describe(placeholder, parent)));
    if hidden > 0 {
        lines.push(vec![(Tone::Faint, format!("and {hidden} more"))]);
    }
    if !children.controlled.is_empty() {
        let text =
            format!("and {} that these control, which do not count", children.controlled.len());
        lines.push(vec![(Tone::Faint, text)]);
    }
    let skipped = describe_skipped(&children.skipped).into_iter();
    lines.extend(skipped.map(|text| vec![(Tone::Caution, text)]));
    lines.into_iter().map(|parts| Tree::new(painter.join(parts))).collect()
}

fn describe(placeholder: &Placeholder, parent: &Key) -> Vec<(Tone, String)> {
    let Placeholder { kind, key, state, message } = placeholder;
    let (tone, word) = match state {
        PlaceholderState::Missing => (Tone::Bad, "Missing"),
        PlaceholderState::Degraded => (Tone::Bad, "Degraded"),
        PlaceholderState::Progressing => (Tone::Caution, "Progressing"),
        PlaceholderState::Unknown => (Tone::Caution, "Unknown"),
        PlaceholderState::Unreadable => (Tone::Caution, "unreadable"),
    };
    vec![(Tone::Plain, name(&kind.kind, key, parent)), (tone, format!("{word}: {message}"))]
}

/// Returns `KIND/NAME`, with the namespace between the two unless it is the parent's.
fn name(kind: &str, key: &Key, parent: &Key) -> String {
    let namespace = key.namespace().filter(|_| key.namespace() != parent.namespace());
    let parts = [kind, namespace.unwrap_or_default(), key.name()];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
}
