//! Unit tests of plugins in Python, Go and C, which run with no WebAssembly.

use std::fs;

use tempfile::TempDir;
use tributary_testkit::Project;

use super::{in_every_language, run};
use crate::support::{BINARY, assert_mentions};

in_every_language!(unit_tests_run_with_the_command_in_the_template: python go c);

fn unit_tests_run_with_the_command_in_the_template(language: &str) {
    let (file, start, passed) = match language {
        "python" => ("tests/test_aggregate.py", "PYTHONPATH=", "\nOK"),
        "go" => ("aggregate_test.go", "go test", "PASS\n"),
        _ => ("tests/aggregate_test.c", "cc ", "ok\n"),
    };
    let scratch = TempDir::new().unwrap();
    let dir = |name| scratch.path().join(name);
    let template = |kind| Project::template(BINARY.as_ref(), &dir(kind), language, kind).unwrap();
    let [aggregate, transform, reconcile] = ["aggregate", "transform", "reconcile"].map(template);
    // Its tests use the fake host.
    let conformance = Project::conformance(BINARY.as_ref(), &dir("conformance"), language).unwrap();

    let source = fs::read_to_string(aggregate.dir().join(file)).unwrap();
    let command = source.lines().find_map(|line| line.find(start).map(|at| &line[at..])).unwrap();
    let command = command.replacen("cc ", "cc -Wall -Wextra -Werror ", 1);
    for project in [&aggregate, &transform, &reconcile, &conformance] {
        let mut shell = project.command("sh").unwrap();
        let outcome = run(shell.args(["-c", &command]).env("GOFLAGS", "-vet=off"));
        let output = outcome.stdout + &outcome.stderr;
        assert_eq!(outcome.code, Some(0), "{output}");
        assert_mentions(&output, &[passed]);
        assert!(!output.contains("no tests to run"), "{output}");
    }
}
