//! What running in production takes: replicas, shards, limits, probes, metrics and logs.

mod containment;
mod leadership;
mod limits;
mod metrics;
pub(crate) mod replica;
mod shards;
