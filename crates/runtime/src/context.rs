//! All that a controller needs from outside.

use std::sync::Arc;

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;
use tributary_cache::BlockingPool;
use tributary_client::ApiServer;

use crate::events::EventSender;
use crate::metrics::ControllerMetrics;
use crate::throttle::Flow;

/// The surroundings of the controllers of one Aggregation, or of one namespace's Rollups.
///
/// The runtime reaches the network, threads and the wall clock only through this. So the operator,
/// a dry run and the simulation all run the same code.
#[derive(Clone)]
pub struct Context {
    /// The name of the Aggregation or the Controller, or `None` for Rollups.
    pub aggregation: Option<String>,
    /// Where the parents are written.
    pub server: Arc<dyn ApiServer>,
    /// Where plugins run.
    pub pool: Arc<dyn BlockingPool>,
    /// The time that plugins and conditions get.
    pub clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    /// Takes the failures and warnings. Without it, they are not logged either.
    pub events: Option<EventSender>,
    /// Every request waits its turn here.
    pub flow: Arc<Flow>,
    /// What is counted and timed.
    pub metrics: Arc<ControllerMetrics>,
    /// Ends the reconciles at once, even while the controller's owner is busy.
    pub shutdown: CancellationToken,
}
