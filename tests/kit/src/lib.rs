//! A throwaway Kubernetes control plane, and what tests and `cargo xtask` need around it.
//!
//! [`tools`] finds or installs etcd, kube-apiserver and a Rust toolchain for wasm. A
//! [`ControlPlane`] runs the two servers on loopback, and [`lease`] shares a few of them between a
//! suite's tests. A test builds its plugins with [`component`], starts an [`Operator`], changes
//! objects through the [`Client`], and waits for the outcome with [`wait_for`]. A [`proxy`] injects
//! faults between the operator and the server. Every call blocks. Every process and temporary
//! folder is cleaned up when its owner ends, even if the owner is killed. This crate is not offered
//! as an API.
//!
//! ```no_run
//! use serde_json::json;
//! use tributary_testkit::{Operator, lease, wait_for_value};
//!
//! # fn main() -> anyhow::Result<()> {
//! # let (binary, manifests) = (std::path::Path::new("tributary"), "");
//! let plane = lease();
//! Operator::install_crds(binary, plane.client())?;
//! let _operator = Operator::command(binary, &plane.kubeconfig(), plane.name()).start()?;
//! plane.client().apply_yaml(manifests)?;
//!
//! let apps = plane.client().resource("demo.tributary.dev/v1", "App", plane.name());
//! wait_for_value("the App's health", json!("Healthy"), || {
//!     Ok(apps.get("shop")?["status"]["health"].clone())
//! });
//! # Ok(())
//! # }
//! ```

pub mod cargo;
mod certificate;
mod client;
mod component;
mod control_plane;
mod controller_manager;
mod credentials;
mod crypto;
mod daemon;
mod etcd;
mod helm;
mod kubectl;
mod member;
mod memory;
mod metrics;
mod monitor;
mod operator;
mod pod;
mod pool;
mod process;
mod project;
mod prometheus;
pub mod proxy;
mod registry;
pub mod scripted_http;
mod scripted_prometheus;
mod service_account;
pub mod tools;
mod tunnel;
mod wait;
mod web;
mod webhook;

pub use certificate::Certificate;
pub use client::{Client, Error, Resource, parse_yaml};
pub use component::{build_component, component, try_component};
pub use control_plane::{Backup, ControlPlane};
pub use daemon::Daemon;
pub use etcd::Etcd;
pub use helm::Helm;
pub use kubectl::Kubectl;
pub use member::Member;
pub use memory::Memory;
pub use metrics::Metrics;
pub use monitor::{Monitor, Scrape};
pub use operator::{Operator, OperatorCommand};
pub use pod::Pod;
pub use pool::{Lease, lease};
pub use project::Project;
pub use prometheus::Prometheus;
pub use registry::{Login, Registry};
pub use scripted_prometheus::{Query, Reply, ScriptedPrometheus};
pub use service_account::ServiceAccount;
pub use tunnel::{Tunnel, TunnelRequest};
pub use wait::{try_wait_for, wait_for, wait_for_value};
pub use webhook::{Admit, mutating_webhook};
