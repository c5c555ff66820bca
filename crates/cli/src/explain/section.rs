//! Renders the section of the output for one Aggregation.

use serde_json::{Value, json};
use tributary_manifests::yaml;
use tributary_reconcile::{Method, Reconcile, Warning};
use tributary_sandbox::Input;

use super::analysis::{Analysis, Computation, Target};
use super::paint::{Painter, Tone};
use super::{reasons, table, tree};
use crate::offline::Remarks;
use crate::time::format_wake_up;

pub(super) fn render(
    target: &Target,
    analysis: &Analysis,
    show_input: bool,
    painter: Painter,
) -> anyhow::Result<String> {
    let mut blocks = vec![header(target, analysis, painter)];
    blocks.extend(tree::render(target, analysis, painter));
    if let Some((reconciler, parent)) = &analysis.reconciled
        && show_input
        && analysis.has_plugins
        && let Ok(input) = reconciler.input(parent, target.now)
    {
        blocks.push(input_block(&input, painter)?);
    }
    let computed = analysis.computed.as_ref().map_or(&analysis.stored, |computed| &computed.parent);
    let rows = table::rows(&target.rules.owned_paths(), &analysis.stored, computed);
    blocks.push(table::render(&rows, analysis.computed.is_ok(), painter));
    blocks.push(verdict(target, analysis, &rows, painter));
    Ok(layout(&format!("Aggregation {}", target.name()), &blocks, painter))
}

/// Renders a title with its blocks indented below it.
pub(super) fn layout(title: &str, blocks: &[String], painter: Painter) -> String {
    let body = blocks.join("\n");
    let lines =
        body.lines().map(|line| if line.is_empty() { "\n".into() } else { format!("  {line}\n") });
    format!("{}\n{}", painter.paint(Tone::Strong, title), lines.collect::<String>())
}

pub(super) fn input_block(input: &Input, painter: Painter) -> anyhow::Result<String> {
    let text = yaml::to_string(&input_as_json(input))?;
    let lines = text.lines().map(|line| format!("  {}\n", painter.paint(Tone::Plain, line)));
    Ok(format!("{}\n{}", painter.paint(Tone::Strong, "Input"), lines.collect::<String>()))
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
    let plugin = target.rules.plugins().last().map(ToString::to_string).unwrap_or_default();
    let places: Vec<_> = target.rules.owned_paths().iter().map(ToString::to_string).collect();
    let mut fields = vec![
        ("State", state),
        ("Plugin", (Tone::Plain, plugin)),
        ("Owns", (Tone::Plain, places.join(", "))),
    ];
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
    let summary = match &analysis.computed {
        Err(error) => (Tone::Bad, format!("Not computed: {error:#}")),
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
    if differs || analysis.computed.is_err() {
        points.extend(reasons::find(target, analysis, rows));
    }
    summary_block(summary, &points, painter)
}

/// Converts a plugin's input for printing. The contract passes JSON as text, which is parsed here.
fn input_as_json(input: &Input) -> Value {
    let parse = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
    let groups = input.children.iter().map(|group| {
        let freshness = format!("{:?}", group.freshness);
        json!({
            "source": group.source,
            "cluster": group.cluster,
            "clusterLabels": group.cluster_labels.iter().cloned().collect::<Value>(),
            "freshness": freshness.rsplit("::").next().map(str::to_lowercase),
            "objects": parse(&group.objects),
            "missing": group.missing,
        })
    });
    let (parent, config) = (parse(&input.parent), parse(&input.config));
    json!({"parent": parent, "children": groups.collect::<Value>(), "config": config, "now": input.now})
}
