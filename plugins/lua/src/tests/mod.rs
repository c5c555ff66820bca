mod argocd;
mod karmada;
mod language;
mod limits;

use serde_json::{Value, json};
use tributary_sdk::Result;
use tributary_sdk::testing::{self, Case, Outcome};

use crate::{Dialect, Lua};

const NOW: &str = "2026-02-03T04:05:06Z";

fn argocd(script: &str) -> Lua {
    Lua { dialect: Dialect::Argocd, script: script.into() }
}

fn karmada(script: &str) -> Lua {
    Lua { dialect: Dialect::Karmada, script: script.into() }
}

fn widget(name: &str, status: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "shop", "generation": 3});
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "status": status})
}

fn transform(plugin: &Lua, object: &Value) -> Result<Value> {
    testing::transform(plugin, object).map(Option::unwrap)
}

/// Runs `body` as a function of `spec`, whose result becomes `status.it`. Its first line is line 1.
fn run(body: &str, spec: Value) -> Result<Outcome> {
    let script = format!(
        "local function body(spec) {body}
        end
        function AggregateStatus(parent) return {{status = {{it = body(parent.spec)}}}} end"
    );
    Case::new(json!({"spec": spec})).children("one", [json!({})]).now(NOW).run(&karmada(&script))
}

#[track_caller]
fn result(body: &str) -> Value {
    run(body, json!({})).unwrap().status.unwrap()["it"].take()
}

#[track_caller]
fn error(body: &str) -> String {
    run(body, json!({})).unwrap_err().to_string()
}
