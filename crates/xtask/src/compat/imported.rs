//! Imports Argo CD's scripts as HealthRules, and counts how many of its cases then get their verdict.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::checkout::parse;
use super::health::Fixture;
use super::verdicts;
use crate::workspace::items;

const TARGET_PERCENT: usize = 97;

/// The target is checked only if `is_whole`, because it is set for the full set of fixtures.
pub(super) fn report(
    binary: &Path,
    folder: &Path,
    fixtures: &[Fixture],
    is_whole: bool,
) -> Result<()> {
    let rules = import(binary, folder)?;
    let objects: Vec<_> = fixtures.iter().map(|fixture| fixture.object.clone()).collect();
    let (mut counted, mut same, mut overruled) = (0, 0, 0);
    for (fixture, verdict) in fixtures.iter().zip(verdicts::of(binary, &objects, &rules)?) {
        let is_same = verdict.level == fixture.expected && !verdict.is_assumed;
        if !is_deleted_or_behind(&fixture.object) {
            counted += 1;
            same += usize::from(is_same);
            if !is_same {
                fixture.print("MISS", &verdict);
            }
        } else if !is_same {
            overruled += 1;
            fixture.print("OVERRULED", &verdict);
        }
    }
    let percent = 100.0 * same as f64 / counted.max(1) as f64;
    let others = fixtures.len() - counted;
    println!("{} imported HealthRules on Argo CD's fixtures", rules.len());
    println!("  The same verdict: {same} of {counted} ({percent:.1}%)");
    println!("  Left out as being deleted or behind: {others}, of which {overruled} differ");
    ensure!(
        !is_whole || same * 100 >= counted * TARGET_PERCENT,
        "the imported rules miss the target of {TARGET_PERCENT}%"
    );
    Ok(())
}

fn import(binary: &Path, folder: &Path) -> Result<Vec<Value>> {
    let output = Command::new(binary.canonicalize()?)
        .args(["import", "argocd"])
        .arg(folder)
        .output()
        .with_context(|| format!("cannot run {}", binary.display()))?;
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "the import failed");
    parse(&String::from_utf8(output.stdout)?)
}

/// This reads the object and not the verdict, so that a rule that is overruled in error is a miss.
fn is_deleted_or_behind(object: &Value) -> bool {
    let observed = |holder: &Value| {
        let observed = &holder["observedGeneration"];
        observed.as_i64().or_else(|| observed.as_str()?.parse().ok())
    };
    let (metadata, status) = (&object["metadata"], &object["status"]);
    let latest = observed(status).or(items(&status["conditions"]).filter_map(observed).max());
    !metadata["deletionTimestamp"].is_null()
        || latest.zip(metadata["generation"].as_i64()).is_some_and(|(seen, wanted)| seen < wanted)
}
