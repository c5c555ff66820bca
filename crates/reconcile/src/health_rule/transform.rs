//! Runs a HealthRule on each object of one kind, and gives the reduced form that `health` takes at
//! its word.

use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::{Value, json};
use tributary_cache::{STATUSLESS, TimedOut, Transform, TransformError};
use tributary_client::Key;
use tributary_json::Pointer;
use tributary_sandbox::{Export, Subject};

use super::HealthRule;
use crate::check::{Checks, PlanError};
use crate::failure::Reason;
use crate::plugin::ConfiguredPlugin;
use crate::rules::PluginUse;

const VERDICTS: [&str; 6] =
    ["Healthy", "Suspended", "Progressing", "Missing", "Degraded", "Unknown"];

struct RuleTransform {
    rule: HealthRule,
    /// How an error names the rule.
    label: String,
    subject: Subject,
    /// Whether other transforms come before it, and may have judged an object already.
    follows_others: bool,
    /// The rule's plugin once it has passed its `check`, or why it cannot be used.
    plugin: OnceLock<Result<ConfiguredPlugin, String>>,
}

#[derive(Deserialize)]
struct Verdict {
    status: String,
    #[serde(default)]
    message: String,
}

impl HealthRule {
    /// Returns the rule as a transform for one kind, with the fields that it reads.
    ///
    /// Unless the kind has no status, those are all of them. Asking the plugin would compile it,
    /// although the cluster may have no object of the kind.
    pub(crate) fn transform(
        &self,
        subject: &Subject,
        follows_others: bool,
    ) -> (Arc<dyn Transform>, Vec<Pointer>) {
        let field = match &self.judge {
            Ok(Some(_)) => Pointer::default(),
            Ok(None) | Err(_) => Pointer::to(["metadata", "deletionTimestamp"]),
        };
        let transform = RuleTransform {
            rule: self.clone(),
            label: format!("HealthRule {}", self.name),
            subject: subject.clone(),
            follows_others,
            plugin: OnceLock::new(),
        };
        (Arc::new(transform), vec![field])
    }
}

impl Transform for RuleTransform {
    fn identity(&self) -> String {
        format!("{} {} {}", self.label, self.rule.identity, self.follows_others)
    }

    fn name(&self) -> &str {
        &self.label
    }

    fn apply(&self, key: &Key, text: &str) -> Result<Option<String>, TransformError> {
        let object: Value = serde_json::from_str(text)?;
        if self.follows_others && is_reduced(&object) {
            return Ok(Some(text.to_owned()));
        }
        let Verdict { status, message } = self.verdict(key, &object, text)?;
        let mut metadata = json!({"name": key.name()});
        if let Some(namespace) = key.namespace() {
            metadata["namespace"] = namespace.into();
        }
        let reduced = json!({
            "apiVersion": self.subject.api_version,
            "kind": self.subject.kind,
            "metadata": metadata,
            "health": {"status": status, "message": message},
        });
        Ok(Some(reduced.to_string()))
    }
}

impl RuleTransform {
    /// Fails only if the plugin runs out of time, so that the cache tries again.
    fn verdict(&self, key: &Key, object: &Value, text: &str) -> Result<Verdict, TransformError> {
        if !object["metadata"]["deletionTimestamp"].is_null() {
            return Ok(Verdict::new("Progressing", "being deleted"));
        }
        let unknown = |cause: &str| Verdict::new("Unknown", format!("{}: {cause}", self.label));
        let plugin = match &self.rule.judge {
            Ok(None) => return Ok(Verdict::new("Healthy", "")),
            Ok(Some(used)) => self.plugin(used)?,
            Err(invalid) => return Ok(unknown(&invalid.to_string())),
        };
        let plugin = match plugin {
            Ok(plugin) => plugin,
            Err(cause) => return Ok(unknown(cause)),
        };
        let verdict = match plugin.apply(key, text) {
            Err(error) if error.is::<TimedOut>() => return Err(error),
            Err(_) if object["status"].as_object().is_none_or(|status| status.is_empty()) => {
                Verdict::new("Progressing", "no status yet")
            }
            Err(error) => unknown(&without_variables(&error.to_string())),
            Ok(result) => match result.and_then(|result| Verdict::find(&result)) {
                Some(verdict) if verdict.status == "Healthy" => Verdict::new("Healthy", ""),
                Some(verdict) if verdict.message.is_empty() => {
                    Verdict { message: format!("by {}", self.label), ..verdict }
                }
                Some(verdict) if verdict.status == "Unknown" => unknown(&verdict.message),
                Some(verdict) => verdict,
                None => unknown("its result has no `health` with a verdict as its `status`"),
            },
        };
        Ok(lag(object, &verdict).unwrap_or(verdict))
    }

    fn plugin(
        &self,
        used: &PluginUse,
    ) -> Result<&Result<ConfiguredPlugin, String>, TransformError> {
        if let Some(known) = self.plugin.get() {
            return Ok(known);
        }
        let checked = ConfiguredPlugin::resolve(used, &*self.rule.resolve).and_then(|plugin| {
            Checks::new(Vec::new()).run(&plugin, Export::Transform, &self.subject)?;
            Ok(plugin)
        });
        match checked {
            // A `check` can miss its deadline on a busy machine.
            Err(error @ PlanError { reason: Reason::PluginFailed, .. }) => Err(error.into()),
            checked => Ok(self
                .plugin
                .get_or_init(|| checked.map_err(|error| without_variables(&error.invalid.cause)))),
        }
    }
}

impl Verdict {
    fn new(status: &str, message: impl Into<String>) -> Self {
        Self { status: status.to_owned(), message: message.into() }
    }

    fn find(result: &str) -> Option<Self> {
        let verdict = Self::deserialize(&result.parse::<Value>().ok()?["health"]).ok()?;
        VERDICTS.contains(&&*verdict.status).then_some(verdict)
    }
}

/// Progressing, if the status describes an earlier generation. As in `health`, a failure or a pause
/// stands if a condition is of the present one, since some controllers record a generation only once
/// they have carried it out.
fn lag(object: &Value, verdict: &Verdict) -> Option<Verdict> {
    let (generation, status) = (object["metadata"]["generation"].as_i64()?, &object["status"]);
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    let has_stopped = matches!(&*verdict.status, "Degraded" | "Suspended")
        && conditions.any(|condition| condition["observedGeneration"] == generation);
    (status["observedGeneration"].as_i64()? < generation && !has_stopped).then(|| {
        Verdict::new("Progressing", format!("generation {generation} has not been observed yet"))
    })
}

fn is_reduced(object: &Value) -> bool {
    let mut keys = object.as_object().into_iter().flat_map(|members| members.keys());
    object["health"]["status"].is_string()
        && keys
            .all(|key| ["apiVersion", "kind", "metadata", "health", STATUSLESS].contains(&&**key))
}

/// A rule's author wrote `current`, and knows nothing of the variable that holds it.
fn without_variables(message: &str) -> String {
    message.replace("variables.", "")
}
