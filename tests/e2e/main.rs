//! Tests of the `tributary` binary from outside, as its users meet it.
//!
//! A test of `serve` leases a real control plane, changes objects and waits for their statuses.
//! Whatever needs no server goes through `eval`. Most tests use the probe in `tests/plugins`, which
//! reports what it was shown and logs each call.

mod cel;
mod chart;
mod controllers;
mod docs;
mod eval;
mod explain;
mod hazards;
mod health_rules;
mod inventories;
mod languages;
mod leaving;
mod live;
mod lua;
mod members;
mod network;
mod one_reconcile;
mod operations;
mod plugin;
mod progress;
mod prometheus;
mod rbac;
mod registry;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod release;
mod risks;
mod rollups;
mod sandbox;
mod serve;
mod shapes;
mod signals;
mod status;
mod support;
mod verdicts;
