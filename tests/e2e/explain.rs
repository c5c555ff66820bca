//! `tributary explain`: what it prints, word for word.

use std::process::Command;

use jiff::Timestamp;
use serde_json::{Value, json};
use tributary_testkit::proxy::{Answer, Requests};
use tributary_testkit::{ControlPlane, Registry, cargo};

use crate::eval::dynamic::{judging, of_shop};
use crate::live::{Observed, health_rule};
use crate::support::*;

impl Observed {
    /// Runs `explain` with no `--plugin-dir`. In the output, the test's namespace is replaced by
    /// `NS` and each time by `0000-00-00T00:00:00Z`.
    fn explain_bare(&self, parent: &str, args: &[&str]) -> Outcome {
        let fixed = ["explain", parent, "-n", self.cluster.namespace()];
        let args = fixed.iter().chain(args).map(|arg| arg.to_string()).chain(self.flags());
        let outcome = self.observe(|| Eval::empty().tributary(args));
        let mut stdout = outcome.stdout.replace(self.cluster.namespace(), "NS");
        let blank = "0000-00-00T00:00:00Z";
        for at in 0..stdout.len() {
            let text = stdout.get(at..at + blank.len()).filter(|text| text.ends_with('Z'));
            if text.is_some_and(|text| text.parse::<Timestamp>().is_ok()) {
                stdout.replace_range(at..at + blank.len(), blank);
            }
        }
        Outcome { stdout, ..outcome }
    }

    pub(crate) fn explain(&self, name: &str, args: &[&str]) -> Outcome {
        let folder = ["--plugin-dir", self.cluster.plugin_dir().to_str().unwrap()];
        let parent = format!("parent.{}/{name}", self.cluster.plane.group());
        self.explain_bare(&parent, &[args, &folder].concat())
    }

    fn lease(&self, name: &str, renewed: Timestamp) {
        let spec = json!({"holderIdentity": "a", "leaseDurationSeconds": 3600, "renewTime": format!("{renewed:.6}")});
        let lease = self.cluster.make.object(
            "coordination.k8s.io/v1",
            "Lease",
            name,
            json!({"spec": spec}),
        );
        self.cluster.client().apply(&lease).unwrap();
    }
}

#[track_caller]
fn assert_prints(outcome: &Outcome, expected: &str) {
    assert!(outcome.stdout == expected, "it printed:\n{}\n{}", outcome.stdout, outcome.stderr);
}

fn owning(fields: Value) -> Value {
    json!({"status": {"fields": fields, "conditions": null}})
}

#[test]
fn a_parents_children_and_status_are_shown_by_reading_only_its_namespace() {
    let mut live = Observed::new(Cluster::serving());
    let cluster = &live.cluster;
    live.join("eu", json!({}));
    cluster.add_parent("shop", json!({"requeueAfterMs": 300_000, "needs": ["web", "cache"], "read": {"source": "settings", "name": "b"}}));
    cluster.add_child("web", "shop", 1);
    cluster.add_child("web-1", "web", 2);
    let status = json!({"phase": "Up", "conditions": [{"type": "Ready", "status": "False"}]});
    cluster.children().patch_status("web-1", &status).unwrap();
    for name in ["a", "b"] {
        cluster.create(cluster.make.object("v1", "ConfigMap", name, json!({})));
    }
    let by_name = json!({"by": "Field", "parent": "/spec/needs", "child": "/metadata/name"});
    let sources = json!([
        {"match": by_name, "required": true},
        {"name": "parts", "match": {"by": "Label", "label": "parent", "via": "children"}},
        {"name": "copies", "clusters": {}},
        {"name": "widgets", "kind": "Widget", "optional": true},
        {"name": "settings", "apiVersion": "v1", "kind": "ConfigMap", "match": {"by": "Lookup"}},
    ]);
    cluster
        .aggregate("main", json!({"sources": sources, "status": {"fields": ["sum", "missing"]}}));
    cluster.aggregate("picky", json!({"parent": {"selector": {"matchLabels": {"tier": "gold"}}}}));
    cluster.await_status("shop", json!({"sum": 4}));
    cluster.await_ready("main");

    let expected = r#"Parent NS/shop NS.tributary.test/v1

Aggregation main
  State:    Running: following 1 parent
  Plugin:   probe
  Owns:     /status/sum, /status/missing, /status/conditions/Ready
  Wake-up:  in 5m, at 0000-00-00T00:00:00Z

  Children
  ├── children (Child)
  │   ├── web
  │   │   └── parts (Child)
  │   │       └── web-1  Up  Ready=False
  │   └── cache  missing
  ├── copies (Child) in eu
  │   └── web
  ├── widgets (Widget)  absent: the kind is not installed
  └── settings (ConfigMap)  as far as the plugin read it
      └── b

    Field                                Stored                  Computed
    sum                                  4                       4
    missing                              ["cache"]               ["cache"]
    conditions/Ready/lastTransitionTime  "0000-00-00T00:00:00Z"  "0000-00-00T00:00:00Z"
    conditions/Ready/message             "3 children"            "3 children"
    conditions/Ready/observedGeneration  1                       1
    conditions/Ready/reason              "Counted"               "Counted"
    conditions/Ready/status              "True"                  "True"
    conditions/Ready/type                "Ready"                 "Ready"

  Stored and computed agree.

Aggregation picky does not claim it: its selector is tier=gold
"#;
    assert_prints(&live.explain("shop", &[]).succeeds(), expected);
    let own = format!("/namespaces/{}/", cluster.namespace());
    let lists = [live.lists("childs"), live.lists("configmaps")].concat();
    assert!(!lists.is_empty() && lists.iter().all(|path| path.contains(&own)), "{lists:?}");
    assert!(live.lists("parents").is_empty());
    let input = live.explain("shop", &["--show-input"]).succeeds().stdout;
    assert_mentions(&input, &["Input\n", "freshness: absent", "cluster: eu", "phase: Up"]);

    let bare = live.explain_bare(&format!("Parents.v1.{}/shop", cluster.plane.group()), &[]);
    let parts = ["Children, with no transform run", "web-1", "Not computed", "give a --plugin-dir"];
    assert_mentions(&bare.exits(1, &[]).stdout, &parts);
    let refusal =
        live.proxy.answer(Requests::list("configmaps"), Answer::refusal(403, "not yours"));
    let parts = ["web-1", "Not computed: source settings: cannot list configmaps", "not yours"];
    assert_mentions(&live.explain("shop", &[]).exits(1, &[]).stdout, &parts);
    drop(refusal);

    let secrets = cluster.client().resource("v1", "Secret", cluster.namespace());
    let members = cluster.client().resource(TRIBUTARY, "MemberCluster", "");
    members.merge_patch("eu", &json!({"spec": {"staleAfter": "1s"}})).unwrap();
    secrets.delete("eu").unwrap();
    wait_for("the member to be lost", || {
        let state = cluster.aggregations().get("main")?["status"]["sources"][2]["state"].take();
        anyhow::ensure!(state == "Stale" || state == "Unknown", "{state}");
        Ok(())
    });
    live.cluster.operator_mut().kill();
    let heading = "copies (Child) in eu  unknown  ";
    let parts = [heading, " for the operator", "member eu is unknown here: Secret NS/eu does not"];
    assert_mentions(&live.explain("shop", &[]).exits(1, &[]).stdout, &parts);
}

#[test]
fn each_cause_of_a_difference_is_named() {
    let schema = json!({"type": "object", "properties": {"sum": {"type": "integer"}}});
    let mut live =
        Observed::new(Cluster::with_kinds(&[Crd::parent().status_schema(schema), Crd::child()]));
    let says = |live: &Observed, parent: &str, parts: &[&str]| {
        assert_mentions(&live.explain(parent, &[]).stdout, parts);
    };
    live.cluster.add_parent("shop", json!({}));
    live.cluster.add_parent("broken", json!({"misbehave": "error"}));
    live.cluster.add_child("web", "shop", 3);
    says(&live, "shop", &["No Aggregation claims it."]);
    for tier in ["gold", "silver"] {
        let selector = json!({"matchLabels": {"tier": tier}});
        live.cluster.aggregate("stuck", json!({"parent": {"selector": selector}}));
    }
    live.cluster.aggregations().patch_status("stuck", &json!({"appliedGeneration": 1})).unwrap();
    let printed = live.explain("shop", &[]).succeeds().stdout;
    assert_mentions(&printed, &["stuck still runs its earlier generation 1"]);
    assert!(printed.ends_with("conflicts with it go unchecked.\n"), "{printed}");
    live.cluster.aggregations().delete("stuck").unwrap();

    live.cluster.aggregate("main", owning(json!(["sum", "count"])));
    says(
        &live,
        "shop",
        &["No operator has reported on generation 1", "lacks /status/count,", "No leader holds"],
    );

    live.cluster.serve();
    let pruned = json!({"warnings": [{"reason": "ResultAltered"}], "failingParents": 1});
    live.cluster.await_status_in(&live.cluster.aggregations(), "main", pruned);
    says(&live, "shop", &["was not kept: /status/count was pruned"]);
    let parts =
        ["Not computed: PluginFailed", "The operator reports PluginFailed", "asked to fail"];
    assert_mentions(&live.explain("broken", &[]).exits(1, &[]).stdout, &parts);

    live.cluster.parents().delete("broken").unwrap();
    live.cluster.aggregate("main", owning(json!(["sum"])));
    live.cluster.await_ready("main");
    live.cluster.operator_mut().kill();
    let cluster = &live.cluster;
    cluster.set_value("web", 4);
    says(&live, "shop", &["not written yet", "No leader holds a Lease in namespace NS"]);
    live.lease("tributary-shard-1a", Timestamp::UNIX_EPOCH);
    says(&live, "shop", &["differ:\n  - No leader holds the Lease tributary-shard-1a in"]);
    live.lease("tributary-shard-1a", Timestamp::now());
    let expected = "Parent NS/shop NS.tributary.test/v1

Aggregation main
  State:    Running: following 1 parent
  Plugin:   probe
  Owns:     /status/sum
  Wake-up:  on a change only

  Children
  └── children (Child)
      └── web

    Field  Stored  Computed
  ! sum    3       4

  Stored and computed differ:
  - It is not written yet. Writes to one parent are at least 10ms apart.
";
    assert_prints(&live.explain("shop", &[]).succeeds(), expected);
    let leases = cluster.client().resource("coordination.k8s.io/v1", "Lease", cluster.namespace());
    let selector = json!({"metadata": {"annotations": {"tributary.dev/shard-selector": "a=b"}}});
    leases.merge_patch("tributary-shard-1a", &selector).unwrap();
    says(&live, "shop", &["No shard's selector fits"]);

    let path = format!(
        "/apis/{}/namespaces/{}/parents/shop/status",
        cluster.make.api_version,
        cluster.namespace()
    );
    let patch = ("application/merge-patch+json", &json!({"status": {"sum": 9}}));
    cluster.client().request("PATCH", &format!("{path}?fieldManager=rival"), Some(patch)).unwrap();
    cluster.plugins().patch_status("probe", &json!({"digest": "sha256:old"})).unwrap();
    let mut ready = condition(&cluster.aggregations().get("main").unwrap(), "Ready");
    ready = merged(ready, json!({"status": "False", "reason": "WatchFailed", "message": "no"}));
    cluster.aggregations().patch_status("main", &json!({"conditions": [ready]})).unwrap();
    cluster.aggregate("younger", merged(owning(json!(["sum"])), json!({"suspend": true})));
    says(
        &live,
        "shop",
        &[
            "Field manager \"rival\" wrote /status/sum last",
            "The operator runs Plugin probe at sha256:old",
            "The Aggregation is not ready: WatchFailed: no",
            "Conflict: the older Aggregation main owns /status/sum",
            "The Aggregation is suspended",
        ],
    );
}

#[test]
fn kinds_resolve_as_in_kubectl_and_control_characters_in_objects_are_escaped() {
    let live = Observed::new(Cluster::new());
    let (cluster, codes) = (&live.cluster, "\u{1b}]0;title\u{7}\u{9b}2J\u{202e}\r\nend");
    cluster.create(cluster.make.object("v1", "ConfigMap", "a", json!({})));
    for kind in ["cm", "ConfigMap", "configmaps", "configmap.v1."] {
        let printed = live.explain_bare(&format!("{kind}/a"), &[]).succeeds();
        assert_prints(&printed, "ConfigMap NS/a v1\n\nNo Aggregation claims it.\n");
    }
    assert!(live.explain_bare("ns/default", &[]).stdout.starts_with("Namespace default"));
    live.explain_bare("deploy.apps/a", &[]).exits(2, &["there is no Deployment"]);
    live.explain_bare("configmops/a", &[]).exits(2, &["did you mean `configmaps`"]);
    live.explain_bare("shop", &[]).exits(2, &["KIND/NAME"]);

    cluster
        .add_parent("shop", json!({"needs": [codes, "web"], "result": {"note": {codes: codes}}}));
    cluster.add_child("web", "shop", 1);
    cluster.children().patch_status("web", &json!({"phase": codes})).unwrap();
    let by_name = json!({"by": "Field", "parent": "/spec/needs", "child": "/metadata/name"});
    let source = json!({"sources": [{"match": by_name, "required": true}]});
    cluster.aggregate("main", merged(owning(json!(["note"])), source));
    let failing = json!({"name": "probe", "config": {"misbehave": "error"}});
    cluster.aggregate("odd", json!({"sources": [{"transforms": [failing]}]}));
    let plain = live.explain("shop", &["--show-input"]).exits(1, &[]).stdout;
    assert_mentions(
        &plain,
        &["web  \\u{1b}]0;title", "\\nend  missing", "web  failed: transform probe"],
    );
    let is_safe =
        |text: &str| text.chars().all(|c| c == '\n' || !c.is_control() && c != '\u{202e}');
    assert!(is_safe(&plain), "{plain:?}");

    let coloured = |no_colour: &str| {
        let mut command = Command::new(BINARY);
        command.args(["explain", &format!("parent.{}/shop", cluster.plane.group())]);
        command.args(["-n", cluster.namespace()]).args(live.flags());
        command.env("TRIBUTARY_CACHE_DIR", cargo::target_dir().join("compile-cache"));
        let output =
            command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_colour).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let painted = coloured("");
    assert!(
        painted.contains("\u{1b}[31m") && is_safe(&painted.replace("\u{1b}[", "")),
        "{painted:?}"
    );
    assert!(is_safe(&coloured("1")));
}

#[test]
fn an_image_is_pulled_without_its_pull_secret_for_explain_and_for_a_preview() {
    let (registry, live) = (Registry::start().unwrap(), Observed::new(Cluster::new()));
    let (cluster, image) = (&live.cluster, registry.image("mine:1"));
    let author = Eval::empty().file("a.wasm", Guest::tagging("pulled"));
    author.tributary(["plugin", "push", "a.wasm", &image, "--plain-http"]).succeeds();
    let source =
        json!({"file": null, "image": image, "plainHttp": true, "pullSecret": {"name": "absent"}});
    cluster.create(plugin("mine", json!({"source": source})));
    cluster.aggregate("main", merged(owning(json!(["tag"])), json!({"plugin": {"name": "mine"}})));
    cluster.add_parent("shop", json!({}));

    let parent = format!("parent.{}/shop", cluster.plane.group());
    assert_mentions(&live.explain_bare(&parent, &[]).succeeds().stdout, &["! tag", "\"pulled\""]);
    let unchanged = Eval::empty().objects([cluster.make.parent("shop", json!({}))]);
    assert_eq!(live.preview(unchanged, "json").succeeds().status("shop")["tag"], "pulled");
}

#[test]
fn children_of_any_kind_are_drawn_with_what_is_missing_and_skipped() {
    let live = Observed::new(Cluster::new());
    let (cluster, make) = (&live.cluster, &live.cluster.make);
    live.join("eu", json!({}));
    let parts = json!([
        {"apiVersion": make.api_version, "kind": "Child", "name": "db"},
        {"apiVersion": "apps/v1", "kind": "Deployment", "name": "gone"},
        {"apiVersion": "v1", "kind": "Pod", "name": "far", "namespace": "elsewhere"},
        {"kind": "Pod"},
    ]);
    cluster.add_parent("shop", json!({"parts": parts}));
    cluster.add_child("web", "shop", 1);
    cluster.add_child("db", "nobody", 7);
    cluster.create(of_shop(make.object("v1", "ConfigMap", "settings", json!({}))));
    cluster.create(health_rule(cluster, 5));
    let sources = json!([
        {"anyKind": {"include": ["Child", "ConfigMap", "Widget.example.com"]}},
        {"name": "parts", "inventory": {"format": "References", "at": "/spec/parts"}},
        {"name": "copies", "anyKind": {"include": ["ConfigMap"]}, "clusters": {}},
    ]);
    cluster.aggregate("main", merged(judging(json!({})), json!({"sources": sources})));

    let tree = "  Children
  ├── children (any kind)
  │   ├── Child/web  Healthy
  │   ├── ConfigMap/settings  Healthy
  │   └── skips Widget.example.com: the kind is not installed
  ├── parts (References inventory)
  │   ├── Child/db  Degraded: according to HealthRule children
  │   ├── Pod/elsewhere/far  unreadable: it is in another namespace, and the source does not set crossNamespace
  │   ├── Deployment/gone  Missing: it does not exist
  │   └── Parent/shop  Unknown: entry 3 of its inventory is malformed: `` is not an API version
  └── copies (any kind) in eu
      └── ConfigMap/settings  Healthy
";
    assert_mentions(&live.explain("shop", &[]).succeeds().stdout, &[tree]);

    let _refusal = live.proxy.answer(Requests::list("childs"), Answer::refusal(403, "no"));
    let refused = live.explain("shop", &[]).exits(1, &["could not be computed in full"]);
    assert_mentions(
        &refused.stdout,
        &["In this computation, source children skips what you may not list: Child"],
    );
}

#[test]
fn a_rollup_is_explained_to_a_user_who_has_rights_only_in_its_namespace() {
    const RBAC: &str = "rbac.authorization.k8s.io/v1";
    let mut cluster = Cluster::new();
    let make = cluster.make.clone();
    let rules = json!([
        {"apiGroups": [""], "resources": ["configmaps", "pods"], "verbs": ["list"]},
        {"apiGroups": ["tributary.dev"], "resources": ["rollups"], "verbs": ["get"]},
    ]);
    let subjects = json!([
        {"kind": "User", "name": ControlPlane::USER},
        {"kind": "ServiceAccount", "name": "reader", "namespace": make.namespace},
    ]);
    let binding = json!({"roleRef": {"kind": "Role", "name": "tenant"}, "subjects": subjects});
    cluster.create(make.object(RBAC, "Role", "tenant", json!({"rules": rules})));
    cluster.create(make.object(RBAC, "RoleBinding", "tenant", binding));
    cluster.create(of_shop(make.object("v1", "ConfigMap", "settings", json!({}))));
    let spec =
        json!({"selector": {"matchLabels": {"parent": "shop"}}, "serviceAccountName": "reader"});
    cluster.create(make.rollup("shop", merged(spec.clone(), json!({"expect": [{"kind": "Pod"}]}))));
    cluster.create(make.rollup("plugged", merged(spec, json!({"plugin": {"name": "probe"}}))));
    let (kubeconfig, namespace) = (cluster.plane.user_kubeconfig(), make.namespace.as_str());
    let explain = |name: &str| {
        let command = Eval::empty().env("KUBECONFIG", &kubeconfig);
        command.tributary(["explain", &format!("rollup/{name}"), "-n", namespace, "--show-input"])
    };

    let unserved = explain("shop").exits(0, &["you may not list HealthRules"]);
    let parts = [
        "Selects:  the labels parent=shop",
        "this reads with yours, where the operator uses those of the ServiceAccount reader",
        "├── ConfigMap/settings  Healthy\n  ├── Pod  Missing: expected at least 1, and found 0\n",
        "└── skips what you may not list: ",
        "source: children",
        "! health ",
        "- No operator has reported on generation 1 of the Rollup.",
    ];
    assert_mentions(&unserved.stdout, &parts);
    assert!(!unserved.stdout.contains("Aggregation"), "{}", unserved.stdout);
    let plugged = explain("plugged").exits(1, &[]);
    assert_mentions(
        &plugged.stdout,
        &["ConfigMap/settings", "Not computed", "cannot read Plugin probe"],
    );

    cluster.serve();
    let rollups = cluster.client().resource(TRIBUTARY, "Rollup", namespace);
    cluster.await_status_in(&rollups, "shop", json!({"health": "Missing", "total": 2}));
    assert_mentions(&explain("shop").succeeds().stdout, &["Stored and computed agree."]);
}
