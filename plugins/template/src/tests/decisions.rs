//! Which children are wanted, held or neither.

use serde_json::{Value, json};
use tributary_sdk::Freshness::{Absent, Current, Stale, Unknown};
use tributary_sdk::testing::configure;

use super::{config_map, database, decisions, run, shop, sites};
use crate::Config;

fn when(condition: &str) -> Value {
    json!({
        "variables": {"up": "healthy(children.databases[parent.metadata.name])"},
        "children": [{"when": condition, "object": config_map("app", json!({}))}],
    })
}

#[test]
fn for_each_makes_a_child_of_every_combination() {
    let config = json!({"children": [
        {
            "forEach": {"site": "parent.spec.sites", "port": "parent.spec.ports"},
            "when": "site != 'west' || port.number != 80",
            "object": config_map("${site}-${port.number}", json!({})),
        },
        {"forEach": {"site": "[7]"}, "object": config_map("n${site}", json!({}))},
    ]});
    let case = shop(json!({"sites": ["east", "west"], "ports": [{"number": 80}, {"number": 443}]}));
    assert_eq!(
        decisions(&case, &config),
        [
            "want east-80: children[0] (port = element 0, site = east)",
            "want east-443: children[0] (port = element 1, site = east)",
            "want west-443: children[0] (port = element 1, site = west)",
            "want n7: children[1] (site = 7)",
        ]
    );
    assert_eq!(decisions(&shop(json!({"sites": [], "ports": []})), &config).len(), 1);
}

#[test]
fn a_child_that_cannot_be_computed_is_held_by_name_or_else_by_kind() {
    let case =
        shop(json!({"n": 1, "meta": {"name": "m", "namespace": "web"}})).children("databases", []);
    let lacking = json!("${children.databases.shop.status.host}");
    let no_database = "children[0].object.data: children.databases has no key `shop`";
    let no_field = "App web/shop: parent.spec has no key `x`";
    let with_metadata = |metadata: Value| json!({"object": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": lacking}});
    let plain = config_map("a", json!({}));
    for (entry, expected) in [
        (
            with_metadata(json!({"name": "a", "labels": "${parent.spec.x}"})),
            format!("a: {no_database}"),
        ),
        (with_metadata(json!("${parent.spec.meta}")), format!("web/m: {no_database}")),
        (with_metadata(json!({"name": "${parent.spec.x}"})), format!("*: {no_database}")),
        (
            with_metadata(json!({"name": "a", "namespace": "${parent.spec.x}"})),
            format!("*: {no_database}"),
        ),
        (
            json!({"when": "parent.spec.x", "object": plain}),
            format!("a: children[0].when: {no_field}"),
        ),
        (
            json!({"when": "parent.spec.n", "object": plain}),
            "a: children[0].when: expected bool, not int".into(),
        ),
        (
            json!({"forEach": {"i": "parent.spec.x"}, "object": plain}),
            format!("*: children[0].forEach.i: {no_field}"),
        ),
        (
            json!({"forEach": {"i": "parent.spec.meta"}, "object": plain}),
            "*: children[0].forEach.i: expected a list, not map".into(),
        ),
        (
            json!({"object": config_map("${parent.spec.?x}", json!({}))}),
            "*: children[0].object.metadata.name: it is not a string".into(),
        ),
    ] {
        assert_eq!(decisions(&case, &json!({"children": [entry]})), [format!("hold {expected}")]);
    }
}

#[test]
fn only_an_operand_that_reads_no_child_makes_a_child_unwanted() {
    let case =
        |health| shop(json!({"on": true, "off": false})).children("databases", [database(health)]);
    assert_eq!(
        decisions(&case("Healthy"), &when("parent.spec.on && variables.up")),
        ["want app: children[0]"]
    );
    for unwanted in [
        "parent.spec.off",
        "variables.up && parent.spec.off",
        "(parent.spec.on && parent.spec.off) && variables.up",
        "children.databases.other.status.ready && has(parent.spec.x)",
        "[1].exists(children, children == 2)",
    ] {
        assert_eq!(decisions(&case("Degraded"), &when(unwanted)), [""; 0], "{unwanted}");
    }
    for held in [
        "parent.spec.on && variables.up",
        "healthy(children.databases.other)",
        "variables.up || parent.spec.off",
        "!(parent.spec.on || variables.up)",
        "size(children.databases) > 1",
        "has(children.databases.other) && children.databases.other.status.ready",
    ] {
        let expected = format!("hold app: children[0].when: waiting for `{held}`");
        assert_eq!(decisions(&case("Degraded"), &when(held)), [expected]);
    }

    let through_a_loop = json!({"children": [{
        "forEach": {"db": "children.databases.transformList(name, db, db)"},
        "when": "healthy(db)",
        "object": config_map("${db.metadata.name}", json!({})),
    }]});
    assert_eq!(
        decisions(&case("Degraded"), &through_a_loop),
        ["hold shop: children[0].when: waiting for `healthy(db)` (db = element 0)"]
    );
}

#[test]
fn a_source_that_is_not_current_makes_no_child_unwanted() {
    let case = |freshness, names| {
        shop(json!({"off": false})).children("databases", []).source(sites(freshness, names))
    };
    let doubt = "source sites is not current in cluster local";
    let any = when("size(sources.sites) > 0");
    for certain in [Current, Absent] {
        assert_eq!(decisions(&case(certain, &[]), &any), [""; 0]);
    }
    for config in [&any, &when("groups.exists(g, g.objects != [])")] {
        assert_eq!(
            decisions(&case(Stale, &[]), config),
            [format!("hold app: children[0].when: {doubt}")]
        );
    }
    assert_eq!(decisions(&case(Stale, &[]), &when("parent.spec.off")), [""; 0]);

    let each = json!({"children": [
        {"forEach": {"site": "sources.sites"}, "object": config_map("${site.metadata.name}", json!({}))},
        {"object": config_map("count", json!("${size(sources.sites)}"))},
    ]});
    assert_eq!(
        decisions(&case(Stale, &["east"]), &each),
        [
            "want east: children[0] (site = element 0)",
            "want count: children[1]",
            &format!("hold *: children[0].forEach.site: {doubt}"),
        ]
    );
    assert_eq!(
        decisions(&case(Unknown, &[]), &each),
        [
            "hold *: children[0].forEach.site: source sites is not known in cluster local",
            "hold count: children[1].object.data: source sites is not known in cluster local",
        ]
    );
}

#[test]
fn a_misspelt_entry_fails_the_call() {
    let plugin: Config = configure(&when("has(children.database.shop)").to_string()).unwrap();
    let error = shop(json!({})).children("databases", []).reconcile(&plugin).unwrap_err();
    assert_eq!(
        error.to_string(),
        "children.database: the Controller's children have no such entry; they are: configs, databases"
    );
}

#[test]
fn a_deleted_parent_keeps_its_children_and_gets_the_final_ones() {
    let case = |databases: Vec<Value>| shop(json!({})).children("databases", databases);
    let mut config = when("true");
    assert!(!run(&case(vec![]), &config).finalized);
    assert!(run(&case(vec![]).finalizing(), &config).finalized);

    config["finalize"] = json!({
        "children": [{"object": config_map("backup", json!({}))}],
        "done": "children.databases.shop.status.host != ''",
    });
    assert_eq!(decisions(&case(vec![]), &config), ["want app: children[0]"]);
    assert_eq!(
        decisions(&case(vec![]).finalizing(), &config),
        [
            "want backup: finalize.children[0]",
            "hold *: the parent is being deleted; finalize.done: children.databases has no key `shop`",
        ]
    );
    assert!(!run(&case(vec![]).finalizing(), &config).finalized);

    config["finalize"]["children"] = json!([]);
    assert!(run(&case(vec![database("Healthy")]).finalizing(), &config).finalized);

    config["finalize"] = json!({"done": "sources.sites == []"});
    let finalized = |freshness| {
        run(&case(vec![]).source(sites(freshness, &[])).finalizing(), &config).finalized
    };
    assert!(finalized(Current) && !finalized(Stale));
}
