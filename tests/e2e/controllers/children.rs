//! What a child may be, what its parent's status says of it, and the Secrets among the children.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tributary_testkit::mutating_webhook;

use super::fixture::{ControlledCluster, MAIN, NO_WRITES, config_map, declare, deployment, secret};
use crate::support::{Crd, TRIBUTARY, assert_includes, assert_mentions, merged, text, wait_for};

#[test]
fn a_child_that_cannot_be_written_fails_its_parent_before_anything_is_written() {
    let cluster = ControlledCluster::new();
    let own_kind = format!("{}/Parent", cluster.make.api_version);
    let children = declare(&["v1/ConfigMap", "v1/Secret", "v1/Namespace", &own_kind]);
    let cluster = cluster.run(json!({"children": children}));
    let with = |metadata| merged(config_map("bad", "1"), json!({"metadata": metadata}));
    let cases = [
        (json!("text"), "children[1]: it is not a JSON object"),
        (json!({"kind": "ConfigMap"}), "children[1], a ConfigMap: apiVersion is missing"),
        (with(json!({"name": null, "generateName": "a-"})), "metadata.name is missing"),
        (with(json!({"name": "../secrets/x"})), r#""../secrets/x": its name is not valid"#),
        (with(json!({"namespace": "kube-system"})), "it is in namespace kube-system"),
        (with(json!({"labels": {"size": 1}})), "metadata.labels is not a map of strings"),
        (with(json!({"ownerReferences": [{"controller": true}]})), "no other controller"),
        (config_map("good", "2"), r#"child ConfigMap "good": it is in the result twice"#),
        (cluster.make.parent("nested", json!({})), "would be one of this Controller's parents"),
        (deployment("web"), "Deployment (apps/v1) is not among the Controller's children"),
        (
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "x"}}),
            "cluster-scoped",
        ),
        (secret("bad", json!({"data": {"password": "hush!"}})), "data.password is not base64"),
    ];
    for (index, (child, _)) in cases.iter().enumerate() {
        cluster.want(&format!("case-{index}"), [config_map("good", "1"), child.clone()]);
    }
    for (index, (_, message)) in cases.iter().enumerate() {
        cluster.await_parent(&format!("case-{index}"), "Unknown", &[message]);
    }
    for resource in ["configmaps", "secrets", "namespaces", "deployments"] {
        assert_eq!(cluster.writes(resource), NO_WRITES);
    }
    assert!(!cluster.operator().log().contains("hush"));
}

#[test]
fn a_parents_text_stays_text() {
    let object = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "${parent.metadata.name}", "namespace": "${parent.spec.place}"},
        "data": {"whole": "${parent.spec.text}", "part": "<${parent.spec.text}>"},
    });
    let config = json!({"children": [{"object": object}]});
    let plugin = json!({"name": null, "builtin": "template", "config": config});
    let cluster = ControlledCluster::new().run(json!({"plugin": plugin}));
    let hostile =
        "\"}\n---\nkind: Secret\nmetadata: {namespace: kube-system}\n${parent.spec.place}";
    cluster.add_parent("shop", json!({"place": cluster.namespace(), "text": hostile}));
    cluster.add_parent("escape", json!({"place": "default", "text": ""}));

    let data = json!({"whole": hostile, "part": format!("<{hostile}>")});
    cluster.await_object(&cluster.config_maps(), "shop", json!({"data": data}));
    cluster.await_parent("escape", "Unknown", &["it is in namespace default"]);
    assert_eq!(cluster.writes("configmaps"), ["Patch shop 201"]);
}

#[test]
fn ready_needs_every_wanted_child_to_be_up_to_date_and_healthy() {
    let cluster = ControlledCluster::new();
    let kinds =
        ["v1/ConfigMap", "apps/v1/Deployment", &format!("{}/Child", cluster.make.api_version)];
    let status = json!({"fields": ["health", "url"]});
    let cluster = cluster.run(json!({"children": declare(&kinds), "status": status}));
    let custom = cluster.make.object(&cluster.make.api_version, "Child", "db", json!({}));
    let children = json!([deployment("web"), custom]);
    cluster.add_parent("shop", json!({"children": children, "status": {"url": "https://shop"}}));
    cluster.await_object(&cluster.children(), "db", json!({}));
    cluster.children().patch_status("db", &json!({"mood": "fine"})).unwrap();
    let roll_out = |generation: i64| {
        let available = json!({"type": "Available", "status": "True"});
        let counts = json!({"replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1});
        let status = json!({"observedGeneration": generation, "conditions": [available]});
        cluster
            .resource("apps/v1/Deployment")
            .patch_status("web", &merged(counts, status))
            .unwrap();
    };
    roll_out(1);
    cluster.await_parent("shop", "Unknown", &["1 of 2 healthy", "Child db is Unknown"]);

    let rule = json!({"group": cluster.plane.group(), "kind": "Child", "cel": {"current": "status.mood == 'fine'"}});
    cluster.create(json!({"apiVersion": TRIBUTARY, "kind": "HealthRule", "metadata": {"name": "mood"}, "spec": rule}));
    let ready = cluster.await_parent("shop", "True", &["2 of 2"]);
    assert_includes(&ready["status"], json!({"health": "Healthy", "url": "https://shop"}));

    let changed = merged(deployment("web"), json!({"spec": {"minReadySeconds": 1}}));
    let parent = cluster.want("shop", [changed, custom]);
    cluster.await_parent("shop", "False", &["Deployment web is Progressing"]);
    for state in cluster.parents_since(&parent) {
        assert_eq!(state["status"]["conditions"][0]["status"], "False", "{state}");
    }
    roll_out(2);
    cluster.await_parent("shop", "True", &[]);
}

fn quote_secrets(object: &Value) -> Result<Value, String> {
    match object["data"]["weak"].as_str() {
        Some(encoded) => {
            let plain = String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
            Err(format!("{plain} ({encoded}) is too weak"))
        }
        None => Ok(json!([])),
    }
}

#[test]
fn a_generated_secret_is_unpredictable_made_once_and_never_shown() {
    let mut cluster =
        ControlledCluster::new().run(json!({"children": declare(&["v1/ConfigMap", "v1/Secret"])}));
    let secrets = cluster.resource("v1/Secret");
    let wanted = |name: &str, user: &str| {
        let metadata = json!({"annotations": {"tributary.dev/generate": "password, token"}});
        secret(name, json!({"metadata": metadata, "stringData": {"user": user}}))
    };
    let mut values = Vec::new();
    for name in ["shop", "blog"] {
        cluster.want(name, [wanted(name, "a")]);
        let stored = cluster.await_object(&secrets, name, json!({}));
        values.extend(["password", "token"].map(|key| text(&stored["data"][key]).to_owned()));
    }
    let plain: std::collections::BTreeSet<_> =
        values.iter().map(|value| BASE64_STANDARD.decode(value).unwrap()).collect();
    assert!(plain.len() == 4 && plain.iter().all(|value| value.len() == 32));
    let mut log = cluster.operator().log();

    cluster.start(&[]);
    cluster.want("shop", [wanted("shop", "b")]);
    let data = json!({"user": "Yg==", "password": values[0], "token": values[1]});
    cluster.await_object(&secrets, "shop", json!({"data": data}));
    secrets.merge_patch("shop", &json!({"data": {"password": null, "token": "bWluZQ=="}})).unwrap();
    let rotated = wait_for("a new password", || {
        let mut stored = secrets.get("shop")?;
        anyhow::ensure!(stored["data"]["password"].is_string(), "none yet");
        Ok(stored["data"].take())
    });
    assert!(rotated["password"] != values[0] && rotated["token"] == "bWluZQ==");

    cluster.create(mutating_webhook(cluster.namespace(), quote_secrets).unwrap());
    let weak = secret("weak", json!({"stringData": {"weak": "hunter2"}}));
    wait_for("the webhook to be called", || {
        let refused = cluster.client().apply(&cluster.in_namespace(weak.clone())).is_err();
        anyhow::ensure!(refused, "{}", secrets.delete("weak")?);
        Ok(())
    });
    cluster.want("wiki", [weak]);
    assert_mentions(
        &cluster.await_report("wiki", "ChildRefused"),
        &["REDACTED (REDACTED) is too weak"],
    );
    log += &cluster.operator().log();
    log += &json!([
        cluster.events("shop"),
        cluster.events("wiki"),
        cluster.controllers().get(MAIN).unwrap()
    ])
    .to_string();
    let plain = plain.into_iter().map(|value| String::from_utf8(value).unwrap());
    for value in plain.chain(values).chain(["hunter2".to_owned()]) {
        assert!(!log.contains(&value));
    }
}

#[test]
fn children_are_written_with_the_rights_of_the_service_account() {
    let cluster = ControlledCluster::new();
    let account = json!({"namespace": cluster.namespace(), "name": "writer"});
    let cluster = cluster.run(json!({"serviceAccount": account}));
    cluster.want("shop", [config_map("a", "1")]);
    cluster.await_parent("shop", "Unknown", &["403", &format!("{}:writer", cluster.namespace())]);

    let rbac = |kind, rest| {
        cluster.create(cluster.make.object("rbac.authorization.k8s.io/v1", kind, "writer", rest))
    };
    rbac(
        "Role",
        json!({"rules": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create", "patch"]}]}),
    );
    let subject = merged(account, json!({"kind": "ServiceAccount"}));
    rbac(
        "RoleBinding",
        json!({"subjects": [subject], "roleRef": {"kind": "Role", "name": "writer"}}),
    );
    cluster.await_parent("shop", "True", &[]);
    cluster.want("shop", [config_map("b", "1")]);
    cluster.await_parent("shop", "Unknown", &["cannot delete ConfigMap", "403"]);
}

#[test]
fn a_child_follows_its_parent_to_another_api_version() {
    let cluster = ControlledCluster::new();
    let mut crd = Crd::parent().manifest(&cluster.plane.group());
    let v2 = merged(crd["spec"]["versions"][0].clone(), json!({"name": "v2", "storage": false}));
    crd["spec"]["versions"].as_array_mut().unwrap().push(v2);
    cluster.client().install_crd(&crd).unwrap();
    let mut children = declare(&["v1/ConfigMap"]);
    children[0]["update"] = "Recreate".into();
    let cluster = cluster.run(json!({"children": children}));
    cluster.want("shop", [config_map("a", "1")]);
    let uid =
        cluster.await_object(&cluster.config_maps(), "a", json!({}))["metadata"]["uid"].take();

    let version = json!({"apiVersion": format!("{}/v2", cluster.plane.group())});
    cluster.control(MAIN, json!({"parent": version, "children": children}));
    let expected = json!({"metadata": {"uid": uid, "ownerReferences": [version]}});
    cluster.await_object(&cluster.config_maps(), "a", expected);
    cluster.barrier();
    assert_eq!(cluster.writes("configmaps"), ["Patch a 201", "Patch a 200"]);
}
