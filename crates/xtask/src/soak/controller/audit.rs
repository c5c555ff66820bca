//! The checks of a pause. What should exist is computed from fresh lists, with none of the operator's code.

use std::collections::{HashMap, HashSet};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use tributary_testkit::proxy::{Proxy, Requests, Verb};
use tributary_testkit::try_wait_for;

use super::findings::{Breach, Findings, describe};
use super::{CONFIG_MAPS, POOLS, Pools, name};
use crate::soak::audit::await_none_wrong;
use crate::soak::cluster::SENTINEL;
use crate::workspace::items;

/// A change shortens a parent's backoff to less than this, and `minInterval` is less too.
const REACTION_TIME: Duration = Duration::from_secs(3);

impl Findings {
    /// The changes must be paused.
    pub(in crate::soak) fn audit(&mut self, proxy: &Proxy) -> Result<()> {
        let pools = self.pools.clone();
        let wrong = await_none_wrong("every Pool's children to be right", || {
            Ok(compare(&pools.pools.list()?, &pools.config_maps.list()?))
        })?;
        if wrong.is_empty() {
            // The first round ends the retries that earlier faults have left waiting.
            touch_everything(&pools)?;
            let since = Instant::now();
            touch_everything(&pools)?;
            let filter = Requests::all().such_that("at rest", move |request| {
                request.at >= since
                    && [POOLS, CONFIG_MAPS].contains(&request.resource.as_str())
                    && !matches!(request.verb, Verb::List | Verb::Watch)
                    && !request.name.starts_with(SENTINEL)
            });
            for request in proxy.requests(&filter) {
                self.add(Breach::SentAtRest, describe(&request));
            }
        }
        wrong.into_iter().for_each(|example| self.add(Breach::WrongChildren, example));

        let listed = try_wait_for("a list of the ConfigMaps", || Ok(pools.config_maps.list()?))?;
        pools.state().foreign.retain(|created| {
            let is_unchanged = listed.contains(created);
            if !is_unchanged {
                self.add(Breach::ChangedForeign, name(created).to_owned());
            }
            is_unchanged
        });
        Ok(())
    }
}

/// Has every Pool reconciled, by changing an annotation that no result depends on. Some children get it too.
fn touch_everything(pools: &Pools) -> Result<()> {
    let patch = json!({"metadata": {"annotations": {"touched": fastrand::u64(..).to_string()}}});
    for pool in pools.pools.list()? {
        pools.pools.merge_patch(name(&pool), &patch)?;
    }
    let listed = pools.config_maps.list()?;
    for child in listed.iter().filter(|child| pool_uid(child).is_some()).step_by(4) {
        pools.config_maps.merge_patch(name(child), &patch)?;
    }
    pools.barrier()?;
    thread::sleep(REACTION_TIME);
    Ok(())
}

/// Describes each Pool whose children or status are wrong, and each child that has outlived its Pool.
fn compare(pools: &[Value], config_maps: &[Value]) -> Vec<String> {
    let by_name: HashMap<_, _> = config_maps.iter().map(|object| (name(object), object)).collect();
    let uids: HashSet<_> = pools.iter().map(|pool| &pool["metadata"]["uid"]).collect();
    let orphans =
        config_maps.iter().filter(|child| pool_uid(child).is_some_and(|uid| !uids.contains(uid)));
    let orphans = orphans.map(|child| format!("{} has outlived its Pool", name(child)));
    let wrong = pools.iter().filter_map(|pool| {
        check(pool, &by_name).err().map(|error| format!("{}: {error}", name(pool)))
    });
    wrong.chain(orphans).collect()
}

fn check(pool: &Value, config_maps: &HashMap<&str, &Value>) -> Result<()> {
    let (metadata, spec, status) = (&pool["metadata"], &pool["spec"], &pool["status"]);
    ensure!(metadata["deletionTimestamp"].is_null(), "it is still being deleted");
    let ready = &status["conditions"][0];
    ensure!(ready["observedGeneration"] == metadata["generation"], "its status is old: {status}");
    if spec["error"].is_string() {
        ensure!(ready["status"] == "Unknown", "its plugin fails, but it has {status}");
        return Ok(());
    }

    let is_ours = |child: &Value| pool_uid(child) == Some(&metadata["uid"]);
    let (total, mut healthy) = (items(&spec["children"]).count(), 0);
    for wanted in items(&spec["children"]) {
        let Some(child) = config_maps.get(name(wanted)) else {
            bail!("{} is missing", name(wanted));
        };
        if is_ours(child) {
            let content = |object: &Value| json!([object["metadata"]["labels"], object["data"]]);
            ensure!(content(child) == content(wanted), "{} is {}", name(child), content(child));
            healthy += 1;
        }
    }
    // While a foreign object has a wanted name, children that are no longer wanted are kept.
    let owned = config_maps.values().filter(|child| is_ours(child)).count();
    ensure!(healthy < total || owned == total, "it has {owned} children, and wants {total}");
    let expected = json!([healthy, total, if healthy == total { "True" } else { "False" }]);
    let actual = json!([status["healthy"], status["total"], ready["status"]]);
    ensure!(actual == expected, "its status is {status}, not {expected}");
    Ok(())
}

/// The UID of the Pool that owns an object.
fn pool_uid(object: &Value) -> Option<&Value> {
    let mut owners = items(&object["metadata"]["ownerReferences"]);
    owners.find(|owner| owner["kind"] == "Pool").map(|owner| &owner["uid"])
}
