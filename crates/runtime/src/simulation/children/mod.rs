//! What the schedules for a Controller have beyond those for an Aggregation.
//!
//! The Controller has a [`policy`], and its [`plugin`] returns the [`outcome`] that a parent's spec
//! and sources call for. The model takes each [`request`] for a child in [`writes`], which keeps the
//! [`managed_fields`]. Meanwhile others make [`changes`], and a [`garbage_collector`] runs.
//!
//! [`request_checks`] verifies each request as it is sent, against the plugin's last [`call`].
//! [`write_checks`] verifies it as it lands, and [`rest_checks`] the final children and statuses.

mod call;
mod changes;
pub(super) mod garbage_collector;
mod managed_fields;
mod outcome;
pub(super) mod plugin;
pub(super) mod policy;
pub(super) mod request;
pub(super) mod request_checks;
pub(super) mod rest_checks;
mod write_checks;
pub(super) mod writes;
