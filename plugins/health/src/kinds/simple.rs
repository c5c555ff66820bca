//! Kinds that one phase or one condition decides.

use std::borrow::Cow;

use serde::Deserialize;
use tributary_sdk::{Conditions, Result};

use super::{CONDITIONS, Child, NO_STATUS, Rule, waiting};
use crate::verdict::{Level, Verdict};

pub(super) const EXISTS: Rule = Rule { fields: &[], judge: |_| Ok(Verdict::HEALTHY) };
pub(super) const JOB: Rule = Rule { fields: &[CONDITIONS], judge: job };
pub(super) const CLAIM: Rule = Rule { fields: &[&["/status/phase"]], judge: claim };
pub(super) const API_SERVICE: Rule = Rule { fields: &[CONDITIONS], judge: api_service };

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status<'a> {
    #[serde(borrow)]
    phase: Cow<'a, str>,
    #[serde(borrow)]
    conditions: Conditions<'a>,
}

fn job(child: Child<'_>) -> Result<Verdict<'_>> {
    let Status { conditions, .. } = child.status()?;
    let holding = |type_| conditions.get(type_).filter(|condition| condition.is_true());
    Ok(holding("Failed")
        .map(|failed| Level::Degraded.citing(failed))
        .or_else(|| holding("Complete").map(|_| Verdict::HEALTHY))
        .or_else(|| holding("Suspended").map(|suspended| Level::Suspended.citing(suspended)))
        .unwrap_or_else(|| waiting("not finished yet")))
}

fn claim(child: Child<'_>) -> Result<Verdict<'_>> {
    let Status { phase, .. } = child.status()?;
    Ok(match &*phase {
        "Bound" => Verdict::HEALTHY,
        "Pending" => waiting("not bound to a volume yet"),
        "Lost" => Level::Degraded.because("its volume is lost"),
        "" => Level::Unknown.because(NO_STATUS),
        phase => Level::Unknown.because(format!("the phase is {phase}")),
    })
}

fn api_service(child: Child<'_>) -> Result<Verdict<'_>> {
    let Status { conditions, .. } = child.status()?;
    Ok(match conditions.get("Available") {
        Some(available) if available.is_true() => Verdict::HEALTHY,
        Some(available) => Level::Progressing.citing(available),
        None => waiting(NO_STATUS),
    })
}
