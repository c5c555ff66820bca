//! Computes what a Controller does about each of a parent's children.
//!
//! Each object of a declared kind is cached as a [`record`], which the [`stores`] hold. The plugin's
//! output is validated into [`wanted`] and held children. The [`planner`] compares the two, with the
//! help of [`managed_fields`], and [`deletions`] takes back each deletion that is in doubt. The result
//! is a [`plan`], from which come the [`status`] and each [`request`]. [`reconcile`] joins the steps.

mod deletions;
mod managed_fields;
mod memo;
mod plan;
mod planner;
mod reconcile;
mod record;
mod request;
mod secret;
mod status;
mod stores;
mod wanted;

pub(crate) use memo::Memo;
pub use plan::{ChildPlan, Existing, PlannedChild, Step};
pub use record::APPLIED;
pub(crate) use record::{HEALTH, RecordTransform};
pub use secret::{GENERATE, is_secret};
pub use stores::ChildStores;
pub use wanted::Wanted;
