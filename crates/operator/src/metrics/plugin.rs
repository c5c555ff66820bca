//! Counts and times a plugin's calls.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::histogram::Histogram;
use tributary_reconcile::Plugin;
use tributary_runtime::duration_histogram;
use tributary_sandbox::{
    Call, CallError, Export, Imports, Input, Limits, Needs, Output, ReconcileInput,
    ReconcileOutput, Reservation, Subject,
};

/// The metrics of one plugin. They carry over when its component is replaced.
#[derive(Default)]
pub(crate) struct PluginMetrics {
    check: Calls,
    transform: Calls,
    aggregate: Calls,
    summarize: Calls,
    merge: Calls,
    finish: Calls,
    reconcile: Calls,
}

/// The calls to one function.
pub(crate) struct Calls {
    ok: Counter,
    error: Counter,
    trap: Counter,
    limit: Counter,
    pub(crate) duration: Histogram,
}

impl PluginMetrics {
    /// Wraps a plugin so that its calls are recorded here.
    pub(crate) fn instrument(self: Arc<Self>, plugin: Arc<dyn Plugin>) -> Arc<dyn Plugin> {
        Arc::new(Instrumented { plugin, metrics: self })
    }

    /// Returns the functions that have been called.
    pub(crate) fn functions(&self) -> impl Iterator<Item = (&'static str, &Calls)> {
        let Self { check, transform, aggregate, summarize, merge, finish, reconcile } = self;
        let all = [
            ("check", check),
            ("transform", transform),
            ("aggregate", aggregate),
            ("summarize", summarize),
            ("merge", merge),
            ("finish", finish),
            ("reconcile", reconcile),
        ];
        all.into_iter()
            .filter(|(_, calls)| calls.outcomes().iter().any(|(_, count)| count.get() > 0))
    }
}

impl Default for Calls {
    fn default() -> Self {
        Self {
            ok: Counter::default(),
            error: Counter::default(),
            trap: Counter::default(),
            limit: Counter::default(),
            duration: duration_histogram(),
        }
    }
}

impl Calls {
    pub(crate) fn outcomes(&self) -> [(&'static str, &Counter); 4] {
        [("ok", &self.ok), ("error", &self.error), ("trap", &self.trap), ("limit", &self.limit)]
    }

    fn measure<T>(&self, call: impl FnOnce() -> Call<T>) -> Call<T> {
        let start = Instant::now();
        let call = call();
        self.duration.observe(start.elapsed().as_secs_f64());
        let outcome = match call.result {
            Ok(_) => &self.ok,
            Err(CallError::Returned(_) | CallError::NoExport(_)) => &self.error,
            Err(CallError::Trapped { .. }) => &self.trap,
            Err(CallError::Limit(_)) => &self.limit,
        };
        outcome.inc();
        call
    }
}

struct Instrumented {
    plugin: Arc<dyn Plugin>,
    metrics: Arc<PluginMetrics>,
}

impl Plugin for Instrumented {
    fn identity(&self) -> String {
        self.plugin.identity()
    }

    fn check(
        &self,
        export: Export,
        config: &str,
        subject: &Subject,
        imports: Arc<dyn Imports>,
    ) -> Call<Needs> {
        let check = || self.plugin.check(export, config, subject, imports);
        // It is no error for a config to be computed whole.
        if export == Export::Pieces { check() } else { self.metrics.check.measure(check) }
    }

    fn transform(&self, object: &str, config: &str) -> Call<Option<String>> {
        self.metrics.transform.measure(|| self.plugin.transform(object, config))
    }

    fn aggregate(&self, input: &Input, now: Timestamp, imports: Arc<dyn Imports>) -> Call<Output> {
        self.metrics.aggregate.measure(|| self.plugin.aggregate(input, now, imports))
    }

    fn reconcile(
        &self,
        input: &ReconcileInput,
        now: Timestamp,
        imports: Arc<dyn Imports>,
    ) -> Call<ReconcileOutput> {
        self.metrics.reconcile.measure(|| self.plugin.reconcile(input, now, imports))
    }

    fn has_pieces(&self) -> bool {
        self.plugin.has_pieces()
    }

    fn summarize(&self, piece: &Input) -> Call<String> {
        self.metrics.summarize.measure(|| self.plugin.summarize(piece))
    }

    fn merge(&self, partials: &[&str], config: &str) -> Call<String> {
        self.metrics.merge.measure(|| self.plugin.merge(partials, config))
    }

    fn finish(
        &self,
        input: (&Input, &str),
        now: Timestamp,
        imports: Arc<dyn Imports>,
    ) -> Call<Output> {
        self.metrics.finish.measure(|| self.plugin.finish(input, now, imports))
    }

    fn limits(&self) -> Limits {
        self.plugin.limits()
    }

    fn reserve_input(&self, bytes: usize) -> Call<Option<Reservation>> {
        let call = self.plugin.reserve_input(bytes);
        if call.result.is_err() {
            self.metrics.aggregate.limit.inc();
        }
        call
    }
}
