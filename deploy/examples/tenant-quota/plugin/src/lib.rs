//! Sums what a Tenant's ResourceQuotas have used, and compares that with its budget.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;
use tributary_sdk::ConditionStatus::{False, True, Unknown};
use tributary_sdk::{Aggregate, Condition, Input, Needs, Output, Quantity, Result, Subject, log};

#[derive(Deserialize)]
struct TenantQuota;

type Resources = BTreeMap<String, Quantity>;

#[derive(Deserialize)]
struct Tenant {
    metadata: Metadata,
    spec: TenantSpec,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
}

#[derive(Deserialize)]
struct TenantSpec {
    #[serde(default)]
    budget: Resources,
}

#[derive(Deserialize)]
struct Quota {
    status: Option<QuotaStatus>,
}

#[derive(Deserialize)]
struct QuotaStatus {
    #[serde(default)]
    used: Resources,
}

impl Aggregate for TenantQuota {
    fn check(&self, subject: &Subject) -> Result<Needs> {
        Ok(match subject.source.as_deref() {
            None => Needs::fields(["/spec/budget"]),
            Some("quotas") => Needs::fields(["/status/used"]),
            Some(_) => Needs::identity(),
        })
    }

    fn aggregate(&self, input: &Input) -> Result<Output> {
        let Tenant { metadata, spec } = input.parent()?;
        log::debug(format!("summing {}", metadata.name));

        let mut used = Resources::new();
        let quotas = input.children_of::<Quota>("quotas")?.into_iter();
        for (resource, amount) in quotas.filter_map(|quota| quota.status).flat_map(|s| s.used) {
            let total = used.entry(resource).or_default();
            *total = total.checked_add(amount)?;
        }

        let excess = |(resource, limit): (&String, &Quantity)| {
            let total = used.get(resource).filter(|total| *total > limit)?;
            Some(format!("{resource} is at {total} of {limit}"))
        };
        let excesses: Vec<_> = spec.budget.iter().filter_map(excess).collect();
        let uncounted = spec.budget.keys().find(|resource| !used.contains_key(*resource));
        let (status, reason, message) = match (&*excesses, uncounted) {
            ([], None) => (True, "WithinBudget", "nothing is exceeded".into()),
            ([], Some(resource)) => (Unknown, "NotCounted", format!("no quota counts {resource}")),
            _ => (False, "OverBudget", excesses.join("; ")),
        };
        let within = Condition::new("WithinBudget", status, reason).with_message(message);
        Output::status(&json!({"used": used, "conditions": [within]}))
    }
}

tributary_sdk::export_aggregate!(TenantQuota);

#[cfg(test)]
mod tests;
