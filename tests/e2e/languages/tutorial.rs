//! `docs/getting-started/tutorial.md`, from the new project to a status on a real API server.

use std::fs;

use serde_json::json;
use tempfile::TempDir;
use tributary_testkit::{Project, Registry, cargo, parse_yaml};

use super::{assert_passes, build, plugin};
use crate::support::{BINARY, Cluster, assert_mentions};

#[test]
fn a_python_plugin_is_changed_tested_pushed_and_run_by_the_operator() {
    let tutorial =
        fs::read_to_string(cargo::workspace().join("docs/getting-started/tutorial.md")).unwrap();
    let block = |language: &str, at: usize| {
        let rest = tutorial.split(&format!("```{language}\n")).nth(at + 1).unwrap();
        rest.split("```").next().unwrap()
    };
    let scratch = TempDir::new().unwrap();
    let dir = scratch.path().join("running-pods");
    let project =
        Project::template(BINARY.as_ref(), &dir, "python", "aggregate").unwrap().with_build_cache();
    let read = |file| fs::read_to_string(dir.join(file)).unwrap();
    let replace_last_line = |file, lines| {
        let text = read(file);
        let (kept, _) = text.trim_end().rsplit_once('\n').unwrap();
        fs::write(dir.join(file), format!("{kept}\n{lines}")).unwrap();
    };
    assert_mentions(&read("aggregate.py"), &[block("python", 0)]);

    replace_last_line("aggregate.py", block("python", 1));
    replace_last_line("manifest.yaml", block("yaml ignore", 0));
    build(&project, "aggregate");
    assert_mentions(&plugin(&project, &["test"]).exits(1, &[]).stdout, &[block("text", 0)]);
    plugin(&project, &["test", "--update"]).succeeds();
    assert_passes(plugin(&project, &["test"]), 2);

    let registry = Registry::start().unwrap();
    let image = registry.image("team/running-pods:1");
    plugin(&project, &["push", ".", &image, "--plain-http"]).succeeds();

    let cluster = Cluster::serving();
    cluster.client().install_crd(&parse_yaml(&read("crd.yaml")).unwrap()[0]).unwrap();
    let manifest = plugin(&project, &["manifest", &image, "--all", "--plain-http"]).succeeds();
    cluster.client().apply_yaml(&manifest.stdout).unwrap();

    let (version, namespace) = ("demo.tributary.dev/v1", cluster.namespace());
    cluster.create(cluster.make.object(version, "Pool", "web", json!({})));
    let pod = json!({
        "metadata": {"labels": {"pool": "web"}},
        "spec": {"containers": [{"name": "web", "image": "nginx"}]},
    });
    cluster.create(cluster.make.object("v1", "Pod", "web-1", pod));
    let pools = cluster.client().resource(version, "Pool", namespace);
    cluster.await_status_in(&pools, "web", json!({"running": 0, "total": 1}));
    let pods = cluster.client().resource("v1", "Pod", namespace);
    pods.patch_status("web-1", &json!({"phase": "Running"})).unwrap();
    cluster.await_status_in(&pools, "web", block("json", 0).parse().unwrap());
}
