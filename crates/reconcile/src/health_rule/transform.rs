//! Runs a HealthRule on each object of one kind, and gives the reduced form that `health` takes at
//! its word.

use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};
use tributary_cache::{STATUSLESS, TimedOut, Transform, TransformError};
use tributary_client::Key;
use tributary_json::Pointer;
use tributary_sandbox::{Export, Subject};

use super::verdict::{Level, Verdict};
use super::{HealthRule, Judge, expressions};
use crate::check::{Checks, PlanError};
use crate::failure::Reason;
use crate::plugin::ConfiguredPlugin;
use crate::rules::PluginUse;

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
            Ok(Judge::Statusless) | Err(_) => Pointer::to(["metadata", "deletionTimestamp"]),
            Ok(_) => Pointer::default(),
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
        let verdict = self.verdict(key, &object, text)?;
        let mut metadata = json!({"name": key.name()});
        if let Some(namespace) = key.namespace() {
            metadata["namespace"] = namespace.into();
        }
        let reduced = json!({
            "apiVersion": self.subject.api_version,
            "kind": self.subject.kind,
            "metadata": metadata,
            "health": verdict,
        });
        Ok(Some(reduced.to_string()))
    }
}

impl RuleTransform {
    /// Fails only where another try may succeed, so that the cache tries again.
    fn verdict(&self, key: &Key, object: &Value, text: &str) -> Result<Verdict, TransformError> {
        if !object["metadata"]["deletionTimestamp"].is_null() {
            return Ok(Verdict::new(Level::Progressing, "being deleted"));
        }
        let plugin = match self.rule.judge.as_ref().map(Judge::plugin) {
            Ok(None) => return Ok(Verdict::new(Level::Healthy, "")),
            Ok(Some(used)) => self.plugin(used)?,
            Err(invalid) => return Ok(self.unknown(&invalid.to_string())),
        };
        let plugin = match plugin {
            Ok(plugin) => plugin,
            Err(cause) => return Ok(self.unknown(cause)),
        };
        let verdict = match plugin.apply(key, text) {
            Ok(result) => self.read(result.as_deref()),
            Err(error) => {
                let cause =
                    error.to_string().replace(&format!("{} {key}: ", self.subject.kind), "");
                let is_cel = matches!(self.rule.judge, Ok(Judge::Cel(_)));
                if error.is::<TimedOut>() {
                    return Err(TimedOut(self.reword(&cause).into()).into());
                } else if is_cel && expressions::lacks_status(&cause) && !has_status(object) {
                    Verdict::new(Level::Progressing, "no status yet")
                } else {
                    self.unknown(&self.reword(&cause))
                }
            }
        };
        Ok(verdict.unless_behind(object))
    }

    /// Reads the plugin's result. The rule is named wherever its reader could be at a loss.
    fn read(&self, result: Option<&str>) -> Verdict {
        let Some(verdict) = result.and_then(Verdict::from_result) else {
            return self.unknown("its result has no `health` with a verdict as its `status`");
        };
        match verdict.status {
            // Without a message, a healthy object's reduced form never changes.
            Level::Healthy => Verdict { message: String::new(), ..verdict },
            _ if verdict.message.is_empty() => {
                Verdict::new(verdict.status, format!("according to {}", self.label))
            }
            Level::Unknown => self.unknown(&verdict.message),
            _ => Verdict::new(verdict.status, verdict.message),
        }
    }

    fn unknown(&self, cause: &str) -> Verdict {
        Verdict::new(Level::Unknown, format!("{}: {cause}", self.label))
    }

    fn plugin(
        &self,
        used: &PluginUse,
    ) -> Result<&Result<ConfiguredPlugin, String>, TransformError> {
        if let Some(known) = self.plugin.get() {
            return Ok(known);
        }
        let mut checks = Checks::new(Vec::new());
        let checked = ConfiguredPlugin::resolve(used, &*self.rule.resolve).and_then(|plugin| {
            checks.run(&plugin, Export::Transform, &self.subject)?;
            Ok(plugin)
        });
        let checked = match checked {
            // A `check` can miss its deadline on a busy machine.
            Err(PlanError { reason: Reason::PluginFailed, invalid }) => {
                return Err(self.reword(&invalid.cause).into());
            }
            checked => checked.map_err(|error| self.reword(&error.invalid.cause)),
        };
        Ok(self.plugin.get_or_init(|| {
            for warning in &checks.warnings {
                tracing::warn!("{}: {}", self.label, self.reword(warning));
            }
            checked
        }))
    }

    fn reword(&self, message: &str) -> String {
        self.rule.reword(&self.subject.kind, message)
    }
}

fn is_reduced(object: &Value) -> bool {
    let mut keys = object.as_object().into_iter().flat_map(|members| members.keys());
    object["health"]["status"].is_string()
        && keys
            .all(|key| ["apiVersion", "kind", "metadata", "health", STATUSLESS].contains(&&**key))
}

/// As in `health`, a status that holds only `observedGeneration` is an empty one.
fn has_status(object: &Value) -> bool {
    let mut fields = object["status"].as_object().into_iter().flat_map(|status| status.keys());
    fields.any(|field| field != "observedGeneration")
}
