//! Wraps a plugin, so that a command can read and change the results of its calls.

use std::sync::Arc;

use jiff::Timestamp;
use tributary_reconcile::Plugin;
use tributary_sandbox::{
    Call, Export, Imports, Input, Level, Limits, LogLine, Needs, Output, ReconcileInput,
    ReconcileOutput, Reservation, Subject,
};

use crate::crash::Crash;

/// Sees each call of a plugin before the reconciler does.
pub(crate) trait Hook: Send + Sync + Sized + 'static {
    fn after_call<T>(&self, call: Call<T>) -> Call<T>;

    /// Follows `after_call` for a `check` that succeeded.
    fn after_check(&self, _: &Subject, _: &mut Needs) {}

    /// Follows `after_call` for a `reconcile`. One that failed has no output.
    fn after_reconcile(&self, _: &ReconcileInput, _: Option<&ReconcileOutput>) {}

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

    fn reconcile(
        &self,
        input: &ReconcileInput,
        now: Timestamp,
        imports: Arc<dyn Imports>,
    ) -> Call<ReconcileOutput> {
        let call = self.hook.after_call(self.plugin.reconcile(input, now, imports));
        self.hook.after_reconcile(input, call.result.as_ref().ok());
        call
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

/// Starts the log of a call that trapped with its error and its frames.
pub(crate) struct LogBacktrace;

impl Hook for LogBacktrace {
    fn after_call<T>(&self, mut call: Call<T>) -> Call<T> {
        if let Some(crash) = Crash::of(&call) {
            call.logs.retain(|line| !crash.hides(line));
            let lines = [crash.error].into_iter().chain(crash.frames);
            call.logs.splice(..0, lines.map(|message| LogLine { level: Level::Error, message }));
        }
        call
    }
}
