//! Runs the built-in `health` as a part of this program.
//!
//! Compiling its component would take longer than all the rest of the command. It needs no sandbox,
//! because its code is Tributary's own and it runs none of a user's.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use tributary_plugin_health::Health;
use tributary_reconcile::Plugin;
use tributary_sandbox::{
    Call, CallError, Export, Freshness, Group, Imports, Input, Needs, Output, Subject,
};
use tributary_sdk::testing::{self, Case};
use tributary_sdk::{self as sdk, Aggregate, Transform};

/// `health` without its imports. It uses them only to read StorageClasses from another source, and
/// a Rollup has none.
pub(super) struct NativeHealth;

impl Plugin for NativeHealth {
    fn identity(&self) -> String {
        "native health".to_owned()
    }

    fn check(
        &self,
        export: Export,
        config: &str,
        Subject { source, api_version, kind }: &Subject,
        _: Arc<dyn Imports>,
    ) -> Call<Needs> {
        let subject = match source {
            Some(source) => sdk::Subject::source(source, api_version, kind),
            None => sdk::Subject::parent(api_version, kind),
        };
        call(config, |health| {
            let needs = match export {
                Export::Transform => Transform::check(health, &subject)?,
                _ => Aggregate::check(health, &subject)?,
            };
            Ok(Needs { fields: needs.pointers().map(<[String]>::to_vec) })
        })
    }

    fn transform(&self, object: &str, config: &str) -> Call<Option<String>> {
        call(config, |health| testing::transform_text(health, object))
    }

    fn aggregate(&self, input: &Input, _: Timestamp, _: Arc<dyn Imports>) -> Call<Output> {
        call(&input.config, |health| {
            let mut case = Case::new(input.parent.parse()?).now(&input.now);
            for group in &input.children {
                case = case.group(sdk_group(group)?);
            }
            let status = case.run(health)?.status.map(|status| status.to_string());
            Ok(Output { status, requeue_after_ms: None })
        })
    }
}

fn call<T>(config: &str, export: impl FnOnce(&Health) -> sdk::Result<T>) -> Call<T> {
    let result = testing::configure(config).and_then(|health| export(&health));
    Call {
        result: result.map_err(|error| CallError::Returned(error.to_string())),
        logs: Vec::new(),
    }
}

fn sdk_group(group: &Group) -> sdk::Result<sdk::Group> {
    let objects: Vec<Value> = serde_json::from_str(&group.objects)?;
    let mut converted = testing::group(&group.source, objects);
    converted.cluster.clone_from(&group.cluster);
    converted.cluster_labels = group.cluster_labels.iter().cloned().collect();
    converted.missing.clone_from(&group.missing);
    converted.freshness = match group.freshness {
        Freshness::Current => sdk::Freshness::Current,
        Freshness::Stale => sdk::Freshness::Stale,
        Freshness::Unknown => sdk::Freshness::Unknown,
        Freshness::Absent => sdk::Freshness::Absent,
    };
    Ok(converted)
}
