//! Renders the section of the output for one Aggregation or Controller.

use serde_json::Value;
use tributary_reconcile::{Method, Reconcile, Warning};

use super::analysis::{Analysis, Computation, Target};
use super::paint::{Painter, Tone};
use super::{input, plan, reasons, table, tree};
use crate::definitions::title;
use crate::offline::Remarks;
use crate::time::format_wake_up;

pub(super) fn render(
    target: &Target,
    analysis: &Analysis,
    show_input: bool,
    painter: Painter,
) -> anyhow::Result<String> {
    let mut blocks = vec![header(target, analysis, painter)];
    let run = analysis.computed.iter().find_map(|computed| computed.planned.as_ref());
    blocks.extend(run.map(|run| plan::render(run, target.key, painter)));
    blocks.extend(tree::render(target, analysis, painter));
    if let Some(input) = show_input.then(|| plugin_input(target, analysis)).flatten() {
        blocks.push(input::block(&input, painter)?);
    }
    let computed = analysis.computed.as_ref().map_or(&analysis.stored, |computed| &computed.parent);
    let rows = table::rows(&target.rules.owned_paths(), &analysis.stored, computed);
    if target.rules.controller.is_none() || !rows.is_empty() {
        blocks.push(table::render(&rows, analysis.computed.is_ok(), painter));
    }
    blocks.push(verdict(target, analysis, &rows, painter));
    Ok(layout(&title(target.aggregation), &blocks, painter))
}

fn plugin_input(target: &Target, analysis: &Analysis) -> Option<Value> {
    if target.rules.controller.is_some() {
        return analysis.recorder.take(target.aggregation);
    }
    let (reconciler, parent) = analysis.reconciled.as_ref().filter(|_| analysis.has_plugins)?;
    Some(input::of_aggregator(&reconciler.input(parent, target.now).ok()?))
}

/// Renders a title with its blocks indented below it.
pub(super) fn layout(title: &str, blocks: &[String], painter: Painter) -> String {
    let body = blocks.join("\n");
    let lines =
        body.lines().map(|line| if line.is_empty() { "\n".into() } else { format!("  {line}\n") });
    format!("{}\n{}", painter.paint(Tone::Strong, title), lines.collect::<String>())
}

pub(super) fn fields_block(fields: Vec<(&str, (Tone, String))>, painter: Painter) -> String {
    let line =
        |(name, (tone, text))| format!("{:10}{}\n", format!("{name}:"), painter.paint(tone, text));
    fields.into_iter().map(line).collect()
}

pub(super) fn summary_block(
    (tone, summary): (Tone, String),
    points: &[String],
    painter: Painter,
) -> String {
    let points = points.iter().map(|point| format!("- {}\n", painter.paint(Tone::Plain, point)));
    format!("{}\n{}", painter.paint(tone, summary), points.collect::<String>())
}

fn header(target: &Target, analysis: &Analysis, painter: Painter) -> String {
    let state = match target.ready_condition() {
        Some(ready) => {
            let tone = if ready.status == "True" { Tone::Good } else { Tone::Caution };
            (tone, format!("{}: {}", ready.reason, ready.message))
        }
        None => (Tone::Caution, "no operator has reported".to_owned()),
    };
    // A Controller's own plugin is followed by the `health` that judges its children.
    let plugins: Vec<_> = target.rules.plugins().collect();
    let plugin = plugins.iter().rev().nth(usize::from(target.rules.controller.is_some()));
    let plugin = plugin.map(ToString::to_string).unwrap_or_default();
    let places: Vec<_> = target.rules.owned_paths().iter().map(ToString::to_string).collect();
    let mut fields = vec![("State", state), ("Plugin", (Tone::Plain, plugin))];
    fields.extend((!places.is_empty()).then(|| ("Owns", (Tone::Plain, places.join(", ")))));
    if let Some(controller) = &target.rules.controller {
        let kinds: Vec<_> = controller.children.iter().map(|one| one.kind.kind.as_str()).collect();
        let user = controller.user().map(|user| format!(", as {user}")).unwrap_or_default();
        fields.push(("Writes", (Tone::Plain, kinds.join(", ") + &user)));
    }
    fields.extend(reasons::conflict(target).map(|conflict| ("Conflict", (Tone::Bad, conflict))));
    if let Some((reconciler, _)) = &analysis.reconciled {
        let known = reconciler.plan().warnings();
        let mut later = Remarks::of(reconciler).config_warnings;
        later.retain(|warning| !known.contains(warning));
        let warnings = known.iter().cloned().chain(later);
        fields.extend(warnings.map(|warning| ("Warning", (Tone::Caution, warning))));
        let method = reconciler.method(target.key).and_then(describe_method);
        fields.extend(method.map(|method| ("Computed", (Tone::Plain, method))));
    }
    if let Ok(computation) = &analysis.computed {
        let when = computation.wake_up.map(|delay| format_wake_up(delay, target.now));
        let when = when.unwrap_or_else(|| "on a change only".to_owned());
        fields.push(("Wake-up", (Tone::Plain, when)));
    }
    fields_block(fields, painter)
}

fn describe_method(method: Method) -> Option<String> {
    match method {
        Method::Small => None,
        Method::Whole(cause) => Some(format!("whole, not in pieces: {cause}")),
        Method::InPieces { children, pieces } => {
            Some(format!("in pieces, {pieces} for its {children} children"))
        }
    }
}

fn verdict(target: &Target, analysis: &Analysis, rows: &[table::Row], painter: Painter) -> String {
    let differs = rows.iter().any(table::Row::differs);
    let is_behind = analysis.computed.as_ref().is_ok_and(Computation::writes_children);
    let is_controller = target.rules.controller.is_some();
    let summary = match &analysis.computed {
        Err(error) => (Tone::Bad, format!("Not computed: {error:#}")),
        Ok(_) if is_behind => (Tone::Caution, "Some children have yet to be written:".into()),
        Ok(computed) if is_controller && !differs && !computed.warnings.is_empty() => {
            (Tone::Caution, "There is nothing to write, but the operator warns:".into())
        }
        Ok(_) if is_controller && !differs => (Tone::Good, "There is nothing to write.".into()),
        Ok(computed) if !computed.has_result => {
            (Tone::Good, "The plugin leaves the status as it is.".into())
        }
        Ok(_) if differs => (Tone::Caution, "Stored and computed differ:".into()),
        Ok(computed) if !computed.warnings.is_empty() => {
            (Tone::Bad, "The result is not stored as intended:".into())
        }
        Ok(_) => (Tone::Good, "Stored and computed agree.".into()),
    };
    let missing = analysis.missing_inputs.iter();
    let mut points: Vec<_> = missing.map(|input| format!("In this computation, {input}")).collect();
    for Warning { cause, .. } in analysis.warnings() {
        points.push(format!("{}: {cause}.", cause.reason));
    }
    if let Ok(Computation { lacking, warnings, .. }) = &analysis.computed
        && warnings.is_empty()
        && !lacking.is_empty()
    {
        points.push(format!("The result has no value for {}.", lacking.join(", ")));
    }
    if differs || is_behind || analysis.computed.is_err() {
        points.extend(reasons::find(target, analysis, rows));
    }
    summary_block(summary, &points, painter)
}
