//! Polls an image's tag.

use std::time::Duration;

use futures::stream::{self, BoxStream, StreamExt};
use tokio::time::{Instant, sleep_until};
use tributary_client::Backoff;
use tributary_reconcile::ImageRules;
use tributary_registry::{Cache, Digest, Error, Image, Policy, Pulled, Reference};

use super::context::PluginContext;
use super::error::PluginError;
use super::image_settings;
use super::source::{Fetched, Recorded, SourceEvent};

const MAX_RETRY_DELAY: Duration = Duration::from_secs(300);

/// Pulls at once, when the tag has moved, and when a Secret or a ConfigMap has changed.
/// `recorded` is the component that the status names, if this process still needs it.
pub(super) fn watch(
    rules: ImageRules,
    recorded: Option<Recorded>,
    context: &PluginContext,
) -> BoxStream<'static, SourceEvent> {
    let reference: Reference = match rules.reference.parse() {
        Ok(reference) => reference,
        Err(error) => {
            let error = PluginError::Reference(error);
            return stream::iter([SourceEvent::Latest(Err(error))]).boxed();
        }
    };
    let settings = image_settings::watch(&rules, &reference, context).fuse();
    let poller = Poller {
        cache: context.cache.clone(),
        interval: rules.interval,
        policy: None,
        recorded,
        manifest: None,
        backoff: Backoff::default(),
        due: Instant::now(),
    };
    let state = (settings, poller, reference, None::<Image>);
    let events = stream::unfold(state, |(mut settings, mut poller, reference, mut image)| async {
        let event = loop {
            let changed = tokio::select! {
                Some(changed) = settings.next() => changed,
                event = poller.next(image.as_ref()) => break event,
            };
            image = None;
            let (access, policy) = match changed {
                Ok(changed) => changed,
                Err(error) => break SourceEvent::Latest(Err(error)),
            };
            image = Some(Image { reference: reference.clone(), access });
            poller.restart(policy.clone());
            if let Some(policy) = policy {
                break SourceEvent::Policy(policy);
            }
        };
        Some((event, (settings, poller, reference, image)))
    });
    events.boxed()
}

struct Poller {
    cache: Cache,
    interval: Duration,
    policy: Option<Policy>,
    recorded: Option<Recorded>,
    /// The manifest of the component that was yielded last.
    manifest: Option<Digest>,
    backoff: Backoff,
    due: Instant,
}

impl Poller {
    /// Makes the next poll happen at once, and pull even if the tag has not moved.
    fn restart(&mut self, policy: Option<Policy>) {
        self.policy = policy;
        self.manifest = None;
        self.backoff = Backoff::default();
        self.due = Instant::now();
    }

    async fn next(&mut self, image: Option<&Image>) -> SourceEvent {
        let Some(image) = image else { return std::future::pending().await };
        loop {
            sleep_until(self.due).await;
            match self.poll(image).await {
                Ok(Some(recorded @ SourceEvent::Recorded(_))) => return recorded,
                Ok(event) => {
                    self.backoff = Backoff::default();
                    self.due = Instant::now() + self.interval;
                    if let Some(event) = event {
                        return event;
                    }
                }
                Err(cause) => {
                    self.manifest = None;
                    self.due =
                        Instant::now() + self.backoff.next(self.interval.min(MAX_RETRY_DELAY));
                    let reference = image.reference.to_string();
                    return SourceEvent::Latest(Err(PluginError::Pull { reference, cause }));
                }
            }
        }
    }

    async fn poll(&mut self, image: &Image) -> Result<Option<SourceEvent>, Error> {
        match self.pull_recorded(image).await {
            Ok(Some(fetched)) => {
                self.recorded = None;
                return Ok(Some(SourceEvent::Recorded(fetched)));
            }
            Err(error @ Error::Unavailable(_)) => return Err(error),
            // It has been garbage-collected, came from another source, or is no longer trusted.
            Ok(None) | Err(Error::Refused(_) | Error::Unverified(_)) => {}
        }
        if let Some(manifest) = self.manifest
            && image.is_at(manifest).await?
        {
            return Ok(None);
        }
        let Pulled { manifest, component, signed } =
            image.pull(self.policy.as_ref(), &self.cache).await?;
        self.manifest = Some(manifest);
        self.recorded = None;
        Ok(Some(SourceEvent::Latest(Ok(Fetched { bytes: component, signed }))))
    }

    async fn pull_recorded(&self, image: &Image) -> Result<Option<Fetched>, Error> {
        let Some(Recorded { component, manifest }) = self.recorded else { return Ok(None) };
        Ok(match (&self.policy, manifest) {
            (None, _) => Some(image.pull_component(component, &self.cache).await?.into()),
            (Some(policy), Some(manifest)) => {
                let pulled = image.pull_signed(manifest, policy, &self.cache).await?;
                Some(Fetched { bytes: pulled.component, signed: pulled.signed })
            }
            (Some(_), None) => None,
        })
    }
}
