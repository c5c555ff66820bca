//! Counts how far plain `health` agrees with Argo CD's and kstatus's cases.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::case::{Case, Operation};
use super::checkout::text;
use super::verdicts::{self, Verdict};

/// An object, and the verdict that another project gives it.
pub(super) struct Fixture {
    pub(super) name: String,
    pub(super) object: Value,
    pub(super) expected: String,
}

impl Fixture {
    pub(super) fn of_argocd(case: &Case) -> Option<Self> {
        let expected =
            case.expected.as_ref().filter(|_| matches!(case.operation, Operation::ArgocdHealth))?;
        let expected = text(&expected["status"]).to_owned();
        Some(Self { name: case.name.clone(), object: case.object.clone(), expected })
    }

    /// Moves the object to an API group that has no rule, so that only the conventions apply.
    fn in_unknown_group(&self) -> Value {
        let mut object = self.object.clone();
        let (group, version) =
            text(&self.object["apiVersion"]).rsplit_once('/').unwrap_or(("core", "v1"));
        object["apiVersion"] = format!("{group}.compat.tributary.test/{version}").into();
        object
    }

    pub(super) fn print(&self, label: &str, verdict: &Verdict) {
        let Verdict { level, message, .. } = verdict;
        let colon = if message.is_empty() { "" } else { ": " };
        println!("{label} {}: {} there, {level} here{colon}{message}", self.name, self.expected);
    }
}

#[derive(Default)]
struct Counts {
    /// The fixtures that Argo CD calls Degraded or Progressing.
    bad: usize,
    bad_but_healthy: usize,
    bad_but_assumed: usize,
    /// The fixtures that Argo CD calls Healthy.
    good: usize,
    good_and_healthy: usize,
    good_but_unhealthy: usize,
    same: usize,
    all: usize,
}

impl Counts {
    /// Returns a label if the verdict counts against a target.
    fn add(&mut self, fixture: &Fixture, verdict: &Verdict) -> Option<&'static str> {
        let is_healthy = verdict.level == "Healthy";
        let is_proven = is_healthy && !verdict.is_assumed;
        self.all += 1;
        self.same += usize::from(verdict.level == fixture.expected && !verdict.is_assumed);
        match &*fixture.expected {
            "Degraded" | "Progressing" => {
                self.bad += 1;
                self.bad_but_healthy += usize::from(is_proven);
                self.bad_but_assumed += usize::from(verdict.is_assumed);
                is_proven.then_some("VOUCHED")
            }
            "Healthy" => {
                self.good += 1;
                self.good_and_healthy += usize::from(is_proven);
                self.good_but_unhealthy += usize::from(!is_healthy);
                (!is_healthy).then_some("FLAGGED")
            }
            _ => None,
        }
    }

    fn print(&self, title: &str) {
        println!("{title}");
        for (what, count, of) in [
            (
                "Degraded or Progressing there, Healthy on evidence here",
                self.bad_but_healthy,
                self.bad,
            ),
            ("Degraded or Progressing there, assumed here", self.bad_but_assumed, self.bad),
            ("Healthy there, Healthy on evidence here", self.good_and_healthy, self.good),
            ("Healthy there, not Healthy here", self.good_but_unhealthy, self.good),
            ("The same verdict", self.same, self.all),
        ] {
            println!("  {what}: {count} of {of} ({:.1}%)", 100.0 * count as f64 / of.max(1) as f64);
        }
    }

    fn meets_targets(&self) -> bool {
        self.bad_but_healthy * 100 <= self.bad * 5
            && self.good_and_healthy * 100 >= self.good * 80
            && self.good_but_unhealthy * 100 <= self.good * 5
    }
}

/// The targets are checked only if `is_whole`, because they are set for the full set of fixtures.
pub(super) fn report_argocd(binary: &Path, fixtures: &[Fixture], is_whole: bool) -> Result<()> {
    if fixtures.is_empty() {
        return Ok(());
    }
    let (mut with_rules, mut without) = (Counts::default(), Counts::default());
    for (fixture, verdict) in evaluate(binary, fixtures, |fixture| fixture.object.clone())? {
        with_rules.add(fixture, &verdict).inspect(|label| fixture.print(label, &verdict));
    }
    for (fixture, verdict) in evaluate(binary, fixtures, Fixture::in_unknown_group)? {
        without.add(fixture, &verdict);
    }
    with_rules.print("health on Argo CD's fixtures");
    without.print("The same by the conventions alone");
    ensure!(
        !is_whole || with_rules.meets_targets(),
        "health misses a target: at most 5% vouched for, at least 80% on evidence, at most 5% flagged"
    );
    Ok(())
}

pub(super) fn report_kstatus(binary: &Path, fixtures: &[Fixture]) -> Result<()> {
    if fixtures.is_empty() {
        return Ok(());
    }
    let mut same = 0;
    for (fixture, verdict) in evaluate(binary, fixtures, |fixture| fixture.object.clone())? {
        match (&*fixture.expected, &*verdict.level) {
            ("Current", "Healthy") | ("InProgress", "Progressing") | ("Failed", "Degraded") => {
                same += 1
            }
            _ => fixture.print("DIFFERS", &verdict),
        }
    }
    println!("health on kstatus's cases: {same} of {} have the same verdict", fixtures.len());
    Ok(())
}

fn evaluate<'a>(
    binary: &Path,
    fixtures: &'a [Fixture],
    object: impl Fn(&Fixture) -> Value,
) -> Result<impl Iterator<Item = (&'a Fixture, Verdict)>> {
    let objects: Vec<_> = fixtures.iter().map(object).collect();
    Ok(fixtures.iter().zip(verdicts::of(binary, &objects, &[])?))
}
