//! Plugins in OCI registries: a real one, and mocks that misbehave.

mod commands;
mod misbehaving;
mod serving;
mod signatures;

use std::process::Command;

use anyhow::ensure;
use serde_json::{Value, json};
use tempfile::TempDir;
use tributary_testkit::{Registry, cargo, tools};

use crate::support::{Cluster, Eval, Outcome, condition, merged, plugin, text, wait_for};

/// A user's folder, with a cache of its own and no Docker config yet.
fn user_folder() -> Eval {
    let eval = Eval::empty();
    let cache = eval.dir().join("cache");
    eval.cache_dir(&cache)
}

/// Runs `tributary plugin` with the words of `line`.
fn run(user: &Eval, line: &str) -> Outcome {
    user.tributary(["plugin"].into_iter().chain(line.split(' ')))
}

/// A Plugin that is pulled over plain HTTP, with `overrides` merged into its source.
fn pulled(name: &str, image: &str, overrides: Value) -> Value {
    let source = json!({"file": null, "image": image, "plainHttp": true});
    plugin(name, json!({"source": merged(source, overrides)}))
}

/// Waits for the reason of `Ready` and for words in its message, and returns the status.
#[track_caller]
fn await_plugin(cluster: &Cluster, name: &str, reason: &str, words: &str) -> Value {
    wait_for(&format!("{name} to report {reason} with {words:?}"), || {
        let mut plugin = cluster.plugins().get(name)?;
        let ready = condition(&plugin, "Ready");
        ensure!(ready["reason"] == reason && text(&ready["message"]).contains(words), "{ready}");
        Ok(plugin["status"].take())
    })
}

fn tagged_by(name: &str) -> Value {
    json!({"plugin": {"name": name}, "status": {"fields": ["tag"], "conditions": null}})
}

/// Pushes to `mine:1`, and returns the pinned reference.
fn publish(registry: &Registry, component: &[u8]) -> String {
    let config = registry.docker_config(Registry::PASSWORD).to_string();
    let user = user_folder().file("a.wasm", component).file("docker/config.json", config);
    let (user, flags) = match registry.authority() {
        Some(authority) => (user.file("ca.pem", authority), "--ca-file ca.pem"),
        None => (user, "--plain-http"),
    };
    let pushed = run(&user, &format!("push a.wasm {} {flags}", registry.image("mine:1")));
    pushed.succeeds().stdout.trim().to_owned()
}

fn serve(cluster: &mut Cluster, cache: &TempDir) {
    let kubeconfig = cluster.plane.kubeconfig();
    cluster.serve_with(&kubeconfig, |command| command.env("TRIBUTARY_CACHE_DIR", cache.path()));
}

/// Returns a cluster without the probe, so that an operator with an empty cache need not compile
/// it.
fn bare_cluster() -> Cluster {
    let cluster = Cluster::new();
    cluster.plugins().delete("probe").unwrap();
    cluster
}

fn oras(user: &Eval, line: &str) -> String {
    let mut command = Command::new(tools::Program::ORAS.find_or_install().unwrap());
    command.args(line.split(' ')).arg("--plain-http").current_dir(user.dir());
    cargo::stdout(command.env("DOCKER_CONFIG", user.dir().join("docker"))).unwrap()
}
