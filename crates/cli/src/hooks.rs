//! Wraps a plugin, so that a command can read and change the results of its calls.

use std::sync::Arc;

use jiff::Timestamp;
use tributary_reconcile::Plugin;
use tributary_sandbox::{
    Call, CallError, Export, Imports, Input, Level, Limits, LogLine, Needs, Output, Reservation,
    Subject,
};

/// Sees each call of a plugin before the reconciler does.
pub(crate) trait Hook: Send + Sync + Sized + 'static {
    fn after_call<T>(&self, call: Call<T>) -> Call<T>;

    /// Follows `after_call` for a `check` that succeeded.
    fn after_check(&self, _: &Subject, _: &mut Needs) {}

    fn wrap(self, plugin: Arc<dyn Plugin>) -> Arc<dyn Plugin> {
        Arc::new(Hooked { plugin, hook: self })
    }
}

struct Hooked<H> {
    plugin: Arc<dyn Plugin>,
    hook: H,
}

impl<H: Hook> Plugin for Hooked<H> {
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
        let call = self.plugin.check(export, config, subject, imports);
        if export == Export::Pieces {
            return call;
        }
        let mut call = self.hook.after_call(call);
        if let Ok(needs) = &mut call.result {
            self.hook.after_check(subject, needs);
        }
        call
    }

    fn transform(&self, object: &str, config: &str) -> Call<Option<String>> {
        self.hook.after_call(self.plugin.transform(object, config))
    }

    fn aggregate(&self, input: &Input, now: Timestamp, imports: Arc<dyn Imports>) -> Call<Output> {
        self.hook.after_call(self.plugin.aggregate(input, now, imports))
    }

    fn has_pieces(&self) -> bool {
        self.plugin.has_pieces()
    }

    fn summarize(&self, piece: &Input) -> Call<String> {
        self.hook.after_call(self.plugin.summarize(piece))
    }

    fn merge(&self, partials: &[&str], config: &str) -> Call<String> {
        self.hook.after_call(self.plugin.merge(partials, config))
    }

    fn finish(
        &self,
        input: (&Input, &str),
        now: Timestamp,
        imports: Arc<dyn Imports>,
    ) -> Call<Output> {
        self.hook.after_call(self.plugin.finish(input, now, imports))
    }

    fn limits(&self) -> Limits {
        self.plugin.limits()
    }

    fn reserve_input(&self, bytes: usize) -> Call<Option<Reservation>> {
        self.hook.after_call(self.plugin.reserve_input(bytes))
    }
}

/// Appends the backtrace of a trap to the call's log. The operator logs it only at `debug`.
pub(crate) struct LogBacktrace;

impl Hook for LogBacktrace {
    fn after_call<T>(&self, mut call: Call<T>) -> Call<T> {
        for message in backtrace(&call) {
            call.logs.push(LogLine { level: Level::Error, message });
        }
        call
    }
}

/// Returns the frames of a trap, innermost first. Repeats of a frame are folded into one line.
pub(crate) fn backtrace<T>(call: &Call<T>) -> Vec<String> {
    let Err(CallError::Trapped { backtrace, .. }) = &call.result else { return Vec::new() };
    let line = |run: &[String]| match run.len() {
        1 => format!("at {}", run[0]),
        times => format!("at {} ({times} times)", run[0]),
    };
    backtrace.chunk_by(|a, b| a == b).map(line).collect()
}
