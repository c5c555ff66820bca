//! The cases in `tests/conformance/common`, against the same plugin in each language.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;
use tributary_sandbox::Interfaces;
use tributary_testkit::{Project, parse_yaml};

use super::{assert_passes, build, in_every_language, plugin, run};
use crate::support::{BINARY, assert_mentions};

const COMMITTED_CASES: usize = 38;

in_every_language!(a_plugin_can_use_the_whole_contract);

fn a_plugin_can_use_the_whole_contract(language: &str) {
    let scratch = TempDir::new().unwrap();
    let dir = scratch.path().join("conformance");
    let project = Project::conformance(BINARY.as_ref(), &dir, language).unwrap().with_build_cache();
    build(&project, "transform, aggregate, reconcile and pieces");
    let interfaces = Interfaces::of(&fs::read(dir.join("plugin.wasm")).unwrap()).unwrap();
    for name in interfaces.exports.iter().chain(&interfaces.imports) {
        assert!(!name.starts_with("tributary:") || name.ends_with("@1.1.0"), "{name}");
    }

    // An unexpected crash is reported with the name of the function that it happened in. This
    // comes before the large cases exist, because each run parses every case.
    let mut crash = echoed(json!(1));
    crash["config"] = json!({"do": "crash", "text": "unexpected"});
    // These cases show that each step in pieces is called, and that its error keeps its text.
    let failing = ["summarize", "merge", "finish"].map(|step| failing_in(step).to_string());
    let surprises = format!("{crash}\n---\n{}", failing.join("\n---\n"));
    fs::write(dir.join("tests/surprise.yaml"), surprises).unwrap();
    let crashed = plugin(&project, &["test", ".", "--run", "surprise"]).exits(1, &[]);
    assert_mentions(&crashed.stdout, &["trapped: ", "unexpected", "misbehave"]);
    assert_short_report_of_crash(&crashed.stdout, language);
    let errors = ["ошибка в summarize", "ошибка в merge", "ошибка в finish", "3 passed, 1 failed"];
    assert_mentions(&crashed.stdout, &errors);
    fs::remove_file(dir.join("tests/surprise.yaml")).unwrap();

    if language == "python" {
        super::python::assert_mistakes_are_located(&project);
    }

    let mut cases = large_cases();
    // In Rust, an output without children does not compile.
    if matches!(language, "go" | "c") {
        cases.push(forgetting_children(language));
    }
    // JavaScript cannot represent these integers.
    if !matches!(language, "js" | "ts") {
        cases.push(echoed(json!([(1_i64 << 53) + 1, i64::MIN, i64::MAX])));
    }
    for (at, case) in cases.iter().enumerate() {
        fs::write(dir.join(format!("tests/made-{at}.yaml")), case.to_string()).unwrap();
    }
    let report = assert_passes(plugin(&project, &["test", "."]), COMMITTED_CASES + cases.len());
    // A step that fails in pieces causes only a warning.
    assert!(!report.contains("in pieces"), "{report}");
    for level in ["debug", "info", "warn", "error"] {
        assert_mentions(&report, &[&format!("log {level}: {level} журнал")]);
    }
    assert_eq!(report.contains("printed журнал"), language != "rust", "{report}");
    assert_reasons_reach_the_plan(&project);
}

/// A case cannot expect the reasons for wanted and held children, but `eval` shows them.
fn assert_reasons_reach_the_plan(project: &Project) {
    let manifest = fs::read_to_string(project.dir().join("manifest.yaml")).unwrap();
    let mut documents = parse_yaml(&manifest).unwrap();
    documents.retain(|one| one["kind"] == "Plugin" || one["metadata"]["name"] == "reconcile");
    documents[1]["spec"]["plugin"]["config"] = json!({
        "do": "want",
        "want": [{"object": object("Child", json!({})), "reason": "причина 🦀"}],
        "hold": [{"apiVersion": "v1", "kind": "Service", "name": "b", "reason": "ожидание ⚙"}],
    });
    documents.push(object("Site", json!({})));
    let list = json!({"apiVersion": "v1", "kind": "List", "items": documents});
    fs::write(project.dir().join("reasons.json"), list.to_string()).unwrap();
    let plan = run(project.tributary().unwrap().args(["eval", "-f", "reasons.json"])).succeeds();
    assert_mentions(
        &plan.stdout,
        &["Child default/a: причина 🦀", "Service default/b: ожидание ⚙"],
    );
}

/// The error comes first, and no frame of the runtime or the SDK follows it.
fn assert_short_report_of_crash(report: &str, language: &str) {
    let lines = report.lines().skip_while(|line| !line.starts_with("FAILED")).skip(1);
    let lines: Vec<_> = lines.take_while(|line| line.starts_with(' ')).collect();
    assert_mentions(lines[0], &["trapped: ", "unexpected"]);
    if matches!(language, "go" | "python") {
        assert_mentions(lines[0], &["(shared."]);
    }
    let is_foreign = |line: &&str| line.contains("tributary") || line.contains("abort");
    assert!(lines.len() <= 6 && !lines.iter().any(is_foreign), "{report}");
}

/// Returns cases that pass 2 MB into a plugin by each route, and out again.
fn large_cases() -> Vec<Value> {
    let items = (0..2000).map(|at| json!({"at": at, "text": "я🦀".repeat(165)}));
    let spec = json!({"value": items.collect::<Value>()});
    assert!(spec.to_string().len() > 2_000_000);
    let group = |source, specs| {
        json!({
            "source": source, "cluster": "local", "labels": {}, "freshness": "current",
            "missing": [], "specs": specs,
        })
    };
    let case = |config, kind, result| {
        json!({
            "version": 1,
            "aggregation": "aggregate",
            "config": config,
            "parent": object("Parent", json!({"children": ["a"]})),
            "objects": [object(kind, spec.clone())],
            "expect": {"status": {"result": result}},
        })
    };
    let groups = [group("children", json!([spec])), group("settings", json!([]))];
    let echo = json!({"parent": "a", "text": "", "now": "2026-01-01T00:00:00Z", "groups": groups});
    let read = json!([group("settings", json!([spec]))]);
    vec![
        case(json!({"do": "echo", "text": ""}), "Child", echo),
        case(json!({"do": "read", "text": "settings"}), "Setting", read),
        echoed(spec["value"].clone()),
    ]
}

/// A case that passes when it is computed whole, and in which one step in pieces fails.
fn failing_in(step: &str) -> Value {
    let mut children = [object("Child", json!({"value": 1})), object("Child", json!({"value": 1}))];
    children[1]["metadata"]["name"] = "b".into();
    let entry = json!({
        "source": "children", "cluster": "local", "labels": {}, "freshness": "current",
        "value": 1, "shown": 2,
    });
    let result = json!({
        "children": [entry, step, entry], "hidden": 3, "text": step,
        "now": "2026-01-01T00:00:00Z", "missing": [[], []], "settings": 0,
    });
    json!({
        "version": 1,
        "aggregation": "pieces",
        "config": {"do": "list", "text": step},
        "parent": object("Batch", json!({"children": ["a", "b"], "shown": 2, "hidden": 3})),
        "objects": children,
        "expect": {"status": {"result": result}},
    })
}

/// A case in which the reconciler returns its output as it was initialized.
fn forgetting_children(language: &str) -> Value {
    json!({
        "version": 1,
        "controller": "reconcile",
        "config": {"do": "forget"},
        "parent": object("Site", json!({})),
        "expect": {"error": if language == "go" { "Children is nil" } else { "output->complete" }},
    })
}

/// A case in which the transform passes `value` on.
fn echoed(value: Value) -> Value {
    let child = object("Child", json!({"value": value}));
    let mut expected = child.clone();
    expected["text"] = "".into();
    json!({
        "version": 1,
        "aggregation": "transform",
        "config": {"do": "echo", "text": ""},
        "transform": child,
        "expect": {"object": expected},
    })
}

fn object(kind: &str, spec: Value) -> Value {
    let metadata = json!({"name": "a", "namespace": "default"});
    json!({"apiVersion": "test.example/v1", "kind": kind, "metadata": metadata, "spec": spec})
}
