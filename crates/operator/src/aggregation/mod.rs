//! Puts each Aggregation to work, and replaces that work when its spec or its plugins change.

mod claims;
mod controller;
mod status;
mod work;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tributary_cache::Cluster;
use tributary_engine::Builtins;

pub(crate) use self::claims::Claims;
use self::controller::Controller;
use crate::board::Board;
use crate::member::Membership;
use crate::plugin::Offer;
use crate::prometheus::Endpoints;
use crate::resources::Resources;
use crate::runner::Surroundings;

/// What the tasks of all Aggregations share.
pub(crate) struct Aggregations {
    pub(crate) resources: Resources,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) builtins: Builtins,
    pub(crate) offers: Board<Offer>,
    pub(crate) members: Board<Membership>,
    pub(crate) claims: Claims,
    pub(crate) endpoints: Endpoints,
    pub(crate) surroundings: Surroundings,
}

impl Aggregations {
    pub(crate) async fn run(self: Arc<Self>, stop: &CancellationToken) {
        let start = |signal| Controller::new(self.clone(), signal).run();
        self.resources.supervise(stop, |entries| self.claims.survey(entries), start).await;
    }
}
