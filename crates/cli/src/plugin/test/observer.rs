//! Stands between the engine and a plugin, to see its calls and to change what it is shown.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use tributary_engine::Plugin;
use tributary_sandbox::{Call, CallError, Export, Imports, Input, LogLine, Needs, Output, Subject};

use crate::eval::backtrace;

/// What plugins are shown of objects.
#[derive(Clone)]
pub(super) enum Sight {
    /// What they declare, as in the operator.
    Declared,
    /// Everything.
    Whole,
    /// What they declare, and one more field of a source, or for `None` of the parent.
    Plus { source: Option<String>, field: String },
}

/// What the calls of one run left behind.
#[derive(Default)]
pub(super) struct Observed {
    pub(super) logs: Vec<LogLine>,
    /// The first error, without the host's words around it.
    pub(super) error: Option<String>,
    /// Of the first trap.
    pub(super) backtrace: Vec<String>,
    pub(super) met_limit: bool,
    /// The subjects of which a plugin asked for less than everything.
    pub(super) narrowed: Vec<Subject>,
}

#[derive(Clone)]
pub(super) struct Observer {
    sight: Sight,
    observed: Arc<Mutex<Observed>>,
}

impl Observer {
    pub(super) fn new(sight: Sight) -> Self {
        Self { sight, observed: Arc::default() }
    }

    pub(super) fn watch(&self, plugin: Arc<dyn Plugin>) -> Arc<dyn Plugin> {
        Arc::new(Watched { plugin, observer: self.clone() })
    }

    pub(super) fn take(&self) -> Observed {
        std::mem::take(&mut self.observed())
    }

    /// Takes the call's log, so that the engine has none to print.
    fn note<T>(&self, mut call: Call<T>) -> Call<T> {
        let mut observed = self.observed();
        observed.logs.append(&mut call.logs);
        if observed.backtrace.is_empty() {
            observed.backtrace = backtrace::lines(&call);
        }
        if let Err(error) = &call.result {
            observed.met_limit |= matches!(error, CallError::Limit(_));
            observed.error.get_or_insert_with(|| error.to_string());
        }
        call
    }

    fn observed(&self) -> MutexGuard<'_, Observed> {
        self.observed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Watched {
    plugin: Arc<dyn Plugin>,
    observer: Observer,
}

impl Plugin for Watched {
    fn identity(&self) -> String {
        self.plugin.identity()
    }

    fn check(&self, export: Export, config: &str, subject: &Subject) -> Call<Needs> {
        let mut call = self.observer.note(self.plugin.check(export, config, subject));
        let Ok(Needs { fields }) = &mut call.result else { return call };
        let Some(declared) = fields else { return call };
        match &self.observer.sight {
            Sight::Declared => {
                let narrowed = &mut self.observer.observed().narrowed;
                if narrowed.iter().all(|known| known.source != subject.source) {
                    narrowed.push(subject.clone());
                }
            }
            Sight::Whole => *fields = None,
            Sight::Plus { source, field } if *source == subject.source => {
                declared.push(field.clone());
            }
            Sight::Plus { .. } => {}
        }
        call
    }

    fn transform(&self, object: &str, config: &str) -> Call<Option<String>> {
        self.observer.note(self.plugin.transform(object, config))
    }

    fn aggregate(&self, input: &Input, now: Timestamp, imports: Arc<dyn Imports>) -> Call<Output> {
        self.observer.note(self.plugin.aggregate(input, now, imports))
    }
}
