//! The watch of an informer, and its renewals.

use std::time::Duration;

use futures::StreamExt;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};
use tributary_client::{
    ApiError, Collection, Lines, ListMeta, Page, Selector, Version, WatchEvent,
};

use super::errors::Failures;
use super::shared::{Informer, Position};
use crate::event::Phase;
use crate::event_queue::ObjectEvent;
use crate::list::RequestError;
use crate::projection::Projection;

/// A watch counts as healthy once it has brought a new version or lasted this long.
const HEALTHY_AFTER: Duration = Duration::from_secs(1);

impl Informer {
    /// Watches, and resumes the watch whenever it ends. Returns when everything must be listed
    /// again, with the error that is to blame if there is one.
    pub(super) async fn watch(
        &self,
        collection: &Collection,
        position: &Mutex<Position>,
        failures: &mut Failures,
    ) -> Option<RequestError> {
        let mut is_first = true;
        loop {
            let attempt = async {
                if !std::mem::take(&mut is_first) {
                    let went_back = self.has_gone_back(collection, position).await;
                    if went_back.map_err(|error| RequestError::new("list", collection, error))? {
                        return Ok(false);
                    }
                }
                let ended = self.read_events(collection, position, failures).await;
                ended.map(|()| true).map_err(|error| RequestError::new("watch", collection, error))
            };
            match attempt.await {
                Ok(true) => self.activity().renewed.inc(),
                Ok(false) => return None,
                Err(error) if error.needs_list() => return Some(error),
                Err(error) => self.back_off(error, failures, self.joined.subscribe()).await,
            }
        }
    }

    async fn read_events(
        &self,
        collection: &Collection,
        position: &Mutex<Position>,
        failures: &mut Failures,
    ) -> Result<(), ApiError> {
        let start = position.lock().version.clone();
        let mut chunks = self.server.watch(collection, &start).await?;
        // After a failure the watch must first prove healthy. Otherwise one that always breaks at
        // once would make the stores look current again and again.
        if self.phase() == Phase::Syncing {
            self.set_phase(Phase::Current);
        }
        let mut healthy_at = Some(Instant::now() + HEALTHY_AFTER);
        let mut mark_healthy = |healthy_at: &mut Option<Instant>| {
            if healthy_at.take().is_some() {
                *failures = Failures::default();
                self.set_phase(Phase::Current);
            }
        };
        let mut lines = Lines::default();
        loop {
            let next = match healthy_at {
                Some(deadline) => timeout_at(deadline, chunks.next()).await,
                None => Ok(chunks.next().await),
            };
            let Ok(next) = next else {
                mark_healthy(&mut healthy_at);
                continue;
            };
            let Some(mut chunk) = next.transpose()? else { break };
            while let Some(line) = lines.next(&mut chunk)? {
                let version = self.dispatch(&line)?;
                let mut position = position.lock();
                // A watch from no version would start at the present, and miss the deletes before it.
                if !version.is_empty() && !version.is_older_than(&position.version) {
                    position.version = version;
                }
                if position.version != start {
                    mark_healthy(&mut healthy_at);
                }
            }
        }
        match (lines.is_cut(), healthy_at) {
            (true, _) => Err(ApiError::Transport("the stream was cut in an event".to_owned())),
            (_, Some(_)) => Err(ApiError::Transport("the stream was closed at once".to_owned())),
            (false, None) => Ok(()),
        }
    }

    /// Hands one event to every store, and returns its version.
    fn dispatch(&self, line: &[u8]) -> Result<Version, ApiError> {
        let writers = self.writers();
        let projections: Vec<_> =
            writers.iter().map(|writer| writer.store.projection.clone()).collect();
        let event =
            WatchEvent::parse(line, |cursor| Projection::project_each(&projections, cursor));
        let (objects, is_delete) = match event? {
            WatchEvent::Apply(objects) => (objects, false),
            WatchEvent::Delete(objects) => (objects, true),
            WatchEvent::Bookmark(version) => {
                writers.iter().for_each(|writer| writer.push_bookmark(&version));
                return Ok(version);
            }
            WatchEvent::Error(status) => return Err(ApiError::Status(status)),
        };
        let version = objects.first().map(|object| object.version.clone()).unwrap_or_default();
        for (writer, object) in writers.iter().zip(objects) {
            writer.push_event(ObjectEvent { object, is_delete });
        }
        Ok(version)
    }

    /// Whether the server may be at a lower version than a store has seen, as it is after etcd was
    /// restored. A watch from a version that the server has not reached would just stay silent.
    ///
    /// It sends a consistent list of one object. `NotOlderThan` would ask the watch cache instead,
    /// which lags for a quiet resource and then answers 504 although nothing is wrong.
    async fn has_gone_back(
        &self,
        collection: &Collection,
        position: &Mutex<Position>,
    ) -> Result<bool, ApiError> {
        if self.writers().iter().any(|writer| writer.store.has_unconfirmed_deletion()) {
            return Ok(true);
        }
        let mut seen: Vec<_> =
            self.writers().iter().filter_map(|writer| writer.store.highest_version()).collect();
        {
            let Position { version, listed } = &*position.lock();
            seen.extend([version.clone(), listed.clone()]);
        }
        let unfiltered = Collection { selector: Selector::default(), ..collection.clone() };
        let page = self.server.list(&unfiltered, Page { limit: 1, after: None }).await?;
        let now = ListMeta::from_page(&page, |cursor| cursor.value().map(drop))?.version();
        let higher = seen.iter().find(|version| now.is_older_than(version));
        if let Some(higher) = higher {
            tracing::warn!("{collection} went back from version {higher} to {now}");
        }
        Ok(higher.is_some())
    }
}
