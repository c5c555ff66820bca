use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tributary_sdk::testing::{self, Case};
use tributary_sdk::{Child, Reconcile, ReconcileInput, ReconcileOutput, Result, export_reconcile};

/// Wants a ConfigMap for each site, and a Job once one of them exists.
#[derive(Deserialize)]
struct Sites;

impl Reconcile for Sites {
    fn reconcile(&self, input: &ReconcileInput) -> Result<ReconcileOutput> {
        let existing = input.children_of::<Value>("configs")?.len();
        if input.finalizing() {
            return Ok(ReconcileOutput::children([]).finalized(existing == 0));
        }
        let mut children = vec![Child::hold("batch/v1", "Job", "load", "waits for a site")];
        for site in input.source::<Value>("sites")? {
            let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": site});
            children.push(Child::want(&object)?.because("a site"));
        }
        let output = ReconcileOutput::children(children).requeue_after(Duration::from_secs(5));
        output.status(&json!({"existing": existing}))
    }
}

export_reconcile!(Sites);

#[test]
fn a_controller_wants_and_holds_children_and_finalizes() {
    let case = Case::new(json!({}))
        .children("configs", [json!({})])
        .source(testing::group("sites", [json!({"name": "east"})]));
    let outcome = case.reconcile(&Sites).unwrap();
    assert_eq!(outcome.children[0].object["metadata"]["name"], "east");
    assert_eq!(outcome.children[0].reason.as_deref(), Some("a site"));
    assert_eq!(outcome.held[0].name.as_deref(), Some("load"));
    assert_eq!(outcome.held[0].reason, "waits for a site");
    assert_eq!(outcome.status, Some(json!({"existing": 1})));
    assert_eq!(outcome.requeue_after, Some(Duration::from_secs(5)));

    assert!(!case.finalizing().reconcile(&Sites).unwrap().finalized);
    let emptied = Case::new(json!({})).children("configs", []).finalizing();
    assert!(emptied.reconcile(&Sites).unwrap().finalized);
}

#[test]
fn a_source_without_a_group_is_empty_only_if_it_is_declared() {
    let configs = testing::child_group("configs", "v1", "ConfigMap", []);
    assert_eq!(json!(configs.cluster_labels), json!({"apiVersion": "v1", "kind": "ConfigMap"}));
    let case = Case::new(json!({})).group(configs);
    let error = case.reconcile(&Sites).unwrap_err().to_string();
    assert!(error.starts_with(r#"cannot read source "sites": "#), "{error}");
    assert_eq!(case.cache(|_, _| Ok(Vec::new())).reconcile(&Sites).unwrap().children, []);
}

#[test]
fn an_undeclared_entry_and_a_child_without_a_name_are_errors() {
    let error = Case::new(json!({})).reconcile(&Sites).unwrap_err();
    assert_eq!(error.to_string(), r#"the Controller's children have no entry called "configs""#);

    let case =
        Case::new(json!({})).children("configs", []).source(testing::group("sites", [json!({})]));
    let error = case.reconcile(&Sites).unwrap_err();
    assert_eq!(error.to_string(), "a wanted child needs a string at /metadata/name");
}
