//! Yields a Plugin's component from its file, ConfigMap or image, whenever that changes.

use std::future::ready;

use bytes::Bytes;
use futures::stream::{self, BoxStream, Stream, StreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use tributary_reconcile::{Location, PluginRules};
use tributary_registry::Digest;
use tributary_runtime::unpack_component;

use super::context::PluginContext;
use super::error::PluginError;
use super::file;
use super::image::{self, SourceEvent};
use crate::namespace::OperatorNamespace;

pub(super) struct Source(BoxStream<'static, SourceEvent>);

impl Source {
    /// A registry is first asked for the `recorded` component. Other sources keep no history.
    pub(super) fn new(
        rules: Result<PluginRules, PluginError>,
        recorded: Option<Digest>,
        context: &PluginContext,
    ) -> Self {
        let events = match rules.map(|rules| rules.location) {
            Err(error) => stream::iter([SourceEvent::Latest(Err(error))]).boxed(),
            Ok(Location::File(path)) => unpacked(file::watch(context.plugin_dir.clone(), path)),
            Ok(Location::ConfigMap { name, key }) => {
                unpacked(watch_config_map(&context.namespace, &name, key))
            }
            Ok(Location::Image(rules)) => image::watch(rules, recorded, context),
        };
        // The same bytes or the same error twice in a row is not a change.
        let mut last = None;
        let changes = events.filter(move |event| {
            let SourceEvent::Latest(fetched) = event else { return ready(true) };
            let summary = Some(fetched.as_deref().map(blake3::hash).map_err(ToString::to_string));
            let is_change = last != summary;
            last = summary;
            ready(is_change)
        });
        Self(changes.fuse().boxed())
    }

    /// Waits for the next change. It is cancel safe.
    pub(super) async fn next(&mut self) -> SourceEvent {
        match self.0.next().await {
            Some(event) => event,
            None => std::future::pending().await,
        }
    }
}

/// Unpacks each gzipped component, so that digests and the cache are those of the component itself.
fn unpacked(
    components: impl Stream<Item = Result<Bytes, PluginError>> + Send + 'static,
) -> BoxStream<'static, SourceEvent> {
    let unpack = |fetched: Result<Bytes, PluginError>| async move {
        let unpack = move || Ok(unpack_component(fetched?.into())?.into());
        tokio::task::spawn_blocking(unpack).await.ok().map(SourceEvent::Latest)
    };
    components.filter_map(unpack).boxed()
}

fn watch_config_map(
    namespace: &OperatorNamespace,
    name: &str,
    key: String,
) -> impl Stream<Item = Result<Bytes, PluginError>> + use<> {
    let config_map = namespace.describe::<ConfigMap>(name);
    namespace.watch::<ConfigMap>(name).map(move |found| {
        match found?.binary_data.unwrap_or_default().remove(&key) {
            Some(bytes) => Ok(bytes.0.into()),
            None => {
                Err(PluginError::NoBinaryData { config_map: config_map.clone(), key: key.clone() })
            }
        }
    })
}
