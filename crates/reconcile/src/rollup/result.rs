//! Calls a Rollup's plugin, and shapes its result into a status.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use tributary_api::{GROUP, Skipped};
use tributary_client::{Key, Kind};
use tributary_sandbox::{Answer, Export, Filter, Group, Imports, Input, Subject};

use super::access::Audience;
use super::evaluator::RollupEvaluator;
use super::rules::RollupRules;
use super::views::SOURCE;
use crate::action::requeue_after;
use crate::check::Checks;
use crate::dynamic::Children;
use crate::failure::{Failure, Reason};
use crate::plugin::ConfiguredPlugin;

/// Every Rollup's status is cached in one store, so no tenant's may be large.
const MAX_STATUS_BYTES: usize = 64 << 10;
const MAX_SKIPPED: usize = 10;

/// What a Rollup's plugin made of its children.
pub struct Evaluation {
    /// The fields of the status, or `None` if the plugin leaves it as it is. The conditions lack
    /// their times.
    pub status: Option<Value>,
    /// When the plugin asked to be called again.
    pub requeue_after: Option<Duration>,
}

impl RollupEvaluator {
    /// Calls the plugin on these [`children`](Self::children). `object` is the Rollup's JSON. It
    /// blocks.
    pub fn evaluate(
        &self,
        (rollup, object): (&Key, String),
        rules: &RollupRules,
        children: &Children,
        now: Timestamp,
    ) -> Result<Evaluation, Failure> {
        let plugin =
            (self.resolve)(&rules.plugin).map_err(|error| match error.downcast::<Failure>() {
                Ok(failure) => *failure,
                Err(error) => {
                    Failure::new(Reason::PluginUnavailable, format!("spec.plugin: {error}"))
                }
            })?;
        let plugin = ConfiguredPlugin::new(&rules.plugin, plugin);
        self.check(rollup, &plugin, children)?;

        let reservation =
            plugin.log_call(Some(rollup), plugin.plugin.reserve_input(children.text_bytes()));
        let _reservation = reservation.map_err(|error| plugin.failure(error))?;
        let now = Timestamp::from_second(now.as_second()).unwrap_or(now);
        let input = Input {
            parent: object,
            children: vec![children.to_group(SOURCE, plugin.is_health)?],
            config: plugin.config.clone(),
            now: now.to_string(),
        };
        let call = plugin.plugin.aggregate(&input, now, Arc::new(NoImports));
        let output = plugin.log_call(Some(rollup), call).map_err(|error| plugin.failure(error))?;
        let mut skipped = children.skipped.clone();
        // A Rollup's status does not name the kinds that its own account may not list.
        if matches!(self.audience, Audience::UserAsRollup) {
            skipped.retain(|kind| kind.reason != "Forbidden");
        }
        let status = output.status.as_ref().map(|result| status(result, &plugin, &skipped));
        Ok(Evaluation {
            status: status.transpose()?,
            requeue_after: requeue_after(output.requeue_after_ms),
        })
    }

    /// Calls the plugin's `check` for the Rollup, and for each kind as it appears. `health` accepts
    /// any kind, so it is asked only about its config.
    fn check(
        &self,
        rollup: &Key,
        plugin: &ConfiguredPlugin,
        children: &Children,
    ) -> Result<(), Failure> {
        let identity =
            blake3::hash(format!("{} {}", plugin.plugin.identity(), plugin.config).as_bytes());
        let known = self.checked.lock().remove(rollup).filter(|(known, _)| *known == identity);
        let mut passed = known.map_or_else(BTreeSet::new, |(_, kinds)| kinds);
        let own = Kind::new(format!("{GROUP}/v1alpha1"), "Rollup");
        let kinds =
            children.objects.iter().map(|child| &child.resource.kind).filter(|_| !plugin.is_health);
        for kind in [&own].into_iter().chain(kinds) {
            if !passed.contains(kind) {
                let Kind { api_version, kind: name } = kind.clone();
                let source = (*kind != own).then(|| SOURCE.to_owned());
                let subject = Subject { source, api_version, kind: name };
                Checks::new(vec![SOURCE.to_owned()]).run(plugin, Export::Aggregate, &subject)?;
                passed.insert(kind.clone());
            }
        }
        self.checked.lock().insert(rollup.clone(), (identity, passed));
        Ok(())
    }
}

fn status(result: &str, plugin: &ConfiguredPlugin, skipped: &[Skipped]) -> Result<Value, Failure> {
    let invalid =
        |cause| Failure::new(Reason::InvalidResult, format!("plugin {}: {cause}", plugin.name));
    if result.len() > MAX_STATUS_BYTES {
        return Err(invalid("the result is larger than a Rollup's limit of 64 KiB"));
    }
    let mut values: Map<String, Value> =
        serde_json::from_str(result).map_err(|_| invalid("the result is not a JSON object"))?;
    let mut conditions = values.remove("conditions").unwrap_or_default();
    // The schema requires a reason, and a plugin need not give one.
    for condition in
        conditions.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut)
    {
        condition.entry("reason").or_insert("Computed".into());
    }
    let mut status = if plugin.is_health || values.is_empty() {
        values.into()
    } else {
        json!({"values": values})
    };
    if !conditions.is_null() {
        status["conditions"] = conditions;
    }
    if !skipped.is_empty() {
        status["skipped"] = json!(skipped[..skipped.len().min(MAX_SKIPPED)]);
    }
    Ok(status)
}

/// The status of a Rollup that cannot be computed. It keeps nothing of the last one, because that may
/// name objects that the Rollup may no longer see.
pub(super) fn unknown(Failure { reason, message }: &Failure) -> Value {
    let ready = json!({"type": "Ready", "status": "Unknown", "reason": reason.to_string(), "message": message});
    json!({"health": "Unknown", "conditions": [ready]})
}

/// A Rollup's plugin gets all that it may see as its input.
struct NoImports;

impl Imports for NoImports {
    fn read(&self, _: &str, _: &Filter, _: &mut dyn FnMut(usize)) -> Result<Vec<Group>, String> {
        Err("a Rollup's plugin cannot read through the cache import".to_owned())
    }

    fn query(&self, _: &str, _: &str) -> Answer {
        Answer::Failed("a Rollup has no Prometheus endpoints".to_owned())
    }
}
