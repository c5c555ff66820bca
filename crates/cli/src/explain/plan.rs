//! Renders why each child of a Controller's parent exists, is held back, is kept or is in conflict.

use serde_json::{Value, json};
use termtree::Tree;
use tributary_client::Key;
use tributary_reconcile::{PlannedChild, Step};
use tributary_runtime::DryRun;

use super::health;
use super::paint::{Painter, Tone};
use super::tree::MAX_CHILDREN;
use crate::children::{Row, is_finalized, rows};

pub(super) fn render(run: &DryRun, parent: &Key, painter: Painter) -> String {
    let title = (Tone::Strong, "Children".to_owned());
    let remark = match run.children() {
        Some(plan) => rows(plan).next().is_none().then_some("none are wanted, and none exist"),
        None if is_finalized(run) => {
            Some("the plugin has finished the teardown of the deleted parent")
        }
        None => Some("the parent is being deleted, so they are left to the garbage collector"),
    };
    let remark = remark.map(|remark| (Tone::Faint, remark.to_owned()));
    let mut tree = Tree::new(painter.join([title].into_iter().chain(remark).collect()));
    let mut hidden = 0;
    for row in run.children().into_iter().flat_map(rows) {
        let (verdict, state) = (row.child.map(verdict).unwrap_or_default(), state(&row));
        let is_notable =
            state.is_some() || verdict.iter().any(|(tone, _)| !matches!(tone, Tone::Good));
        if tree.leaves.len() >= if is_notable { 2 * MAX_CHILDREN } else { MAX_CHILDREN } {
            hidden += 1;
            continue;
        }
        let line = [(Tone::Plain, name(&row, parent))].into_iter().chain(verdict).collect();
        let is_wanted = row.child.is_some_and(|child| child.wanted.is_some());
        let wanted = format!("wanted: {}", row.reason.unwrap_or("the plugin returns it"));
        let why = is_wanted.then_some((Tone::Faint, wanted)).into_iter().chain(state);
        tree.push(
            Tree::new(painter.join(line))
                .with_leaves(why.map(|(tone, text)| painter.paint(tone, text))),
        );
    }
    if hidden > 0 {
        tree.push(painter.paint(Tone::Faint, format_args!("and {hidden} more")));
    }
    tree.to_string()
}

fn name(row: &Row, parent: &Key) -> String {
    let key = row.child.map(|child| &child.key);
    let namespace = key.and_then(Key::namespace).filter(|own| Some(*own) != parent.namespace());
    let place = namespace.map(|namespace| format!(" in {namespace}")).unwrap_or_default();
    format!("{}/{}{place}", row.kind.kind, key.map_or("*", Key::name))
}

/// The health of the child as it is now. An object that is not the parent's has none.
fn verdict(child: &PlannedChild) -> Vec<(Tone, String)> {
    match &child.health {
        Some(health) => {
            let health: Value = health.get().parse().unwrap_or_default();
            health::describe(&json!({"health": health}), None)
        }
        None if child.existing.is_none() => vec![(Tone::Caution, "Missing".to_owned())],
        None => Vec::new(),
    }
}

/// Says what is to be done about a child, or why nothing is, unless it is up to date.
fn state(row: &Row) -> Option<(Tone, String)> {
    let (tone, text) = match row.child.map(|child| (&child.step, child.wanted.is_some())) {
        Some((Step::UpToDate, _)) => return None,
        Some((Step::Create, _)) => (Tone::Caution, "to be created"),
        Some((Step::Adopt, _)) => {
            (Tone::Caution, "to be adopted: it exists, and has no controller")
        }
        Some((Step::Update, _)) => {
            (Tone::Caution, "to be updated: the plugin's result has changed")
        }
        Some((Step::Restore(_), _)) => (Tone::Caution, "to be restored"),
        Some((Step::Recreate, _)) => {
            (Tone::Caution, "to be recreated: the plugin's result has changed")
        }
        Some((Step::Delete, _)) => (Tone::Caution, "to be deleted"),
        Some((Step::Terminating, _)) => (Tone::Caution, "being deleted"),
        Some((Step::Kept(_), true)) => (Tone::Caution, "not recreated yet"),
        Some((Step::Kept(_), false)) => (Tone::Caution, "not wanted, but kept"),
        Some((Step::Conflict(_), _)) => (Tone::Bad, "in conflict"),
        Some((Step::Held(_), _)) | None => (Tone::Caution, "held back"),
    };
    let cause = row.cause.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
    Some((tone, format!("{text}{cause}")))
}
