//! Lists the kinds of a dynamic view once, for commands that look and then end.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use tributary_cache::View;
use tributary_client::{ApiServer, Backoff, Resource};
use tributary_reconcile::{DynamicView, HealthRules, KindView, Unreadable, WatchKey};

use super::kind::unreadable;

/// How many lists [`list_dynamic`] reads at once. Each takes a connection of its own, and may call a
/// transform on a thread of its own.
pub const MAX_CONCURRENT_LISTS: usize = 8;
/// A server answers 429 for a moment when a kind is first asked for.
const RETRIES: u32 = 3;

/// Lists what the view's readers have asked for and it does not have yet, and tells whether there
/// was any. A reader may then ask for more, so call the two in turn until this returns `false`.
///
/// With `within`, it lists only that namespace of each kind.
pub async fn list_dynamic(
    view: &DynamicView,
    server: &dyn ApiServer,
    health_rules: &HealthRules,
    within: Option<&str>,
) -> bool {
    let is_first = view.is_needed() && view.discovery().is_none();
    let has_discovered = is_first && {
        let discovery = server.discover_all().await;
        view.set_discovery(discovery.map_err(|error| error.to_string().into()))
    };
    let (mut wanted, known) = (view.wanted(), view.kinds());
    wanted.retain(|key, _| !known.contains_key(key));
    let lists = stream::iter(&wanted).map(|(key, resource)| async move {
        view.set(key, Some(list(view, server, (key, resource), health_rules, within).await));
    });
    lists.buffer_unordered(MAX_CONCURRENT_LISTS).count().await > 0 || has_discovered
}

async fn list(
    dynamic: &DynamicView,
    server: &dyn ApiServer,
    (key, resource): (&WatchKey, &Arc<Resource>),
    health_rules: &HealthRules,
    within: Option<&str>,
) -> KindView {
    let mut kind =
        KindView { resource: resource.clone(), view: None, unreadable: None, failure: None };
    if resource.check_watchable().is_err() {
        return KindView { unreadable: Some(Unreadable::NotWatchable), ..kind };
    }
    let spec;
    (spec, kind.failure) =
        dynamic.plan(key, resource, dynamic.health_rule(resource, health_rules).as_ref());
    let Some(spec) = spec else { return kind };
    let mut backoff = Backoff::default();
    loop {
        let view = View::snapshot_of(server, Resource::clone(resource), &spec, within).await;
        let unreadable = unreadable(&view.phase());
        if !matches!(unreadable, Some(Unreadable::Failing(_))) || backoff.failures() == RETRIES {
            return KindView { view: Some(view), unreadable, ..kind };
        }
        tokio::time::sleep(backoff.next(Duration::from_secs(1))).await;
    }
}
