//! Repeats a reconcile until the plugin has seen every answer that can be had.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;
use tributary_reconcile::{Answers, Failure, Question, Reason};
use tributary_runtime::DryRun;
use tributary_sandbox::Answer;

use super::{Endpoints, KnownAnswers};
use crate::console::say;
use crate::loader::Aggregation;

/// Each round of answers may lead a plugin to ask new queries, so the rounds are limited.
const MAX_ROUNDS: usize = 64;

/// Resolves the queries of one Aggregation. Two may use the same name for different endpoints, so
/// they cannot share their answers.
pub(crate) struct QueryResolver<'a> {
    aggregation: &'a Aggregation,
    known: Arc<KnownAnswers>,
    /// The queries that have been reported as pending.
    reported: BTreeSet<Question>,
}

impl<'a> QueryResolver<'a> {
    pub(crate) fn new(aggregation: &'a Aggregation, known: BTreeMap<Question, Answer>) -> Self {
        Self { aggregation, known: KnownAnswers::new(known), reported: BTreeSet::new() }
    }

    /// Returns the answers to give to the Aggregation's reconciler.
    pub(crate) fn answers(&self) -> Arc<dyn Answers> {
        self.known.clone()
    }

    /// Calls `reconcile` until no query is pending, or just once if there are no `endpoints` to
    /// ask. Only the last result is returned, so that a condition never takes on the status that it
    /// would have while its answers are pending.
    pub(crate) fn resolve(
        &mut self,
        mut endpoints: Option<&mut Endpoints>,
        reconcile: impl Fn() -> Result<DryRun, Failure>,
    ) -> Result<DryRun, Failure> {
        for _ in 0..MAX_ROUNDS {
            let result = reconcile();
            let pending = self.known.take_pending();
            let Some(endpoints) = endpoints.as_mut().filter(|_| !pending.is_empty()) else {
                for question in pending {
                    if self.reported.insert(question.clone()) {
                        self.note(&question, "is pending; see --answers and --ask-prometheus");
                    }
                }
                return result;
            };
            for question in pending {
                let endpoint = &self.aggregation.rules().prometheus[&question.endpoint];
                let answer = endpoints.evaluate(endpoint, &question.expression);
                if let Answer::Failed(cause) = &answer {
                    self.note(&question, &format!("failed: {}", cause.escape_debug()));
                }
                self.known.insert(question, answer);
            }
        }
        let cause = format!("the plugin still asks for new expressions after {MAX_ROUNDS} calls");
        Err(Failure::new(Reason::PluginFailed, cause))
    }

    fn note(&self, Question { endpoint, expression }: &Question, remark: &str) {
        // The expression is quoted so that it can be pasted into a file of answers.
        let (title, expression) = (self.aggregation.title(), Value::from(&**expression));
        say!("note: {title}: endpoint {endpoint}: {expression} {remark}");
    }
}
