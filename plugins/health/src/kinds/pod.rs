//! Pods, by their phase and their containers.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use tributary_sdk::{Conditions, Result};

use super::{Child, NO_STATUS, OBSERVED_GENERATION, Rule, waiting};
use crate::verdict::{Level, Verdict};

pub(super) const POD: Rule = Rule {
    fields: &[
        OBSERVED_GENERATION,
        &[
            "/spec/restartPolicy",
            "/status/phase",
            "/status/message",
            "/status/conditions/*/type",
            "/status/conditions/*/status",
            "/status/conditions/*/reason",
            "/status/conditions/*/observedGeneration",
            "/status/containerStatuses/*/name",
            "/status/containerStatuses/*/state/waiting/reason",
            "/status/containerStatuses/*/state/terminated/reason",
            "/status/containerStatuses/*/state/terminated/exitCode",
            "/status/containerStatuses/*/lastState/terminated/exitCode",
            "/status/initContainerStatuses/*/name",
            "/status/initContainerStatuses/*/state/waiting/reason",
            "/status/initContainerStatuses/*/state/terminated/reason",
            "/status/initContainerStatuses/*/state/terminated/exitCode",
        ],
    ],
    judge: pod,
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec<'a> {
    #[serde(borrow)]
    restart_policy: Cow<'a, str>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status<'a> {
    observed_generation: Option<i64>,
    #[serde(borrow)]
    phase: Cow<'a, str>,
    #[serde(borrow)]
    message: Cow<'a, str>,
    #[serde(borrow)]
    conditions: Conditions<'a>,
    #[serde(borrow)]
    container_statuses: Option<Vec<Container<'a>>>,
    #[serde(borrow)]
    init_container_statuses: Option<Vec<Container<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    state: State,
    last_state: LastState,
}

#[derive(Default, Deserialize)]
struct State {
    waiting: Option<Cause>,
    terminated: Option<Cause>,
}

#[derive(Default, Deserialize)]
struct LastState {
    terminated: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Cause {
    reason: String,
    exit_code: i32,
}

fn pod(child: Child<'_>) -> Result<Verdict<'_>> {
    let (spec, status): (Spec, Status) = child.parts()?;
    let ready = status.conditions.get("Ready");
    let observed = [status.observed_generation, ready.and_then(|ready| ready.observed_generation)];
    // Nothing observes a finished Pod again, so it would lag for ever.
    let is_finished = matches!(&*status.phase, "Succeeded" | "Failed");
    if !is_finished && let Some(lag) = child.lag(observed) {
        return Ok(lag);
    }

    // A Pod that runs to completion is not judged until it has: it may get past an error.
    let is_service = matches!(&*spec.restart_policy, "Always" | "");
    let containers = || status.container_statuses.iter().flatten();
    if is_service && let Some(message) = containers().find_map(Container::obstacle) {
        return Ok(Level::Degraded.because(message));
    }

    let explained = |level: Level, otherwise: Cow<'static, str>| {
        level.because(if status.message.is_empty() { otherwise } else { status.message.clone() })
    };
    let mut all = status.init_container_statuses.iter().flatten().chain(containers());
    Ok(match &*status.phase {
        "Succeeded" => Verdict::HEALTHY,
        "Pending" => {
            let cause = all.find_map(Container::obstacle).or_else(|| unscheduled(&status));
            explained(Level::Progressing, cause.map_or("pending".into(), Cow::Owned))
        }
        "Failed" => explained(
            Level::Degraded,
            all.find_map(Container::failure).map_or("failed".into(), Cow::Owned),
        ),
        "Running" if !is_service => waiting("running to completion"),
        "Running" if status.conditions.is_true("Ready") => Verdict::HEALTHY,
        "Running" => match containers().find(|container| container.last_state.terminated.is_some())
        {
            Some(Container { name, .. }) => {
                Level::Degraded.because(format!("not ready since container {name} restarted"))
            }
            None => waiting("running, but not ready"),
        },
        "" => Level::Unknown.because(NO_STATUS),
        phase => explained(Level::Unknown, format!("the phase is {phase}").into()),
    })
}

/// The scheduler's reason. Its message counts nodes, and would wake the parent as they come and go.
fn unscheduled(status: &Status) -> Option<String> {
    let scheduled = status.conditions.get("PodScheduled")?;
    (!scheduled.is_true() && !scheduled.reason.is_empty())
        .then(|| format!("not scheduled: {}", scheduled.reason))
}

impl Container<'_> {
    /// Why it cannot start, such as `ErrImagePull`, `CreateContainerError` or `CrashLoopBackOff`.
    fn obstacle(&self) -> Option<String> {
        let reason = &self.state.waiting.as_ref()?.reason;
        (reason.starts_with("Err") || reason.ends_with("Error") || reason.ends_with("BackOff"))
            .then(|| format!("container {} is in {reason}", self.name))
    }

    /// How it ended, if badly.
    fn failure(&self) -> Option<String> {
        match self.state.terminated.as_ref()? {
            Cause { reason, .. } if reason == "OOMKilled" => {
                Some(format!("container {} was OOMKilled", self.name))
            }
            Cause { exit_code: 0, .. } => None,
            Cause { exit_code, .. } => {
                Some(format!("container {} exited with code {exit_code}", self.name))
            }
        }
    }
}
