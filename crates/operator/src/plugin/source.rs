//! Yields a Plugin's component from its file, ConfigMap or image, whenever that changes.

use std::future::ready;

use bytes::Bytes;
use futures::stream::{self, BoxStream, Stream, StreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use tributary_reconcile::{Location, PluginRules};
use tributary_registry::{Digest, Policy, Signed};
use tributary_runtime::unpack_component;

use super::context::PluginContext;
use super::error::PluginError;
use super::{file, image};
use crate::namespace::OperatorNamespace;

/// What a Plugin's source yields.
pub(super) enum SourceEvent {
    /// Whose signatures are trusted. What is fetched from now on has been verified against it.
    Policy(Policy),
    /// The component that the status records as active. Only a registry can supply it.
    Recorded(Fetched),
    /// The component that the spec names.
    Latest(Result<Fetched, PluginError>),
}

/// A component, with its signature if the source has verified one.
pub(super) struct Fetched {
    pub(super) bytes: Bytes,
    pub(super) signed: Option<Signed>,
}

impl From<Bytes> for Fetched {
    fn from(bytes: Bytes) -> Self {
        Self { bytes, signed: None }
    }
}

/// The digests that a status records for the active component.
#[derive(Clone, Copy)]
pub(super) struct Recorded {
    pub(super) component: Digest,
    /// The manifest whose signature was verified.
    pub(super) manifest: Option<Digest>,
}

pub(super) struct Source(BoxStream<'static, SourceEvent>);

impl Source {
    /// A registry is first asked for the `recorded` component. Other sources keep no history.
    pub(super) fn new(
        rules: Result<PluginRules, PluginError>,
        recorded: Option<Recorded>,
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
        // The same component or the same error twice in a row is not a change, under one policy.
        let mut last = None;
        let changes = events.filter(move |event| {
            let SourceEvent::Latest(fetched) = event else {
                last = None;
                return ready(true);
            };
            let identify = |fetched: &Fetched| {
                (blake3::hash(&fetched.bytes), fetched.signed.as_ref().map(Signed::digest))
            };
            let summary = Some(fetched.as_ref().map(identify).map_err(ToString::to_string));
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
        let unpack = move || Ok(Bytes::from(unpack_component(fetched?.into())?).into());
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
