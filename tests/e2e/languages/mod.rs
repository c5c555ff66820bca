//! `plugin new` and `plugin build`, with each language's real toolchain.
//!
//! A component that contains an interpreter is slow to compile, so each project is built once, and
//! one test makes every check on it.

mod conformance;
mod editing;
mod javascript;
mod mistakes;
mod native;
mod python;
mod templates;
mod tutorial;

use std::process::Command;

use tributary_testkit::Project;

use crate::support::Outcome;

/// Defines a module named `$check`, with one test for each language that calls the function
/// `$check`.
macro_rules! in_every_language {
    ($check:ident) => {
        in_every_language!($check: rust go python js ts c);
    };
    ($check:ident: $($language:ident)*) => {
        mod $check {
            $(#[test]
            fn $language() {
                super::$check(stringify!($language));
            })*
        }
    };
}
use in_every_language;

/// Runs `tributary plugin ARGS` in the project's folder.
fn plugin(project: &Project, args: &[&str]) -> Outcome {
    run(project.tributary().unwrap().arg("plugin").args(args))
}

fn run(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// Builds the project, and asserts that its toolchain printed no warning.
#[track_caller]
fn build(project: &Project, exports: &str) {
    let built = plugin(project, &["build"]).exits(0, &[&format!("exports {exports}\n")]);
    assert!(!built.stderr.to_lowercase().contains("warning"), "{}", built.stderr);
    assert_eq!(built.stdout, "");
}

/// Asserts that this many cases ran, and that all passed. Returns the report.
#[track_caller]
fn assert_passes(outcome: Outcome, cases: usize) -> String {
    let report = outcome.stdout + &outcome.stderr;
    assert!(outcome.code == Some(0) && report.contains(&format!("{cases} passed")), "{report}");
    report
}
