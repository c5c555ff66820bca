//! The Prometheus endpoints that `--live` asks.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, anyhow};
use k8s_openapi::api::core::v1::Secret;
use serde::Deserialize;
use tokio::runtime::Runtime;
use tributary_engine::EndpointRules;
use tributary_operator::Prometheus;
use tributary_sandbox::Answer;

use super::definitions::Aggregation;
use crate::BadInput;
use crate::input::Document;

const TIMEOUT: Duration = Duration::from_secs(30);

/// Every declared endpoint, with the answers that it has given.
pub(super) struct Endpoints {
    by_rules: HashMap<EndpointRules, (Prometheus, HashMap<String, Answer>)>,
    runtime: Runtime,
}

impl Endpoints {
    /// Reads the Secrets. The `cluster` is looked for only if the input lacks one.
    pub(super) fn new(
        aggregations: &[Aggregation],
        documents: &[Document],
        cluster: impl AsyncFn() -> Result<kube::Config, BadInput>,
    ) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut by_rules = HashMap::new();
        for rules in aggregations.iter().flat_map(|it| it.plan.rules().prometheus.values()) {
            if !by_rules.contains_key(rules) {
                let endpoint = runtime.block_on(connect(rules, documents, &cluster))?;
                by_rules.insert(rules.clone(), (endpoint, HashMap::new()));
            }
        }
        Ok(Self { by_rules, runtime })
    }

    /// Waits for the answer, which is never `Pending`.
    pub(super) fn evaluate(&mut self, rules: &EndpointRules, expression: &str) -> Answer {
        let Some((endpoint, given)) = self.by_rules.get_mut(rules) else {
            return Answer::Failed("no Aggregation declares this endpoint".into());
        };
        let ask = || self.runtime.block_on(endpoint.evaluate(expression));
        given.entry(expression.to_owned()).or_insert_with(ask).clone()
    }
}

async fn connect(
    rules: &EndpointRules,
    documents: &[Document],
    cluster: impl AsyncFn() -> Result<kube::Config, BadInput>,
) -> anyhow::Result<Prometheus> {
    let Some(name) = rules.secret.as_deref() else {
        let endpoint = Prometheus::new(rules, None, TIMEOUT);
        return endpoint.map_err(|cause| anyhow!("{}: {cause}", rules.url));
    };
    let is_it =
        |it: &&Document| (it.api_version(), it.kind(), it.name()) == ("v1", "Secret", Some(name));
    let (what, secret) = match documents.iter().rfind(is_it) {
        Some(document) => {
            // The parser's own error could quote a credential.
            let cause = "expected a Secret, with base64 in data and text in stringData";
            let secret = Secret::deserialize(&document.value);
            let secret = secret.map_err(|_| document.error_at("", cause))?;
            (format!("{}: Secret {name}", document.origin()), secret)
        }
        None => {
            let lacking = || format!("Secret {name} is not in the input");
            let config = cluster().await.with_context(lacking)?;
            let what = format!("Secret {}/{name}", config.default_namespace);
            let secret = fetch(config, name).await;
            (what.clone(), secret.with_context(|| format!("cannot read {what}"))?)
        }
    };
    let endpoint = Prometheus::new(rules, Some(&secret), TIMEOUT);
    Ok(endpoint.map_err(|cause| BadInput(format!("{what}: {cause}")))?)
}

async fn fetch(config: kube::Config, name: &str) -> anyhow::Result<Secret> {
    let secrets = kube::Api::<Secret>::default_namespaced(config.try_into()?);
    let found = tokio::time::timeout(TIMEOUT, secrets.get_opt(name)).await;
    let found = found.context("the API server went silent")??;
    Ok(found.ok_or_else(|| BadInput("it is neither in the input nor in the cluster".into()))?)
}
