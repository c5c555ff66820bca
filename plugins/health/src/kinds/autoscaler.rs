//! HorizontalPodAutoscalers, which are healthy while they are able to scale.

use serde::Deserialize;
use tributary_sdk::{Condition, Conditions, Result};

use super::{CONDITIONS, Child, OBSERVED_GENERATION, Rule, waiting};
use crate::verdict::{Level, Verdict};

/// `autoscaling/v1` has no field for conditions, and carries them as JSON in an annotation.
pub(super) const V1: Rule = Rule {
    fields: &[
        OBSERVED_GENERATION,
        &["/metadata/annotations/autoscaling.alpha.kubernetes.io~1conditions"],
    ],
    judge: v1,
};

pub(super) const V2: Rule = Rule { fields: &[OBSERVED_GENERATION, CONDITIONS], judge: v2 };

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status<'a> {
    observed_generation: Option<i64>,
    #[serde(borrow)]
    conditions: Conditions<'a>,
}

#[derive(Deserialize)]
struct Annotated {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    annotations: Option<Annotations>,
}

#[derive(Deserialize)]
struct Annotations {
    #[serde(rename = "autoscaling.alpha.kubernetes.io/conditions")]
    conditions: Option<String>,
}

fn v1(child: Child<'_>) -> Result<Verdict<'_>> {
    let Status { observed_generation, .. } = child.status()?;
    let Annotated { metadata } = child.object.parse()?;
    let json = metadata.annotations.and_then(|annotations| annotations.conditions);
    let conditions = serde_json::from_str(json.as_deref().unwrap_or("[]"))
        .map_err(|error| format!("the conditions annotation: {error}"))?;
    let Verdict { status, message } = judge(child, &Status { observed_generation, conditions });
    Ok(status.because(message.into_owned()))
}

fn v2(child: Child<'_>) -> Result<Verdict<'_>> {
    Ok(judge(child, &child.status()?))
}

/// The first condition that says anything decides, as it does in Argo CD.
fn judge<'a>(child: Child<'a>, status: &Status<'a>) -> Verdict<'a> {
    let mut conditions = status.conditions.iter();
    let (observed_by_condition, verdict) =
        conditions.find_map(|it| Some((it.observed_generation, meaning(it)?))).unzip();
    child
        .lag([status.observed_generation, observed_by_condition.flatten()])
        .or(verdict)
        .unwrap_or_else(|| waiting("not able to scale yet"))
}

fn meaning<'a>(condition: &Condition<'a>) -> Option<Verdict<'a>> {
    match (&*condition.type_, &*condition.reason) {
        ("AbleToScale", "FailedGetScale" | "FailedUpdateScale")
        | ("ScalingActive", "FailedGetResourceMetric" | "InvalidSelector") => {
            Some(Level::Degraded.citing(condition))
        }
        ("AbleToScale" | "ScalingLimited", _) if condition.is_true() => Some(Verdict::HEALTHY),
        _ => None,
    }
}
