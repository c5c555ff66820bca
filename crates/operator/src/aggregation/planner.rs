//! Turns an Aggregation's rules into a plan, with the plugins that are loaded now.

use tributary_cache::BlockingPool;
use tributary_reconcile::{Failure, HealthRule, HealthRules, Plan, Plugin, PluginName, Rules};

use super::context::AggregationContext;
use crate::panics::detached;
use crate::plugin::PublishedPlugin;
use crate::published::Snapshot;

type Plugins = Snapshot<PublishedPlugin>;

/// Two states of a Plugin are equal only if planning would give the same result with either.
#[derive(PartialEq)]
pub(super) enum PluginState {
    Missing,
    Loading,
    Loaded { identity: String },
    Failed { message: String },
}

/// Returns the state of each Plugin resource that the rules name.
pub(super) fn plugin_states(rules: &Rules, plugins: &Plugins) -> Vec<PluginState> {
    let state = |plugin: &PluginName| {
        let PluginName::Resource(name) = plugin else { return None };
        Some(match plugins.get(name) {
            None => PluginState::Missing,
            Some(None) => PluginState::Loading,
            Some(Some(Ok(plugin))) => PluginState::Loaded { identity: plugin.identity() },
            Some(Some(Err(error))) => PluginState::Failed { message: error.to_string() },
        })
    };
    rules.plugins().filter_map(state).collect()
}

/// Compiles built-in plugins on threads of their own, and then calls each plugin's `check` on the pool.
pub(super) async fn plan(
    rules: Rules,
    plugins: Plugins,
    health_rules: HealthRules,
    context: &AggregationContext,
    pool: &dyn BlockingPool,
) -> Result<Plan, Failure> {
    let builtins = rules.plugins().filter_map(|plugin| match plugin {
        PluginName::Builtin(name) => Some(name.clone()),
        PluginName::Resource(_) => None,
    });
    for name in builtins.collect::<Vec<_>>() {
        if !context.resolver.loader.has_compiled(&name) {
            let loader = context.resolver.loader.clone();
            // If this fails, so does `resolve`, and the plan's error then says why.
            detached(move || drop(loader.builtin(&name))).await;
        }
    }
    let resolve = context.resolver.with(plugins);
    Ok(pool.run(move || Plan::with_health_rules(rules, &*resolve, &health_rules)).await?)
}

/// Returns the identity of each rule that a plan of these rules would use, or `None` while that is not
/// known. The rules for the kinds of dynamic sources need no new plan.
pub(super) fn health_rule_states(
    rules: &Rules,
    health_rules: Option<&HealthRules>,
) -> Option<Vec<Option<blake3::Hash>>> {
    if !rules.uses_health() {
        return Some(Vec::new());
    }
    let health_rules = health_rules?;
    let state = |kind| match health_rules.find(kind) {
        Some(rule) if rule.is_loading() => None,
        rule => Some(rule.map(HealthRule::identity)),
    };
    rules.source_kinds().map(state).collect()
}
