//! Completes a plugin's status with the health of the wanted children.

use serde_json::{Map, Value, json};
use tributary_client::Key;
use tributary_sandbox::{Freshness, Group};

use super::plan::{ChildPlan, PlannedChild, Step};
use crate::clusters::LOCAL;
use crate::dynamic::{Placeholder, PlaceholderState};
use crate::status::json::hash;
use crate::status::{Ownership, conditions};

const FIELDS: [&str; 4] = ["health", "healthy", "total", "unhealthy"];
const READY: &str = "Ready";

impl ChildPlan {
    /// The hash of the verdicts, if every wanted child is Healthy. The result of `health` then names no
    /// child, and so depends on nothing else.
    pub(super) fn hash_if_all_healthy(&self) -> Option<blake3::Hash> {
        let judged = self.children.iter().filter(|child| is_judged(child));
        let verdicts = judged.map(|child| {
            let verdict = child.health.as_ref().filter(|_| child.step == Step::UpToDate)?.get();
            (verdict.parse::<Value>().ok()?["status"] == "Healthy").then_some(verdict)
        });
        let verdicts: Vec<_> = verdicts.collect::<Option<_>>()?;
        self.held_kinds.is_empty().then(|| hash(&verdicts))
    }

    /// The wanted and held children, as `health` gets them.
    pub(super) fn group_for_health(&self, doubt: Option<Placeholder>) -> Group {
        let held_kinds = self.held_kinds.iter().map(|(kind, reason)| {
            let (kind, key, message) = (kind.clone(), Key::new("", ""), reason.clone());
            Placeholder { kind, key, state: PlaceholderState::Progressing, message }
        });
        let others = held_kinds.chain(doubt).map(|placeholder| placeholder.for_health());
        let objects: Vec<_> = self
            .children
            .iter()
            .filter(|child| is_judged(child))
            .map(for_health)
            .chain(others)
            .collect();
        Group {
            source: "children".to_owned(),
            cluster: LOCAL.to_owned(),
            cluster_labels: Vec::new(),
            freshness: Freshness::Current,
            objects: format!("[{}]", objects.join(",")),
            missing: Vec::new(),
        }
    }
}

fn is_judged(child: &PlannedChild) -> bool {
    child.wanted.is_some() || matches!(child.step, Step::Held(_))
}

/// Only a child that is up to date is taken at its own word.
fn for_health(child: &PlannedChild) -> String {
    use PlaceholderState::{Degraded, Missing, Progressing};

    let (kind, key) = (child.resource.kind.clone(), child.key.clone());
    let (state, message) = match &child.step {
        Step::Held(reason) => (Progressing, reason.clone()),
        Step::UpToDate => {
            let namespace = key.namespace().unwrap_or_default();
            let judged = json!({
                "apiVersion": kind.api_version,
                "kind": kind.kind,
                "metadata": {"name": key.name(), "namespace": namespace},
                "health": child.health,
            });
            return judged.to_string();
        }
        Step::Create => (Missing, "not created yet".to_owned()),
        Step::Conflict(cause) => (Degraded, cause.clone()),
        Step::Terminating => (Progressing, "being deleted".to_owned()),
        Step::Kept(cause) => (Progressing, format!("not recreated yet: {cause}")),
        Step::Adopt | Step::Update | Step::Restore(_) | Step::Recreate | Step::Delete => {
            (Progressing, "not updated yet".to_owned())
        }
    };
    Placeholder { kind, key, state, message }.for_health()
}

/// A plugin's status, to which the health of the children can be added.
pub(super) struct Status<'a> {
    pub(super) ownership: &'a Ownership,
    pub(super) result: Option<Map<String, Value>>,
    /// What `health` says, if a child is Degraded or Unknown.
    pub(super) trouble: Option<String>,
}

impl Status<'_> {
    pub(super) fn needs_health(&self) -> bool {
        self.lacking_fields().next().is_some() || self.lacks_ready()
    }

    pub(super) fn add_health(&mut self, health: &Value) {
        let (fields, lacks_ready): (Vec<_>, _) =
            (self.lacking_fields().collect(), self.lacks_ready());
        let result = self.result.get_or_insert_default();
        result.extend(fields.into_iter().map(|field| (field.to_owned(), health[field].clone())));
        let ready = &health["conditions"][0];
        let overruled = not_ready(result.get("health")).filter(|_| ready["status"] == "True");
        if matches!(health["health"].as_str(), Some("Degraded" | "Unknown")) {
            self.trouble = ready["message"].as_str().map(str::to_owned);
        }
        if lacks_ready {
            self.set_ready(overruled.unwrap_or_else(|| ready.clone()));
        }
    }

    /// Replaces whatever `Ready` says, while the parent waits for its finalizer.
    pub(super) fn set_finalizing(&mut self, hint: &str) {
        let mut listed = self.conditions().into_iter().flatten();
        if self.names_ready() || listed.any(is_ready) {
            let trouble =
                self.trouble.as_ref().map(|text| format!(" ({text})")).unwrap_or_default();
            self.set_ready(json!({
                "type": READY,
                "status": "False",
                "reason": "Finalizing",
                "message": format!("the plugin has not finished the teardown{trouble}; {hint}"),
            }));
        }
    }

    fn lacking_fields(&self) -> impl Iterator<Item = &'static str> {
        FIELDS.into_iter().filter(|name| {
            let mut firsts = self.ownership.fields.iter().filter_map(|field| field.from.0.first());
            let is_given = self.result.as_ref().is_some_and(|result| result.contains_key(*name));
            !is_given && (self.takes_all_of_health() || firsts.any(|first| first == name))
        })
    }

    fn lacks_ready(&self) -> bool {
        (self.names_ready() || self.takes_all_of_health())
            && !self.conditions().into_iter().flatten().any(is_ready)
    }

    fn names_ready(&self) -> bool {
        self.ownership.conditions.iter().any(|name| name == READY)
    }

    fn takes_all_of_health(&self) -> bool {
        self.result.is_none() && self.ownership.owns_all_conditions()
    }

    fn conditions(&self) -> Option<&Vec<Value>> {
        self.result.as_ref()?.get("conditions")?.as_array()
    }

    /// A `conditions` that is no list is left to be refused.
    fn set_ready(&mut self, ready: Value) {
        let listed = self.result.get_or_insert_default().entry("conditions").or_insert(Value::Null);
        match listed {
            Value::Null => *listed = json!([ready]),
            Value::Array(listed) => {
                listed.retain(|condition| !is_ready(condition));
                listed.push(ready);
            }
            _ => {}
        }
    }
}

/// The condition that goes with a plugin's own `health`, if that is null or a verdict other than Healthy.
fn not_ready(health: Option<&Value>) -> Option<Value> {
    let health = health?;
    let (status, level) = match health.as_str().or(health.is_null().then_some("Unknown"))? {
        level @ "Unknown" => ("Unknown", level),
        level @ ("Degraded" | "Missing" | "Progressing" | "Suspended") => ("False", level),
        _ => return None,
    };
    let message = format!("the children are healthy, but the plugin gives the health {health}");
    Some(json!({"type": READY, "status": status, "reason": level, "message": message}))
}

fn is_ready(condition: &Value) -> bool {
    conditions::type_of(condition) == Some(READY)
}
