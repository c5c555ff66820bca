//! The way from an edit to its test: stale components, quick builds and `plugin watch`.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;
use tributary_testkit::{Daemon, Project, Registry, wait_for};

use super::{assert_passes, build, plugin};
use crate::support::{BINARY, assert_mentions, gzip};

fn new_project(language: &str) -> (TempDir, Project) {
    let scratch = TempDir::new().unwrap();
    let dir = scratch.path().join("edited");
    (scratch, Project::template(BINARY.as_ref(), &dir, language, "transform").unwrap())
}

#[test]
fn a_test_warns_only_while_the_component_is_stale() {
    let (_scratch, project) = new_project("c");
    let path = |file: &str| project.dir().join(file);
    let warning = || plugin(&project, &["test", "--strict"]).succeeds().stderr;
    build(&project, "transform");
    let source = fs::read_to_string(path("transform.c")).unwrap();

    let later = SystemTime::now() + Duration::from_secs(3600);
    File::open(path("transform.c")).unwrap().set_modified(later).unwrap();
    fs::write(path("README.md"), "Notes").unwrap();
    assert_eq!(warning(), "");

    fs::write(path("transform.c"), "int broken(").unwrap();
    assert_mentions(&warning(), &["plugin.wasm is stale", "have changed", "plugin build"]);
    plugin(&project, &["build"]).exits(1, &[]);
    assert_mentions(&warning(), &["the last build failed", "plugin build"]);
    plugin(&project, &["manifest", "."]).exits(0, &["plugin.wasm is stale"]);
    fs::write(path("transform.c"), source).unwrap();
    assert_eq!(warning(), "");

    // A fresh clone may have a committed component, but has no `.tributary`.
    fs::write(path("extra.c"), "int broken(").unwrap();
    fs::remove_dir_all(path(".tributary")).unwrap();
    assert_eq!(warning(), "");
    plugin(&project, &["build"]).exits(1, &[]);
    assert_mentions(&warning(), &["the last build failed"]);
}

#[test]
fn watch_runs_once_for_each_save_and_its_component_cannot_be_shipped() {
    let (scratch, project) = new_project("c");
    let path = |file: &str| project.dir().join(file);
    let source = fs::read_to_string(path("transform.c")).unwrap();
    fs::write(path("transform.c"), "int broken(").unwrap();
    let cache = scratch.path().join("cache");
    let mut command = project.tributary().unwrap();
    let watch = command.args(["plugin", "watch"]).env("TRIBUTARY_CACHE_DIR", &cache);
    let watch = Daemon::start(watch).unwrap();
    let round = |at: usize| {
        wait_for("a round of the watch", || {
            let log = watch.log();
            let rounds: Vec<_> = log.split("Waiting for a change").collect();
            anyhow::ensure!(rounds.len() > at + 1, "{log}");
            Ok(rounds[at].to_owned())
        })
    };
    let save = |file: &str, text: String| {
        let draft = path(&format!("{file}.new"));
        fs::write(&draft, text).unwrap();
        fs::rename(draft, path(file)).unwrap();
    };
    assert_mentions(&round(0), &["transform.c:1", "zig failed"]);

    // The case expects `Failed`, which this changes.
    save("transform.c", source.replace("Failed", "Broken"));
    assert_mentions(&round(1), &["Built", "phase: Broken", "1 passed, 1 failed"]);
    let cached = || cache.join("compiled").read_dir().unwrap().count();
    let cached_at_first = cached();

    // Had these files or the build's output started a round, the next one would fail or build.
    for file in ["transform.c~", ".transform.c.swp", "watch.log"] {
        fs::write(path(file), "").unwrap();
    }
    let cases = fs::read_to_string(path("tests/pods.yaml")).unwrap();
    save("tests/pods.yaml", cases.replace("Failed", "Broken"));
    let tested = round(2);
    assert!(tested.contains("2 passed") && !tested.contains("Built"), "{tested}");

    save("transform.c", source);
    assert_mentions(&round(3), &["Built", "1 passed, 1 failed"]);
    assert_eq!(cached(), cached_at_first);
    drop(watch);

    fs::write(path("copy.gz"), gzip(&fs::read(path("plugin.wasm")).unwrap())).unwrap();
    let refusal = ["quick build", "run `tributary plugin build`"];
    let registry = Registry::start().unwrap();
    let push = ["push", "copy.gz", &registry.image("edited:1"), "--plain-http"];
    plugin(&project, &push).exits(2, &refusal);
    plugin(&project, &["manifest", "."]).exits(2, &refusal);
    save("tests/pods.yaml", cases);
    assert_passes(plugin(&project, &["test"]), 2);
}

/// The crate has no dependencies, because the quick profile would take a minute to build the SDK's.
#[test]
fn a_quick_rust_build_needs_no_profile_in_the_project() {
    let (_scratch, project) = new_project("rust");
    let manifest = fs::read_to_string(project.dir().join("Cargo.toml")).unwrap();
    let is_dependency =
        |line: &&str| line.starts_with("serde") || line.starts_with("tributary-sdk");
    let manifest: Vec<_> = manifest.lines().filter(|line| !is_dependency(line)).collect();
    fs::write(project.dir().join("Cargo.toml"), manifest.join("\n")).unwrap();
    fs::write(project.dir().join("src/lib.rs"), "").unwrap();
    let parts = ["Finished `tributary-quick` profile", "the component exports neither"];
    plugin(&project, &["build", "--quick"]).exits(1, &parts);
}
