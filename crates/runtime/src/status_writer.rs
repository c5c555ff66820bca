//! Sends the requests for one parent, and puts their responses into the cache.

use std::sync::Arc;

use bytes::Bytes;
use tokio::time::Instant;
use tributary_client::{ApiError, Endpoint, Key, Resource};
use tributary_reconcile::{Failure, OwnedValues, Parent, Reason, Write};

use crate::context::Context;
use crate::state::AlteredWrite;
use crate::task::{ReconcileError, Task};
use crate::throttle::Permit;

impl Task<'_> {
    /// Makes the parent hold `wanted`. It relies on the parent holding our own last write.
    pub(crate) async fn write(&mut self, wanted: &OwnedValues) -> Result<(), ReconcileError> {
        let must_wait = self.state.next_write.is_some() && !self.parent.loses_true(wanted);
        for endpoint in Parent::ENDPOINTS {
            let now = (self.context.clock)();
            let Some(write) = self.parent.plan_write(wanted, &self.resource, endpoint, now)? else {
                self.state.altered.retain(|altered| altered.endpoint != endpoint);
                continue;
            };
            let stored = self.parent.owned_hash(&self.resource, endpoint);
            let is_futile = |known: &AlteredWrite| {
                known.epoch.is_some()
                    && (known.endpoint, known.intent, known.kept)
                        == (endpoint, write.intent, stored)
            };
            if self.state.altered.iter().any(is_futile) {
                continue;
            }
            if must_wait {
                return Err(ReconcileError::Deferred);
            }
            if let Some((place, delay)) = self.state.overwrites.before_write(&self.parent) {
                return Err(ReconcileError::Contested(place, delay));
            }
            let before = self.parent.clone();
            let response = self.patch(endpoint, write.patch.clone()).await?;
            self.writes.push(write.clone());
            self.write_back(&response).await?;
            self.report_transitions(&before);
            self.note_alterations(wanted, &write, endpoint);
            if !self.has_changed_only_by(&before, &write, endpoint) {
                // `wanted` was computed without the other change, so the rest of it is not written.
                self.state.fingerprint = None;
                self.saw_other_change = true;
                break;
            }
            self.state.fingerprint = self.state.fingerprint.and(Some(self.parent.fingerprint()));
        }
        self.state.overwrites.after_write(&self.parent);
        Ok(())
    }

    /// Replaces the parent with the server's, if the store cannot be trusted about it.
    pub(crate) async fn read_live_if_needed(&mut self) -> Result<(), ReconcileError> {
        if !self.state.needs_live_read {
            return Ok(());
        }
        let response = self.get().await?;
        self.write_back(&response).await
    }

    /// Adds or removes the parent's finalizer.
    pub(crate) async fn patch_finalizers(&mut self, patch: String) -> Result<(), ReconcileError> {
        let next_write = self.state.next_write;
        let response = self.patch(Endpoint::Object, patch).await;
        // `minInterval` is about the status alone.
        self.state.next_write = next_write;
        self.write_back(&response?).await
    }

    pub(crate) async fn get(&mut self) -> Result<Bytes, ReconcileError> {
        self.get_object(&self.resource.clone(), self.key).await
    }

    pub(crate) async fn get_object(
        &mut self,
        resource: &Resource,
        key: &Key,
    ) -> Result<Bytes, ReconcileError> {
        let Context { server, flow, .. } = self.context;
        let _permit = self.admit(async { Some(flow.admit_read().await) }).await?;
        let response = server.get(resource, key).await;
        self.saw_outage |= response.as_ref().is_err_and(ApiError::may_be_outage);
        response.map_err(|error| classify(&format!("get {resource}"), error))
    }

    async fn patch(&mut self, endpoint: Endpoint, patch: String) -> Result<Bytes, ReconcileError> {
        let Context { server, flow, metrics, .. } = self.context;
        let permit = self.admit(flow.admit_write()).await?;
        let response = server.patch(&self.resource, self.key, endpoint, patch).await;
        drop(permit);
        let was_refused =
            response.as_ref().is_err_and(|error| matches!(error.code(), Some(400..500)));
        if !was_refused {
            self.state.next_write =
                Some(Instant::now() + self.reconciler.plan().rules().min_interval);
        }
        let error = match response {
            Ok(response) => {
                metrics.writes.written.inc();
                if let Some(since) = self.state.behind_since.take() {
                    metrics.status_delay.observe(since.elapsed().as_secs_f64());
                }
                return Ok(response);
            }
            Err(error) => error,
        };
        self.saw_outage |= error.may_be_outage();
        let subresource = if endpoint == Endpoint::Status { "/status" } else { "" };
        let error = classify(&format!("patch {}{subresource}", self.resource), error);
        let raced = matches!(error, ReconcileError::Raced(_));
        metrics.writes.count_failure(raced, was_refused);
        self.state.needs_live_read |= !was_refused || raced;
        Err(error)
    }

    /// Waits for a request's turn. A controller that is stopping sends nothing new.
    pub(crate) async fn admit(
        &self,
        turn: impl Future<Output = Option<Permit>>,
    ) -> Result<Permit, ReconcileError> {
        let start = Instant::now();
        let permit = self.stop.run_until_cancelled(turn).await.flatten();
        self.context.metrics.request_wait.observe(start.elapsed().as_secs_f64());
        permit.ok_or(ReconcileError::Stopped)
    }

    /// Puts a response into the store, and takes it as the parent from here on.
    async fn write_back(&mut self, response: &[u8]) -> Result<(), ReconcileError> {
        self.state.needs_live_read = true;
        let stored = self.store.write_back(self.epoch, response, &*self.context.pool).await;
        let (entry, is_cached) =
            stored.map_err(|error| classify("read the parent", error.into()))?;
        let uid = self.parent.entry().uid();
        let Some(entry) = entry.filter(|entry| entry.uid() == uid && !entry.is_omitted()) else {
            let gone = Failure::new(Reason::WriteFailed, "the parent was replaced or deselected");
            return Err(ReconcileError::Raced(gone));
        };
        self.parent = Arc::new(self.reconciler.parent(entry));
        self.state.needs_live_read = !is_cached;
        Ok(())
    }

    /// Whether this write is all that lies between `before` and the present parent.
    fn has_changed_only_by(&self, before: &Parent, write: &Write, endpoint: Endpoint) -> bool {
        // What is owned behind the other endpoint was not written, so a change there is not ours.
        let mut others = Parent::ENDPOINTS.into_iter().filter(|other| *other != endpoint);
        before.differs_only_in_owned(&self.parent, write.raises_generation)
            && others.all(|other| {
                before.owned_hash(&self.resource, other)
                    == self.parent.owned_hash(&self.resource, other)
            })
    }

    /// Notes whether the server kept a write as it was sent.
    fn note_alterations(&mut self, wanted: &OwnedValues, write: &Write, endpoint: Endpoint) {
        let known =
            self.state.altered.extract_if(.., |altered| altered.endpoint == endpoint).last();
        if let Ok(None) =
            self.parent.plan_write(wanted, &self.resource, endpoint, (self.context.clock)())
        {
            return;
        }
        let warning = self.parent.altered(write, &self.resource);
        if known.is_none_or(|known| known.warning != warning) {
            warning.iter().for_each(|warning| self.publish(&warning.cause, true));
        }
        self.state.altered.push(AlteredWrite {
            endpoint,
            intent: write.intent,
            kept: self.parent.owned_hash(&self.resource, endpoint),
            epoch: Some(self.epoch),
            warning,
        });
    }
}

fn classify(action: &str, error: ApiError) -> ReconcileError {
    let failure = Failure::new(Reason::WriteFailed, format!("cannot {action}: {error}"));
    match &error {
        // A failed `test` is a 422 that names no field.
        ApiError::Status(status) if status.code == 422 && !status.has_causes => {
            ReconcileError::Raced(failure)
        }
        ApiError::Status(status) if matches!(status.code, 404 | 409) => {
            ReconcileError::Raced(failure)
        }
        _ => ReconcileError::Failed(failure, error.retry_after()),
    }
}
