//! Bounds on what the operator asks of its API server, shared fairly.
//!
//! Each Aggregation, and each kind that is listed, has a [`Flow`]. A flow has one request in the
//! common queue at a time, so busy flows take turns, and holds only a part of the slots, so one whose
//! requests hang leaves room for the rest. Watches and Leases are not counted.
//!
//! The throttle also sees every refusal, and a [`Slowdown`] holds all flows back after one that says
//! that the server is overloaded.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};
use tributary_cache::WeakMap;
use tributary_client::{
    ApiError, ApiServer, Collection, Discovery, Endpoint, Key, Kind, ObjectWrite, Page, Resource,
    Schema, Version,
};

use crate::leader::LeaderState;
use crate::slowdown::Slowdown;

/// Unused writes are saved up for this long.
const BURST: Duration = Duration::from_secs(1);

/// What the operator may ask of its API server.
#[derive(Clone, Copy)]
pub struct RequestLimits {
    /// Writes in a second.
    pub write_rate: NonZeroU32,
    /// Requests at once.
    pub in_flight: NonZeroU32,
}

impl RequestLimits {
    /// For a server that needs no protection.
    pub const UNLIMITED: Self = Self { write_rate: NonZeroU32::MAX, in_flight: NonZeroU32::MAX };
}

/// Holds requests to the limits. A clone shares them.
#[derive(Clone)]
pub struct Throttle {
    slots: Arc<Semaphore>,
    flow_width: usize,
    /// When the next write may go. Writers queue for the lock, which tokio grants in order.
    next_write: Arc<Mutex<Instant>>,
    interval: Duration,
    slowdown: Arc<Slowdown>,
}

/// The requests of one user of the throttle. The word is that of API Priority and Fairness.
pub struct Flow {
    throttle: Throttle,
    leader: LeaderState,
    slots: Arc<Semaphore>,
    turn: Mutex<()>,
    /// A flow also has one waiter at a time in the slowdown's queue.
    slowdown_turn: Mutex<()>,
}

/// A request's place among those in flight, until it is dropped.
pub struct Permit {
    _slots: [Option<OwnedSemaphorePermit>; 2],
}

impl Throttle {
    /// A throttle with no request in flight.
    pub fn new(RequestLimits { write_rate, in_flight }: RequestLimits) -> Self {
        let slots = (in_flight.get() as usize).min(Semaphore::MAX_PERMITS);
        let now = Instant::now();
        Self {
            slots: Arc::new(Semaphore::new(slots)),
            flow_width: slots.div_ceil(4),
            next_write: Arc::new(Mutex::new(now.checked_sub(BURST).unwrap_or(now))),
            interval: Duration::from_secs(1) / write_rate.get(),
            slowdown: Arc::default(),
        }
    }

    /// A flow that may write while `leader` is held.
    pub fn flow(&self, leader: LeaderState) -> Flow {
        let slots = Arc::new(Semaphore::new(self.flow_width));
        Flow {
            throttle: self.clone(),
            leader,
            slots,
            turn: Mutex::default(),
            slowdown_turn: Mutex::default(),
        }
    }

    /// The server, with its lists held to the limit and all its refusals observed. Writers bring
    /// their own flow.
    pub fn for_lists(&self, server: Arc<dyn ApiServer>) -> Arc<dyn ApiServer> {
        Arc::new(Lists { server, throttle: self.clone(), flows: Default::default() })
    }

    async fn pace(&self) {
        let mut next = self.next_write.lock().await;
        if *next > Instant::now() {
            sleep_until(*next).await;
        }
        let now = Instant::now();
        *next = now.checked_sub(BURST).unwrap_or(now).max(*next) + self.interval;
    }
}

impl Flow {
    /// Whether it may write.
    pub fn leader(&self) -> &LeaderState {
        &self.leader
    }

    /// A flow for one more user, with the same right to write.
    pub fn another(&self) -> Self {
        self.throttle.flow(self.leader.clone())
    }

    /// Waits for the turn of a request that writes nothing.
    pub async fn read(&self) -> Permit {
        self.wait_while_overloaded().await;
        self.admit_read().await
    }

    /// `None` if this replica may not write. That is asked last, so send the write at once.
    pub async fn write(&self) -> Option<Permit> {
        self.leader.term()?;
        self.wait_while_overloaded().await;
        self.admit_write().await
    }

    pub(crate) fn is_slowed(&self) -> bool {
        self.throttle.slowdown.is_active()
    }

    /// Waits for a turn in the slowdown, if there is one. A controller does this before a reconcile
    /// and not before its requests, so that no result grows old while it waits.
    pub(crate) async fn wait_while_overloaded(&self) {
        if self.is_slowed() {
            let _turn = self.slowdown_turn.lock().await;
            self.throttle.slowdown.wait().await;
        }
    }

    /// Like [`read`](Self::read), for a caller that has had its turn in the slowdown.
    pub(crate) async fn admit_read(&self) -> Permit {
        self.admit(async {}).await
    }

    /// Like [`write`](Self::write), for a caller that has had its turn in the slowdown.
    pub(crate) async fn admit_write(&self) -> Option<Permit> {
        self.leader.term()?;
        let permit = self.admit(self.throttle.pace()).await;
        self.leader.is_leader().then_some(permit)
    }

    async fn admit(&self, pace: impl Future<Output = ()>) -> Permit {
        let own = self.slots.clone().acquire_owned().await.ok();
        let _turn = self.turn.lock().await;
        pace.await;
        Permit { _slots: [own, self.throttle.slots.clone().acquire_owned().await.ok()] }
    }
}

struct Lists {
    server: Arc<dyn ApiServer>,
    throttle: Throttle,
    flows: WeakMap<Kind, Flow>,
}

impl Lists {
    async fn in_flow<T>(
        &self,
        kind: &Kind,
        request: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        let flow =
            self.flows.get_or_insert(kind.clone(), || self.throttle.flow(LeaderState::permanent()));
        let _permit = flow.read().await;
        self.observe(request.await)
    }

    fn observe<T>(&self, response: Result<T, ApiError>) -> Result<T, ApiError> {
        response.inspect_err(|error| self.throttle.slowdown.observe(error))
    }
}

#[async_trait]
impl ApiServer for Lists {
    async fn discover(&self, kind: &Kind) -> Result<Option<Resource>, ApiError> {
        self.in_flow(kind, self.server.discover(kind)).await
    }

    async fn discover_all(&self) -> Result<Arc<Discovery>, ApiError> {
        self.in_flow(&Kind::new("v1", "APIGroupList"), self.server.discover_all()).await
    }

    async fn schema(&self, kind: &Kind) -> Result<Option<Schema>, ApiError> {
        self.in_flow(kind, self.server.schema(kind)).await
    }

    async fn list(&self, collection: &Collection, page: Page<'_>) -> Result<Bytes, ApiError> {
        self.in_flow(&collection.resource.kind, self.server.list(collection, page)).await
    }

    async fn watch(
        &self,
        collection: &Collection,
        after: &Version,
    ) -> Result<BoxStream<'static, Result<Bytes, ApiError>>, ApiError> {
        // A watch does not wait, because the list just before it has.
        self.observe(self.server.watch(collection, after).await)
    }

    async fn get(&self, resource: &Resource, key: &Key) -> Result<Bytes, ApiError> {
        self.observe(self.server.get(resource, key).await)
    }

    async fn patch(
        &self,
        resource: &Resource,
        key: &Key,
        endpoint: Endpoint,
        patch: String,
    ) -> Result<Bytes, ApiError> {
        self.observe(self.server.patch(resource, key, endpoint, patch).await)
    }

    async fn write(
        &self,
        resource: &Resource,
        key: &Key,
        write: ObjectWrite,
    ) -> Result<Bytes, ApiError> {
        self.observe(self.server.write(resource, key, write).await)
    }

    async fn wait_until_ready(&self) -> bool {
        let was_down = self.server.wait_until_ready().await;
        if was_down {
            self.throttle.slowdown.lift();
        }
        was_down
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use futures::future::join_all;

    use super::*;

    fn flows<const N: usize>(write_rate: u32, in_flight: u32) -> [Flow; N] {
        let (write_rate, in_flight) = (write_rate.try_into(), in_flight.try_into());
        let limits =
            RequestLimits { write_rate: write_rate.unwrap(), in_flight: in_flight.unwrap() };
        let throttle = Throttle::new(limits);
        std::array::from_fn(|_| throttle.flow(LeaderState::permanent()))
    }

    /// How long after the call each of `count` writes was let through.
    async fn waits(flow: &Flow, count: usize) -> Vec<Duration> {
        let start = Instant::now();
        join_all((0..count).map(|_| flow.write().map(|_| start.elapsed()))).await
    }

    #[tokio::test(start_paused = true)]
    async fn writes_keep_to_the_rate_after_a_burst_however_long_the_pause() {
        let [flow] = flows(10, 32);
        for _ in 0..2 {
            let waits = waits(&flow, 61).await;
            assert_eq!(waits.iter().filter(|wait| wait.is_zero()).count(), 11);
            assert_eq!(waits.iter().max(), Some(&Duration::from_secs(5)));
            tokio::time::advance(Duration::from_secs(3600)).await;
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_quiet_flow_waits_one_turn_behind_a_busy_one() {
        let [busy, quiet] = flows(10, 32);
        let latecomer = async {
            tokio::time::sleep(Duration::from_secs(2)).await;
            waits(&quiet, 1).await[0]
        };
        let (flood, wait) = tokio::join!(waits(&busy, 200), latecomer);
        assert!(flood[199] > Duration::from_secs(18) && wait <= Duration::from_millis(200));
    }

    #[tokio::test(start_paused = true)]
    async fn hanging_requests_fill_a_quarter_of_the_slots_for_each_flow_and_no_more_than_all() {
        let flows: [Flow; 5] = flows(1000, 8);
        let fill =
            |flow: &Flow| (0..9).filter_map(|_| flow.read().now_or_never()).collect::<Vec<_>>();
        let mut held = flows.each_ref().map(fill);
        assert_eq!(held.each_ref().map(Vec::len), [2, 2, 2, 2, 0]);
        held[0].pop();
        assert_eq!(fill(&flows[4]).len(), 1);
    }
}
