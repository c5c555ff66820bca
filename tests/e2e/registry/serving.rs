//! The operator's `image` source, against a real registry.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;
use tributary_sandbox::digest;
use tributary_testkit::{Login, Registry};

use super::{await_plugin, bare_cluster, publish, pulled, serve, tagged_by};
use crate::support::{Cluster, Guest, assert_includes, condition, wait_for_value};

#[test]
fn a_tag_is_followed_a_digest_is_not_and_both_survive_a_registry_outage() {
    let (mut cluster, cache) = (bare_cluster(), TempDir::new().unwrap());
    let mut registry = Registry::start().unwrap();
    let (one, two) = (Guest::tagging("one"), Guest::tagging("two"));
    let often = json!({"interval": "1s"});
    cluster.create(pulled("pinned", &publish(&registry, &one), often.clone()));
    cluster.create(pulled("mine", &registry.image("mine:1"), often));
    cluster.add_parent("shop", json!({}));
    cluster.aggregate("main", tagged_by("mine"));
    serve(&mut cluster, &cache);
    cluster.await_status("shop", json!({"tag": "one"}));
    let pinned = await_plugin(&cluster, "pinned", "Loaded", "");
    assert_includes(&pinned, json!({"digest": digest(&one), "attemptedDigest": digest(&one)}));

    publish(&registry, &two);
    cluster.await_status("shop", json!({"tag": "two"}));
    cluster.await_status_in(&cluster.plugins(), "mine", json!({"digest": digest(&two)}));
    let count = |method: &str| registry.log().matches(&format!("\"{method} /v2/mine/man")).count();
    let (heads, gets) = (count("HEAD"), count("GET"));
    wait_for_value("two more looks at the tag", true, || Ok(count("HEAD") >= heads + 2));
    assert_eq!(count("GET"), gets, "an unchanged tag is not pulled again");

    registry.stop();
    serve(&mut cluster, &cache);
    cluster.add_parent("later", json!({}));
    cluster.await_status("later", json!({"tag": "two"}));
    let cut_off = await_plugin(&cluster, "mine", "PullFailed", registry.host());
    assert_eq!(cut_off["digest"], digest(&two));
    assert_eq!(cluster.plugins().get("pinned").unwrap()["status"], pinned);

    cluster.operator_mut().kill();
    for file in fs::read_dir(cache.path().join("blobs")).unwrap() {
        fs::write(file.unwrap().path(), "damaged").unwrap();
    }
    serve(&mut cluster, &cache);
    cluster.await_not_ready("main", "PluginUnavailable");
    let is_bare = |plugin: Value| !condition(&plugin, "Ready").to_string().contains("stays in use");
    wait_for_value("a report of no component", true, || {
        Ok(is_bare(cluster.plugins().get("mine")?))
    });
    assert_eq!(cluster.plugins().get("mine").unwrap()["status"]["digest"], digest(&two));
    registry.restart().unwrap();
    assert_eq!(await_plugin(&cluster, "mine", "Loaded", "")["digest"], digest(&two));
    cluster.await_ready("main");
}

#[test]
fn changes_to_the_pull_secret_and_ca_are_followed_and_no_other_secret_is_sent() {
    let cluster = Cluster::serving();
    let registry = Registry::start_with_tls(Login::Basic).unwrap();
    publish(&registry, &Guest::tagging("one"));
    let apply = |kind, name, rest| {
        cluster.client().apply(&cluster.make.object("v1", kind, name, rest)).unwrap();
    };
    let secret = |name, kind: &str, password| {
        let config = registry.docker_config(password).to_string();
        apply("Secret", name, json!({"type": kind, "stringData": {".dockerconfigjson": config}}));
    };
    let trust = |pem: &str| apply("ConfigMap", "ca", json!({"data": {"ca.crt": pem}}));
    // The polling interval is left at its long default, so the updates below can only come from
    // watches.
    let source = |secret| json!({"plainHttp": null, "pullSecret": {"name": secret}, "caConfigMap": {"name": "ca"}});
    cluster.create(pulled("mine", &registry.image("mine:1"), source("login")));
    await_plugin(&cluster, "mine", "LoadFailed", "login does not exist");
    secret("login", "kubernetes.io/dockerconfigjson", "hunter2");
    await_plugin(&cluster, "mine", "LoadFailed", "ca does not exist");
    trust("not a certificate");
    await_plugin(&cluster, "mine", "LoadFailed", "certificates in PEM");
    trust(registry.authority().unwrap());
    await_plugin(&cluster, "mine", "PullFailed", "401");
    secret("login", "kubernetes.io/dockerconfigjson", Registry::PASSWORD);
    await_plugin(&cluster, "mine", "Loaded", "");

    secret("opaque", "Opaque", Registry::PASSWORD);
    cluster.create(pulled("other", &registry.image("other:1"), source("opaque")));
    await_plugin(&cluster, "other", "LoadFailed", "must be \"kubernetes.io/dockerconfigjson\"");
    assert!(!registry.log().contains("/v2/other/"));
    let log = cluster.operator().log();
    assert!(!log.contains("hunter2") && !log.contains("sesame"), "{log}");
}

#[test]
fn an_operator_with_an_empty_cache_takes_the_active_component_and_not_the_held_back_one() {
    let (mut cluster, registry) = (bare_cluster(), Registry::start().unwrap());
    let good = Guest::tagging("one");
    publish(&registry, &good);
    cluster.create(pulled("mine", &registry.image("mine:1"), json!({"interval": "1s"})));
    cluster.aggregate("main", tagged_by("mine"));
    cluster.serve();
    cluster.await_ready("main");
    publish(&registry, &Guest { no_aggregate: true, ..Guest::default() }.build());
    let held = await_plugin(&cluster, "mine", "HeldBack", "Aggregation main");

    let empty = TempDir::new().unwrap();
    serve(&mut cluster, &empty);
    cluster.add_parent("shop", json!({}));
    cluster.await_status("shop", json!({"tag": "one"}));
    wait_for_value("the verdict", 1, || Ok(cluster.operator().count_log_lines("would break")));
    assert_eq!(cluster.plugins().get("mine").unwrap()["status"], held);
    assert_eq!(held["digest"], digest(&good));
}
