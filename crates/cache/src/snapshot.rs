//! A view that is listed once and never watched, for commands that look and then end.

use std::sync::Arc;

use tributary_client::{ApiServer, Collection, Resource, Version};

use crate::cluster::WatchSpec;
use crate::event::Phase;
use crate::list::{Discovery, Pager, RequestError, discover, is_statusless};
use crate::pool::{BlockingPool, ThreadPool};
use crate::projection::ProjectedObject;
use crate::store::{Slot, Store};
use crate::view::View;

impl View {
    /// Lists the spec's objects, or only those `within` one namespace. If a request fails, the
    /// view is empty and its phase says why. The same goes for a kind that cannot be watched,
    /// because a snapshot must show what an informer would.
    ///
    /// A snapshot never changes: it refuses the responses to writes too.
    pub async fn snapshot(server: &dyn ApiServer, spec: &WatchSpec, within: Option<&str>) -> Self {
        Self::listed(server, discover(server, spec.projection.kind()).await, spec, within).await
    }

    /// A [`snapshot`](Self::snapshot) of a kind that has been discovered already.
    pub async fn snapshot_of(
        server: &dyn ApiServer,
        resource: Resource,
        spec: &WatchSpec,
        within: Option<&str>,
    ) -> Self {
        Self::listed(server, Ok(Discovery::Served(resource)), spec, within).await
    }

    async fn listed(
        server: &dyn ApiServer,
        discovery: Result<Discovery, RequestError>,
        spec: &WatchSpec,
        within: Option<&str>,
    ) -> Self {
        let store = Store::new(spec.projection.clone(), spec.selector.clone());
        if let Err(error) = async { fill(&store, server, discovery?, spec, within).await }.await {
            store.set_informer_phase(Phase::Failing(error.to_string().into()));
        }
        Self::fixed(store)
    }
}

async fn fill(
    store: &Store,
    server: &dyn ApiServer,
    discovery: Discovery,
    WatchSpec { projection, namespaces, selector }: &WatchSpec,
    within: Option<&str>,
) -> Result<(), RequestError> {
    let mut resource = match discovery {
        Discovery::Served(resource) => resource,
        Discovery::Unserved(phase) => {
            store.publish_unserved(phase);
            return Ok(());
        }
    };
    if projection.needs_schema() {
        resource.statusless |= is_statusless(server, projection.kind()).await.unwrap_or_default();
    }
    let resource = Arc::new(resource);
    let pool: &dyn BlockingPool = &ThreadPool::new(1);
    let mut slots = Vec::new();
    for mut collection in Collection::all_of(&resource, namespaces, within, selector) {
        collection.metadata_only = projection.is_metadata_only();
        let mut pager = Pager::new(server, &collection);
        while pager.has_next() {
            let pages = pager.next(vec![projection.clone()], pool).await?;
            let (projection, resource) = (projection.clone(), resource.clone());
            let slot = move |object: ProjectedObject| {
                let version = object.version.clone();
                let entry =
                    projection.listed_entry(projection.mark_statusless(object, &resource), None);
                Slot { value: version, entry }
            };
            let page = pool.run(move || pages.into_iter().flatten().map(slot).collect::<Vec<_>>());
            slots.extend(page.await);
        }
    }
    store.set_informer_phase(Phase::Current);
    // With no version to compare them with, the store accepts no responses.
    store.publish(store.begin_list(), resource, Version::default(), slots);
    Ok(())
}
