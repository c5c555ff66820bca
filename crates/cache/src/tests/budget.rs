//! What a store's account is charged for, and what stopping it does.

use std::sync::Arc;

use serde_json::{Value, json};
use tributary_client::Key;

use super::fixture::{Marker, PausablePool, settle, until, watch_spec};
use super::server::{MockServer, ServerState, event, pod};
use crate::{
    Account, BlockingPool, Budget, Cluster, Phase, Query, Transform, TransformError, View,
};

const LARGE: usize = 100_000;

struct Charged {
    server: Arc<MockServer>,
    pool: PausablePool,
    budget: Arc<Budget>,
    view: View,
}

impl Charged {
    async fn listed(objects: Vec<Value>) -> Self {
        Self::listed_through(Arc::new(Marker::default()), objects).await
    }

    async fn listed_through(transform: Arc<dyn Transform>, objects: Vec<Value>) -> Self {
        let state = ServerState { version: "5".into(), objects, ..ServerState::default() };
        let (server, pool) = (Arc::new(MockServer::new(state)), PausablePool::default());
        let budget = Budget::new(usize::MAX);
        let cluster = Cluster::new(server.clone(), pool.flow()).with_budget(budget.clone());
        let view = View::watch(&cluster, &watch_spec(vec![transform]));
        until(|| view.phase() == Phase::Current).await;
        Self { server, pool, budget, view }
    }

    fn account(&self) -> Arc<Account> {
        self.view.stores(None)[0].account().clone()
    }

    async fn send(&self, kind: &str, object: Value) {
        self.server.lock().watches.last().unwrap().unbounded_send(event(kind, object)).unwrap();
        settle().await;
    }
}

/// Each test has its own `seed`, because entries are interned across the process.
fn large(seed: &str) -> String {
    seed.repeat(LARGE / seed.len())
}

#[tokio::test(start_paused = true)]
async fn text_that_objects_share_counts_once_and_is_refunded_with_the_store() {
    let pods = ["once-a", "once-b", "once-c"].map(|name| pod(name, 5, &large("shared")));
    let store = Charged::listed(pods.into()).await;
    assert_eq!(store.account().used() / LARGE, 1);

    store.send("MODIFIED", pod("once-a", 6, &large("own.."))).await;
    assert_eq!(store.account().used() / LARGE, 2);
    store.send("DELETED", pod("once-a", 7, "")).await;
    assert_eq!(store.account().used() / LARGE, 1);

    let before = store.account().used();
    drop(store.view.stores(None)[0].find(&Query::Selector("app=web".parse().unwrap()), None));
    assert!(store.account().used() > before, "the index is not counted");

    drop(store.view);
    settle().await;
    assert_eq!(store.budget.used(), 0);
}

#[tokio::test(start_paused = true)]
async fn labels_that_objects_share_count_once() {
    let labelled = |name| {
        let mut pod = pod(name, 5, "");
        pod["metadata"]["labels"]["large"] = json!(large("label"));
        pod
    };
    let store = Charged::listed(["labelled-a", "labelled-b"].map(labelled).into()).await;
    assert_eq!(store.account().used() / LARGE, 1);
}

#[tokio::test(start_paused = true)]
async fn objects_that_look_alike_only_after_their_transforms_share_their_text() {
    struct Constant;
    impl Transform for Constant {
        fn identity(&self) -> String {
            "constant".into()
        }

        fn name(&self) -> &str {
            "constant"
        }

        fn apply(&self, _: &Key, _: &str) -> Result<Option<String>, TransformError> {
            Ok(Some(json!({"text": large("constant")}).to_string()))
        }
    }
    let pods = vec![pod("alike-a", 5, "one"), pod("alike-b", 5, "another")];
    let store = Charged::listed_through(Arc::new(Constant), pods).await;
    assert_eq!(store.account().used() / LARGE, 1);
}

#[tokio::test(start_paused = true)]
async fn queued_events_count_and_a_stopped_store_drops_them_and_is_not_current() {
    let store = Charged::listed(Vec::new()).await;
    let _paused = store.pool.0.write().await;
    store.send("ADDED", pod("queued-first", 6, "")).await;
    for version in 7..10 {
        store.send("ADDED", pod(&format!("queued-{version}"), version, &large("queue"))).await;
    }
    assert_eq!(store.account().used() / LARGE, 3);

    store.account().stop("too large".into());
    store.send("ADDED", pod("queued-last", 10, &large("later"))).await;
    assert_eq!(store.account().used(), 0);
    assert_eq!(store.view.phase(), Phase::Failing("too large".into()));
}
