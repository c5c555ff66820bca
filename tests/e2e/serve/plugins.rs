//! Where Plugins come from, and what their statuses say.

use std::fs;
use std::os::unix::fs::symlink;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;
use tributary_sandbox::digest;

use crate::support::{
    Cluster, Eval, Guest, assert_includes, assert_mentions, condition, gzip, gzip_bomb, merged,
    plugin, probe, text, wait_for_value,
};

fn tagged_by(name: &str) -> Value {
    json!({"plugin": {"name": name}, "status": {"fields": ["tag"], "conditions": null}})
}

/// Waits until a Plugin is loaded, and returns its status.
#[track_caller]
fn await_loaded(cluster: &Cluster, name: &str) -> Value {
    let loaded = json!({"type": "Ready", "status": "True", "reason": "Loaded"});
    cluster.await_condition(&cluster.plugins(), name, loaded)["status"].take()
}

/// Waits until a Plugin has failed to load, and returns its status.
#[track_caller]
fn await_refused(cluster: &Cluster, name: &str) -> Value {
    let refused = json!({"type": "Ready", "status": "False", "reason": "LoadFailed"});
    cluster.await_condition(&cluster.plugins(), name, refused)["status"].take()
}

#[test]
fn a_plugin_follows_its_config_map_unless_a_digest_pins_it() {
    let cluster = Cluster::serving();
    let publish = |tag| {
        let data =
            json!({"binaryData": {"plugin.wasm": BASE64_STANDARD.encode(Guest::tagging(tag))}});
        cluster.client().apply(&cluster.make.object("v1", "ConfigMap", "code", data)).unwrap();
    };
    let pin = |sha256: &Value| {
        cluster.plugins().merge_patch("mine", &json!({"spec": {"sha256": sha256}})).unwrap();
    };
    cluster.add_parent("shop", json!({}));
    cluster
        .create(plugin("mine", json!({"source": {"file": null, "configMap": {"name": "code"}}})));
    cluster.aggregate("main", tagged_by("mine"));
    let error = await_refused(&cluster, "mine")["lastError"].take();
    assert_mentions(text(&error), &["ConfigMap", "code", cluster.namespace()]);

    publish("one");
    cluster.await_status("shop", json!({"tag": "one"}));
    let first = await_loaded(&cluster, "mine");
    assert_includes(&first, json!({"exports": ["transform", "aggregate"], "lastError": null}));

    pin(&first["digest"]);
    await_loaded(&cluster, "mine");
    publish("two");
    let refused = await_refused(&cluster, "mine");
    let digest = text(&first["digest"]).trim_start_matches("sha256:");
    assert_mentions(text(&refused["lastError"]), &[digest]);
    assert_eq!(refused["digest"], first["digest"]);
    assert_eq!(cluster.status("shop")["tag"], "one");

    pin(&Value::Null);
    cluster.await_status("shop", json!({"tag": "two"}));
    assert_ne!(await_loaded(&cluster, "mine")["digest"], first["digest"]);
}

#[test]
fn an_aggregation_waits_for_its_plugin_and_stops_without_it() {
    let cluster = Cluster::serving();
    cluster.add_parent("shop", json!({}));
    cluster.aggregate("main", tagged_by("mine"));
    let waiting = cluster.await_not_ready("main", "PluginUnavailable");
    assert_mentions(text(&condition(&waiting, "Stalled")["message"]), &["mine"]);

    cluster.create(plugin("mine", json!({})));
    assert_mentions(text(&await_refused(&cluster, "mine")["lastError"]), &["mine.wasm"]);
    cluster.write_plugin("mine.wasm", &Guest::tagging("one"));
    cluster.await_status("shop", json!({"tag": "one"}));
    assert_eq!(condition(&cluster.await_ready("main"), "Stalled"), json!(null));

    cluster.plugins().delete("mine").unwrap();
    cluster.await_not_ready("main", "PluginUnavailable");
    cluster.add_parent("later", json!({}));
    cluster.aggregate("witness", json!({}));
    cluster.await_ready("witness");
    assert_eq!(cluster.status("later")["tag"], json!(null));
    assert_eq!(cluster.status("shop")["tag"], "one");
}

#[test]
fn a_file_is_read_only_from_inside_the_plugin_folder() {
    let cluster = Cluster::serving();
    let (dir, guest) = (cluster.plugin_dir(), Guest::tagging("any"));
    let neighbour = TempDir::new_in(dir.parent().unwrap()).unwrap();
    let outside = neighbour.path().join("outside.wasm");
    fs::write(&outside, &guest).unwrap();
    symlink(&outside, dir.join("link.wasm")).unwrap();
    // This is the layout of a mounted ConfigMap.
    fs::create_dir(dir.join("..data")).unwrap();
    cluster.write_plugin("..data/mounted.wasm", &guest);
    symlink("..data/mounted.wasm", dir.join("mounted.wasm")).unwrap();

    let climbing = format!("../{}/outside.wasm", neighbour.path().file_name().unwrap().display());
    let files =
        [("absolute", outside.to_str().unwrap()), ("climbing", &climbing), ("link", "link.wasm")];
    for (name, file) in files {
        cluster.create(plugin(name, json!({"source": {"file": file}})));
    }
    cluster.create(plugin("mounted", json!({})));

    for (name, _) in files {
        let status = await_refused(&cluster, name);
        assert_mentions(text(&status["lastError"]), &["--plugin-dir"]);
        assert_eq!(status["digest"], json!(null));
    }
    await_loaded(&cluster, "mounted");
}

#[test]
fn a_gzipped_component_has_the_digest_of_its_content_and_a_bomb_does_not_replace_it() {
    let cluster = Cluster::serving();
    let one = Guest::tagging("one");
    let namespace = cluster.namespace();
    let printed = Eval::empty().file("mine.wasm", &one).tributary([
        "plugin",
        "manifest",
        "mine.wasm",
        "--operator-namespace",
        namespace,
    ]);
    cluster.client().apply_yaml(&printed.succeeds().stdout).unwrap();
    assert_eq!(await_loaded(&cluster, "mine")["digest"], digest(&one));

    let mut two = Guest::tagging("two");
    tributary_runtime::mark_quick_build(&mut two);
    cluster.write_plugin("packed.wasm", &gzip(&two));
    cluster.create(plugin("packed", json!({"sha256": digest(&two)})));
    assert_eq!(await_loaded(&cluster, "packed")["digest"], digest(&two));
    assert_eq!(cluster.operator().count_log_lines("is a quick build"), 1);

    cluster.write_plugin("packed.wasm", &gzip_bomb());
    let refused = await_refused(&cluster, "packed");
    assert_mentions(text(&refused["lastError"]), &["unpacks to more than the limit of 64 MiB"]);
    assert_eq!(refused["digest"], digest(&two));
}

#[test]
fn a_new_component_is_swapped_in_for_all_aggregations_or_for_none() {
    let mut cluster = Cluster::serving();
    let one = Guest::tagging("one");
    let two = Guest { result: r#"{"tag":"two"}"#, no_transform: true, ..Guest::default() }.build();
    cluster.write_plugin("mine.wasm", &one);
    cluster.create(plugin("mine", json!({})));
    cluster.add_parent("shop", json!({}));
    cluster.aggregate("main", tagged_by("mine"));
    let counting = |transforms: Value| {
        let status = json!({"fields": ["count"], "conditions": null});
        json!({"sources": [{"transforms": transforms}], "status": status})
    };
    cluster.aggregate("needy", counting(json!([{"name": "mine"}])));
    cluster.await_status("shop", json!({"tag": "one", "count": 0}));

    cluster.write_plugin("mine.wasm", &two);
    let stalled = json!({"type": "Stalled", "reason": "HeldBack"});
    let held = cluster.await_condition(&cluster.plugins(), "mine", stalled);
    let digests = json!({"digest": digest(&one), "attemptedDigest": digest(&two)});
    assert_includes(&held["status"], digests);
    let cause = ["Aggregation needy", "spec.sources[0].transforms[0]", "transform"];
    assert_mentions(text(&held["status"]["lastError"]), &cause);

    // The file of the active component is gone, so this operator has it from the cache.
    cluster.operator_mut().restart().unwrap();
    wait_for_value("the verdict", 1, || Ok(cluster.operator().count_log_lines("would break")));
    cluster.add_parent("later", json!({}));
    cluster.await_status("later", json!({"tag": "one", "count": 0}));
    assert_eq!(cluster.plugins().get("mine").unwrap(), held);
    cluster.await_ready("needy");

    cluster.aggregate("needy", counting(json!([])));
    cluster.await_status("shop", json!({"tag": "two"}));
    let digests = json!({"digest": digest(&two), "attemptedDigest": digest(&two)});
    assert_includes(&await_loaded(&cluster, "mine"), digests);

    // An Aggregation that also fails with the active component does not hold a new one back.
    cluster.aggregate("needy", counting(json!([{"name": "mine"}])));
    cluster.await_not_ready("needy", "PluginUnavailable");
    let three = Guest { result: r#"{"tag":"three"}"#, no_transform: true, ..Guest::default() };
    cluster.write_plugin("mine.wasm", &three.build());
    cluster.await_status("shop", json!({"tag": "three"}));
}

#[test]
fn a_component_that_rejects_a_config_is_held_back_until_another_operator_activates_it() {
    let cluster = Cluster::serving();
    cluster.write_plugin("mine.wasm", &Guest::tagging("one"));
    cluster.create(plugin("mine", json!({})));
    let picky = json!({"plugin": {"config": {"reject": "that option is gone"}}});
    cluster.aggregate("main", merged(tagged_by("mine"), picky));
    cluster.await_ready("main");

    cluster.write_plugin("mine.wasm", &probe());
    let stalled = json!({"type": "Stalled", "reason": "HeldBack"});
    let held = cluster.await_condition(&cluster.plugins(), "mine", stalled);
    let cause = ["Aggregation main", "spec.plugin.config", "that option is gone"];
    assert_mentions(text(&held["status"]["lastError"]), &cause);

    let theirs = json!({"digest": digest(&probe())});
    cluster.plugins().patch_status("mine", &theirs).unwrap();
    assert_eq!(await_loaded(&cluster, "mine")["digest"], digest(&probe()));
    cluster.await_not_ready("main", "ConfigRejected");
}
