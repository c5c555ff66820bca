//! What a plugin can and cannot do to its host.

mod isolation;
mod limits;
mod loading;
mod running;
mod values;

use serde_json::{Value, json};

use crate::support::{Eval, Make, merged};

/// The Parent `shop` with its Child `web`, and an Aggregation that owns the whole status.
fn scenario(spec: Value, overrides: Value) -> [Value; 3] {
    let make = Make::default();
    let whole = json!({"status": {"fields": ["*"], "conditions": null}});
    let aggregation = make.aggregation("main", merged(whole, overrides));
    [aggregation, make.parent("shop", spec), make.child("web", "shop", 1)]
}

/// The scenario, with `component` as the aggregator `guest`.
fn guest(component: impl AsRef<[u8]>, limits: Value) -> Eval {
    Eval::empty()
        .plugin("guest", component, json!({"limits": limits}))
        .objects(scenario(json!({}), json!({"plugin": {"name": "guest"}})))
}
