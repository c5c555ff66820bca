//! Follows the HealthRules, and publishes them for Aggregations, Controllers and Rollups.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tributary_reconcile::{HealthRule, HealthRules};

use crate::plugin::{PluginResolver, PublishedPlugin};
use crate::published::{Published, Snapshot};
use crate::resources::{Object, Resources};

/// A catalogue of hundreds of rules is applied one rule at a time.
const DEBOUNCE: Duration = Duration::from_millis(200);

/// The present rules, or `None` until they have been listed.
pub(crate) type PublishedHealthRules = watch::Receiver<Option<HealthRules>>;

/// Runs for ever.
pub(crate) async fn publish(
    resources: Resources,
    plugins: &Published<PublishedPlugin>,
    resolver: &PluginResolver,
    published: watch::Sender<Option<HealthRules>>,
) {
    let (changed, mut plugins_changed) = (Arc::new(Notify::new()), plugins.subscribe());
    let _subscription = resources.subscribe(changed.clone());
    let mut logged = Vec::new();
    loop {
        let objects = resources.objects();
        let rules = objects.zip(plugins.snapshot()).map(|(objects, plugins)| {
            let resolve = resolver.with(plugins.clone());
            let rule = |rule: &Object| {
                HealthRule::new(rule.key.name(), &rule.json()["spec"], resolve.clone())
                    .loading(is_loading(rule, &plugins))
            };
            HealthRules::new(objects.iter().map(rule).collect())
        });
        if rules.is_some() && *published.borrow() != rules {
            let problems: Vec<_> = rules.iter().flat_map(HealthRules::problems).collect();
            for problem in problems.iter().filter(|problem| !logged.contains(*problem)) {
                tracing::warn!("{problem}");
            }
            logged = problems;
            published.send_replace(rules);
            tokio::time::sleep(DEBOUNCE).await;
        }
        tokio::select! {
            () = changed.notified() => {}
            _ = plugins_changed.changed() => {}
        }
    }
}

fn is_loading(rule: &Object, plugins: &Snapshot<PublishedPlugin>) -> bool {
    let name = rule.json()["spec"]["plugin"]["name"].as_str();
    name.is_some_and(|name| matches!(plugins.get(name), Some(None)))
}
