//! Renders the output of `plugin test`.

use std::fmt::{self, Display};

use serde_json::{Map, Value};
use similar::TextDiff;
use tributary_manifests::yaml;
use tributary_reconcile::Question;
use tributary_sandbox::{Level, LogLine};

use super::case::Case;
use super::result::{CaseResult, Outcome, Warning, duration};
use crate::crash::Crash;
use crate::secrets;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Passed,
    Failed,
    Updated,
}

/// Renders one case: a heading, and then its crashes, logs, differences and warnings.
pub(super) fn case(
    case: &Case,
    result: &CaseResult,
    actual: &Map<String, Value>,
    verdict: Verdict,
) -> anyhow::Result<String> {
    let expected = &case.expect.written;
    let (crashes, failure) = (&result.observed.crashes, result.outcome.failure());
    let crashed = |crash: &Crash| failure.filter(|message| message.contains(&crash.error));
    let diff = |mut old: (&str, Value), mut new: (&str, Value)| {
        if result.hides_secrets {
            secrets::hide_in_diff(&mut old.1, &mut new.1);
        }
        diff(old, new)
    };
    let mut lines = Vec::new();
    for (at, crash) in crashes.iter().enumerate() {
        lines.push(format!("error: {}", crashed(crash).unwrap_or(&crash.error)));
        if at == 0 && actual != expected {
            lines.extend(crash.frames.iter().map(|frame| format!("  {frame}")));
        }
    }
    let is_crash = crashes.iter().any(|crash| crashed(crash).is_some());
    let is_shown = |line: &&LogLine| !crashes.iter().any(|crash| crash.hides(line));
    lines.extend(result.observed.logs.iter().filter(is_shown).map(log_line));
    for Question { endpoint, expression } in &result.pending {
        lines.push(format!("pending: endpoint {endpoint}: {}", Value::from(&**expression)));
    }
    match &result.outcome {
        Outcome::Written { wake_up: Some(delay), .. } => {
            lines.push(format!("wake-up: in {}", duration(*delay)));
        }
        Outcome::Failed(message) if !is_crash => lines.push(format!("error: {message}")),
        _ => {}
    }
    // The difference between a crash and an expected result would only repeat the error.
    let is_obvious = is_crash && !expected.is_empty() && !expected.contains_key("error");
    if actual != expected && !(is_obvious && verdict == Verdict::Failed) {
        lines.extend(diff(
            ("expected", expected.clone().into()),
            ("actual", actual.clone().into()),
        )?);
        if expected.is_empty() && verdict == Verdict::Failed {
            lines.push("the case expects nothing yet; --update records this".to_owned());
        }
        if let Some(loss) = case.expect.loss(actual) {
            lines.push(format!("--update leaves this case alone, or {loss}"));
        }
    }
    for Warning { text, label, outcome } in &result.warnings {
        lines.push(format!("warning: {text}"));
        lines.extend(diff(("actual", result.outcome.describe()), (label, outcome.describe()))?);
    }
    for cause in result.reported.iter().map(|warning| &warning.cause) {
        lines.push(format!("the operator would warn: {}: {cause}", cause.reason));
    }

    let verdict = match verdict {
        Verdict::Passed => "ok",
        Verdict::Failed => "FAILED",
        Verdict::Updated => "updated",
    };
    let name = case.name.as_deref().unwrap_or_default();
    let heading = format!("{verdict:7} {} {name}", case.document.origin());
    let lines = [heading].into_iter().chain(lines.iter().map(|line| format!("        {line}")));
    Ok(lines.map(|line| line.replace(char::is_control, " ").trim_end().to_owned() + "\n").collect())
}

fn log_line(LogLine { level, message }: &LogLine) -> String {
    let level = match level {
        Level::Debug => "debug",
        Level::Info => "info",
        Level::Warn => "warn",
        Level::Error => "error",
    };
    format!("log {level}: {message}")
}

/// Renders the difference between two labelled values. The lines are from no file, so they have no
/// numbers.
fn diff(old: (&str, Value), new: (&str, Value)) -> anyhow::Result<Vec<String>> {
    let text = |value: &Value| {
        let is_empty = value.as_object().is_some_and(Map::is_empty);
        if is_empty { Ok(String::new()) } else { yaml::with_quoted_lines(value) }
    };
    let (before, after) = (text(&old.1)?, text(&new.1)?);
    let diff = TextDiff::from_lines(&before, &after).unified_diff().context_radius(8).to_string();
    let lines = diff.lines().skip(1).map(|line| if line.starts_with("@@") { " ..." } else { line });
    let heading = [format!("--- {}", old.0), format!("+++ {}", new.0)];
    Ok(heading.into_iter().chain(lines.map(str::to_owned)).collect())
}

#[derive(Default)]
pub(super) struct Summary {
    passed: usize,
    pub(super) failed: usize,
    updated: usize,
    warnings: usize,
}

impl Summary {
    pub(super) fn add(&mut self, verdict: Verdict, warnings: usize) {
        *match verdict {
            Verdict::Passed => &mut self.passed,
            Verdict::Failed => &mut self.failed,
            Verdict::Updated => &mut self.updated,
        } += 1;
        self.warnings += warnings;
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} passed, {} failed", self.passed, self.failed)?;
        if self.updated > 0 {
            write!(f, ", {} updated", self.updated)?;
        }
        match self.warnings {
            0 => Ok(()),
            1 => write!(f, ", 1 warning"),
            warnings => write!(f, ", {warnings} warnings"),
        }
    }
}
