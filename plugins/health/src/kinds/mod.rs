//! The rule for each kind of object.

mod autoscaler;
mod conventions;
mod network;
mod pod;
mod simple;
mod workloads;

use serde::Deserialize;
use serde::de::IgnoredAny;
use tributary_sdk::{Object, Result};

use crate::statusless::{self, Statusless};
use crate::verdict::{Level, Verdict};

/// How one kind is judged.
pub(crate) struct Rule {
    /// Lists of pointers, which together cover all that `judge` reads.
    pub(crate) fields: &'static [&'static [&'static str]],
    pub(crate) judge: for<'a> fn(Child<'a>) -> Result<Verdict<'a>>,
}

pub(crate) fn rule(api_version: &str, kind: &str, statusless: &Statusless) -> Rule {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    match (group, kind) {
        ("apps", "Deployment") => workloads::DEPLOYMENT,
        ("apps", "StatefulSet") => workloads::STATEFUL_SET,
        ("apps", "DaemonSet") => workloads::DAEMON_SET,
        ("apps", "ReplicaSet") => workloads::REPLICA_SET,
        ("", "Pod") => pod::POD,
        ("", "Service") => network::SERVICE,
        ("networking.k8s.io", "Ingress") => network::INGRESS,
        ("batch", "Job") => simple::JOB,
        ("", "PersistentVolumeClaim") => simple::CLAIM,
        ("apiregistration.k8s.io", "APIService") => simple::API_SERVICE,
        ("autoscaling", "HorizontalPodAutoscaler") if version == "v1" => autoscaler::V1,
        ("autoscaling", "HorizontalPodAutoscaler") => autoscaler::V2,
        ("", "Node") => conventions::READY_EXPECTED,
        _ if statusless::is_built_in(group, kind) => simple::EXISTS,
        _ if statusless.lists(group, kind) => conventions::NOTHING_EXPECTED,
        _ => conventions::STATUS_EXPECTED,
    }
}

/// A raw object that is not being deleted.
#[derive(Clone, Copy)]
pub(crate) struct Child<'a> {
    pub(crate) object: Object<'a>,
    pub(crate) generation: Option<i64>,
}

impl<'a> Child<'a> {
    /// The spec and the status. Each has its default value if it is absent or null.
    fn parts<Spec, Status>(self) -> Result<(Spec, Status)>
    where
        Spec: Default + Deserialize<'a>,
        Status: Default + Deserialize<'a>,
    {
        #[derive(Deserialize)]
        struct Parts<Spec, Status> {
            spec: Option<Spec>,
            status: Option<Status>,
        }

        let Parts { spec, status } = self.object.parse()?;
        Ok((spec.unwrap_or_default(), status.unwrap_or_default()))
    }

    fn status<Status: Default + Deserialize<'a>>(self) -> Result<Status> {
        self.parts().map(|(IgnoredAny, status)| status)
    }

    /// Progressing, if any of the `observed` generations is older than the object's own.
    fn lag(self, observed: impl IntoIterator<Item = Option<i64>>) -> Option<Verdict<'a>> {
        let generation = self.generation?;
        let is_behind = observed.into_iter().flatten().any(|observed| observed < generation);
        is_behind.then(|| waiting(format!("generation {generation} has not been observed yet")))
    }
}

fn waiting<'a>(message: impl Into<std::borrow::Cow<'a, str>>) -> Verdict<'a> {
    Level::Progressing.because(message)
}

const NO_STATUS: &str = "no status yet";

/// Each condition without its times, which change when nothing else does.
const CONDITIONS: &[&str] = &[
    "/status/conditions/*/type",
    "/status/conditions/*/status",
    "/status/conditions/*/reason",
    "/status/conditions/*/message",
    "/status/conditions/*/observedGeneration",
];

const OBSERVED_GENERATION: &[&str] = &["/status/observedGeneration"];
