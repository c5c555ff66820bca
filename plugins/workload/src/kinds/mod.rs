//! The merge for each kind, and the fields that it reads.

pub(crate) mod cron_job;
pub(crate) mod custom;
pub(crate) mod custom_condition;
pub(crate) mod deployment;
pub(crate) mod job;
mod network;
mod phase;
mod replicas;
mod scalar;

use serde_json::Value;
use tributary_sdk::Result;

use crate::copy::MemberCopy;
use crate::counters::Counter;
use crate::fleet::Fleet;
use crate::summary::Summary;

/// One of Kubernetes' own kinds.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    counters: &'static [Counter],
    /// What it reads besides the counters.
    reads: &'static [&'static str],
    /// Is given the counters.
    summarize: fn(&[MemberCopy], &[Counter]) -> Summary,
    /// Is given the counters. `None` leaves the parent as it is.
    status: fn(&Fleet, &[Counter]) -> Option<Value>,
}

impl Kind {
    pub(crate) fn of(api_version: &str, kind: &str) -> Option<Self> {
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        Some(match (group, kind) {
            ("", "PersistentVolume") => phase::VOLUME,
            ("", "PersistentVolumeClaim") => phase::CLAIM,
            ("", "Pod") => phase::POD,
            ("", "Service") => network::SERVICE,
            ("apps", "DaemonSet") => replicas::DAEMON_SET,
            ("apps", "Deployment") => deployment::DEPLOYMENT,
            ("apps", "ReplicaSet") => replicas::REPLICA_SET,
            ("apps", "StatefulSet") => replicas::STATEFUL_SET,
            ("autoscaling", "HorizontalPodAutoscaler") => replicas::AUTOSCALER,
            ("batch", "CronJob") => cron_job::CRON_JOB,
            ("batch", "Job") => job::JOB,
            ("networking.k8s.io", "Ingress") => network::INGRESS,
            ("policy", "PodDisruptionBudget") => replicas::DISRUPTION_BUDGET,
            _ => return None,
        })
    }

    pub(crate) fn of_object(object: &Value) -> Option<Self> {
        Self::of(object["apiVersion"].as_str()?, object["kind"].as_str()?)
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = String> {
        let counters = self.counters.iter().map(|counter| format!("/status/{}", counter.name));
        counters.chain(self.reads.iter().map(|&pointer| pointer.into()))
    }

    pub(crate) fn summarize(&self, parent: &Value, copies: &[MemberCopy]) -> Result<Summary> {
        let kind = &parent["kind"];
        if let Some(other) = copies.iter().find(|copy| copy.object["kind"] != *kind) {
            let (cluster, other) = (other.cluster, &other.object["kind"]);
            return Err(format!("a {other} in cluster {cluster} is no copy of a {kind}").into());
        }
        Ok((self.summarize)(copies, self.counters))
    }

    pub(crate) fn status(&self, fleet: &Fleet) -> Option<Value> {
        (self.status)(fleet, self.counters)
    }
}

/// Keeps a field of the parent's that the server does not let go.
fn carry_over(status: &mut Value, fleet: &Fleet, name: &str) {
    if let Some(value) = fleet.previous().get(name).filter(|value| !value.is_null()) {
        status[name] = value.clone();
    }
}
