//! Records a plugin's calls, and changes which fields the plugin is shown.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tributary_sandbox::{
    Call, CallError, LogLine, Needs, ReconcileInput, ReconcileOutput, Subject,
};

use crate::crash::Crash;
use crate::hooks::Hook;

/// Which fields of an object a plugin is shown.
#[derive(Clone)]
pub(super) enum VisibleFields {
    /// The fields that it declares, as in the operator.
    Declared,
    /// All fields.
    All,
    /// The declared fields and one more, of a source or, for `None`, of the parent.
    DeclaredAnd { source: Option<String>, field: String },
}

/// What was recorded during one run of a case.
#[derive(Default)]
pub(super) struct Observed {
    pub(super) logs: Vec<LogLine>,
    /// The plugins' errors, without the text that the host adds to them.
    errors: Vec<String>,
    /// Each distinct trap.
    pub(super) crashes: Vec<Crash>,
    pub(super) hit_limit: bool,
    /// The parent, and each source's kinds, for which a plugin declared a list of fields.
    pub(super) narrowed: Vec<Subject>,
    /// The children that a Controller's plugin wanted, exactly as it gave them.
    wanted: Vec<Value>,
}

impl Observed {
    /// Finds the plugin's own error that a failure quotes. There may be others, from a transform
    /// that failed on objects that played no part.
    pub(super) fn error_within(&self, failure: &str) -> Option<&str> {
        let errors = self.errors.iter().map(String::as_str);
        errors
            .filter(|error| !error.is_empty() && failure.contains(error))
            .max_by_key(|error| error.len())
    }

    /// Returns an error of this run, if the other run had none.
    pub(super) fn error_beyond(&self, other: &Self) -> Option<&str> {
        self.errors.first().filter(|_| other.errors.is_empty()).map(String::as_str)
    }
}

#[derive(Clone)]
pub(super) struct Observer {
    visible: VisibleFields,
    observed: Arc<Mutex<Observed>>,
}

impl Observer {
    pub(super) fn new(visible: VisibleFields) -> Self {
        Self { visible, observed: Arc::default() }
    }

    pub(super) fn take(&self) -> Observed {
        std::mem::take(&mut self.observed())
    }

    pub(super) fn wanted(&self) -> Vec<Value> {
        self.observed().wanted.clone()
    }

    fn observed(&self) -> MutexGuard<'_, Observed> {
        self.observed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Hook for Observer {
    /// Takes the call's log, so that the reconciler has none to print.
    fn after_call<T>(&self, mut call: Call<T>) -> Call<T> {
        let mut observed = self.observed();
        observed.logs.append(&mut call.logs);
        let crash = Crash::of(&call).filter(|crash| !observed.crashes.contains(crash));
        observed.crashes.extend(crash);
        if let Err(error) = &call.result {
            observed.hit_limit |= matches!(error, CallError::Limit(_));
            observed.errors.push(error.to_string());
        }
        call
    }

    fn after_reconcile(&self, _: &ReconcileInput, output: Option<&ReconcileOutput>) {
        let children = output.into_iter().flat_map(|output| &output.children);
        let objects = children.map(|child| child.object.parse().unwrap_or_default());
        self.observed().wanted = objects.collect();
    }

    fn after_check(&self, subject: &Subject, Needs { fields }: &mut Needs) {
        let Some(declared) = fields else { return };
        match &self.visible {
            VisibleFields::Declared => {
                let narrowed = &mut self.observed().narrowed;
                if narrowed.iter().all(|known| {
                    (&known.source, &known.api_version, &known.kind)
                        != (&subject.source, &subject.api_version, &subject.kind)
                }) {
                    narrowed.push(subject.clone());
                }
            }
            VisibleFields::All => *fields = None,
            VisibleFields::DeclaredAnd { source, field } if *source == subject.source => {
                declared.push(field.clone());
            }
            VisibleFields::DeclaredAnd { .. } => {}
        }
    }
}
