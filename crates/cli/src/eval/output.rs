//! What `eval` prints.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use similar::TextDiff;

use super::evaluate::Outcome;
use super::world::Shown;
use crate::{console, yaml};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Format {
    /// One document for each parent
    Yaml,
    /// A v1 List
    Json,
    /// What would change, as a unified diff
    Diff,
}

impl Format {
    pub(super) fn render(self, parents: &[Shown]) -> anyhow::Result<String> {
        let objects = parents.iter().map(|parent| parent.after);
        match self {
            Self::Yaml => yaml::documents(objects),
            Self::Json => {
                let list =
                    json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(objects)});
                Ok(format!("{list:#}\n"))
            }
            Self::Diff => parents.iter().filter(|it| it.before != it.after).map(diff).collect(),
        }
    }
}

fn diff(Shown { title, before, after }: &Shown) -> anyhow::Result<String> {
    let (before, after) = (yaml::to_string(before)?, yaml::to_string(after)?);
    let (old, new) = (format!("{title} (as read)"), format!("{title} (computed)"));
    Ok(TextDiff::from_lines(&before, &after).unified_diff().header(&old, &new).to_string())
}

/// Tells of failures and wake-ups, and returns how many failures there were.
pub(super) fn remarks(outcomes: &[Outcome], now: Timestamp) -> usize {
    for Outcome { aggregation, parent, result, .. } in outcomes {
        match result {
            Ok(None) => {}
            Ok(Some(delay)) => {
                let delay = SignedDuration::try_from(*delay).unwrap_or(SignedDuration::MAX);
                let at = now.checked_add(delay).unwrap_or(Timestamp::MAX);
                console::say(format_args!("{parent}: next wake-up in {delay:#}, at {at}"));
            }
            Err(failure) => console::say(format_args!(
                "error: Aggregation {aggregation}: {parent}: {}: {failure}",
                failure.reason
            )),
        }
    }
    outcomes.iter().filter(|outcome| outcome.result.is_err()).count()
}
