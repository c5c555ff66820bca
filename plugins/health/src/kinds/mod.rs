//! How each kind of object is judged.

mod autoscaler;
mod batch;
mod network;
mod node;
mod pod;
mod storage;
mod workloads;

use serde::Deserialize;
use serde::de::IgnoredAny;
use tributary_sdk::{Object, Result};

pub(crate) use self::storage::unused_claim_of;
use crate::conventions::Resource;
use crate::rules::Rule;
use crate::statusless;
use crate::verdict::{self, Verdict};

/// What judges one kind.
pub(crate) enum Judge {
    Builtin(Builtin),
    Rule(&'static Rule),
}

/// The code for a kind of Kubernetes' own that needs more than a [`Rule`] can say, or whose status
/// is too large or too busy to be cached whole.
pub(crate) struct Builtin {
    /// Lists of pointers, which together cover all that `judge` reads.
    fields: &'static [&'static [&'static str]],
    judge: for<'a> fn(Child<'a>) -> Result<Verdict<'a>>,
}

const EXISTS: Builtin = Builtin { fields: &[], judge: |_| Ok(Verdict::HEALTHY) };

impl Judge {
    pub(crate) fn of(group: &str, kind: &str) -> Self {
        Self::Builtin(match (group, kind) {
            ("apps", "Deployment") => workloads::DEPLOYMENT,
            ("apps", "StatefulSet") => workloads::STATEFUL_SET,
            ("apps", "DaemonSet") => workloads::DAEMON_SET,
            ("apps", "ReplicaSet") | ("", "ReplicationController") => workloads::REPLICA_SET,
            ("", "Pod") => pod::POD,
            ("", "Node") => node::NODE,
            ("", "Service") => network::SERVICE,
            ("networking.k8s.io", "Ingress") => network::INGRESS,
            ("batch", "Job") => batch::JOB,
            ("batch", "CronJob") => batch::CRON_JOB,
            ("", "PersistentVolumeClaim") => storage::CLAIM,
            ("storage.k8s.io", "StorageClass") => storage::STORAGE_CLASS,
            ("autoscaling", "HorizontalPodAutoscaler") => autoscaler::AUTOSCALER,
            _ if statusless::is_built_in(group, kind) => EXISTS,
            _ => return Self::Rule(Rule::of(group, kind)),
        })
    }

    /// The pointers to everything that [`Self::verdict`] reads.
    pub(crate) fn fields(&self) -> Vec<&'static str> {
        match self {
            Self::Builtin(builtin) => builtin.fields.concat(),
            Self::Rule(rule) => rule.fields(),
        }
    }

    /// Whether existing is all that is asked of an object.
    pub(crate) fn is_statusless(&self) -> bool {
        match self {
            Self::Builtin(builtin) => builtin.fields.is_empty(),
            Self::Rule(rule) => rule.is_statusless,
        }
    }

    pub(crate) fn verdict<'a>(
        &self,
        child: Child<'a>,
        is_statusless: impl FnOnce() -> bool,
    ) -> Result<Verdict<'a>> {
        match self {
            Self::Builtin(builtin) => (builtin.judge)(child),
            Self::Rule(rule) => {
                let object = child.object.parse()?;
                Ok(rule.verdict(&Resource::new(&object), is_statusless()))
            }
        }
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

    fn annotations<Annotations: Default + Deserialize<'a>>(self) -> Result<Annotations> {
        #[derive(Deserialize)]
        struct Annotated<Annotations> {
            metadata: Metadata<Annotations>,
        }
        #[derive(Deserialize)]
        struct Metadata<Annotations> {
            annotations: Option<Annotations>,
        }

        let Annotated { metadata } = self.object.parse()?;
        Ok(metadata.annotations.unwrap_or_default())
    }

    fn lag(self, observed: impl IntoIterator<Item = Option<i64>>) -> Option<Verdict<'a>> {
        verdict::lag(self.generation, observed)
    }
}

/// Each condition without its times, which change when nothing else does.
const CONDITIONS: &[&str] = &[
    "/status/conditions/*/type",
    "/status/conditions/*/status",
    "/status/conditions/*/reason",
    "/status/conditions/*/message",
    "/status/conditions/*/observedGeneration",
];

const OBSERVED_GENERATION: &[&str] = &["/status/observedGeneration"];
