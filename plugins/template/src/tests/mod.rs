mod check;
mod decisions;
mod finalizing;
mod secrets;
mod values;

use serde_json::{Value, json};
use tributary_sdk::testing::{self, Case, Checked, Reconciled, configure};
use tributary_sdk::{Freshness, Group, Reconcile, Subject};

use crate::Config;

/// A parent whose Controller declares ConfigMaps, of which it has none.
fn case_of(parent: Value) -> Case {
    Case::new(parent).group(testing::child_group("configs", "v1", "ConfigMap", []))
}

/// An App called `shop`, in the namespace `web`.
fn shop(spec: Value) -> Case {
    case_of(json!({"kind": "App", "metadata": {"name": "shop", "namespace": "web"}, "spec": spec}))
}

fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

fn database(health: &str) -> Value {
    json!({
        "kind": "Database",
        "metadata": {"name": "shop", "namespace": "web"},
        "status": {"host": "db.web"},
        "tributary.dev/health": {"status": health},
    })
}

fn sites(freshness: Freshness, names: &[&str]) -> Group {
    let objects = names.iter().map(|name| json!({"kind": "Site", "metadata": {"name": name}}));
    let mut group = testing::group("sites", objects);
    group.freshness = freshness;
    group
}

fn check(config: &Value, subject: &Subject) -> Result<Checked, String> {
    let plugin = configure::<Config>(&config.to_string());
    let checked = plugin.and_then(|plugin| testing::check(&["sites"], || plugin.check(subject)));
    checked.map_err(|error| error.to_string())
}

/// The config must pass `check`.
#[track_caller]
fn run(case: &Case, config: &Value) -> Reconciled {
    check(config, &Subject::parent("example.com/v1", "App")).unwrap();
    case.reconcile(&configure::<Config>(&config.to_string()).unwrap()).unwrap()
}

/// One line for each wanted and each held child. `*` is the name of a whole kind.
#[track_caller]
fn decisions(case: &Case, config: &Value) -> Vec<String> {
    let outcome = run(case, config);
    let wanted = outcome.children.iter().map(|child| {
        let name = child.object["metadata"]["name"].as_str().unwrap();
        format!("want {name}: {}", child.reason.as_deref().unwrap())
    });
    let held = outcome.held.iter().map(|child| {
        let namespace = child.namespace.as_ref().map(|namespace| format!("{namespace}/"));
        let name = child.name.as_deref().unwrap_or("*");
        format!("hold {}{name}: {}", namespace.unwrap_or_default(), child.reason)
    });
    wanted.chain(held).collect()
}
