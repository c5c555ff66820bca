//! `tributary eval --live`, on a cluster that no operator writes to.

use std::fs;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tributary_testkit::proxy::{Answer, Proxy, Requests, Verb};

use crate::eval::dynamic::{judging, of_shop, release};
use crate::support::*;

/// A cluster behind a proxy. Every run asserts that the command sent only reads.
pub(crate) struct Observed {
    pub(crate) proxy: Proxy,
    pub(crate) cluster: Cluster,
}

impl Observed {
    pub(crate) fn new(cluster: Cluster) -> Self {
        Self { proxy: Proxy::start(cluster.client()).unwrap(), cluster }
    }

    /// The flags that point a command at this cluster.
    pub(crate) fn flags(&self) -> Vec<String> {
        let kubeconfig = self.proxy.kubeconfig().display().to_string();
        let flags = ["--kubeconfig", &kubeconfig, "--operator-namespace", self.cluster.namespace()];
        flags.map(str::to_owned).into()
    }

    #[track_caller]
    pub(crate) fn observe(&self, run: impl FnOnce() -> Outcome) -> Outcome {
        self.proxy.take_requests();
        let outcome = run();
        for request in self.proxy.requests(&Requests::all()) {
            assert!(format!("{request:?}").split(' ').nth(1) == Some("GET"), "{request:?}");
            assert_ne!(request.verb, Verb::Watch);
        }
        outcome
    }

    /// The paths and queries of the last run's lists of a resource.
    pub(crate) fn lists(&self, resource: &str) -> Vec<String> {
        let lists = self.proxy.requests(&Requests::list(resource));
        lists.iter().map(|list| format!("{list:?}").split(' ').nth(2).unwrap().to_owned()).collect()
    }

    /// Adds a MemberCluster whose kubeconfig points at the hub's own server.
    pub(crate) fn join(&self, name: &str, user: Value) {
        let text = fs::read_to_string(self.cluster.plane.kubeconfig()).unwrap();
        let mut kubeconfig: Value = text.parse().unwrap();
        kubeconfig["users"][0]["user"] = merged(kubeconfig["users"][0]["user"].take(), user);
        let (make, data) = (&self.cluster.make, json!({"value": kubeconfig.to_string()}));
        self.cluster.create(make.object("v1", "Secret", name, json!({"stringData": data})));
        let spec = json!({"spec": {"kubeconfigSecret": {"name": name}}});
        self.cluster.create(make.object(TRIBUTARY, "MemberCluster", name, spec));
    }

    pub(crate) fn preview(&self, eval: Eval, output: &str) -> Outcome {
        self.observe(|| eval.args(["--live"]).args(self.flags()).run_as(output))
    }

    /// Prepares `eval` with `--plugin-dir` set to the cluster's plugin folder.
    fn eval(&self, objects: impl IntoIterator<Item = Value>) -> Eval {
        Eval::empty().objects(objects).args(["--plugin-dir"]).args([self.cluster.plugin_dir()])
    }
}

#[test]
fn a_new_aggregation_is_previewed_on_the_clusters_objects_with_the_files_in_their_place() {
    let live = Observed::new(Cluster::new());
    let (cluster, make) = (&live.cluster, &live.cluster.make);
    let other = cluster.add_namespace("other");
    cluster.add_parent("shop", json!({}));
    cluster.parents().patch_status("shop", &json!({"sum": 1, "foreign": true})).unwrap();
    cluster.create(other.parent("far", json!({})));
    cluster.create(other.child("web", "far", 9));
    for (name, value) in [("a", 1), ("b", 2), ("c", 4)] {
        cluster.add_child(name, "shop", value);
    }
    let summing = |spec| {
        make.aggregation(
            "new",
            merged(json!({"status": {"fields": ["sum"], "conditions": null}}), spec),
        )
    };

    let _paged =
        live.proxy.handle(Requests::list("childs"), |call| call.with_query("limit", "1").pass());
    let everywhere = live.preview(live.eval([summing(json!({}))]), "json").succeeds();
    assert_eq!(everywhere.status("shop"), json!({"sum": 7, "foreign": true}));
    assert_eq!(everywhere.status("far"), json!({"sum": 9}));
    assert!(live.lists("childs").len() >= 4 && !everywhere.stdout.contains("managedFields"));

    // The parent's manifest has no status, so it keeps the one that it has.
    let files = [summing(json!({})), make.child("c", "shop", 40), make.parent("shop", json!({}))];
    let eval = live.eval(files).objects([other.parent("new", json!({}))]);
    let diff = live.preview(eval.args(["-n", cluster.namespace()]), "diff").succeeds().stdout;
    let changes: Vec<_> =
        diff.lines().filter(|line| line.starts_with(['-', '+'])).skip(2).collect();
    assert_eq!(changes, ["-  sum: 1", "+  sum: 43"]);
    let own = format!("/namespaces/{}/", cluster.namespace());
    assert!(live.lists("childs").iter().all(|path| path.contains(&own)));

    let narrow = json!({
        "parent": {"namespaces": [other.namespace]},
        "sources": [{"selector": {"matchLabels": {"parent": "far"}}}],
    });
    assert_eq!(live.preview(live.eval([summing(narrow)]), "json").succeeds().parents().len(), 1);
    assert_mentions(&live.lists("childs")[0], &[&other.namespace, "labelSelector=parent"]);

    let crossing = json!({"sources": [{"crossNamespace": true, "match": {"by": "All"}}]});
    let eval = live.eval([summing(crossing)]).args(["-n", cluster.namespace()]);
    assert_eq!(live.preview(eval, "json").succeeds().status("shop")["sum"], 16);
}

#[test]
fn a_manifest_keeps_the_metadata_that_applying_it_would_even_where_no_list_had_the_object() {
    let live = Observed::new(Cluster::new());
    let (cluster, make) = (&live.cluster, &live.cluster.make);
    let with = |object, metadata: Value| merged(object, json!({"metadata": metadata}));
    let shop = || make.parent("shop", json!({}));
    let stored = json!({"labels": {"a": "old", "b": "old"}, "annotations": {"c": "old"}});
    let stored = cluster.create(with(shop(), stored))["metadata"].take();
    let owner = json!({"apiVersion": make.api_version, "kind": "Parent", "name": "shop", "uid": stored["uid"]});
    cluster.create(with(make.child("web", "shop", 1), json!({"ownerReferences": [owner]})));

    let spec = json!({
        "parent": {"selector": {"matchLabels": {"a": "new", "b": "old"}}},
        "sources": [{"match": {"by": "Owner"}}],
    });
    let relabelled = with(shop(), json!({"labels": {"a": "new"}}));
    let absent = make.parent("absent", json!({}));
    let files = [make.aggregation("new", spec), relabelled, absent, make.child("web", "shop", 7)];
    let shop = live.preview(live.eval(files), "json").succeeds().parent("shop");
    assert_eq!(shop["status"]["sum"], 7);
    assert_eq!(shop["metadata"]["labels"], json!({"a": "new", "b": "old"}));
    for field in ["annotations", "creationTimestamp", "uid"] {
        assert_eq!(shop["metadata"][field], stored[field], "{field}");
    }
}

#[test]
fn an_edited_aggregation_keeps_its_age_and_a_new_component_runs_in_those_that_use_it() {
    let live = Observed::new(Cluster::new());
    let (cluster, make) = (&live.cluster, &live.cluster.make);
    cluster.add_parent("shop", json!({}));
    cluster.add_child("web", "shop", 3);
    let component = json!({"binaryData": {"plugin.wasm": BASE64_STANDARD.encode(probe())}});
    cluster.create(make.object("v1", "ConfigMap", "code", component));
    cluster
        .create(plugin("stored", json!({"source": {"file": null, "configMap": {"name": "code"}}})));
    let owning = |plugin: &str, fields: Value| json!({"plugin": {"name": plugin}, "status": {"fields": fields, "conditions": null}});
    cluster.aggregate("first", owning("stored", json!(["sum"])));
    cluster.aggregate("second", owning("probe", json!(["count"])));
    let run = |eval| live.preview(eval, "json");

    let rival = make.aggregation("a-rival", owning("stored", json!(["count"])));
    run(Eval::empty().objects([rival]))
        .exits(1, &["the older Aggregation second owns /status/count"]);
    let changed = make.aggregation("first", owning("stored", json!(["count", "names"])));
    let taken = "first takes /status/count from the younger Aggregation second";
    let status = run(Eval::empty().objects([changed])).exits(0, &[taken]).status("shop");
    assert_eq!(status, json!({"count": 1, "names": ["web"]}));

    cluster.aggregate("second", owning("probe", json!(["count", "tag"])));
    cluster.aggregations().patch_status("second", &json!({"appliedGeneration": 1})).unwrap();
    let same = make.aggregation("first", owning("stored", json!(["sum"])));
    let lagging = ["second still runs its earlier generation 1", "go unchecked"];
    assert!(!run(Eval::empty().objects([same])).exits(0, &lagging).stderr.contains("takes"));

    assert_eq!(run(Eval::new()).succeeds().status("shop"), json!({"count": 1}));
    let broken = Eval::empty().plugin("stored", "no component", json!({}));
    run(broken).exits(1, &["Aggregation first is left out", "stored.wasm"]);

    let no_files =
        ["eval", "--live", "-o", "json"].map(str::to_owned).into_iter().chain(live.flags());
    let all = live.observe(|| Eval::empty().tributary(no_files));
    let all = all.exits(1, &["Aggregation second is left out", "--plugin-dir"]);
    assert_eq!(all.status("shop"), json!({"sum": 3}));
}

#[test]
fn a_failed_read_is_reported_and_never_treated_as_empty() {
    let live = Observed::new(Cluster::new());
    let (cluster, make) = (&live.cluster, &live.cluster.make);
    cluster.add_parent("shop", json!({}));
    cluster.add_child("web", "shop", 3);
    let eval = |source: Value| {
        let spec = json!({"sources": [source], "status": {"fields": ["sum", "freshness"], "conditions": null}});
        live.eval([make.aggregation("new", spec)])
    };
    let run = |source| live.preview(eval(source), "json");
    let refuse = |requests| live.proxy.answer(requests, Answer::refusal(403, "not yours"));

    let refusal = refuse(Requests::list("childs"));
    assert!(run(json!({})).exits(1, &["cannot list childs", "not yours"]).parents().is_empty());
    drop(refusal);
    let refusal = refuse(Requests::list("aggregations"));
    assert_eq!(run(json!({})).exits(0, &["conflicts", "not yours"]).status("shop")["sum"], 3);
    drop(refusal);
    assert!(run(json!({"kind": "Widget"})).exits(1, &["is not installed"]).parents().is_empty());
    let status = run(json!({"apiVersion": "batch/v9", "optional": true})).succeeds().status("shop");
    assert_eq!(status["freshness"]["children"], "absent");

    cluster.create(make.object("v1", "Secret", "untyped", json!({})));
    let endpoint =
        json!({"name": "main", "url": "http://prometheus.example", "secret": {"name": "untyped"}});
    let spec = json!({"prometheus": [endpoint], "status": {"fields": ["answer"]}});
    let both = live.preview(eval(json!({})).objects([make.aggregation("asks", spec)]), "json");
    let both = both.exits(1, &["Aggregation asks is left out", "tributary.dev/prometheus"]);
    assert_eq!(both.status("shop")["sum"], 3);

    let remote = json!({"clusters": {}});
    live.join("eu", json!({}));
    let current = json!({"sum": 3, "freshness": {"children": "current"}});
    assert_eq!(run(remote.clone()).succeeds().status("shop"), current);
    let refusal = refuse(Requests::get("secrets"));
    let unknown = run(remote.clone()).exits(1, &["member eu", "not yours", "--cluster eu="]);
    assert_eq!(unknown.status("shop")["freshness"]["children"], "unknown");
    let given = eval(remote.clone()).file("eu.json", make.child("web", "shop", 5).to_string());
    let given = live.preview(given.args(["--cluster", "eu=eu.json"]), "json");
    assert_eq!(given.succeeds().status("shop")["sum"], 5);
    drop(refusal);

    live.join("us", json!({"exec": {"command": "no-such-program"}}));
    run(remote).exits(1, &["member us", "`exec`"]);
    eval(json!({})).args(["--live"]).run().exits(2, &["cannot find a cluster"]);
}

/// A HealthRule by which a Child is Healthy while its value is below `limit`.
pub(crate) fn health_rule(cluster: &Cluster, limit: i64) -> Value {
    let cel = json!({"current": format!("spec.value < {limit}"), "failed": format!("spec.value >= {limit}")});
    let spec = json!({"group": cluster.plane.group(), "kind": "Child", "cel": cel});
    json!({"apiVersion": TRIBUTARY, "kind": "HealthRule", "metadata": {"name": "children"}, "spec": spec})
}

#[test]
fn kinds_found_at_run_time_are_previewed_without_reading_more_than_the_parents_need() {
    let live = Observed::new(Cluster::new());
    let (cluster, make) = (&live.cluster, &live.cluster.make);
    let key = of_shop(make.object("v1", "Secret", "key", json!({"stringData": {"value": "1"}})));
    let listed = [make.child("web", "shop", 1), key];
    cluster.add_parent("shop", json!({}));
    cluster.add_child("loose", "nobody", 9);
    for object in
        listed.iter().cloned().chain([release(make, "shop", &listed), health_rule(cluster, 5)])
    {
        cluster.create(object);
    }
    let status = |spec: Value, files: &[Value]| {
        let eval = live.eval([make.aggregation("new", spec)]).objects(files.to_vec());
        live.preview(eval, "json").succeeds().status("shop")
    };
    let own = format!("/namespaces/{}/", cluster.namespace());
    let whole_secrets = || {
        let mut requests = live.proxy.requests(&Requests::all());
        requests.retain(|request| {
            request.resource == "secrets" && !request.header("accept").unwrap().contains("Metadata")
        });
        assert!(
            live.lists("childs")
                .iter()
                .chain(&live.lists("secrets"))
                .all(|path| path.contains(&own))
        );
        requests
            .iter()
            .map(|one| one.query("labelSelector").unwrap_or(one.name.clone()))
            .collect::<Vec<_>>()
    };

    let (any_kind, helm) = (json!({"anyKind": {}}), json!({"inventory": {"format": "Helm"}}));
    assert_includes(
        &status(judging(any_kind.clone()), &[]),
        json!({"health": "Healthy", "total": 2}),
    );
    assert_eq!(whole_secrets(), [""; 0]);
    // The file adds a label, and the stored object has the value.
    let adopted =
        of_shop(make.object(&make.api_version, "Child", "loose", json!({"spec": {"value": 9}})));
    let changed = status(judging(any_kind.clone()), &[adopted, health_rule(cluster, 2)]);
    assert_includes(
        &changed,
        json!({"total": 3, "unhealthy": [{"name": "loose", "status": "Degraded"}]}),
    );

    let of_release = "name=shop,owner=helm,status!=superseded";
    assert_includes(&status(judging(helm.clone()), &[]), json!({"health": "Healthy", "total": 2}));
    assert_eq!(whole_secrets(), [of_release]);
    // The probe reads whole objects.
    assert_eq!(status(json!({"sources": [helm]}), &[])["names"], json!(["key", "web"]));
    assert_eq!(whole_secrets(), [of_release, "key"]);

    live.join("eu", json!({}));
    let in_member = json!({"anyKind": {"include": ["Child"]}, "clusters": {}});
    assert_includes(&status(judging(in_member), &[]), json!({"health": "Healthy", "total": 1}));

    let refuse = |resource| live.proxy.answer(Requests::list(resource), Answer::refusal(403, "no"));
    let _refusals = [refuse("secrets"), refuse("healthrules")];
    let run = |source| live.preview(live.eval([make.aggregation("new", judging(source))]), "json");
    run(any_kind)
        .exits(0, &["skips what you may not list", "Secret", "you may not list HealthRules"]);
    run(json!({"anyKind": {"include": ["Secret"]}})).exits(1, &["you may not list: Secret"]);
}

#[test]
fn the_rollups_of_the_files_are_previewed_or_else_those_of_the_cluster() {
    let live = Observed::new(Cluster::new());
    let (cluster, make) = (&live.cluster, &live.cluster.make);
    let rollup = |name| make.rollup(name, json!({"selector": {"matchLabels": {"parent": "shop"}}}));
    cluster.add_child("web", "shop", 3);
    cluster.create(rollup("stored"));
    cluster.create(health_rule(cluster, 5));

    let given = live.preview(live.eval([rollup("new")]), "json").exits(0, &["with your rights"]);
    assert_eq!(given.parents().len(), 1);
    assert_includes(&given.status("new"), json!({"health": "Healthy", "total": 1}));
    assert_eq!(live.lists("aggregations"), [""; 0]);
    assert_mentions(&live.lists("childs")[0], &[cluster.namespace(), "labelSelector=parent"]);

    let stricter = live.preview(live.eval([health_rule(cluster, 2)]), "json").succeeds();
    assert_eq!(stricter.status("stored")["health"], "Degraded");
}
