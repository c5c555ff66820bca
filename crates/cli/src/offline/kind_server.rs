//! Serves one of the kinds that specs name, from an offline cluster.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use tributary_client::{
    ApiError, ApiServer, Collection, Discovery, Endpoint, InMemory, Key, Kind, Labels, LazyObject,
    Page, Resource, Schema, Version,
};

use super::{OfflineCluster, cluster};

/// It lists the cluster's own objects, so it takes no memory for each of them.
pub(super) struct KindServer<'a> {
    cluster: &'a OfflineCluster,
    /// `None` if the kind is not served.
    served: Option<&'a cluster::Collection>,
    /// Answers every request but a list. It has the kind, and no objects.
    empty: InMemory,
}

impl<'a> KindServer<'a> {
    /// An `optional` kind that the input does not mention is treated as not installed.
    pub(super) fn new(
        cluster: &'a OfflineCluster,
        kind: &Kind,
        optional: bool,
    ) -> anyhow::Result<Self> {
        let server = Self::unchecked(cluster, kind, optional)?;
        server.served.map(|served| cluster.check_metadata(served)).transpose()?;
        Ok(server)
    }

    /// Does not check the objects' metadata.
    fn unchecked(cluster: &'a OfflineCluster, kind: &Kind, optional: bool) -> anyhow::Result<Self> {
        let collection = cluster.collection(kind)?;
        let cluster::Collection { discovered, objects, is_absent } = collection;
        let mut server = Self { cluster, served: None, empty: InMemory::default() };
        // Without a CRD, other versions only show that an optional kind is installed after all.
        let other_versions = discovered.other_versions.as_ref().filter(|_| optional);
        if let Some(wrong) = discovered.wrong_version.as_ref().or(other_versions) {
            server.empty.refuse_version(wrong.clone());
        } else if !(*is_absent || optional && !discovered.is_known && objects.is_empty()) {
            server.empty.install(discovered.resource.clone(), discovered.schema.clone());
            server.served = Some(collection);
        }
        Ok(server)
    }

    /// Returns a server with copies of the objects, which can be patched.
    pub(super) fn copy_of(cluster: &'a OfflineCluster, kind: &Kind) -> anyhow::Result<InMemory> {
        // Reading the labels below checks the metadata too.
        let Self { served, empty: mut copy, .. } = Self::unchecked(cluster, kind, false)?;
        let Some(served) = served else { return Ok(copy) };
        for ((key, object), labels) in served.objects.iter().zip(cluster.labels(served)) {
            copy.insert_lazy(kind, key.clone(), labels?, cluster.as_stored(kind, key, object))?;
        }
        Ok(copy)
    }
}

#[async_trait]
impl ApiServer for KindServer<'_> {
    async fn discover(&self, kind: &Kind) -> Result<Option<Resource>, ApiError> {
        self.empty.discover(kind).await
    }

    async fn discover_all(&self) -> Result<Arc<Discovery>, ApiError> {
        self.empty.discover_all().await
    }

    async fn schema(&self, kind: &Kind) -> Result<Option<Schema>, ApiError> {
        self.empty.schema(kind).await
    }

    async fn list(&self, collection: &Collection, page: Page<'_>) -> Result<Bytes, ApiError> {
        let Some(served) = self.served else { return self.empty.list(collection, page).await };
        let Collection { resource, selector, .. } = collection;
        Ok(LazyObject::page_of(&served.objects, collection, page, |key, object| {
            let stored = self.cluster.as_stored(&resource.kind, key, object);
            let labels = || Labels::from_json(stored.json().get(&["metadata", "labels"])?).ok();
            (selector.is_empty() || selector.matches(&labels().unwrap_or_default()))
                .then_some(stored)
        }))
    }

    async fn watch(
        &self,
        collection: &Collection,
        after: &Version,
    ) -> Result<BoxStream<'static, Result<Bytes, ApiError>>, ApiError> {
        self.empty.watch(collection, after).await
    }

    async fn get(&self, resource: &Resource, key: &Key) -> Result<Bytes, ApiError> {
        self.empty.get(resource, key).await
    }

    async fn patch(
        &self,
        resource: &Resource,
        key: &Key,
        endpoint: Endpoint,
        patch: String,
    ) -> Result<Bytes, ApiError> {
        self.empty.patch(resource, key, endpoint, patch).await
    }
}
