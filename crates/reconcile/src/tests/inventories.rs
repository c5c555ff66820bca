//! The inventories that a parent holds in its own fields.

use serde_json::{Value, json};

use super::dynamic_fixture::{children, existing};
use super::fixture::{app, merged, rules};

fn listed(format: &str, parent: Value) -> Vec<String> {
    listed_by(json!({"inventory": {"format": format}}), parent)
}

fn listed_by(source: Value, parent: Value) -> Vec<String> {
    let parent = app(parent);
    let objects = [
        existing("ConfigMap", "a/settings"),
        existing("Deployment", "a/web"),
        existing("Deployment", "b/web"),
        existing("Namespace", "a"),
        existing("ClusterRole", "system:web:"),
        parent.clone(),
    ];
    children(source, &parent, &objects)
}

fn flux(ids: &[&str]) -> Value {
    let entries: Vec<_> = ids.iter().map(|id| json!({"id": id, "v": "v1"})).collect();
    json!({"status": {"inventory": {"entries": entries}}})
}

fn web() -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"})
}

fn argo_cd(name: &str, changes: Value) -> Value {
    let entry = json!({
        "group": "apps", "version": "v1", "kind": "Deployment", "namespace": "a", "name": name,
        "status": "Synced",
    });
    merged(entry, changes)
}

#[test]
fn a_flux_id_may_lack_a_namespace_or_a_group_and_escapes_colons() {
    let ids = [
        "a_web_apps_Deployment",
        "a_web_apps_Deployment",
        "a_settings__ConfigMap",
        "_a__Namespace",
        "_system__web___rbac.authorization.k8s.io_ClusterRole",
        "a_app_test_App",
    ];
    let expected =
        ["Namespace a", "ClusterRole system:web:", "ConfigMap a/settings", "Deployment a/web"];
    assert_eq!(listed("Flux", flux(&ids)), expected);
}

#[test]
fn a_listed_object_that_cannot_be_shown_says_why() {
    let ids = [
        "a_api_apps_Deployment",
        "a_one_example.com_Widget",
        "_web_apps_Deployment",
        "b_web_apps_Deployment",
    ];
    let expected = [
        "Widget/a/one is Missing: its kind is not installed",
        "Deployment/web is Unknown: it is listed without a namespace",
        "Deployment/b/web is Unreadable: it is in another namespace, and the source does not set \
         crossNamespace",
        "Deployment/a/api is Missing: it does not exist",
    ];
    assert_eq!(listed("Flux", flux(&ids)), expected);
    let crossing = json!({"inventory": {"format": "Flux"}, "crossNamespace": true});
    assert_eq!(listed_by(crossing, flux(&ids[3..])), ["Deployment b/web"]);
}

#[test]
fn a_malformed_entry_is_named_and_the_rest_still_counts() {
    for (entry, cause) in [
        (json!("web"), "it is not an object"),
        (json!({"id": 1}), "its id is not a string"),
        (json!({"id": "a_web"}), "its id `a_web` is not NAMESPACE_NAME_GROUP_KIND"),
        (json!({"id": "a_web_../x_Pod"}), "`../x/v1` is not an API version"),
        (json!({"id": "a_web__Pod?"}), "`Pod?` is not a kind"),
        (json!({"id": "A/_web__Pod"}), "`A/` is not the name of a namespace"),
        (json!({"id": "a___Pod"}), "a Pod needs a name of 1 to 512 bytes"),
    ] {
        let entries = json!([{"id": "a_web_apps_Deployment"}, entry]);
        let problem =
            format!("App/a/app is Unknown: entry 1 of its inventory is malformed: {cause}");
        let found = listed("Flux", json!({"status": {"inventory": {"entries": entries}}}));
        assert_eq!(found, ["Deployment a/web", &problem]);
    }
}

#[test]
fn an_inventory_that_is_not_there_yet_differs_from_an_empty_one_and_from_one_too_long() {
    for format in ["Flux", "ArgoCD", "Crossplane"] {
        assert_eq!(
            listed(format, json!({})),
            ["App/a/app is Progressing: it lists no objects yet"]
        );
    }
    assert_eq!(listed("Flux", flux(&[])), [""; 0]);
    let too_long = listed("Flux", flux(&vec!["a_web_apps_Deployment"; 10_001]));
    assert_eq!(too_long, ["App/a/app is Unknown: it lists more than 10000 objects"]);
}

#[test]
fn argo_cd_s_hooks_and_what_it_skips_or_will_prune_are_not_expected() {
    let resources = [
        argo_cd("web", json!({})),
        argo_cd("settings", json!({"group": null, "kind": "ConfigMap"})),
        argo_cd("hook", json!({"hook": true, "status": null})),
        argo_cd("skipped", json!({"status": null})),
        argo_cd("old", json!({"requiresPruning": true, "status": "OutOfSync"})),
        argo_cd("new", json!({"status": "OutOfSync"})),
    ];
    let expected = [
        "ConfigMap a/settings",
        "Deployment a/web",
        "Deployment/a/new is Missing: it does not exist",
    ];
    assert_eq!(listed("ArgoCD", json!({"status": {"resources": resources}})), expected);
}

#[test]
fn objects_that_were_applied_to_another_cluster_are_not_taken_for_their_local_namesakes() {
    let remote = "App/a/app is Unknown: it applies its objects to another cluster";
    let kube_config = json!({"spec": {"kubeConfig": {"secretRef": {"name": "edge"}}}});
    assert_eq!(listed("Flux", merged(flux(&["a_web_apps_Deployment"]), kube_config)), [remote]);

    let application = |destination| {
        let resources = [argo_cd("web", json!({}))];
        json!({"spec": {"destination": destination}, "status": {"resources": resources}})
    };
    for (destination, expected) in [
        (json!({"server": "https://kubernetes.default.svc"}), "Deployment a/web"),
        (json!({"name": "in-cluster", "server": ""}), "Deployment a/web"),
        (json!({"server": "https://kubernetes.default.svc.example"}), remote),
        (json!({"name": "edge"}), remote),
    ] {
        assert_eq!(listed("ArgoCD", application(destination)), [expected]);
    }
    let with_at = json!({"inventory": {"format": "ArgoCD", "at": "/status/resources"}});
    assert_eq!(listed_by(with_at, application(json!({"name": "hub"}))), ["Deployment a/web"]);
}

#[test]
fn crossplane_s_references_are_found_in_v2_in_v1_and_in_a_claim() {
    let own_field = json!({"name": "something of the user's"});
    for spec in [
        json!({"crossplane": {"resourceRefs": [web()]}, "resourceRef": own_field}),
        json!({"resourceRefs": [web()]}),
        json!({"resourceRef": web()}),
    ] {
        assert_eq!(listed("Crossplane", json!({"spec": spec})), ["Deployment a/web"]);
    }
    let cluster_scoped = json!({"apiVersion": "v1", "kind": "Namespace", "name": "a"});
    let references = json!([cluster_scoped, merged(web(), json!({"name": null})), {}]);
    let expected = [
        "Namespace a",
        "App/a/app is Progressing: entry 1 of its inventory has not been created yet",
        "App/a/app is Progressing: entry 2 of its inventory has not been created yet",
    ];
    assert_eq!(listed("Crossplane", json!({"spec": {"resourceRefs": references}})), expected);
}

#[test]
fn references_are_a_list_one_object_or_whatever_a_wildcard_finds() {
    let at = |at: &str| json!({"inventory": {"format": "References", "at": at}});
    let spec = json!({"spec": {"all": [web()], "one": web(), "steps": [{"target": web()}]}});
    for pointer in ["/spec/all", "/spec/one", "/spec/steps/*/target"] {
        assert_eq!(listed_by(at(pointer), spec.clone()), ["Deployment a/web"]);
    }
    assert_eq!(listed_by(at("/spec/none"), spec), [""; 0]);
}

#[test]
fn a_dynamic_source_with_a_field_that_does_not_fit_is_refused() {
    let inventory = |changes| merged(json!({"inventory": {"format": "Flux"}}), changes);
    let any_kind = |changes| merged(json!({"anyKind": {}, "match": {"by": "Name"}}), changes);
    for (source, field, words) in [
        (inventory(json!({"anyKind": {}})), "", "exactly one of"),
        (inventory(json!({"inventory": {"format": "References"}})), ".inventory", "needs `at`"),
        (inventory(json!({"inventory": {"at": "status"}})), ".inventory.at", "must start with `/`"),
        (inventory(json!({"match": {"by": "Name"}})), ".match", "does not go with"),
        (inventory(json!({"namespaces": ["a"]})), ".namespaces", "does not go with"),
        (inventory(json!({"selector": {}})), ".selector", "does not go with"),
        (inventory(json!({"optional": true})), ".optional", "does not go with"),
        (any_kind(json!({"match": null})), "", "missing field `match`"),
        (any_kind(json!({"match": {"by": "Lookup"}})), ".match.by", "does not go with"),
        (any_kind(json!({"match": {"via": "x"}})), ".match.via", "does not go with"),
        (any_kind(json!({"anyKind": {"exclude": ["a/b"]}})), ".anyKind.exclude[0]", "not a kind"),
    ] {
        let source = merged(json!({"name": "children"}), source);
        let Err(invalid) = rules(json!({"sources": [source]})) else { panic!("{source} passed") };
        assert_eq!(invalid.path, format!("spec.sources[0]{field}"));
        assert!(invalid.cause.contains(words), "{invalid}");
    }
}
