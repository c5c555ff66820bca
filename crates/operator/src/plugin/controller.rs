//! Decides which component one Plugin runs.
//!
//! A new component is compiled while the active one keeps running, and replaces it only if it
//! breaks no Aggregation. `status.digest` records which component is active. A process that starts
//! loads that one first, from its cache or the registry, so a restart neither waits for a registry
//! nor activates a component that was held back. Only the leader decides on a replacement. The
//! other replicas compile it too, and activate it when the status names it.
//!
//! A Plugin that needs a signature takes every component through its source, which verifies it. The
//! active one is stopped as soon as the spec and its keys no longer vouch for it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, MissedTickBehavior, interval_at};
use tributary_api::{PluginSpec, PluginStatus};
use tributary_cache::BlockingPool;
use tributary_client::Backoff;
use tributary_reconcile::PluginRules;
use tributary_registry::Policy;
use tributary_runtime::{Sandboxed, Term, is_quick_build};
use tributary_sandbox::digest;

use super::context::PluginContext;
use super::error::PluginError;
use super::source::{Fetched, Recorded, Source, SourceEvent};
use super::status::{Attempt, status};
use super::users::UsersWatch;
use crate::panics::detached;
use crate::resources::{Object, ObjectWatch, SpecError};
use crate::retry::RetryTimer;

/// How often the active component is stored in the cache again, in case it was evicted or damaged.
const RECACHE_INTERVAL: Duration = Duration::from_secs(3600);
const MAX_RECHECK_DELAY: Duration = Duration::from_secs(300);
const MAX_STATUS_RETRY_DELAY: Duration = Duration::from_secs(30);

pub(super) struct PluginController {
    context: Arc<PluginContext>,
    watch: ObjectWatch,
    pool: Arc<dyn BlockingPool>,
    users: UsersWatch,
    /// The term in which the candidate was last checked.
    term: Option<Term>,
    /// It is `None` until the source has read the keys, and if the spec names none.
    policy: Option<Policy>,
    active: Option<Loaded>,
    /// Whether the active component has just been stopped for lack of a trusted signature.
    has_stopped: bool,
    /// A component that has been compiled, and is either held back or not yet checked.
    candidate: Option<Loaded>,
    /// Until the source first yields, there is no attempt and no status is written.
    attempt: Option<Attempt>,
    recheck: RetryTimer,
    /// The `status.attemptedDigest` that was seen last.
    seen_digest: Option<String>,
    /// The `status.attemptedDigest` that last made this process fetch again.
    refetched_for: Option<String>,
}

struct Loaded {
    plugin: Sandboxed,
    fetched: Fetched,
}

impl PluginController {
    pub(super) fn new(context: Arc<PluginContext>, watch: ObjectWatch) -> Self {
        Self {
            pool: context.pool.flow(),
            users: context.users.subscribe(),
            context,
            watch,
            term: None,
            policy: None,
            active: None,
            has_stopped: false,
            candidate: None,
            attempt: None,
            recheck: RetryTimer::default(),
            seen_digest: None,
            refetched_for: None,
        }
    }

    pub(super) async fn run(mut self) {
        let mut source: Option<(i64, Source)> = None;
        let mut backoff = Backoff::default();
        let mut recache = interval_at(Instant::now() + RECACHE_INTERVAL, RECACHE_INTERVAL);
        recache.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while let Some(object) = self.context.resources.get(&self.watch) {
            let (generation, stored) = (object.generation(), object.status::<PluginStatus>());
            // A new source looks for a signature of the stopped component that the policy accepts.
            let refetch = self.should_refetch(&stored) | std::mem::take(&mut self.has_stopped);
            let source = match &mut source {
                Some((opened_for, source)) if *opened_for == generation && !refetch => source,
                outdated => {
                    &mut outdated.insert((generation, self.open_source(&object, &stored).await)).1
                }
            };
            // If the leader has accepted the candidate, every replica must run it too.
            let is_recorded =
                |loaded: &mut Loaded| stored.digest.as_deref() == Some(loaded.digest());
            if let Some(candidate) = self.candidate.take_if(is_recorded) {
                self.accept(candidate, &object).await;
            }
            let term = self.watch.term();
            if self.term != term {
                self.term = term;
                self.check_candidate(&object).await;
            }
            let is_status_current = self.update_status(&object, &stored).await;
            if is_status_current {
                backoff = Backoff::default();
            }

            let has_candidate = self.candidate.is_some();
            let retry_delay = backoff.next(MAX_STATUS_RETRY_DELAY);
            tokio::select! {
                biased;
                alive = self.watch.changed() => if !alive { return },
                event = source.next() => match event {
                    SourceEvent::Policy(policy) => self.policy = Some(policy),
                    SourceEvent::Recorded(fetched) => self.restore(fetched, &object).await,
                    SourceEvent::Latest(fetched) => self.load(fetched, &object).await,
                },
                () = self.users.changed(), if has_candidate => self.check_candidate(&object).await,
                () = self.recheck.elapsed(), if has_candidate => {
                    self.check_candidate(&object).await;
                }
                _ = self.context.resources.server().back_off(retry_delay), if !is_status_current => {}
                _ = recache.tick() => if let Some(active) = &self.active {
                    self.store(active).await;
                },
            }
        }
    }

    /// Whether another replica has just fetched a component that this one has not. That is true
    /// only once for each digest, so two replicas that keep disagreeing do not fetch in a loop.
    fn should_refetch(&mut self, stored: &PluginStatus) -> bool {
        let attempted = &stored.attempted_digest;
        let refetch = attempted.is_some()
            && self.seen_digest != *attempted
            && self.refetched_for != *attempted
            && self.attempt.as_ref().is_some_and(|own| own.digest != *attempted);
        self.seen_digest.clone_from(attempted);
        if refetch {
            self.refetched_for.clone_from(attempted);
        }
        refetch
    }

    /// Drops what the last source yielded, applies the spec's limits, and opens a new source.
    async fn open_source(&mut self, object: &Object, stored: &PluginStatus) -> Source {
        self.candidate = None;
        self.attempt = None;
        self.policy = None;
        let rules = self.rules(object);
        if let (Some(active), Ok(rules)) = (&mut self.active, &rules)
            && active.plugin.limits != rules.limits
        {
            active.plugin.limits = rules.limits;
            self.context.published.publish(object, Ok(active.plugin.clone()));
        }
        if let Some(Recorded { component, .. }) = self.missing(stored)
            && !self.needs_signature(object)
            && let Some(bytes) = self.context.cache.get(component).await
        {
            self.restore(bytes.into(), object).await;
        }
        Source::new(rules, self.missing(stored), &self.context)
    }

    /// Returns what the status records, if this process should run that component and does not.
    /// The leader keeps its active component, because the status may only be out of date.
    fn missing(&self, stored: &PluginStatus) -> Option<Recorded> {
        let recorded = stored.digest.as_deref()?;
        let is_kept = |active: &Loaded| active.digest() == recorded || self.watch.term().is_some();
        let component =
            recorded.parse().ok().filter(|_| !self.active.as_ref().is_some_and(is_kept))?;
        let manifest = stored.verified_manifest.as_ref().and_then(|digest| digest.parse().ok());
        Some(Recorded { component, manifest })
    }

    /// Activates the component that the status names, even if `spec.sha256` now asks for another.
    async fn restore(&mut self, fetched: Fetched, object: &Object) {
        let limits = self.rules(object).map(|rules| rules.limits).unwrap_or_default();
        let (loader, code) = (self.context.loader.clone(), fetched.bytes.clone());
        if let Some(Ok(plugin)) = detached(move || loader.compile(&code, limits)).await {
            self.activate(Loaded { plugin, fetched }, object).await;
        }
    }

    /// Compiles what the source has yielded, and makes it the candidate.
    async fn load(&mut self, fetched: Result<Fetched, PluginError>, object: &Object) {
        self.candidate = None;
        self.recheck.reset();
        let (digest, loaded) = match fetched {
            Ok(fetched) => (Some(digest(&fetched.bytes)), self.compile(fetched, object).await),
            Err(error) => (None, Err(error)),
        };
        self.attempt = Some(Attempt { digest, outcome: None });
        // This waits for the source's answer, so that a new policy leaves no gap if it can be met.
        if self.active.as_ref().is_some_and(|active| !self.is_trusted(active, object)) {
            self.active = None;
            self.has_stopped = loaded.is_err();
        }
        match loaded {
            Ok(candidate) => {
                self.candidate = Some(candidate);
                self.check_candidate(object).await;
            }
            Err(error) => {
                if self.active.is_none() {
                    self.context.published.publish(object, Err(error.clone()));
                }
                self.set_outcome(Err(error));
            }
        }
    }

    /// While the keys cannot be read, the last verification stands.
    fn is_trusted(&self, loaded: &Loaded, object: &Object) -> bool {
        match &loaded.fetched.signed {
            Some(signed) => self.policy.as_ref().is_none_or(|policy| policy.accepts(signed)),
            None => !self.needs_signature(object),
        }
    }

    /// It looks only at the one field, so that a mistake elsewhere in the spec is no way round it.
    fn needs_signature(&self, object: &Object) -> bool {
        let verifies = |spec: Value| !spec["source"]["verify"].is_null();
        self.context.require_signed || object.spec().is_ok_and(verifies)
    }

    fn rules(&self, object: &Object) -> Result<PluginRules, PluginError> {
        let spec: PluginSpec = object.spec()?;
        if self.context.require_signed && spec.source.verify.is_none() {
            return Err(PluginError::SignatureRequired);
        }
        Ok(PluginRules::new(&spec).map_err(SpecError::Invalid)?)
    }

    async fn compile(&self, fetched: Fetched, object: &Object) -> Result<Loaded, PluginError> {
        let rules = self.rules(object)?;
        let (loader, code) = (self.context.loader.clone(), fetched.bytes.clone());
        match detached(move || loader.load(&rules, &code)).await {
            Some(Ok(plugin)) => Ok(Loaded { plugin, fetched }),
            Some(Err(error)) => Err(PluginError::Load(Arc::new(error))),
            None => Err(PluginError::CompilerPanicked),
        }
    }

    /// Activates the candidate, or holds it back until the Aggregations change.
    async fn check_candidate(&mut self, object: &Object) {
        let Some(candidate) = self.candidate.take() else { return };
        self.recheck.cancel();
        let replaced = self.active.as_ref().filter(|active| active.digest() != candidate.digest());
        let checked = match replaced {
            None => Ok(()),
            Some(_) if !self.users.is_listed() || self.watch.term().is_none() => {
                self.candidate = Some(candidate);
                return;
            }
            Some(Loaded { plugin: active, .. }) => {
                self.users.check(self.watch.name(), active, &candidate.plugin, &*self.pool).await
            }
        };
        // Compiling can take minutes, and a spec that was reverted meanwhile must have no effect.
        let latest = self.context.resources.get(&self.watch);
        if latest.is_none_or(|latest| latest.generation() != object.generation()) {
            return;
        }
        let Err(incompatible) = checked else { return self.accept(candidate, object).await };
        if incompatible.is_retryable {
            self.recheck.schedule(MAX_RECHECK_DELAY);
        }
        self.candidate = Some(candidate);
        self.set_outcome(Err(incompatible.into()));
    }

    async fn accept(&mut self, candidate: Loaded, object: &Object) {
        self.activate(candidate, object).await;
        self.set_outcome(Ok(()));
    }

    async fn activate(&mut self, loaded: Loaded, object: &Object) {
        // The component must be on disk before any status names it.
        self.store(&loaded).await;
        tracing::info!(plugin = self.watch.name(), digest = loaded.digest(), "loaded");
        if is_quick_build(&loaded.fetched.bytes) {
            let advice = "replace it with the result of `tributary plugin build`";
            tracing::warn!(plugin = self.watch.name(), "the component is a quick build; {advice}");
        }
        self.context.published.publish(object, Ok(loaded.plugin.clone()));
        self.active = Some(loaded);
    }

    async fn store(&self, Loaded { fetched, .. }: &Loaded) {
        self.context.cache.put(fetched.bytes.clone()).await;
        if let Some(signed) = &fetched.signed {
            self.context.cache.put_signed(signed).await;
        }
    }

    /// Logs an error unless the attempt has already failed in the same way.
    fn set_outcome(&mut self, outcome: Result<(), PluginError>) {
        let Some(attempt) = &mut self.attempt else { return };
        if let Err(error) = &outcome
            && !matches!(&attempt.outcome, Some(Err(last)) if last.to_string() == error.to_string())
        {
            tracing::warn!(plugin = self.watch.name(), "cannot load: {error}");
        }
        attempt.outcome = Some(outcome);
    }

    /// Returns `false` if the write must be retried.
    async fn update_status(&self, object: &Object, stored: &PluginStatus) -> bool {
        let Some(attempt) = &self.attempt else { return true };
        let active = self.active.as_ref().map(|active| &*active.plugin.component);
        let signed = self.active.as_ref().and_then(|active| active.fetched.signed.as_ref());
        let Some(status) = status(attempt, active, signed, object.generation(), stored) else {
            return true;
        };
        let written = self.context.resources.set_status(object, &status).await;
        written.inspect_err(|error| tracing::warn!(plugin = %object.key, "{error}")).is_ok()
    }
}

impl Loaded {
    fn digest(&self) -> &str {
        self.plugin.component.digest()
    }
}
