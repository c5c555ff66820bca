//! Finds the mistakes in a program that show without objects.
//!
//! `walk` works out the `shape`s that each part of the tree may have, and which fields a test has
//! shown to be there. `calls` has the rules for operators and functions, `comparison` those for
//! equality, and `fields` what is known of Kubernetes' objects. What can never be right is refused,
//! and what is doubtful gets a warning. Whatever the walk cannot follow passes, and is left to the
//! checks that `library` makes as the program runs.

mod calls;
mod comparison;
mod fields;
mod paths;
mod shape;
mod walk;
mod wording;

use std::collections::BTreeSet;

use cel::IdedExpr;
use tributary_sdk::{Subject, log};

pub(crate) use self::shape::Wanted;
use self::walk::Walk;
use crate::place::Place;
use crate::program::{Loop, Program};

/// One thing that is wrong or doubtful.
struct Finding<'a> {
    /// The expression's place in the config, what is wrong, and the fix.
    message: String,
    severity: Severity,
    /// A test that this place is present makes the finding void.
    unless_present: Option<Place<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Severity {
    Refusal,
    Warning,
}

/// Fails with the first refusal, or else logs the warnings. The objects of `subject` are those of
/// `source`, or with no source the parent or a transform's object.
pub(crate) fn check(
    program: &Program,
    subject: &Subject,
    source: Option<&str>,
    wanted: fn(&str) -> Wanted,
) -> Result<(), String> {
    let results = program.results.iter().map(|(place, tree)| (&**place, tree, wanted(place)));
    check_results(program, &[], results, subject, source)
}

/// The same for these loops and results, in place of the program's own results.
pub(crate) fn check_results<'a>(
    program: &'a Program,
    loops: &'a [Loop],
    results: impl Iterator<Item = (&'a str, &'a IdedExpr, Wanted)>,
    subject: &'a Subject,
    source: Option<&'a str>,
) -> Result<(), String> {
    let mut walk = Walk::new(&program.forms, subject, source);
    for (place, tree) in &program.variables {
        walk.variable(place, tree);
    }
    let mut reached: BTreeSet<_> = loops.iter().flat_map(|of| walk.enter(of)).collect();
    for (place, tree, wanted) in results {
        reached.extend(walk.result(place, tree, wanted));
    }

    let mut warnings = Vec::new();
    for (at, finding) in walk.findings.into_iter().enumerate() {
        let is_reached = reached.contains(&at);
        if is_reached && finding.severity == Severity::Refusal {
            return Err(finding.message);
        }
        // A mistake in a variable that nothing uses does no harm yet, so it is only a warning.
        if is_reached || finding.unless_present.is_none() {
            warnings.push(finding.message);
        }
    }
    let mut logged = BTreeSet::new();
    warnings.iter().filter(|&warning| logged.insert(warning)).for_each(log::warn);
    Ok(())
}
