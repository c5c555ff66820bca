//! Runs the Rollups.
//!
//! All of them share one set of caches, which the [`manager`] opens with the first Rollup. Each
//! namespace is a [`tenant`] with a controller, threads and requests of its own, so that none can
//! delay another. Its [`access`] asks the API server, through [`reviews`], what each Rollup may see.

mod access;
mod context;
mod manager;
mod reviews;
mod tenant;

pub(crate) use self::context::RollupContext;
pub use self::context::RollupOptions;
pub(crate) use self::manager::run;
