//! Faults that other controllers have shipped when they create and update children.

use anyhow::ensure;
use serde_json::{Value, json};
use tributary_testkit::mutating_webhook;
use tributary_testkit::proxy::{Requests, Verb};

use super::fixture::{ControlledCluster, MAIN, NO_WRITES, config_map, declare, deployment, secret};
use crate::support::{assert_includes, assert_mentions, merged, text, wait_for};

#[test]
fn a_lagging_watch_causes_no_second_create_and_no_second_delete() {
    let cluster = ControlledCluster::new().run(json!({}));
    let frozen = cluster.proxy.watches("configmaps").freeze();
    for children in [vec![("a", "1"), ("b", "1")], vec![("a", "2"), ("b", "1")], vec![("a", "2")]] {
        cluster.want("shop", children.into_iter().map(|(name, value)| config_map(name, value)));
        cluster.await_parent("shop", "True", &[]);
    }
    cluster.parent_barrier();
    drop(frozen);
    cluster.barrier();

    let expected = ["Patch a 201", "Patch b 201", "Patch a 200", "Delete b 200"];
    assert_eq!(cluster.writes("configmaps"), expected);
    assert_eq!(cluster.proxy.count(&Requests::get("configmaps")), 0);
    let parent = cluster.parents().get("shop").unwrap();
    let owner = json!({"uid": parent["metadata"]["uid"], "controller": true, "kind": "Parent"});
    let expected = json!({"metadata": {"ownerReferences": [owner]}, "data": {"value": "2"}});
    assert_includes(&cluster.config_maps().get("a").unwrap(), expected);
}

#[test]
fn a_create_whose_reply_is_lost_is_not_made_again() {
    let cluster = ControlledCluster::new().run(json!({}));
    let _frozen = cluster.proxy.watches("configmaps").freeze();
    let hold = cluster.proxy.hold(Requests::patch("configmaps").named("a"));
    cluster.want("shop", [config_map("a", "1")]);
    let reply = hold.first().send();
    let created = reply.json();
    reply.cut();

    cluster.await_parent("shop", "True", &[]);
    assert_eq!(cluster.config_maps().get("a").unwrap(), created);
}

fn inject(object: &Value) -> Result<Value, String> {
    let containers = object["spec"]["template"]["spec"]["containers"].as_array();
    Ok(match text(&object["metadata"]["name"]) {
        "careless" => {
            json!([{"op": "add", "path": "/metadata/annotations", "value": {"seen": "yes"}}])
        }
        "web" if containers.is_some_and(|all| all.len() == 1) => json!([
            {"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "mirror/web"},
            {"op": "add", "path": "/spec/template/spec/containers/0", "value": {"name": "mesh", "image": "mesh"}},
        ]),
        _ => json!([]),
    })
}

#[test]
fn what_the_server_or_a_webhook_changes_causes_one_apply_and_then_silence() {
    let kinds = ["v1/ConfigMap", "v1/Secret", "v1/Service", "apps/v1/Deployment", "v1/Pod"];
    let mut cluster = ControlledCluster::new().run(json!({"children": declare(&kinds)}));
    cluster.create(mutating_webhook(cluster.namespace(), inject).unwrap());
    wait_for("the webhook to be called", || {
        let created =
            cluster.client().create(&cluster.in_namespace(config_map("careless", "0")))?;
        cluster.config_maps().delete("careless")?;
        ensure!(created["metadata"]["annotations"]["seen"] == "yes", "{created}");
        Ok(())
    });
    let container = json!({
        "name": "web",
        "image": "web",
        "args": [],
        "volumeMounts": [],
        "stdin": false,
        "ports": [{"containerPort": 53}, {"containerPort": 53, "protocol": "UDP"}],
        "env": [{"name": "Z", "value": ""}, {"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
        "resources": {"limits": {"cpu": "1000m", "memory": "0.5Gi"}, "requests": {}},
    });
    let pod = json!({"containers": [container], "volumes": [{"name": "scratch", "emptyDir": {}}]});
    let template = json!({"metadata": {"creationTimestamp": null}, "spec": pod});
    let named = |kind, spec| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "web"}, "spec": spec});
    let children = [
        merged(
            deployment("web"),
            json!({"spec": {"template": template}, "status": {"replicas": 9}}),
        ),
        named(
            "Service",
            json!({"ports": [{"port": 80}], "selector": {"app": "web"}, "externalIPs": []}),
        ),
        named("Pod", pod),
        secret("web", json!({"stringData": {"user": "shop"}, "data": {"id": "c2hvcA=="}})),
        config_map("web", "1"),
    ];
    cluster.want("shop", children);
    cluster.want("blog", [config_map("careless", "1")]);
    cluster.await_status("shop", json!({"healthy": 3, "total": 5}));
    cluster.await_parent("blog", "True", &[]);
    cluster.barrier();
    for resource in ["deployments", "services", "pods", "secrets"] {
        assert_eq!(cluster.writes(resource), ["Patch web 201"], "{resource}");
    }
    let mut writes = cluster.writes("configmaps");
    writes.sort();
    assert_eq!(writes, ["Patch careless 201", "Patch web 201"]);
    let stored = cluster.resource("apps/v1/Deployment").get("web").unwrap();
    let containers =
        json!([{"name": "mesh"}, {"image": "mirror/web", "resources": {"limits": {"cpu": "1"}}}]);
    assert_includes(&stored["spec"]["template"]["spec"]["containers"], containers);

    cluster.parents().delete("blog").unwrap();
    cluster.operator_mut().terminate().unwrap();
    cluster.proxy.take_requests();
    cluster.start(&[]);
    cluster.barrier();
    let requests = cluster.proxy.requests(&Requests::all());
    let about_shop = requests.iter().filter(|request| ["shop", "web"].contains(&&*request.name));
    assert_eq!(about_shop.map(|request| request.verb).collect::<Vec<Verb>>(), []);
}

#[test]
fn an_object_that_is_not_ours_is_neither_changed_nor_deleted() {
    let cluster = ControlledCluster::new().run(json!({}));
    let labels = json!({"metadata": {"labels": {"app": "shop"}}});
    let parent = cluster.want("shop", [merged(config_map("old", "1"), labels.clone())]);
    cluster.await_parent("shop", "True", &[]);
    let mut owner = json!({"apiVersion": parent["apiVersion"], "kind": "Parent", "name": "shop"});
    owner["uid"] = parent["metadata"]["uid"].clone();
    let merely_owned = json!({"metadata": {"ownerReferences": [owner]}});
    let theirs =
        |name, rest| cluster.create(cluster.in_namespace(merged(config_map(name, "theirs"), rest)));
    let mut foreign =
        vec![theirs("labelled", labels), theirs("owned", merely_owned), theirs("taken", json!({}))];

    // The operator has not seen this one when it tries to create its own.
    let frozen = cluster.proxy.watches("configmaps").freeze();
    foreign.push(theirs("unseen", json!({})));
    cluster.want("shop", [config_map("taken", "1"), config_map("unseen", "1")]);
    cluster.await_parent("shop", "False", &["ConfigMap unseen is Degraded", "does not belong"]);
    drop(frozen);
    assert_mentions(&cluster.await_report("shop", "ChildConflict"), &["ConfigMap", "/taken"]);
    cluster.barrier();
    for object in &foreign {
        assert_eq!(&cluster.config_maps().get(text(&object["metadata"]["name"])).unwrap(), object);
    }
    assert!(cluster.config_maps().get("old").is_ok(), "its replacements do not exist yet");

    cluster.config_maps().delete("taken").unwrap();
    cluster.await_object(&cluster.config_maps(), "taken", json!({"data": {"value": "1"}}));
    let mut children = declare(&["v1/ConfigMap"]);
    children[0]["adopt"] = true.into();
    cluster.control(MAIN, json!({"children": children}));
    cluster.await_parent("shop", "True", &["2 of 2"]);
    cluster.await_gone(&cluster.config_maps(), "old");
    let adopted =
        json!({"metadata": {"uid": foreign[3]["metadata"]["uid"]}, "data": {"value": "1"}});
    assert_includes(&cluster.config_maps().get("unseen").unwrap(), adopted);

    cluster.want("blog", [config_map("taken", "2")]);
    cluster.await_parent("blog", "False", &["it belongs to Parent shop"]);
    assert_eq!(cluster.config_map_names(), ["labelled", "owned", "taken", "unseen"]);
}

#[test]
fn a_field_that_the_result_leaves_out_stays_with_its_owner() {
    let children = declare(&["v1/ConfigMap", "apps/v1/Deployment"]);
    let cluster = ControlledCluster::new().run(json!({"children": children}));
    let deployments = cluster.resource("apps/v1/Deployment");
    cluster.want("shop", [merged(deployment("web"), json!({"spec": {"paused": true}}))]);
    cluster.await_object(&deployments, "web", json!({"spec": {"replicas": 1}}));
    let scale = format!("/apis/apps/v1/namespaces/{}/deployments/web/scale", cluster.namespace());
    let patch = ("application/merge-patch+json", &json!({"spec": {"replicas": 7}}));
    cluster.client().request("PATCH", &scale, Some(patch)).unwrap();
    cluster.barrier();
    assert_eq!(cluster.writes("deployments"), ["Patch web 201"]);

    cluster.want("shop", [merged(deployment("web"), json!({"spec": {"minReadySeconds": 5}}))]);
    let expected = json!({"spec": {"minReadySeconds": 5, "replicas": 7, "paused": null}});
    cluster.await_object(&deployments, "web", expected);
}

#[test]
fn a_change_to_a_child_is_undone_and_a_lasting_fight_is_slowed() {
    let mut cluster = ControlledCluster::new();
    let custom_kind = format!("{}/Child", cluster.make.api_version);
    let kinds = declare(&["v1/ConfigMap", "v1/Secret", "apps/v1/Deployment", &custom_kind]);
    cluster = cluster.run(json!({"children": kinds}));
    let custom = |name| {
        cluster.make.object(&cluster.make.api_version, "Child", name, json!({"spec": {"size": 1}}))
    };
    let (changed, removed) = (custom("changed"), custom("removed"));
    let password = secret("web", json!({"stringData": {"user": "shop"}}));
    cluster.want("shop", [deployment("web"), password, changed, removed, config_map("a", "1")]);
    cluster.await_object(&cluster.config_maps(), "a", json!({}));

    let edits = [
        ("apps/v1/Deployment", "web", "replace", "/spec/template/spec/containers/0/image"),
        ("v1/Secret", "web", "replace", "/data/user"),
        (&custom_kind, "changed", "replace", "/spec/size"),
        (&custom_kind, "removed", "remove", "/spec/size"),
        ("v1/ConfigMap", "a", "remove", "/data"),
    ];
    let edit = |cluster: &ControlledCluster, (kind, name, op, path): (&str, &str, &str, &str)| {
        let before = cluster.resource(kind).get(name).unwrap().pointer(path).cloned();
        let patch = json!([{"op": op, "path": path, "value": "b3RoZXI="}]);
        cluster.resource(kind).json_patch(name, &patch).unwrap();
        before
    };
    let await_restored = |cluster: &ControlledCluster,
                          (kind, name, _, path): (&str, &str, &str, &str),
                          before: Option<Value>| {
        wait_for(&format!("{path} of {name} to be restored"), || {
            let object = cluster.resource(kind).get(name)?;
            ensure!(object.pointer(path) == before.as_ref(), "{object}");
            Ok(())
        });
    };
    // Nothing but the objects themselves can tell a new operator of these edits.
    cluster.operator_mut().terminate().unwrap();
    let originals = edits.map(|one| edit(&cluster, one));
    cluster.start(&[]);
    for (one, before) in edits.into_iter().zip(originals) {
        await_restored(&cluster, one, before);
    }

    cluster.config_maps().delete("a").unwrap();
    cluster.await_object(&cluster.config_maps(), "a", json!({"data": {"value": "1"}}));
    await_restored(&cluster, edits[4], edit(&cluster, edits[4]));
    cluster.barrier();
    cluster.proxy.take_requests();
    let started = std::time::Instant::now();
    let before = edit(&cluster, edits[4]);
    assert_mentions(
        &cluster.await_report("shop", "Contested"),
        &["changing .data.value of ConfigMap"],
    );
    await_restored(&cluster, edits[4], before);
    let restores = cluster.proxy.requests(&Requests::patch("configmaps").named("a"));
    assert!(restores[0].at - started >= std::time::Duration::from_secs(5));
}

#[test]
fn an_immutable_field_gives_a_clear_error_or_one_delete_and_one_create() {
    let cluster = ControlledCluster::new().run(json!({}));
    let fixed = |value| merged(config_map("a", value), json!({"immutable": true}));
    cluster.want("shop", [fixed("1"), config_map("old", "1")]);
    cluster.await_parent("shop", "True", &[]);
    cluster.want("shop", [fixed("2"), config_map("new", "1")]);
    cluster.await_parent("shop", "Unknown", &["cannot update ConfigMap", "immutable"]);
    assert_eq!(cluster.config_map_names(), ["a", "new", "old"]);

    let with_update = |policy: &str| {
        let mut children = declare(&["v1/ConfigMap"]);
        children[0]["update"] = policy.into();
        cluster.control(MAIN, json!({"children": children}));
        cluster.await_controller(MAIN, json!({"status": "True"}));
        cluster.await_parent("shop", "True", &[]);
    };
    with_update("Never");
    cluster.await_gone(&cluster.config_maps(), "old");
    assert_eq!(cluster.config_maps().get("a").unwrap()["data"]["value"], "1");
    cluster.proxy.take_requests();
    with_update("Recreate");
    cluster.await_object(&cluster.config_maps(), "a", json!({"data": {"value": "2"}}));
    let labelled = merged(fixed("2"), json!({"metadata": {"labels": {"tier": "web"}}}));
    cluster.want("shop", [labelled, config_map("new", "1")]);
    cluster.await_parent("shop", "True", &[]);
    assert_eq!(cluster.writes("configmaps"), ["Delete a 200", "Patch a 201", "Patch a 200"]);

    // A child is not deleted for one that could not be created.
    cluster.proxy.take_requests();
    cluster.want("shop", [merged(fixed("3"), json!({"data": {"no spaces": ""}}))]);
    cluster.await_parent("shop", "Unknown", &["cannot create ConfigMap", "no spaces"]);
    assert_eq!(cluster.writes("configmaps"), NO_WRITES);
}

#[test]
fn a_plugin_that_returns_its_children_as_it_got_them_comes_to_rest() {
    let mut children = declare(&["v1/ConfigMap", "v1/Pod"]);
    children[1]["update"] = "Recreate".into();
    let cluster = ControlledCluster::new().run(json!({"children": children}));
    let spec = json!({"containers": [{"name": "web", "image": "web"}]});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec});
    cluster.add_parent("shop", json!({"echo": true, "children": [pod]}));
    cluster.proxy.wait_for(
        2,
        &Requests::patch("pods").such_that("real", |one| one.query("dryRun").is_none()),
    );
    cluster.barrier();
    assert_eq!(cluster.writes("pods"), ["Patch web 201", "Patch web 200"]);
}

#[test]
fn an_empty_value_is_restored_and_so_is_a_child_without_managed_fields() {
    let kinds = declare(&["v1/ConfigMap", "networking.k8s.io/v1/NetworkPolicy"]);
    let cluster = ControlledCluster::new().run(json!({"children": kinds}));
    let policies = cluster.resource("networking.k8s.io/v1/NetworkPolicy");
    let deny_all = |name| {
        let spec = json!({"spec": {"podSelector": {}, "ingress": []}});
        cluster.make.object("networking.k8s.io/v1", "NetworkPolicy", name, spec)
    };
    cluster.want("shop", [deny_all("selector"), deny_all("rules"), config_map("a", "1")]);
    cluster.await_parent("shop", "True", &[]);

    let narrowed = json!({"spec": {"podSelector": {"matchLabels": {"no": "pod"}}}});
    policies.merge_patch("selector", &narrowed).unwrap();
    policies.merge_patch("rules", &json!({"spec": {"ingress": [{}]}})).unwrap();
    let untracked = json!({"metadata": {"managedFields": [{}]}, "data": {"value": "2"}});
    cluster.config_maps().merge_patch("a", &untracked).unwrap();
    let restored = json!({"spec": {"podSelector": {"matchLabels": null}, "ingress": null}});
    cluster.await_object(&policies, "selector", restored.clone());
    cluster.await_object(&policies, "rules", restored);
    cluster.await_object(&cluster.config_maps(), "a", json!({"data": {"value": "1"}}));
}
