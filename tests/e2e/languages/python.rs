//! What an author is told about a mistake in Python.

use std::fs;

use serde_json::json;
use tempfile::TempDir;
use tributary_testkit::Project;

use super::{plugin, run};
use crate::support::{BINARY, assert_mentions};

/// Each of these has a line in `mistakes.py`.
const CRASHES: [(&str, &str); 6] = [
    ("key", "KeyError: 'zone'"),
    ("library", "JSONDecodeError: Expecting property name"),
    ("module", "so put `import fractions` at the top of a file"),
    ("codec", "so put `import encodings.koi8_r` at the top of a file"),
    ("argument", "TypeError: labels must be a str, not dict"),
    ("recursion", "RecursionError"),
];

/// These are reported at the line of `aggregate.py` that returns them.
const WRONG_RESULTS: [(&str, &str); 4] = [
    ("dict", "return an Output, such as Output(status), not dict"),
    ("nan", "status['result'][0]['ratio'] is nan, which JSON cannot represent"),
    ("datetime", "status['result'] is of type datetime"),
    ("number", "requeue_after must be a timedelta, such as timedelta(seconds=30), not int"),
];

/// Makes each mistake in the conformance plugin, which must have been built.
pub(super) fn assert_mistakes_are_located(project: &Project) {
    let case = |name: &str| {
        let parent =
            json!({"apiVersion": "test.example/v1", "kind": "Parent", "metadata": {"name": "p"}});
        let case = json!({
            "version": 1, "name": name, "aggregation": "aggregate", "parent": parent,
            "config": {"do": "mistake", "text": name},
            "expect": {"status": {"result": [31, 32, "b", "a"]}},
        });
        case.to_string()
    };
    let names = CRASHES.iter().chain(&WRONG_RESULTS).map(|(name, _)| *name);
    let cases: Vec<_> = names.chain(["lazy imports"]).map(case).collect();
    let file = project.dir().join("tests/wrong.yaml");
    fs::write(&file, cases.join("\n---\n")).unwrap();
    let report = plugin(project, &["test", "--run", "wrong.yaml"]).exits(1, &[]).stdout;

    let assert_located = |name: &str, message: &str, source: &str, code: &str| {
        let text = fs::read_to_string(project.dir().join(source)).unwrap();
        let number = 1 + text.lines().position(|line| line.contains(code)).unwrap();
        let mut lines = report.lines().skip_while(|line| !line.ends_with(&format!(" {name}")));
        assert_mentions(lines.nth(1).unwrap(), &[message, &format!("({source}:{number})")]);
    };
    for (name, message) in CRASHES {
        assert_located(name, message, "mistakes.py", &format!("# {name}"));
    }
    for (name, message) in WRONG_RESULTS {
        assert_located(name, message, "aggregate.py", "mistakes.make");
    }
    assert_mentions(&report, &["log info: {'tier': 'web'}", "1 passed, 10 failed"]);
    assert!(report.lines().count() <= 5 * cases.len() && !report.contains("/1/"), "{report}");

    let mut verbose = project.tributary().unwrap();
    verbose.args(["plugin", "test", "--run", "library"]).env("RUST_LOG", "plugin=debug");
    let parts = ["File \"mistakes.py\"", "json/decoder.py", "at _PyEval_EvalFrameDefault"];
    assert_mentions(&run(&mut verbose).stdout, &parts);
    fs::remove_file(file).unwrap();
}

#[test]
fn a_native_extension_is_named_at_the_line_that_imports_it() {
    let scratch = TempDir::new().unwrap();
    let dir = scratch.path().join("native");
    let project = Project::template(BINARY.as_ref(), &dir, "python", "aggregate").unwrap();
    run(project.command("python3").unwrap().args(["-m", "venv", "--without-pip", ".venv"]))
        .succeeds();
    let lib = dir.join(".venv/lib").read_dir().unwrap().next().unwrap().unwrap();
    for (file, content) in [
        ("models/__init__.py", "from ._core import Model"),
        ("models/_core.cpython-313-x86_64-linux-gnu.so", "\x7fELF"),
        // pydantic has such a folder, which Python imports in the extension's place.
        ("models/_core/__init__.pyi", ""),
        ("optional/__init__.py", "try:\n from . import _fast\nexcept ImportError:\n pass"),
        ("optional/_fast.abi3.so", "\x7fELF"),
    ] {
        let path = lib.path().join("site-packages").join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    fs::write(dir.join("aggregate.py"), "import optional\nimport helper\n").unwrap();

    // The first is found before componentize-py runs. Only componentize-py can find the second.
    for (source, place) in [
        ("\nimport models\n", "error: helper.py:2: cannot import models: "),
        ("import json\nif json:\n import models\n", "error: helper.py:3: "),
    ] {
        fs::write(dir.join("helper.py"), source).unwrap();
        let expected = format!("{place}models._core is a native extension");
        let failed = plugin(&project, &["build"]).exits(1, &[&expected]);
        assert_eq!(failed.stderr.lines().count(), 1, "{}", failed.stderr);
    }
}
