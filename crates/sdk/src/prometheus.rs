//! Asks an endpoint that the Aggregation or Controller declares, during
//! [`Aggregate::aggregate`](crate::Aggregate) and [`Reconcile::reconcile`](crate::Reconcile) only.

use serde::Deserialize;

use crate::{Result, host, parse};

/// What the host knows about an expression at the time of the call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Queued. The host calls the plugin again when the answer is in.
    Pending,
    /// Evaluated.
    Ready(Data),
    /// The endpoint is not declared, or the evaluation failed.
    Failed(String),
}

/// The `data` member of an instant query's response: `resultType` and `result`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data(pub(crate) String);

impl Data {
    /// Parses it. An error names the field.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        parse::value(&self.0).map_err(|cause| format!("Prometheus's answer: {cause}").into())
    }

    /// Its JSON text.
    pub fn json(&self) -> &str {
        &self.0
    }
}

impl From<serde_json::Value> for Data {
    fn from(data: serde_json::Value) -> Self {
        Self(data.to_string())
    }
}

/// Never blocks. Expressions are evaluated in the order in which they were first asked.
pub fn query(endpoint: &str, expression: &str) -> Answer {
    host::query(endpoint, expression)
}
