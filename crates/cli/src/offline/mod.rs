//! Clusters that are made of documents, and served from memory.
//!
//! The kinds that specs name are fetched ahead. Those of dynamic sources and Rollups are listed as
//! the reconciler asks for them, through a [`dynamic_server`].

mod cluster;
mod controllers;
mod discovery;
mod dynamic_server;
mod dynamic_sources;
mod kind_server;
mod members;
mod object;
mod rollup;
mod snapshot;

pub(crate) use self::cluster::OfflineCluster;
pub(crate) use self::discovery::discover;
pub(crate) use self::dynamic_sources::{Remarks, describe_skipped, list_dynamic_sources};
pub(crate) use self::members::{Members, check_member_name};
pub(crate) use self::object::Object;
pub(crate) use self::rollup::RollupSnapshot;
pub(crate) use self::snapshot::Snapshot;
