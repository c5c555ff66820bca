//! From a file's bytes to a component that is compiled, linked and known to fit the contract.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

use crate::bindings::Plugin;
use crate::bindings::exports::tributary::plugin::{aggregate, transform};
use crate::call::{Component, Export};
use crate::compile_cache::CompileCache;
use crate::host::Host;
use crate::limits::Limits;
use crate::log::one_line;
use crate::ticker::Ticker;

/// The largest component that is loaded. A Python one takes 18 MB.
pub const MAX_COMPONENT_SIZE: u64 = 64 << 20;

/// Why a component cannot be used, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum LoadError {
    #[error("the file is larger than the limit of 64 MiB for a component")]
    TooLarge,
    #[error(
        "the file is not a WebAssembly component: {0}; use the binary .wasm file that the \
         plugin's build leaves"
    )]
    NotWasm(&'static str),
    #[error(
        "the file is a core WebAssembly module, not a component; build it for wasm32-wasip2, or \
         convert it with `wasm-tools component new`"
    )]
    CoreModule,
    #[error("the component is not valid: {0}; build or copy it again")]
    Invalid(String),
    #[error(
        "the component exports neither tributary:plugin/transform@1 nor \
         tributary:plugin/aggregate@1 (it exports: {0}); build it against Tributary's plugin.wit"
    )]
    NoExport(String),
    #[error(
        "its {0} export does not fit the contract: {1}; build it against Tributary's plugin.wit"
    )]
    WrongExport(Export, String),
    #[error(
        "{0}; a plugin may import only tributary:plugin@1 and WASI 0.2 without HTTP, so build it \
         without that import"
    )]
    UnknownImport(String),
}

/// A component's SHA-256, as `sha256:HEX`.
pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

/// The compiler, and the pool that instances are made in.
pub struct Sandbox {
    linker: Linker<Host>,
    ticker: Arc<Ticker>,
    disk: Option<CompileCache>,
    /// Each digest has its own lock: the same component is compiled once, and others do not wait.
    loaded: Mutex<HashMap<String, Arc<Mutex<Weak<Component>>>>>,
}

impl Sandbox {
    /// Makes room for `calls` at once; the caller must not make more. Compiled code is kept in
    /// a private folder inside `cache`.
    pub fn new(calls: u32, cache: Option<PathBuf>) -> wasmtime::Result<Self> {
        let mut config = Config::new();
        config.epoch_interruption(true);
        // A panic's own machinery takes half of the default 20.
        config.wasm_backtrace_max_frames(NonZeroUsize::new(32));
        config.cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
        // A backtrace names functions only, and is made from frame pointers.
        config.generate_address_map(false).native_unwind_info(cfg!(windows));
        let mut pooled = config.clone();
        pooled.allocation_strategy(InstanceAllocationStrategy::Pooling(pool(calls)));
        let engine = Engine::new(&pooled).or_else(|error| {
            tracing::warn!("no address space for an instance pool, so calls are slower: {error:#}");
            Engine::new(&config)
        })?;

        let mut linker = Linker::new(&engine);
        crate::wasi::add_to_linker(&mut linker)?;
        Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)?;
        Ok(Self {
            linker,
            disk: cache.and_then(|folder| CompileCache::open(&folder, engine.clone())),
            ticker: Arc::new(Ticker::start(engine)?),
            loaded: Mutex::default(),
        })
    }

    /// Compiles and links a component, unless it is in use already. None of its code runs.
    pub fn load(&self, bytes: &[u8]) -> Result<Arc<Component>, LoadError> {
        check_header(bytes)?;
        let digest = digest(bytes);
        let slot = {
            let mut loaded = self.loaded.lock();
            loaded.retain(|_, slot| Arc::strong_count(slot) > 1 || slot.lock().strong_count() > 0);
            loaded.entry(digest.clone()).or_default().clone()
        };
        let mut slot = slot.lock();
        if let Some(component) = slot.upgrade() {
            return Ok(component);
        }
        let component = Arc::new(self.link(&self.compile(bytes, &digest)?, digest)?);
        *slot = Arc::downgrade(&component);
        Ok(component)
    }

    fn compile(&self, bytes: &[u8], digest: &str) -> Result<Compiled, LoadError> {
        if let Some(compiled) = self.disk.as_ref().and_then(|disk| disk.get(digest)) {
            return Ok(compiled);
        }
        let compiled = Compiled::from_binary(self.linker.engine(), bytes);
        release_free_memory();
        let compiled = compiled.map_err(|error| LoadError::Invalid(describe(&error)))?;
        if let Some(disk) = &self.disk {
            disk.put(digest, &compiled);
        }
        Ok(compiled)
    }

    fn link(&self, compiled: &Compiled, digest: String) -> Result<Component, LoadError> {
        let pre = self.linker.instantiate_pre(compiled);
        let pre = pre.map_err(|error| LoadError::UnknownImport(describe(&error)))?;
        let has = |export| {
            compiled.get_export_index(None, format!("tributary:plugin/{export}@1.0.0").as_str())
        };
        let wrong = |export| move |error| LoadError::WrongExport(export, describe(&error));
        let transform = has(Export::Transform).map(|_| transform::GuestIndices::new(&pre));
        let transform = transform.transpose().map_err(wrong(Export::Transform))?;
        let aggregate = has(Export::Aggregate).map(|_| aggregate::GuestIndices::new(&pre));
        let aggregate = aggregate.transpose().map_err(wrong(Export::Aggregate))?;
        if transform.is_none() && aggregate.is_none() {
            let types = compiled.component_type();
            let names: Vec<_> = types.exports(pre.engine()).map(|it| it.0).take(5).collect();
            let names = if names.is_empty() { "nothing".to_owned() } else { names.join(", ") };
            return Err(LoadError::NoExport(names));
        }
        Ok(Component { digest, pre, transform, aggregate, ticker: self.ticker.clone() })
    }
}

type Compiled = wasmtime::component::Component;

/// glibc would keep what the compiler's threads have freed for those threads, which then lie idle.
fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: it takes no pointer, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Every call has room for the largest component allowed, so none can take another's share.
fn pool(calls: u32) -> PoolingAllocationConfig {
    const CORE_INSTANCES: u32 = 128;
    const MEMORIES: u32 = 4;
    const TABLES: u32 = 16;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(calls)
        .max_core_instances_per_component(CORE_INSTANCES)
        .total_core_instances(calls * CORE_INSTANCES)
        .max_memories_per_module(MEMORIES)
        .max_memories_per_component(MEMORIES)
        .total_memories(calls * MEMORIES)
        .max_memory_size(Limits::MAX.memory.try_into().unwrap_or(usize::MAX))
        .max_tables_per_module(TABLES)
        .max_tables_per_component(TABLES)
        .total_tables(calls * TABLES)
        .table_elements(100_000)
        .total_stacks(0)
        .linear_memory_keep_resident(2 << 20)
        .table_keep_resident(64 << 10)
        .pagemap_scan(Enabled::Auto);
    pool
}

pub(crate) fn check_header(bytes: &[u8]) -> Result<(), LoadError> {
    match bytes {
        _ if bytes.len() as u64 > MAX_COMPONENT_SIZE => Err(LoadError::TooLarge),
        [0, b'a', b's', b'm', _, _, 0, 0, ..] => Err(LoadError::CoreModule),
        [0, b'a', b's', b'm', ..] => Ok(()),
        [] => Err(LoadError::NotWasm("it is empty")),
        [0x1f, 0x8b, ..] => Err(LoadError::NotWasm("it is compressed with gzip")),
        [b'(' | b';', ..] => Err(LoadError::NotWasm("it is in the text format")),
        _ if bytes.starts_with(b"AGFzbQ") => Err(LoadError::NotWasm("it is encoded in base64")),
        _ if bytes.starts_with(b"version https://git-lfs") => {
            Err(LoadError::NotWasm("it is a Git LFS pointer"))
        }
        _ => Err(LoadError::NotWasm("it lacks the WebAssembly header")),
    }
}

fn describe(error: &wasmtime::Error) -> String {
    let text = one_line(&format!("{error:#}"));
    text[..text.floor_char_boundary(1024)].to_owned()
}
