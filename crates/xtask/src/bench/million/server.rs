//! Serves Pods and ReplicaSets from the proxy, and knows which status each ReplicaSet should have.

use std::collections::BTreeSet;
use std::io::{PipeWriter, Write};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use json_patch::PatchOperation;
use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};
use tributary_testkit::proxy::{Answer, Call, Fault, Proxy, Request, Requests, Watches};

use super::template::{PodTemplate, owner_number, replica_set};
use crate::bench::cluster::PODS_PER_OWNER;

const PODS: &str = "pods";
const OWNERS: &str = "replicasets";
/// The longest time in which the operator may send no request while a status is wrong.
const SILENCE: Duration = Duration::from_secs(120);

pub(super) struct Server {
    shared: Arc<Shared>,
    pod_watches: Watches,
    _handlers: Vec<Fault>,
}

struct Shared {
    template: PodTemplate,
    state: Mutex<State>,
    requested: Condvar,
}

#[derive(Default)]
struct State {
    /// It rises with every change. A list shows every Pod at this version.
    version: u64,
    /// Whether each Pod is ready.
    ready: Vec<bool>,
    owners: Vec<Value>,
    /// The ReplicaSets whose status is wrong.
    wrong: BTreeSet<usize>,
    pod_watch: Option<PipeWriter>,
    owner_watch: Option<PipeWriter>,
}

impl Server {
    pub(super) fn new(proxy: &Proxy, template: PodTemplate, owners: usize) -> Self {
        let state = State {
            version: 1,
            ready: vec![true; owners * PODS_PER_OWNER],
            owners: (0..owners).map(|number| replica_set(number, 1)).collect(),
            wrong: (0..owners).collect(),
            ..State::default()
        };
        let shared = Arc::new(Shared { template, state: state.into(), requested: Condvar::new() });
        let handle = |requests, handler: fn(&Shared, Call)| {
            let shared = shared.clone();
            proxy.handle(requests, move |call| {
                handler(&shared, call);
                shared.requested.notify_all();
            })
        };
        let _handlers = vec![
            handle(Requests::list(PODS), Shared::list_pods),
            handle(Requests::list(OWNERS), Shared::list_owners),
            handle(Requests::patch(OWNERS), Shared::patch_owner),
            handle(Requests::watch(PODS), |shared, call| {
                let mut state = shared.state.lock();
                state.pod_watch = call.serve_watch().ok();
            }),
            handle(Requests::watch(OWNERS), |shared, call| {
                let mut state = shared.state.lock();
                state.owner_watch = call.serve_watch().ok();
            }),
        ];
        Self { shared, pod_watches: proxy.watches(PODS), _handlers }
    }

    pub(super) fn pods(&self) -> usize {
        self.shared.state.lock().ready.len()
    }

    pub(super) fn await_statuses(&self) -> Result<()> {
        let mut state = self.shared.state.lock();
        while !state.wrong.is_empty() {
            let wait = self.shared.requested.wait_for(&mut state, SILENCE);
            ensure!(!wait.timed_out(), "{} statuses are still wrong", state.wrong.len());
        }
        Ok(())
    }

    pub(super) fn flip_readiness(&self, pod: usize) -> Result<()> {
        self.shared.state.lock().flip_readiness(pod);
        self.touch(pod)
    }

    /// Sends an event with a new version of the Pod.
    pub(super) fn touch(&self, pod: usize) -> Result<()> {
        let (mut state, mut text) = (self.shared.state.lock(), String::new());
        state.version += 1;
        self.shared.template.write(&mut text, pod, state.version, state.ready[pod]);
        send(&mut state.pod_watch, &text)
    }

    /// Gives every Pod a new version and flips the readiness of these, and then forces a relist.
    pub(super) fn expire(&self, flipped: Range<usize>) {
        let mut state = self.shared.state.lock();
        state.version += 1;
        flipped.for_each(|pod| state.flip_readiness(pod));
        self.pod_watches.expire();
    }
}

impl Shared {
    fn list_pods(&self, call: Call) {
        let state = self.state.lock();
        let page = page(call.request(), state.version, state.ready.len(), |text, number| {
            self.template.write(text, number, state.version, state.ready[number]);
        });
        drop(state);
        call.answer(page);
    }

    fn list_owners(&self, call: Call) {
        let state = self.state.lock();
        let page = page(call.request(), state.version, state.owners.len(), |text, number| {
            text.push_str(&state.owners[number].to_string());
        });
        drop(state);
        call.answer(page);
    }

    fn patch_owner(&self, call: Call) {
        let patched = self.state.lock().patch_owner(call.request());
        call.answer(match patched {
            Ok(owner) => Answer::new(200, "application/json", owner),
            Err(error) => Answer::refusal(422, &format!("{error:#}")),
        });
    }
}

impl State {
    fn flip_readiness(&mut self, pod: usize) {
        self.ready[pod] ^= true;
        self.wrong.insert(pod / PODS_PER_OWNER);
    }

    /// Returns the ReplicaSet's new text.
    fn patch_owner(&mut self, request: &Request) -> Result<String> {
        let number = owner_number(&request.name).context("there is no such ReplicaSet")?;
        let mut owner = self.owners[number].clone();
        for operation in serde_json::from_str::<Vec<PatchOperation>>(&request.body)? {
            // Beyond RFC 6902, Kubernetes lets a missing member pass a test against null.
            let passes = matches!(&operation, PatchOperation::Test(test)
                if test.value.is_null() && owner.pointer(test.path.as_str()).is_none());
            if !passes {
                json_patch::patch(&mut owner, &[operation])?;
            }
        }
        self.version += 1;
        owner["metadata"]["resourceVersion"] = self.version.to_string().into();
        let pods = &self.ready[number * PODS_PER_OWNER..][..PODS_PER_OWNER];
        if owner["status"]["readyReplicas"] == pods.iter().filter(|&&ready| ready).count() {
            self.wrong.remove(&number);
        } else {
            self.wrong.insert(number);
        }
        let text = owner.to_string();
        self.owners[number] = owner;
        send(&mut self.owner_watch, &text)?;
        Ok(text)
    }
}

fn send(watch: &mut Option<PipeWriter>, object: &str) -> Result<()> {
    let line = [r#"{"type":"MODIFIED","object":"#, object, "}\n"].concat();
    Ok(watch.as_mut().context("no watch is open")?.write_all(line.as_bytes())?)
}

/// The page that a request asks for, of a list of `count` objects.
fn page(
    request: &Request,
    version: u64,
    count: usize,
    write: impl Fn(&mut String, usize),
) -> Answer {
    let number = |name| request.query(name).and_then(|text| text.parse::<usize>().ok());
    let start = number("continue").unwrap_or(0);
    let end = number("limit").map_or(count, |limit| count.min(start + limit));
    let next = if end < count { end.to_string() } else { String::new() };
    let metadata = json!({"resourceVersion": version.to_string(), "continue": next});
    let mut text = format!(r#"{{"metadata":{metadata},"items":["#);
    for number in start..end {
        if number > start {
            text.push(',');
        }
        write(&mut text, number);
    }
    Answer::new(200, "application/json", text + "]}")
}
