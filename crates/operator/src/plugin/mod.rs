//! Loads each Plugin's component, and offers it to the Aggregations.

mod source;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tributary_api::PluginStatus;
use tributary_cache::Backoff;
use tributary_engine::{PluginRules, Sandboxed};
use tributary_sandbox::Sandbox;

use self::source::Source;
use crate::board::Board;
use crate::detached::detached;
use crate::named::OwnNamespace;
use crate::readiness::{State, brief};
use crate::resources::{Object, Resources, Signal};

/// What a Plugin offers: its last good component, or else why there is none.
pub(crate) type Offer = Result<Sandboxed, String>;

/// What the tasks of all Plugins share.
pub(crate) struct Plugins {
    pub(crate) resources: Resources,
    pub(crate) offers: Board<Offer>,
    pub(crate) sandbox: Arc<Sandbox>,
    pub(crate) namespace: OwnNamespace,
    pub(crate) folder: Option<PathBuf>,
}

/// The outcome of the last attempt to load, and the generation that it was for.
type Attempt = (i64, Result<(), String>);

impl Plugins {
    pub(crate) async fn run(self: Arc<Self>, stop: &CancellationToken) {
        let start = |signal| self.clone().follow(signal);
        self.resources.supervise(stop, |entries| self.offers.survey(entries), start).await;
    }

    async fn follow(self: Arc<Self>, mut signal: Signal) {
        let mut source: Option<(i64, Source)> = None;
        let (mut good, mut attempt) = (None::<Sandboxed>, None::<Attempt>);
        let mut backoff = Backoff::default();
        while let Some(object) = self.resources.get(&signal) {
            let generation = object.generation();
            source.take_if(|(made_for, _)| *made_for != generation);
            let (_, source) = source.get_or_insert_with(|| (generation, self.source(&object)));
            let unreported = match &attempt {
                Some(attempt) => !self.report(&object, good.as_ref(), attempt).await,
                None => false,
            };
            if !unreported {
                backoff = Backoff::default();
            }
            let fetched = tokio::select! {
                fetched = source.next() => fetched,
                () = sleep(backoff.next(Duration::from_secs(30))), if unreported => continue,
                alive = signal.changed() => if alive { continue } else { return },
            };
            let loaded = match fetched {
                Ok((rules, bytes)) => self.load(rules, bytes).await,
                Err(cause) => Err(cause),
            };
            let plugin = signal.name();
            match &loaded {
                Ok(new) => tracing::info!(plugin, digest = new.component.digest(), "loaded"),
                Err(cause) => tracing::warn!(plugin, "cannot load: {cause}"),
            }
            good = loaded.clone().ok().or(good);
            self.offers.post(&object, good.clone().map_or(loaded.clone(), Ok));
            attempt = Some((generation, loaded.map(drop)));
        }
    }

    fn source(&self, object: &Object) -> Source {
        let rules =
            object.spec().and_then(|spec| PluginRules::new(&spec).map_err(|e| e.to_string()));
        Source::new(rules, self)
    }

    async fn load(&self, rules: PluginRules, bytes: Vec<u8>) -> Result<Sandboxed, String> {
        let sandbox = self.sandbox.clone();
        let compiled = detached(move || rules.load(&sandbox, &bytes)).await;
        compiled.ok_or("the compiler crashed on it; see the operator's log")?
    }

    /// Tells whether the status is as it should be.
    async fn report(&self, object: &Object, good: Option<&Sandboxed>, attempt: &Attempt) -> bool {
        let (generation, outcome) = attempt;
        let exports = good.map(|good| good.component.exports()).unwrap_or_default();
        let exports = Vec::from_iter(exports.iter().map(ToString::to_string));
        let readiness = match (outcome, good) {
            (Ok(()), _) => {
                State::Ready.because("Loaded", format!("exports {}", exports.join(" and ")))
            }
            (Err(cause), None) => State::Stalled.because("LoadFailed", cause),
            (Err(cause), Some(_)) => State::Stalled
                .because("LoadFailed", format!("{cause}; the last good component stays in use")),
        };
        let stored: PluginStatus = object.status();
        let status = PluginStatus {
            observed_generation: Some(*generation),
            conditions: readiness.conditions(&stored.conditions, *generation),
            digest: good.map(|good| good.component.digest().to_owned()),
            exports,
            last_error: outcome.as_ref().err().map(|cause| brief(cause)),
        };
        let written = self.resources.set_status(object, &status).await;
        written.inspect_err(|error| tracing::warn!(plugin = %object.key, "{error:#}")).is_ok()
    }
}
