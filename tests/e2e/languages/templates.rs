//! Builds every template in an awkward place: inside other workspaces, and in a folder with an
//! unusual name. They also get what a project from before contract 1.1.0 may have.

use std::fs;

use tempfile::TempDir;
use tributary_testkit::{Project, cargo};

use super::{assert_passes, build, in_every_language, plugin, run};
use crate::support::{BINARY, assert_mentions};

in_every_language!(a_new_project_builds_and_passes_its_cases);

fn a_new_project_builds_and_passes_its_cases(language: &str) {
    let around = TempDir::new().unwrap();
    fs::write(around.path().join("Cargo.toml"), "[workspace]\n").unwrap();
    fs::write(around.path().join("go.work"), "go 1.24\n").unwrap();
    let new = |folder, kind| {
        Project::template(BINARY.as_ref(), &around.path().join(folder), language, kind)
            .unwrap()
            .with_build_cache()
    };
    let (aggregate, transform) = (new("no", "aggregate"), new("2 Мои pods!", "transform"));
    let reconcile = new("yes", "reconcile");
    if language == "go" {
        vendor_released_sdk(&transform);
    }
    // A fresh clone has no `.tributary` folder.
    fs::remove_dir_all(transform.dir().join(".tributary")).unwrap();

    let extension = language.replace("python", "py");
    if language != "rust" {
        add_released_code(&aggregate, &extension);
    }

    // A component with an interpreter or with Go's runtime is slow to compile, so those languages
    // put several templates into one.
    match language {
        "python" | "js" | "ts" => {
            let sources =
                [(&aggregate, "aggregate"), (&aggregate, "pieces"), (&reconcile, "reconcile")];
            for (project, name) in sources {
                copy(&format!("{name}.{extension}"), project, &transform);
            }
            build(&transform, "transform, aggregate and reconcile");
            copy("plugin.wasm", &transform, &aggregate);
            copy("plugin.wasm", &transform, &reconcile);
        }
        "go" => {
            let source = fs::read_to_string(reconcile.dir().join("reconcile.go")).unwrap();
            let source = source.replace("config", "greeter").replace("func main() {}", "");
            fs::write(aggregate.dir().join("reconcile.go"), source).unwrap();
            build(&aggregate, "aggregate and reconcile");
            copy("plugin.wasm", &aggregate, &reconcile);
            build(&transform, "transform");
        }
        _ => {
            build(&aggregate, "aggregate");
            build(&reconcile, "reconcile");
            build(&transform, "transform");
        }
    }
    assert_passes(plugin(&reconcile, &["test", "--strict"]), 2);
    assert_passes(plugin(&transform, &["test", "--strict"]), 2);
    let report = assert_passes(plugin(&aggregate, &["test", "--strict"]), 2);
    if language != "rust" {
        assert_mentions(&report, &["log info: by its old name"]);
    }
}

fn copy(file: &str, from: &Project, to: &Project) {
    fs::copy(from.dir().join(file), to.dir().join(file)).unwrap();
}

/// Adds a file and functions that are named like those of `pieces`, and has the aggregator call a
/// host interface by its name in contract 1.0.0.
fn add_released_code(project: &Project, extension: &str) {
    let file = format!("pieces.{extension}");
    let released = cargo::workspace().join("tests/e2e/languages/released");
    fs::copy(released.join(&file), project.dir().join(&file)).unwrap();

    // The call goes in before a line of the aggregator's function.
    let (imports, line, call) = match extension {
        "c" => ("void old_log(void);\n".into(), "json *pods", "old_log();"),
        "go" => (String::new(), "running := 0", "oldLog();"),
        "py" => ("import pieces\n".into(), "phases = ", "pieces.old_log();"),
        _ => {
            let imports = format!("import * as pieces from './{file}';\nexport {{ pieces }};\n");
            (imports, "const running", "pieces.oldLog();")
        }
    };
    let path = project.dir().join(format!("aggregate.{extension}"));
    let source = fs::read_to_string(&path).unwrap().replacen(line, &format!("{call} {line}"), 1);
    fs::write(path, imports + &source).unwrap();
}

/// Gives a Go project a copy of the SDK that no build refreshes, with the names of contract 1.0.0.
fn vendor_released_sdk(project: &Project) {
    run(project.command("go").unwrap().args(["mod", "vendor"]).env("GOWORK", "off")).succeeds();
    let sdk = project.dir().join("vendor/tributary.dev/tributary");
    for file in ["pieces_wasm.go", "reconcile_wasm.go"] {
        fs::remove_file(sdk.join(file)).unwrap();
    }
    for path in ["exports_wasm.go", "host_wasm.go"].map(|file| sdk.join(file)) {
        fs::write(&path, fs::read_to_string(&path).unwrap().replace("@1.1.0", "@1.0.0")).unwrap();
    }
}
