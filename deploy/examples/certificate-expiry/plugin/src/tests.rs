use serde_json::{Value, json};
use tributary_sdk::Result;
use tributary_sdk::testing::Case;

use crate::Expiry;

/// The condition's status and reason, and the seconds until the next call.
fn verdict(status: Value, now: &str) -> Result<Value> {
    let outcome = Case::new(json!({"status": status})).now(now).run(&Expiry { days: 14 })?;
    let condition = &outcome.status.unwrap()["conditions"][0];
    let wait = outcome.requeue_after.map(|wait| wait.as_secs());
    Ok(json!([condition["status"], condition["reason"], wait]))
}

#[test]
fn each_state_asks_to_be_woken_when_the_next_begins() {
    let at = |now| verdict(json!({"notAfter": "2030-03-15T00:00:00Z"}), now).unwrap();
    assert_eq!(at("2030-02-28T23:59:59Z"), json!(["True", "Valid", 1]));
    assert_eq!(at("2030-03-01T00:00:00Z"), json!(["False", "ExpiresSoon", 14 * 24 * 3600]));
    assert_eq!(at("2030-03-14T23:59:59Z"), json!(["False", "ExpiresSoon", 1]));
    assert_eq!(at("2030-03-15T00:00:00Z"), json!(["False", "Expired", null]));
}

#[test]
fn a_certificate_that_is_not_issued_is_unknown() {
    for status in [Value::Null, json!({})] {
        let verdict = verdict(status, "2030-01-01T00:00:00Z").unwrap();
        assert_eq!(verdict, json!(["Unknown", "NotIssued", null]));
    }
}

#[test]
fn a_malformed_expiry_is_an_error_that_names_the_field() {
    let error = verdict(json!({"notAfter": "soon"}), "2030-01-01T00:00:00Z").unwrap_err();
    assert!(error.to_string().starts_with("status.notAfter: "), "{error}");
}
