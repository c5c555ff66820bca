//! Services and Ingresses.
//!
//! A stale member keeps its addresses: its load balancer outlives its API server, and DNS records
//! are made from them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Kind;
use crate::copy::MemberCopy;
use crate::counters::Counter;
use crate::summary::Summary;

pub(super) const SERVICE: Kind = Kind {
    counters: &[],
    reads: &["/spec/type", "/status/loadBalancer/ingress"],
    summarize,
    // The server refuses addresses on a Service of any other type.
    status: |fleet, _| match fleet.parent["spec"]["type"].as_str() {
        Some("LoadBalancer") => Some(join(&fleet.copies)),
        _ => Some(join(&Summary::default())),
    },
};

pub(super) const INGRESS: Kind = Kind {
    counters: &[],
    reads: &["/status/loadBalancer/ingress"],
    summarize,
    status: |fleet, _| Some(join(&fleet.copies)),
};

fn summarize(copies: &[MemberCopy], _: &[Counter]) -> Summary {
    let mut summary = Summary::default();
    for copy in copies {
        if let Some(listed) = copy.status()["loadBalancer"]["ingress"].as_array() {
            summary.addresses.push(copy.cluster, listed.clone());
        }
    }
    summary.addresses.dedup();
    summary
}

fn join(copies: &Summary) -> Value {
    let mut addresses = BTreeMap::new();
    for entry in copies.addresses.values().flatten() {
        let address = ["hostname", "ip"].map(|key| entry[key].as_str().unwrap_or_default());
        if address != ["", ""] {
            add_ports(addresses.entry(address).or_insert_with(|| entry.clone()), entry);
        }
    }
    if addresses.is_empty() {
        json!({"loadBalancer": {}})
    } else {
        json!({"loadBalancer": {"ingress": addresses.into_values().collect::<Vec<_>>()}})
    }
}

fn add_ports(kept: &mut Value, other: &Value) {
    let mut ports = kept["ports"].as_array().cloned().unwrap_or_default();
    for port in other["ports"].as_array().into_iter().flatten() {
        if !ports.contains(port) {
            ports.push(port.clone());
        }
    }
    if !ports.is_empty() {
        kept["ports"] = ports.into();
    }
}
