//! Turns a rule's CEL expressions into a config for the `cel` plugin, and that plugin's messages back
//! into the words of the rule.

use serde_json::{Value, json};
use tributary_api::HealthExpressions;

/// In the order in which Flux tries them, each with the verdict that it gives when it is true.
const TESTS: [(&str, &str); 3] =
    [("inProgress", "Progressing"), ("failed", "Degraded"), ("current", "Healthy")];

/// Each expression is a variable of its own. So no user's text is joined to any other, and an
/// expression that fails does harm only if its value is needed.
pub(super) fn config(expressions: HealthExpressions) -> Value {
    let HealthExpressions { current, failed, in_progress, message } = expressions;
    // Flux takes an empty expression for an absent one.
    let or = |given: Option<String>, default: &str| {
        given.filter(|text| !text.is_empty()).unwrap_or_else(|| default.to_owned())
    };
    let variables = json!({
        "current": current,
        "failed": or(failed, "false"),
        "inProgress": or(in_progress, "false"),
        "message": or(message, "''"),
    });
    json!({"topLevelNames": true, "variables": variables, "fields": {"health": health()}})
}

/// The expression that picks the verdict. It tests each type itself, because an error of its own
/// would point into text that the rule's author has never seen.
fn health() -> String {
    let typed = |name: &str, type_: &str, rest: &str| {
        format!(
            "type(dyn(variables.{name})) != {type_} ? \
             {{'status': 'Unknown', 'message': 'cel.{name}: it must give a {type_}'}} : {rest}"
        )
    };
    let result = |status: &str| {
        if status == "Healthy" {
            return "{'status': 'Healthy'}".to_owned();
        }
        let explained = format!("{{'status': '{status}', 'message': dyn(variables.message)}}");
        typed("message", "string", &explained)
    };
    TESTS.iter().rfold(result("Progressing"), |otherwise, (name, status)| {
        let test = format!("dyn(variables.{name}) ? ({}) : {otherwise}", result(status));
        typed(name, "bool", &test)
    })
}

/// Whether the plugin failed because the status, or a field of it, is not there.
pub(super) fn lacks_status(error: &str) -> bool {
    error.contains("object has no key `status`") || error.contains("object.status has no key")
}

/// The author wrote `status.state` under `cel.current`, which the plugin knows as
/// `object.status.state` under `variables.current`.
pub(super) fn reword(message: &str) -> String {
    let message = match message.strip_prefix("variables.") {
        Some(rest) => format!("cel.{rest}"),
        None => message.to_owned(),
    };
    message
        .replace(": object.", ": ")
        .replace(": `object.", ": `")
        .replace(": object has no key", ": the object has no key")
}
