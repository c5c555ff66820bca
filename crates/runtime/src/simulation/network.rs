//! The API server as the operator sees it: the model, with requests and responses that are late,
//! refused or lost.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use tributary_client as client;
use tributary_client::{
    ApiError, ApiServer, Collection, Endpoint, Key, ObjectWrite, Page, Resource, Schema, Status,
    Verbs, Version,
};

use super::children::request::Request;
use super::object::{Id, Kind, Object};
use super::random::{one_in, pick, sleep_up_to};
use super::recorder::Case;
use super::state::{Simulation, State};
use super::store_checks::CachedParent;
use super::{aggregate, status_checks, watch};

#[async_trait]
impl ApiServer for Simulation {
    async fn discover(&self, kind: &client::Kind) -> Result<Option<Resource>, ApiError> {
        self.lag().await;
        Ok(Some(Resource {
            kind: kind.clone(),
            plural: kind.kind.to_lowercase(),
            namespaced: true,
            status_subresource: self.lock().scenario.subresource,
            statusless: false,
            verbs: Verbs::ALL,
        }))
    }

    async fn schema(&self, _: &client::Kind) -> Result<Option<Schema>, ApiError> {
        Ok(None)
    }

    async fn list(&self, collection: &Collection, page: Page<'_>) -> Result<Bytes, ApiError> {
        self.request(collection).await?;
        let page = self.lock().page(collection, page);
        self.response(collection).await?;
        page
    }

    async fn watch(
        &self,
        collection: &Collection,
        after: &Version,
    ) -> Result<BoxStream<'static, Result<Bytes, ApiError>>, ApiError> {
        self.request(collection).await?;
        Ok(watch::open(self, collection, after))
    }

    async fn get(&self, resource: &Resource, key: &Key) -> Result<Bytes, ApiError> {
        let id = Id::of(Kind::named(&resource.kind.kind), key);
        let _in_flight = self.lock().in_flight.clone();
        self.record(Case::ReadLive, id);
        self.request(&id).await?;
        let object = self.lock().model.get(id);
        self.response(&id).await?;
        self.lock().request_checker.note_read(id, object.clone());
        Ok(object.ok_or(refusal(404))?.text.clone().into())
    }

    async fn patch(
        &self,
        _: &Resource,
        key: &Key,
        endpoint: Endpoint,
        patch: String,
    ) -> Result<Bytes, ApiError> {
        let (id, _in_flight) = (Id::of(Kind::Parent, key), self.lock().in_flight.clone());
        self.record(Case::Sent, format_args!("{id} {patch}"));
        let uid = self.lock().check_patch(id, endpoint, &patch);
        if let Some(status) = self.lock().refusal.clone() {
            return Err(ApiError::Status(status));
        }
        let before =
            self.lock().store_checker.as_ref().and_then(|checker| checker.cached_parent(id));
        let apply =
            move |state: &mut State, is_late| state.apply_patch(id, endpoint, &patch, is_late);
        let object = self.deliver(id, apply).await?;
        if let Some(uid) = uid {
            self.lock().pacing_checker.acknowledge(uid, endpoint);
        }
        self.lock().acknowledge(&object, before);
        Ok(object.text.clone().into())
    }

    async fn write(&self, _: &Resource, key: &Key, write: ObjectWrite) -> Result<Bytes, ApiError> {
        let (id, _in_flight) = (Id::of(Kind::Child, key), self.lock().in_flight.clone());
        let request = Arc::new(Request::new(id, write));
        let parent = self.lock().check_child_request(&request);
        let (sent, owner) = (request.clone(), parent.clone());
        let apply = move |state: &mut State, is_late| {
            state.apply_child_write(&sent, &owner, is_late).map_err(refusal)
        };
        let response = self.deliver(id, apply).await;
        self.lock().request_checker.note_response(&request, &parent, response.as_deref().ok());
        Ok(response?.into())
    }

    async fn wait_until_ready(&self) -> bool {
        let outages = self.lock().outages.clone();
        let is_ready = || async {
            self.record(Case::Probed, "");
            self.lag().await;
            !self.lock().is_down()
        };
        outages.wait_until_ready(is_ready).await
    }
}

impl Simulation {
    /// Carries a write to the server, and its response back. `apply` is told whether the sender has
    /// given up on it.
    async fn deliver<T: Send + 'static>(
        &self,
        id: Id,
        apply: impl FnOnce(&mut State, bool) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        if let Some(write_waiter) = self.lock().write_waiter.take() {
            let _ = write_waiter.send(id);
        }
        // This runs as its own task, because a write that was sent is applied even if its sender
        // has gone.
        let (sim, is_late) = (self.clone(), self.injects_fault());
        let applying = tokio::spawn(async move {
            if is_late {
                sleep_up_to(3000).await;
            }
            sim.request(&id).await?;
            apply(&mut sim.lock(), is_late)
        });
        if is_late {
            return Err(lost());
        }
        let outcome = applying.await.unwrap();
        self.response(&id).await?;
        outcome
    }

    async fn request(&self, what: &(impl std::fmt::Display + Sync)) -> Result<(), ApiError> {
        self.lag().await;
        if self.lock().is_down() {
            self.record(Case::RequestLost, what);
            return Err(lost());
        }
        if !self.injects_fault() {
            return Ok(());
        }
        let (case, error) = match pick(&[None, Some(429), Some(503)]) {
            Some(code) => (Case::Refused, refusal(code)),
            None => (Case::RequestLost, lost()),
        };
        self.record(case, what);
        Err(error)
    }

    async fn response(&self, what: &(impl std::fmt::Display + Sync)) -> Result<(), ApiError> {
        self.lag().await;
        if !self.injects_fault() {
            return Ok(());
        }
        self.record(Case::ResponseLost, what);
        // Like a lost response, a 504 from a proxy says nothing about the outcome.
        Err(if one_in(2) { lost() } else { refusal(504) })
    }
}

impl State {
    /// A server may return fewer objects than it was asked for, and even none.
    fn page(&mut self, collection: &Collection, page: Page) -> Result<Bytes, ApiError> {
        if page.limit > 1 && self.is_watched(collection) {
            self.recorder.record(Case::ListedBesideWatch, collection);
        }
        let Self { model, recorder, scenario, .. } = self;
        let (version, mut objects) = match page.after {
            Some(token) => model.pages[token.parse::<usize>().unwrap()].clone(),
            None => {
                let ids = Kind::named(&collection.resource.kind.kind).ids();
                let objects =
                    ids.filter_map(|id| model.get(id)).filter(|object| object.is_in(collection));
                (model.version, objects.collect())
            }
        };
        if !(model.compacted..=model.version).contains(&version) {
            recorder.record(Case::TokenExpired, collection);
            return Err(refusal(410));
        }
        let size = if scenario.lag > 0 && one_in(3) { fastrand::u32(..3) } else { page.limit };
        let rest = objects.split_off(objects.len().min(size.min(page.limit) as usize));
        let token = if rest.is_empty() { String::new() } else { model.pages.len().to_string() };
        model.pages.push((version, rest));

        let case = if page.after.is_some() { Case::NextPage } else { Case::Listed };
        recorder.record(case, format_args!("{collection} at {version}, limit {}", page.limit));
        let (version, items) =
            (model.format_version(version), objects.iter().map(|object| object.text.as_str()));
        let metadata = format!(r#"{{"resourceVersion":"{version}","continue":"{token}"}}"#);
        let items = items.collect::<Vec<_>>().join(",");
        Ok(format!(r#"{{"metadata":{metadata},"items":[{items}]}}"#).into())
    }

    /// Checks a patch as it is sent. Returns its parent's UID, if the pacing is checked.
    fn check_patch(&mut self, id: Id, endpoint: Endpoint, patch: &str) -> Option<String> {
        if self.scenario.policy.is_some() {
            self.check_parent_patch(patch);
            return None;
        }
        let is_excused = self.may_be_forgotten(id);
        Some(self.pacing_checker.check_patch(&mut self.recorder, id, endpoint, patch, is_excused))
    }

    fn acknowledge(&mut self, written: &Arc<Object>, before: Option<CachedParent>) {
        self.recorder.record(Case::Acknowledged, written);
        if let (Some(checker), Some(before)) = (&mut self.store_checker, before) {
            checker.acknowledge(&self.scenario, &mut self.recorder, written, before);
        }
    }

    fn apply_patch(
        &mut self,
        id: Id,
        endpoint: Endpoint,
        patch: &str,
        is_late: bool,
    ) -> Result<Arc<Object>, ApiError> {
        let Self { model, recorder, scenario, changed_externally, .. } = self;
        let old = model.get(id).ok_or(refusal(404))?;
        if is_late {
            recorder.record(Case::AppliedLate, id);
            changed_externally.insert(id);
        }
        if aggregate::stamped_uids(patch).any(|uid| uid != old.uid()) {
            recorder.record(Case::PatchMetNewParent, &old);
        }
        let new = model.patch(id, endpoint, patch).map_err(|code| {
            recorder.record(Case::TestFailed, &old);
            if code != 422 {
                recorder.fail(format!("the server cannot take this at {endpoint:?}: {patch}"));
            }
            refusal(code)
        })?;
        recorder.record(Case::Written, &new);
        if scenario.prunes && patch.contains("/status/peak") {
            recorder.record(Case::Pruned, id);
        }
        let is_excused = self.may_be_forgotten(id);
        self.recorder.check(status_checks::check_write(
            &self.scenario,
            &old,
            &new,
            patch,
            is_excused,
        ));
        Ok(new)
    }
}

fn lost() -> ApiError {
    ApiError::Transport("no answer".to_owned())
}

fn refusal(code: u16) -> ApiError {
    let retry_after = Duration::from_secs((code == 429).into());
    ApiError::Status(Status { code, retry_after, ..Status::default() })
}
