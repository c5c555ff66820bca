//! Compiles components, within a bounded amount of memory.

use std::num::NonZeroUsize;
use std::time::Instant;

use wasmtime::{Config, Engine, OptLevel, RegallocAlgorithm};

use crate::resident::with_low_peak;
use crate::semaphore::{Permit, Semaphore};

/// Each thread holds the buffers for the largest function that it has compiled.
const MAX_THREADS: usize = 4;

/// A compile takes memory in proportion to the component's size, so permits are counted in MiB of
/// components. There is room for one large component, and for a built-in plugin beside it.
const PERMITS: usize = 16;
const MAX_PERMITS_PER_COMPILE: usize = 12;
/// At most four compiles run at once, however small.
const MIN_PERMITS_PER_COMPILE: usize = 4;

pub(crate) struct Compiler {
    config: Config,
    permits: Semaphore,
}

impl Compiler {
    pub(crate) fn new(config: Config) -> Self {
        Self { config, permits: Semaphore::new(PERMITS) }
    }

    /// Trades the code's speed for the compiler's. An engine with the usual settings can run the code.
    pub(crate) fn quick(mut self) -> Self {
        self.config.cranelift_opt_level(OptLevel::None);
        // This halves the time. Wasmtime does not support it for code that may be hostile.
        self.config.cranelift_regalloc_algorithm(RegallocAlgorithm::SinglePass);
        self
    }

    /// Waits until there is room to read code from the cache. A large compile always leaves some.
    pub(crate) fn admit_read(&self) -> Permit<'_> {
        self.permits.acquire(MIN_PERMITS_PER_COMPILE)
    }

    /// Waits until there is room to compile this component.
    pub(crate) fn admit(&self, component: &[u8]) -> Permit<'_> {
        let mebibytes = component.len().div_ceil(1 << 20);
        self.permits.acquire(mebibytes.clamp(MIN_PERMITS_PER_COMPILE, MAX_PERMITS_PER_COMPILE))
    }

    /// Returns the native code. A panic on one of the compiler's threads resumes in the caller.
    pub(crate) fn compile(&self, component: &[u8], digest: &str) -> wasmtime::Result<Vec<u8>> {
        let _span = tracing::info_span!("compile", digest).entered();
        let started = Instant::now();
        // An engine and its threads keep their buffers for as long as they live, so they live only
        // for one compile.
        let threads = rayon_core::ThreadPoolBuilder::new().num_threads(thread_count());
        let compile = || Engine::new(&self.config)?.precompile_component(component);
        let code = with_low_peak(|| threads.build()?.install(compile));
        tracing::debug!(elapsed = ?started.elapsed(), "the compiler finished");
        code
    }
}

/// Like any pool of rayon's, it takes `RAYON_NUM_THREADS` for the number of cores.
fn thread_count() -> usize {
    let given = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    let cores = given.or_else(|| std::thread::available_parallelism().ok());
    cores.map_or(1, NonZeroUsize::get).min(MAX_THREADS)
}
