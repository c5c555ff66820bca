//! A read-only client for a member, whose credentials can be replaced while it is in use.
//!
//! The cache holds this client, so its stores survive a rotation of the member's Secret.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use tokio::sync::watch;
use tributary_client::{
    ApiError, ApiServer, Collection, Discovery, Endpoint, Key, Kind, Page, Remote, Resource,
    Schema, Version,
};

#[derive(Clone)]
pub(super) enum ClientState {
    /// The first credentials have not been read yet. Requests wait for them.
    Pending,
    Ready(Arc<Remote>),
    /// There are no usable credentials. Requests fail.
    Unavailable,
}

#[derive(Clone)]
pub(super) struct RotatingClient(pub(super) watch::Receiver<ClientState>);

impl RotatingClient {
    pub(super) async fn remote(&self) -> Result<Arc<Remote>, ApiError> {
        let mut state = self.0.clone();
        let settled = state.wait_for(|state| !matches!(state, ClientState::Pending)).await;
        match settled.as_deref() {
            Ok(ClientState::Ready(remote)) => Ok(remote.clone()),
            _ => Err(ApiError::Transport("the member has no usable kubeconfig".to_owned())),
        }
    }
}

#[async_trait]
impl ApiServer for RotatingClient {
    async fn discover(&self, kind: &Kind) -> Result<Option<Resource>, ApiError> {
        self.remote().await?.discover(kind).await
    }

    async fn discover_all(&self) -> Result<Arc<Discovery>, ApiError> {
        self.remote().await?.discover_all().await
    }

    async fn schema(&self, kind: &Kind) -> Result<Option<Schema>, ApiError> {
        self.remote().await?.schema(kind).await
    }

    async fn list(&self, collection: &Collection, page: Page<'_>) -> Result<Bytes, ApiError> {
        self.remote().await?.list(collection, page).await
    }

    async fn watch(
        &self,
        collection: &Collection,
        after: &Version,
    ) -> Result<BoxStream<'static, Result<Bytes, ApiError>>, ApiError> {
        self.remote().await?.watch(collection, after).await
    }

    async fn get(&self, resource: &Resource, key: &Key) -> Result<Bytes, ApiError> {
        self.remote().await?.get(resource, key).await
    }

    async fn patch(
        &self,
        _: &Resource,
        _: &Key,
        _: Endpoint,
        _: String,
    ) -> Result<Bytes, ApiError> {
        Err(ApiError::Transport("members are only ever read".to_owned()))
    }

    async fn wait_until_ready(&self) -> bool {
        let Ok(remote) = self.remote().await else { return false };
        remote.wait_until_ready().await
    }
}
