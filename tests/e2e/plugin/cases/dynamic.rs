//! Cases for sources with `anyKind` and `inventory`.

use serde_json::json;

use super::{case, project, reports, test};

#[test]
fn an_object_of_any_kind_is_aggregated_and_transformed_unless_the_source_leaves_it_out() {
    let marking = |marker: &str| json!([{"name": "probe", "config": {"marker": marker}}]);
    let sources = json!([
        {"anyKind": {"exclude": ["Pod"]}, "transforms": marking("any")},
        {"name": "pods", "apiVersion": "v1", "kind": "Pod", "transforms": marking("pod")},
    ]);
    let transforms = |kind: &str, marker: &str| {
        let object = format!("apiVersion: v1, kind: {kind}, metadata: {{name: a}}");
        format!(
            "version: 1\ntransform: {{{object}}}\nexpect: {{object: {{{object}, markers: [{marker}]}}}}\n"
        )
    };
    let cases = [
        case("expect: {status: {count: 1, sum: 5}}"),
        transforms("Service", "any"),
        transforms("Pod", "pod"),
    ];
    reports(
        test(&project(json!({"sources": sources}), cases.join("---\n")), &[]),
        0,
        &["3 passed"],
    );

    let narrow = json!({"sources": [{"anyKind": {"include": ["Pod"]}}]});
    test(&project(narrow, case("")), &[]).exits(2, &["`anyKind` leaves this kind out"]);
}

#[test]
fn an_undeclared_field_is_found_in_whichever_kind_has_it() {
    let spec = json!({"sources": [{"anyKind": {"include": ["Pod", "Child", "Binding"]}}], "plugin": {"config": {"fields": []}}});
    let outcome = test(&project(spec, case("expect: {status: {count: 1, sum: 0}}")), &[]);
    reports(outcome, 0, &["the plugin reads /spec/value of source children"]);
}
