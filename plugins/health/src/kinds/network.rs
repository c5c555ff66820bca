//! Services and Ingresses, which wait for a load balancer's address.

use serde::Deserialize;
use serde::de::IgnoredAny;
use tributary_sdk::Result;

use super::{Child, Rule, waiting};
use crate::verdict::Verdict;

const ADDRESSES: &[&str] = &["/status/loadBalancer/ingress"];

pub(super) const SERVICE: Rule = Rule { fields: &[ADDRESSES, &["/spec/type"]], judge: service };
pub(super) const INGRESS: Rule = Rule { fields: &[ADDRESSES], judge: ingress };

#[derive(Default, Deserialize)]
struct Spec {
    r#type: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    load_balancer: Option<LoadBalancer>,
}

#[derive(Deserialize)]
struct LoadBalancer {
    ingress: Option<Vec<IgnoredAny>>,
}

fn service(child: Child<'_>) -> Result<Verdict<'_>> {
    let (spec, status): (Spec, Status) = child.parts()?;
    let is_balanced = spec.r#type.as_deref() == Some("LoadBalancer");
    Ok(if is_balanced { addressed(status) } else { Verdict::HEALTHY })
}

fn ingress(child: Child<'_>) -> Result<Verdict<'_>> {
    child.status().map(addressed)
}

fn addressed<'a>(status: Status) -> Verdict<'a> {
    match status.load_balancer.and_then(|balancer| balancer.ingress) {
        Some(addresses) if !addresses.is_empty() => Verdict::HEALTHY,
        _ => waiting("the load balancer has no address yet"),
    }
}
