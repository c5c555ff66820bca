use serde_json::{Value, json};
use tributary_sdk::Result;
use tributary_sdk::testing::Case;

use crate::TenantQuota;

fn status(budget: Value, quotas: impl IntoIterator<Item = Value>) -> Result<Value> {
    let tenant = json!({"metadata": {"name": "tenant"}, "spec": {"budget": budget}});
    let case = Case::new(tenant).children("quotas", quotas);
    Ok(case.run(&TenantQuota)?.status.unwrap())
}

fn using(used: Value) -> Value {
    json!({"status": {"used": used}})
}

#[test]
fn quantities_add_exactly() {
    let quotas = [
        using(json!({"cpu": "100m", "memory": "1.5Gi", "pods": "1e3"})),
        using(json!({"cpu": "0.2", "memory": "512Mi", "pods": "1"})),
    ];
    let used = &status(json!({}), quotas).unwrap()["used"];
    assert_eq!(*used, json!({"cpu": "300m", "memory": "2Gi", "pods": "1001"}));
}

#[test]
fn a_budget_may_be_reached_but_not_passed() {
    let within = |cpu| {
        let status = status(json!({"cpu": 2}), [using(json!({"cpu": cpu}))]);
        status.unwrap()["conditions"][0].clone()
    };
    assert_eq!(within("2000m")["status"], "True");
    assert_eq!(within("2001m")["status"], "False");
    assert_eq!(within("2001m")["message"], "cpu is at 2001m of 2");
}

#[test]
fn a_budget_that_no_quota_counts_is_not_called_kept() {
    let status = status(json!({"cpu": 2}), [json!({}), json!({"status": {}})]).unwrap();
    assert_eq!(status["used"], json!({}));
    assert_eq!(status["conditions"][0]["status"], "Unknown");
}

#[test]
fn a_malformed_budget_is_an_error_that_names_it() {
    let error = status(json!({"cpu": "plenty"}), []).unwrap_err().to_string();
    assert!(error.contains(r#"spec.budget.cpu: "plenty" is not a quantity"#), "{error}");
}
