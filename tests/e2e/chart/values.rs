//! What the chart's values do, and which values are refused. These tests need no server.

use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;
use tributary_testkit::tools::Program;
use tributary_testkit::{Helm, cargo, parse_yaml};

use super::{find, items, render, run};
use crate::support::{assert_includes, assert_mentions, text};

#[test]
fn a_bad_value_is_refused_by_name() {
    for (values, name) in [
        (json!({"replicaCount": 3}), "replicaCount"),
        (json!({"replicas": -1}), "/replicas"),
        (json!({"image": {"repository": "registry.example/tributary:1"}}), "/image/repository"),
        (json!({"image": {"digest": "abc"}}), "/image/digest"),
        (json!({"log": {"format": "xml"}}), "/log/format"),
        (json!({"leaseDuration": "2s"}), "/leaseDuration"),
        (json!({"maxWriteRate": 0}), "/maxWriteRate"),
        (json!({"resources": {"limits": {"memory": "1GB"}}}), "/resources/limits/memory"),
        (json!({"shards": {"a,b": {}}}), "a,b"),
        (json!({"shards": {"a": {"replica": 1}}}), "/shards/a"),
        (json!({"podLabels": {"team": 7}}), "/podLabels/team"),
        (json!({"commonLabels": {"team": 7}}), "/commonLabels/team"),
        (json!({"maxCacheMemory": "1GB"}), "/maxCacheMemory"),
        (json!({"pluginLimits": {"timeout": "5"}}), "/pluginLimits/timeout"),
        (json!({"pluginLimits": {"time": "5s"}}), "/pluginLimits"),
        (json!({"networkPolicy": {"egress": [{"too": []}]}}), "too"),
        (json!({"extraObjects": [{"kind": "ConfigMap"}]}), "/extraObjects/0"),
    ] {
        assert_mentions(&render(values).unwrap_err().to_string(), &["schema", name]);
    }
}

#[test]
fn values_reach_the_pod_as_they_were_written() {
    let awkward = "a: \"b\" # {{ c }}\n'é' \\";
    let digest = format!("sha256:{}", "0".repeat(64));
    let placement = json!({
        "imagePullSecrets": [{"name": "pull"}],
        "priorityClassName": "123",
        "nodeSelector": {"spot": "no"},
        "tolerations": [{"operator": "Exists"}],
        "affinity": {"nodeAffinity": {}},
        "topologySpreadConstraints": [{"topologyKey": "zone"}],
    });
    let mut values = json!({
        "image": {"repository": "registry.example:5000/a/b", "tag": "1", "digest": digest},
        "log": {"format": "text", "filter": awkward},
        "port": 9000,
        "maxWriteRate": 2_000_000,
        "allowKubeconfigExec": true,
        "requireSignedPlugins": true,
        "podLabels": {"team": "7", "app.kubernetes.io/component": "mine"},
        "podAnnotations": {"note": awkward},
        "extraArgs": [awkward],
        "extraEnv": [{"name": "NOTE", "value": awkward}],
        "extraVolumes": [{"name": "extra", "emptyDir": {}}],
        "extraVolumeMounts": [{"name": "extra", "mountPath": "/extra"}],
    });
    values.as_object_mut().unwrap().extend(placement.as_object().unwrap().clone());

    let objects = render(values).unwrap();
    let template = &find(&objects, "Deployment", "tributary")["spec"]["template"];
    assert_includes(&template["spec"], placement);
    assert_includes(
        template,
        json!({
            "metadata": {
                "labels": {"team": "7", "app.kubernetes.io/component": "operator"},
                "annotations": {"note": awkward},
            },
            "spec": {
                "containers": [{
                    "image": format!("registry.example:5000/a/b@{digest}"),
                    "args": [
                        "serve", "--listen=:9000", "--leader-elect", "--lease-duration=15s",
                        "--log-format=text", "--max-write-rate=2000000", "--max-in-flight=32",
                        "--require-signed-plugins", "--allow-kubeconfig-exec", awkward,
                    ],
                    "env": [{"value": awkward}, {}, {"name": "NOTE", "value": awkward}],
                    "ports": [{"containerPort": 9000}],
                    "volumeMounts": [{}, {"name": "extra"}],
                }],
                "volumes": [{}, {"name": "extra"}],
            },
        }),
    );
}

#[test]
fn a_shard_inherits_what_it_does_not_set_and_is_alerted_on_while_it_has_replicas() {
    let big = json!({"resources": {"limits": {"memory": "4Gi"}}});
    let shards = json!({"big": big, "off": {"replicas": 0}, "plain": {}});
    let values = json!({"replicas": 3, "shards": shards, "prometheusRule": {"enabled": true}});
    let objects = render(values).unwrap();
    for (name, replicas, memory, selector) in [
        ("tributary", 3, "1Gi", " notin (big,off,plain)"),
        ("tributary-shard-big", 3, "4Gi", "=big"),
        ("tributary-shard-off", 0, "1Gi", "=off"),
        ("tributary-shard-plain", 3, "1Gi", "=plain"),
    ] {
        let spec = &find(&objects, "Deployment", name)["spec"];
        let container = &spec["template"]["spec"]["containers"][0];
        assert_eq!(spec["replicas"], replicas);
        let resources = json!({"requests": {"cpu": "100m"}, "limits": {"memory": memory}});
        assert_includes(&container["resources"], resources);
        let flag = format!("--shard-selector=tributary.dev/shard{selector}");
        assert!(items(&container["args"]).any(|arg| *arg == flag), "{container}");

        let rules = &find(&objects, "PrometheusRule", "tributary")["spec"]["groups"][0]["rules"];
        let watches = |rule: &&Value| text(&rule["expr"]).contains(&format!("job={name:?}"));
        assert_eq!(items(rules).filter(watches).count(), usize::from(replicas > 0));
    }
}

#[test]
fn memory_and_plugin_limits_become_flags_only_when_they_are_set() {
    let objects = render(json!({
        "maxCacheMemory": "512Mi",
        "pluginLimits": {"timeout": "1m30s", "memory": "1Gi", "output": "4Mi"},
        "shards": {"big": {"maxCacheMemory": "3Gi"}, "plain": {}},
    }));
    let limits = |objects: &[Value], name: &str| {
        let pod = &find(objects, "Deployment", name)["spec"]["template"]["spec"];
        let args = items(&pod["containers"][0]["args"]).map(text);
        let is_limit =
            |arg: &&str| arg.starts_with("--max-cache") || arg.starts_with("--max-plugin");
        args.filter(is_limit).collect::<Vec<_>>().join(" ")
    };
    let objects = objects.unwrap();
    let plugin = "--max-plugin-memory=1Gi --max-plugin-output=4Mi --max-plugin-timeout=1m30s";
    for (name, cache) in
        [("tributary", "512Mi"), ("tributary-shard-big", "3Gi"), ("tributary-shard-plain", "512Mi")]
    {
        assert_eq!(limits(&objects, name), format!("--max-cache-memory={cache} {plugin}"));
    }
    assert_eq!(limits(&render(json!({})).unwrap(), "tributary"), "");
}

/// `helm upgrade --reuse-values` leaves out the defaults of values that the last release lacked.
#[test]
fn the_chart_renders_without_the_values_that_an_earlier_release_lacked() {
    let absent = json!({
        "commonLabels": null, "extraObjects": null, "maxCacheMemory": null,
        "networkPolicy": null, "pluginLimits": null,
    });
    assert_eq!(render(absent).unwrap(), render(json!({})).unwrap());
}

#[test]
fn common_labels_reach_every_object_but_no_selector_and_extra_objects_stay_as_written() {
    let on = json!({"enabled": true});
    let data = json!({"script": "return {{1, 2}} -- {{ .Release.Name }}\n---\n", "no": "no"});
    let metadata = json!({"name": "extra", "labels": {"tier": "own"}});
    let objects = render(json!({
        "commonLabels": {"team": "7", "tier": "common", "app.kubernetes.io/name": "other"},
        "podLabels": {"tier": "own"},
        "extraObjects": [
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data},
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "extra"}},
        ],
        "shards": {"big": {}},
        "networkPolicy": on, "serviceMonitor": on, "prometheusRule": on, "dashboard": on,
    }));
    let objects = objects.unwrap();
    for object in &objects {
        let labels = &object["metadata"]["labels"];
        assert_eq!(labels["team"], "7", "{}", object["metadata"]);
        assert!(
            labels["app.kubernetes.io/name"] == "tributary"
                || object["metadata"]["name"] == "extra"
        );
        for selector in ["selector", "podSelector"] {
            assert!(!object["spec"][selector].to_string().contains("team"), "{object}");
        }
    }
    let pod = &find(&objects, "Deployment", "tributary")["spec"]["template"];
    let labels = json!({"team": "7", "tier": "own", "app.kubernetes.io/name": "tributary"});
    assert_includes(&pod["metadata"]["labels"], labels);
    let extra = find(&objects, "ConfigMap", "extra");
    assert_includes(extra, json!({"metadata": metadata, "data": data}));
    assert_eq!(find(&objects, "Secret", "extra")["metadata"]["labels"]["tier"], "common");
}

#[test]
fn the_network_policy_opens_only_what_its_values_name() {
    let policy = |values: Value| {
        let objects = render(json!({"networkPolicy": values})).unwrap();
        let policy = objects.into_iter().find(|object| object["kind"] == "NetworkPolicy");
        policy.map(|mut policy| policy["spec"].take())
    };
    let pods = json!({"matchLabels": {"app.kubernetes.io/name": "tributary"}});
    assert_eq!(policy(json!({})), None);

    let ingress = json!([{"from": [{"namespaceSelector": {}}], "ports": [{"port": "http"}]}]);
    let open = json!({"podSelector": pods, "policyTypes": ["Ingress"], "ingress": ingress});
    assert_eq!(policy(json!({"enabled": true})), Some(open));

    // A rule with an empty `from` would let everything in, so there must be no rule at all.
    let egress = json!([{"ports": [{"port": 6443}]}]);
    let closed =
        json!({"podSelector": pods, "policyTypes": ["Ingress", "Egress"], "egress": egress});
    assert_eq!(policy(json!({"enabled": true, "ingressFrom": [], "egress": egress})), Some(closed));
}

#[test]
fn a_released_chart_names_the_released_image() {
    let (folder, helm) = (TempDir::new().unwrap(), Program::HELM.find_or_install().unwrap());
    let path = format!("{}:{}", helm.parent().unwrap().display(), env::var("PATH").unwrap());
    let mut package = Command::new(cargo::workspace().join(".github/package-chart"));
    package.env_clear().env("PATH", path).env("HOME", folder.path());
    cargo::stdout(package.arg("registry.example/team/tributary").arg(folder.path())).unwrap();

    let version = env!("CARGO_PKG_VERSION");
    let chart = folder.path().join(format!("tributary-{version}.tgz"));
    let rendered = run(&Helm::new().unwrap(), &["template"], chart.to_str().unwrap(), json!({}));
    let objects = parse_yaml(&rendered.unwrap()).unwrap();
    let pod = &find(&objects, "Deployment", "tributary")["spec"]["template"]["spec"];
    assert_eq!(pod["containers"][0]["image"], format!("registry.example/team/tributary:{version}"));

    // The template parses each CRD and prints it again, and nothing may be lost on the way.
    let crds = fs::read_to_string(cargo::workspace().join("deploy/crds.yaml")).unwrap();
    // Helm prints a whole number without its fraction.
    let crds = crds.replace("minimum: 0.0", "minimum: 0").replace("minimum: 1.0", "minimum: 1");
    for crd in parse_yaml(&crds).unwrap() {
        let shipped = find(&objects, text(&crd["kind"]), text(&crd["metadata"]["name"]));
        assert_eq!(shipped["spec"], crd["spec"]);
    }
}
