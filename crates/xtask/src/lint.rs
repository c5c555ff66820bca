//! `cargo xtask lint`: each language's linters, on its templates, its SDK and its conformance plugin.
//!
//! Those sources resolve their imports only inside a project, so that is where they are checked.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;
use tributary_testkit::tools::LANGUAGES;
use tributary_testkit::{Project, cargo};

use crate::workspace;

pub(crate) fn run() -> Result<()> {
    let binary = workspace::tributary()?;
    for language in LANGUAGES {
        eprintln!("linting {language}");
        let scratch = tempfile::tempdir()?;
        let dir = |name| scratch.path().join(name);
        let projects = [
            Project::template(&binary, &dir("aggregate"), language, "aggregate")?,
            Project::template(&binary, &dir("transform"), language, "transform")?,
            Project::template(&binary, &dir("reconcile"), language, "reconcile")?,
            Project::conformance(&binary, &dir("conformance"), language)?,
        ];
        for project in &projects {
            let name = project.dir().file_name().unwrap_or_default().display();
            lint(project, language, scratch.path())
                .with_context(|| format!("{language} {name}"))?;
        }
    }
    Ok(())
}

fn lint(project: &Project, language: &str, scratch: &Path) -> Result<()> {
    let command = |line: &str| {
        let mut words = line.split(' ');
        let mut command = project.command(words.next().unwrap_or_default())?;
        command.args(words).env("MYPY_CACHE_DIR", cargo::target_dir().join("mypy-cache"));
        anyhow::Ok(command)
    };
    let run = |lines: &[&str]| lines.iter().try_for_each(|line| cargo::run(&mut command(line)?));
    match language {
        "rust" => run(&[
            "rustfmt --check --edition 2024 src/lib.rs",
            // The tests build with this profile and target, so the two share their compiled macros.
            "cargo-clippy clippy --quiet --release --target wasm32-unknown-unknown -- -D warnings",
        ]),
        "go" => {
            let unformatted = cargo::stdout(&mut command("gofmt -d .")?)?;
            anyhow::ensure!(unformatted.is_empty(), "gofmt would change:\n{unformatted}");
            let vet = || command("go vet . tributary.dev/tributary/...");
            cargo::run(&mut vet()?)?;
            cargo::run(vet()?.envs([("GOOS", "wasip1"), ("GOARCH", "wasm")]))
        }
        "python" => {
            let ruff = |files| {
                run(&[
                    &format!("ruff format --quiet --diff {files}"),
                    &format!("ruff check --quiet --extend-select ANN,B,E,W {files}"),
                ])
            };
            ruff("--exclude .tributary .")?;
            run(&["mypy --no-error-summary ."])?;
            if !project.dir().ends_with("conformance") {
                return Ok(());
            }
            ruff("--no-respect-gitignore .tributary/tributary")?;
            // The SDK imports the plugin's source files and the bindings. The project's own
            // settings exclude the SDK, so it is checked with other settings.
            let settings = "[mypy]\nstrict = True\nmypy_path = ../bindings:.\n\
                [mypy-wit_world.*,componentize_py_types]\nfollow_imports = silent\n";
            fs::write(scratch.join("mypy.ini"), settings)?;
            run(&[
                "componentize-py -q -d .tributary/wit -w plugin-in-pieces -w controller \
                 bindings ../bindings",
                "mypy --no-error-summary --config-file ../mypy.ini .tributary/tributary",
            ])
        }
        "js" | "ts" => {
            // The entry point is generated, and only its types matter.
            let settings = json!({
                "files": {"includes": ["**/*.js", "**/*.mjs", "**/*.ts", "!.tributary/main.ts"]},
                "formatter": {"indentStyle": "space", "lineWidth": 100},
                "json": {"formatter": {"enabled": false}},
            });
            fs::write(project.dir().join("biome.json"), settings.to_string())?;
            run(&["biome ci --error-on-warnings --colors=off", "tsc --project ."])?;
            if project.dir().ends_with("conformance") {
                return Ok(());
            }
            // Node's types are installed beside tsc, not in the project.
            let script = r#"tsc -p tests --typeRoots "$(dirname "$(command -v tsc)")/../@types""#;
            cargo::run(project.command("sh")?.args(["-c", script]))
        }
        // C needs no linter: it is built with the compiler's warnings on, and the tests fail on any
        // warning.
        _ => Ok(()),
    }
}
