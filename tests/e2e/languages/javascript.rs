//! The two JavaScript engines, what each says of an author's mistakes, and unit tests in Node.js.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;
use tributary_testkit::{Project, cargo};

use super::{assert_passes, build, plugin, run};
use crate::support::{BINARY, assert_mentions};

const MISTAKES: &str = include_str!("javascript/mistakes.ts");

#[test]
fn a_new_project_runs_on_quickjs_and_names_the_line_of_each_mistake() {
    let scratch = TempDir::new().unwrap();
    let project = with_mistakes(&scratch.path().join("quickjs"));
    build(&project, "transform, aggregate, reconcile and pieces");
    assert!(project.dir().join("plugin.wasm").metadata().unwrap().len() < 2 << 20);
    assert_mistakes_are_explained(&project);

    let path = project.dir().join("transform.ts");
    let source = fs::read_to_string(&path).unwrap();
    for (line, message) in [
        ("JSON.parse('{');", "error: transform.ts:1: Error: Expected property name"),
        ("// @ts-ignore\nimport 'node:fs';", "transform.ts:2: cannot import node:fs"),
        ("new TextEncoder();", "Cannot find name 'TextEncoder'"),
    ] {
        fs::write(&path, format!("{line}\n{source}")).unwrap();
        let failed = plugin(&project, &["build"]).exits(1, &[message]);
        assert!(!failed.stderr.contains("    at "), "{}", failed.stderr);
    }
}

/// StarlingMonkey is slow to build, so one component has the released template's transform and the
/// conformance aggregator.
#[test]
fn a_released_project_stays_on_starlingmonkey_and_names_the_line_of_each_mistake() {
    let scratch = TempDir::new().unwrap();
    let project = with_mistakes(&scratch.path().join("starlingmonkey")).with_build_cache();
    for file in ["package.json", "tsconfig.json", "transform.ts"] {
        fs::copy(fixture("released").join(file), project.dir().join(file)).unwrap();
    }
    // Only this engine has `URL`. jco rewrites the regular expression, and loses the source map.
    let shared = project.dir().join("shared.ts");
    let additions = r"new URL('a:b'.replace(/\p{Lu}/u, ''));";
    fs::write(&shared, fs::read_to_string(&shared).unwrap() + additions).unwrap();
    build(&project, "transform, aggregate, reconcile and pieces");

    fs::remove_file(project.dir().join("tests/transform.yaml")).unwrap();
    assert_passes(plugin(&project, &["test"]), 33);
    assert_mistakes_are_explained(&project);

    fs::remove_dir_all(project.dir().join("tests")).unwrap();
    fs::create_dir(project.dir().join("tests")).unwrap();
    for file in ["manifest.yaml", "tests/pods.yaml"] {
        fs::copy(fixture("released").join(file), project.dir().join(file)).unwrap();
    }
    assert_passes(plugin(&project, &["test", "--strict"]), 2);
}

#[test]
fn build_explains_the_choice_of_engine() {
    let scratch = TempDir::new().unwrap();
    let project = Project::template(BINARY.as_ref(), scratch.path(), "js", "aggregate").unwrap();
    let path = project.dir().join("package.json");
    let package = fs::read_to_string(&path).unwrap();
    for (engine, advice) in [
        ("\"v8\"", "is \"v8\"; it must be \"quickjs\" or \"starlingmonkey\""),
        ("\"starlingmonkey\"", "npm install --save-dev @bytecodealliance/jco"),
        ("quickjs", "package.json: expected value at line"),
    ] {
        fs::write(&path, package.replace("\"quickjs\"", engine)).unwrap();
        let mut build = project.tributary().unwrap();
        run(build.args(["plugin", "build"]).env("PATH", "")).exits(2, &[advice]);
    }
}

#[test]
fn unit_tests_run_in_node_with_no_build() {
    let scratch = TempDir::new().unwrap();
    let assert_pass = |project: &Project, count: usize| {
        let outcome = run(project.command("node").unwrap().args(["--run", "test"]));
        assert_mentions(&outcome.succeeds().stdout, &[&format!("pass {count}\n")]);
    };
    for language in ["js", "ts"] {
        for kind in ["aggregate", "transform", "reconcile"] {
            let dir = scratch.path().join(format!("{language}-{kind}"));
            assert_pass(&Project::template(BINARY.as_ref(), &dir, language, kind).unwrap(), 1);
        }
    }
    let dir = scratch.path().join("conformance");
    let project = Project::conformance(BINARY.as_ref(), &dir, "ts").unwrap();
    fs::copy(fixture("native.test.ts"), dir.join("tests/native.test.ts")).unwrap();
    assert_pass(&project, 7);
}

fn fixture(name: &str) -> PathBuf {
    cargo::workspace().join("tests/e2e/languages/javascript").join(name)
}

fn with_mistakes(dir: &Path) -> Project {
    let project = Project::conformance(BINARY.as_ref(), dir, "ts").unwrap();
    fs::rename(dir.join("aggregate.ts"), dir.join("conformance.ts")).unwrap();
    fs::write(dir.join("aggregate.ts"), MISTAKES).unwrap();
    project
}

/// The place of the line in `mistakes.ts` that starts with this text.
fn place(start: &str) -> String {
    let index = MISTAKES.lines().position(|line| line.trim_start().starts_with(start)).unwrap();
    format!("aggregate.ts:{}", index + 1)
}

fn case(mistake: &str, expect: Value) -> String {
    let case = json!({
        "version": 1,
        "name": mistake,
        "aggregation": "aggregate",
        "config": {"do": "mistake", "text": mistake},
        "parent": {"apiVersion": "test.example/v1", "kind": "Parent", "metadata": {"name": "p"}},
        "expect": expect,
    });
    format!("---\n{case}\n")
}

fn assert_mistakes_are_explained(project: &Project) {
    let crashes = [
        ("subclass", "Error: over budget"),
        ("property", "TypeError: "),
        ("native", "SyntaxError: "),
        ("sdk", "TypeError: the source must be a string, not number"),
        ("intl", "ReferenceError: Intl is not defined; Node.js or browsers have it"),
    ];
    let crashes = crashes.map(|(name, text)| (name, format!("trapped: {}: {text}", place(name))));
    let results = [
        ("nothing", "undefined, but it must return { status, requeueAfterMs }"),
        ("bare", "the unknown key \"running\", but it must return { status, requeueAfterMs }"),
        ("list", "an array at status, which must be an object"),
        ("promise", "a Promise; a plugin's functions cannot be async"),
        ("nan", "NaN at status.result.pods[0].ratio, which JSON cannot hold"),
        ("infinity", "-Infinity at status.result[\"a.io/b\"]"),
        ("map", "a Map at status.result"),
        ("bigint", "the BigInt 1 at status.result"),
        ("date", "an invalid Date at status.result"),
        ("cycle", "a cycle at status.result.next[0]"),
        ("negative", "-5 at requeueAfterMs, which must be a finite number, 0 or more"),
        ("endless", "Infinity at requeueAfterMs"),
    ];
    let aggregate = place("export function aggregate");
    let results =
        results.map(|(name, text)| (name, format!("{aggregate}: aggregate returned {text}")));
    let others = [
        ("value", "trapped: aggregate.ts: uncaught {\"code\":7}".to_owned()),
        ("fields", format!("{}: check returned the string", place("export function check"))),
    ];
    let errors = crashes.into_iter().chain(results).chain(others);
    let mut cases: Vec<_> = errors.map(|(name, text)| case(name, json!({"error": text}))).collect();
    let harmless = json!({
        "status": {"result": [null, {}, "1Ki", "1970-01-01T00:00:00.000Z", {}]},
        "wakeUp": null,
        "logs": ["half \u{fffd}", "shown {", "the unknown key \"requeueAfter\", which is ignored"],
    });
    cases.push(case("harmless", harmless));
    fs::write(project.dir().join("tests/mistakes.yaml"), cases.concat()).unwrap();
    assert_passes(plugin(project, &["test", "--run", "mistakes.yaml"]), cases.len());

    // A crash that no case expects shows the author's frames, and nothing of the engine.
    let surprise = case("property", json!({"status": null}));
    fs::write(project.dir().join("tests/surprise.yaml"), surprise).unwrap();
    let report = plugin(project, &["test", "--run", "surprise"]).exits(1, &[]).stdout;
    assert_mentions(&report, &[&place("return MISTAKES")]);
    assert!(report.lines().nth(1).unwrap().contains(&place("property")), "{report}");
    for noise in ["main.js", "mozalloc", "panicked", "at function"] {
        assert!(!report.contains(noise), "{report}");
    }
}
