//! Sends queries to Prometheus endpoints.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::anyhow;
use k8s_openapi::api::core::v1::Secret;
use serde::Deserialize;
use tributary_client::Kind;
use tributary_manifests::Document;
use tributary_operator::Prometheus;
use tributary_reconcile::{EndpointRules, Rules};
use tributary_sandbox::Answer;

use crate::block_on::block_on;
use crate::documents;
use crate::error::BadInput;

const TIMEOUT: Duration = Duration::from_secs(30);

/// A client for each declared endpoint, and its answers so far. No query is sent twice.
#[derive(Default)]
pub(crate) struct Endpoints {
    by_rules: HashMap<EndpointRules, (Prometheus, HashMap<String, Answer>)>,
}

impl Endpoints {
    /// Adds the endpoints of an Aggregation, whose Secrets must be among the `documents`.
    pub(crate) fn add(&mut self, rules: &Rules, documents: &[Document]) -> anyhow::Result<()> {
        for rules in rules.prometheus.values() {
            if !self.by_rules.contains_key(rules) {
                let endpoint = block_on(async { connect(rules, documents) })?;
                self.by_rules.insert(rules.clone(), (endpoint, HashMap::new()));
            }
        }
        Ok(())
    }

    /// Describes each query that has failed.
    pub(crate) fn failures(&self) -> impl Iterator<Item = String> {
        let answers = self.by_rules.values().flat_map(|(_, answers)| answers);
        answers.filter_map(|(expression, answer)| match answer {
            Answer::Failed(cause) => Some(format!("the query {expression:?} failed: {cause}")),
            _ => None,
        })
    }

    /// Waits for the answer, which is never `Pending`.
    pub(super) fn evaluate(&mut self, rules: &EndpointRules, expression: &str) -> Answer {
        let Some((endpoint, answers)) = self.by_rules.get_mut(rules) else {
            return Answer::Failed("no Aggregation declares this endpoint".into());
        };
        let ask = || block_on(endpoint.evaluate(expression));
        answers.entry(expression.to_owned()).or_insert_with(ask).clone()
    }
}

fn connect(rules: &EndpointRules, documents: &[Document]) -> anyhow::Result<Prometheus> {
    let Some(name) = rules.secret.as_deref() else {
        let endpoint = Prometheus::new(rules, None, TIMEOUT);
        return endpoint.map_err(|cause| anyhow!("{}: {cause}", rules.url));
    };
    let missing = || BadInput(format!("Secret {name} is not in the input; add it, or use --live"));
    let document =
        documents::find(documents, &Kind::new("v1", "Secret"), name).ok_or_else(missing)?;
    // The parser's own error could quote a credential.
    let cause = "expected a Secret, with base64 in data and text in stringData";
    let secret = Secret::deserialize(&*document.value).map_err(|_| document.error_at("", cause))?;
    let endpoint = Prometheus::new(rules, Some(&secret), TIMEOUT);
    Ok(endpoint.map_err(|cause| document.error_at("", format!("Secret {name}: {cause}")))?)
}
