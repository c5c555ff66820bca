//! What `check` refuses, warns about and asks for.

use serde_json::{Value, json};
use tributary_sdk::Subject;

use super::{check, config_map};

fn parent() -> Subject {
    Subject::parent("example.com/v1", "App")
}

#[test]
fn only_the_fields_that_are_read_are_asked_for() {
    let config = json!({
        "children": [
            {
                "forEach": {"item": "sources.sites"},
                "when": "healthy(children.databases[item.spec.database]) && 'a' in children.configs",
                "object": config_map("${item.metadata.name}", json!("${size(children.configs)}")),
            },
            {
                "forEach": {"item": "parent.spec.ports"},
                "object": config_map("${item.metadata.name}", json!("${parent.spec.?image}")),
            },
        ],
        "status": {"hosts": "${children.databases.transformList(name, db, db.status.host)}"},
        "finalize": {"done": "parent.spec.done"},
    });
    let fields =
        |subject: Subject| check(&config, &subject).unwrap().needs.pointers().unwrap().join(" ");
    let of = |name| fields(Subject::source(name, "example.com/v1", "Any"));
    assert_eq!(fields(parent()), "/spec/done /spec/image /spec/ports/*/metadata/name");
    assert_eq!(of("sites"), "/metadata/name /spec/database");
    assert_eq!(of("databases"), "/status/host /tributary.dev~1health/status");
    assert_eq!(of("configs"), "");
}

#[test]
fn a_mistake_is_refused_with_its_place() {
    let plain = config_map("a", json!({}));
    let data = |text: &str| json!({"object": config_map("a", json!({"k": [text]}))});
    let each = |name: &str, list: &str| json!({"forEach": {name: list}, "object": plain});
    let object = |object: Value| json!({"object": object});
    for (entry, expected) in [
        (data("${parent.}"), ".object.data.k[0]: line 1, column 8"),
        (data("${}"), ".object.data.k[0]: line 1, column 1"),
        (data("${é}"), ".object.data.k[0]: line 1, column 1"),
        (data("${'open}"), ".object.data.k[0]: line 1, column 1"),
        (data("${parent"), ".object.data.k[0]: a `${` has no `}`"),
        (
            data("${site}"),
            "unknown name `site`; there are parent, sources, groups, children and variables",
        ),
        (data("${now}"), "unknown name `now`"),
        (data("${parent.count()}"), "unknown function `count`"),
        (data("${sources.site}"), r#"there is no source "site""#),
        (data("${children.databases.shop.healthy()}"), "write `healthy(children.ENTRY[NAME])`"),
        (data("${healthy(sources.sites[0])}"), "`healthy` takes a child"),
        (
            json!({"when": "parent.spec.?on", "object": plain}),
            ".when: `parent.spec.?on` is an optional",
        ),
        (
            json!({"when": "${parent.spec.on}", "object": plain}),
            ".when: write the expression without `${`",
        ),
        (each("site", "parent.spec.?sites"), ".forEach.site: `parent.spec.?sites` is an optional"),
        (each("site", "'east'"), "where a list is needed"),
        (each("site", "site"), "unknown name `site`"),
        (each("parent", "[]"), ".forEach.parent: choose another name"),
        (each("namespace", "[]"), ".forEach.namespace: choose another name"),
        (each("my-site", "[]"), ".forEach.my-site: choose another name"),
        (object(json!({"kind": "Pod"})), ".object.apiVersion: it must be given"),
        (
            object(json!({"apiVersion": "v1", "kind": "${parent.kind}"})),
            ".object.kind: it must be given",
        ),
        (
            object(json!({"apiVersion": "v1", "kind": "Pod"})),
            ".object.metadata.name: a child needs a name",
        ),
        (json!({"object": plain, "if": "true"}), "unknown field `children[1].if`"),
    ] {
        // The first entry's loop must not reach into the second.
        let first = json!({"forEach": {"site": "[1]"}, "object": config_map("${site}", json!({}))});
        let error = check(&json!({"children": [first, entry]}), &parent()).unwrap_err();
        assert!(error.contains("children[1]") && error.contains(expected), "{error}");
    }
    assert!(check(&json!({"children": []}), &parent()).unwrap_err().contains("the list is empty"));
    let whole_status = json!({"children": [{"object": plain}], "status": "${parent.spec}"});
    let error = check(&whole_status, &parent()).unwrap_err();
    assert!(error.contains("status: invalid type: string"), "{error}");
}

#[test]
fn a_doubtful_config_gets_warnings() {
    let config = json!({
        "children": [{
            "forEach": {"site": "sources.sites"},
            "object": config_map("a", json!("${site.status.readyReplicas}")),
        }],
        "finalize": {"children": [{"object": config_map("b", json!({}))}]},
    });
    let warnings =
        check(&config, &Subject::source("sites", "apps/v1", "Deployment")).unwrap().warnings;
    assert!(warnings[0].starts_with("finalize: without `done`"), "{warnings:?}");
    assert!(warnings[1].ends_with("write `site.?status.readyReplicas.orValue(0)`"), "{warnings:?}");
}
