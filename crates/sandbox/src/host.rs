//! The state of one instance, and the host functions that the instance imports.

use std::sync::Arc;
use std::time::Duration;

use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::p2::bindings::clocks::monotonic_clock;
use wasmtime_wasi::p2::{DynPollable, subscribe};
use wasmtime_wasi::{WasiCtxView, WasiView};

use crate::bindings::AnyPlugin;
use crate::bindings::tributary::plugin::{cache, log, prometheus, types};
use crate::deadline::Deadline;
use crate::limits::{Limits, MemoryBudget};
use crate::log::Log;
use crate::memory_pool::Reservation;
use crate::wasi::{Elapsed, Wasi};
use crate::{Answer, Filter, Group, Level};

/// Implements the imports that an aggregator can use during one call.
pub trait Imports: Send + Sync {
    /// Implements `cache.read`. The error is a string because it is passed to the plugin.
    ///
    /// Before it copies objects, it passes their size to `reserve`, which may block.
    fn read(
        &self,
        source: &str,
        filter: &Filter,
        reserve: &mut dyn FnMut(usize),
    ) -> Result<Vec<Group>, String>;

    /// Implements `prometheus.query`.
    fn query(&self, endpoint: &str, expression: &str) -> Answer;
}

pub(crate) struct Host {
    /// `None` for a transform, which would not be called again when an import's result changed.
    imports: Option<Arc<dyn Imports>>,
    pub(crate) deadline: Deadline,
    pub(crate) memory: MemoryBudget,
    pub(crate) log: Log,
    /// The fixed time that the wall clock reports, since the Unix epoch.
    now: Duration,
    /// Built on first use, because many components never call WASI.
    wasi: Option<Box<Wasi>>,
}

pub(crate) fn add_to_linker(linker: &mut Linker<Host>) -> Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    // The standard timers would put the host's thread to sleep, and no deadline could interrupt it.
    linker.allow_shadowing(true);
    monotonic_clock::add_to_linker::<_, HasSelf<_>>(linker, |host| host)?;
    linker.allow_shadowing(false);
    AnyPlugin::add_to_linker::<_, HasSelf<_>>(linker, |host| host)
}

impl Host {
    pub(crate) fn new(
        limits: &Limits,
        reservation: Reservation,
        now: Duration,
        imports: Option<Arc<dyn Imports>>,
    ) -> Self {
        Self {
            imports,
            deadline: Deadline::start(limits.timeout),
            memory: MemoryBudget::new(limits.memory, reservation),
            log: Log::default(),
            now,
            wasi: None,
        }
    }

    pub(crate) fn check_deadline(&self) -> Result<()> {
        Ok(self.deadline.check()?)
    }
}

impl types::Host for Host {}

impl log::Host for Host {
    fn write(&mut self, level: Level, message: String) -> Result<()> {
        self.log.write(level, &message);
        self.check_deadline()
    }
}

impl cache::Host for Host {
    fn read(&mut self, source: String, filter: Filter) -> Result<Result<Vec<Group>, String>> {
        let answer = match &self.imports {
            Some(imports) => {
                imports.read(&source, &filter, &mut |bytes| self.memory.reserve_copy(bytes))
            }
            None => {
                Err("the cache can be read during aggregate.apply and reconcile.apply only"
                    .to_owned())
            }
        };
        self.check_deadline().map(|()| answer)
    }
}

impl prometheus::Host for Host {
    fn query(&mut self, endpoint: String, expression: String) -> Result<Answer> {
        let answer = match &self.imports {
            Some(imports) => imports.query(&endpoint, &expression),
            None => Answer::Failed(
                "queries can be made during aggregate.apply and reconcile.apply only".to_owned(),
            ),
        };
        self.check_deadline().map(|()| answer)
    }
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.wasi.get_or_insert_with(|| Box::new(Wasi::new(self.now, &self.log))).view()
    }
}

/// Every sleep returns immediately. A guest that waits for the clock to advance times out.
impl monotonic_clock::Host for Host {
    fn now(&mut self) -> Result<u64> {
        // Go's runtime treats zero as a broken clock.
        Ok(1)
    }

    fn resolution(&mut self) -> Result<u64> {
        Ok(1)
    }

    fn subscribe_instant(&mut self, _: u64) -> Result<Resource<DynPollable>> {
        self.subscribe_duration(0)
    }

    fn subscribe_duration(&mut self, _: u64) -> Result<Resource<DynPollable>> {
        let table = self.ctx().table;
        let elapsed = table.push(Elapsed)?;
        subscribe(table, elapsed)
    }
}
