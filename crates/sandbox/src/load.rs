//! Compiles and links a component, and checks its imports and exports against the WIT.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use wasmtime::component::Linker;

use crate::bindings::exports::tributary::plugin::{aggregate, reconcile, transform};
use crate::call::{CallMemory, Component, Export};
use crate::compile_cache::CompileCache;
use crate::compiler::Compiler;
use crate::host::{self, Host};
use crate::log::one_line;
use crate::precompiled::Precompiled;
use crate::resident::{release_free_memory, release_program_pages};
use crate::ticker::Ticker;
use crate::{engine, pieces};

/// The size of the largest component that is loaded. A plugin written in Python is about 18 MB.
pub const MAX_COMPONENT_SIZE: u64 = 64 << 20;

/// Native code of at least this size is worth a file of its own.
const MIN_MAPPED_SIZE: usize = 4 << 20;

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
    #[error("the component is past a fixed limit of the sandbox: {0}")]
    PastLimit(String),
    #[error(
        "the component exports neither tributary:plugin/transform@1 nor \
         tributary:plugin/aggregate@1 nor tributary:plugin/reconcile@1 (it exports: {0}); build it \
         against Tributary's plugin.wit"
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

/// The compiler, and the pool that instances are allocated from.
pub struct Sandbox {
    linker: Linker<Host>,
    compiler: Compiler,
    ticker: Arc<Ticker>,
    compile_cache: Option<CompileCache>,
    precompiled: Option<Precompiled>,
    call_memory: CallMemory,
    /// The components in use, by digest. Each has its own lock, so that concurrent loads of one
    /// component compile it once, without blocking the loads of other components.
    loaded: Mutex<HashMap<String, Arc<Mutex<Weak<Component>>>>>,
}

impl Sandbox {
    /// Reserves memory for `calls` concurrent calls, which the caller must not exceed. Compiled
    /// code is kept in a private folder inside `cache`.
    pub fn new(calls: u32, cache: Option<PathBuf>) -> wasmtime::Result<Self> {
        let engine = engine::start(calls)?;
        let mut linker = Linker::new(&engine);
        host::add_to_linker(&mut linker)?;
        Ok(Self {
            linker,
            compiler: Compiler::new(engine::config()),
            call_memory: CallMemory::new(u64::MAX),
            compile_cache: cache.and_then(|folder| CompileCache::open(&folder, &engine)),
            precompiled: None,
            ticker: Arc::new(Ticker::start(move || engine.increment_epoch())?),
            loaded: Mutex::default(),
        })
    }

    /// Makes calls wait for each other when they hold this much memory together. One instance and
    /// one input at a time may go beyond it, up to their plugins' own limits.
    pub fn with_call_memory(self, bytes: u64) -> Self {
        Self { call_memory: CallMemory::new(bytes), ..self }
    }

    /// Uses the code that was compiled ahead of time, for the components that have some.
    pub fn with_precompiled(self, precompiled: Option<Precompiled>) -> Self {
        Self { precompiled, ..self }
    }

    /// Compiles in less time, to slower code. It is only for the user's own components.
    pub fn with_quick_compiles(self) -> Self {
        Self { compiler: self.compiler.quick(), ..self }
    }

    /// Removes a component's code from the compile cache.
    pub fn remove_cached(&self, digest: &str) {
        if let Some(cache) = &self.compile_cache {
            cache.remove(digest);
        }
    }

    /// Compiles and links a component, or returns the copy that is already in use. None of the
    /// component's code runs. A panic on one of the compiler's threads resumes in the caller.
    pub fn load(&self, bytes: &[u8]) -> Result<Arc<Component>, LoadError> {
        check_header(bytes)?;
        self.load_with_digest(bytes, digest(bytes))
    }

    /// [`load`](Self::load) for a component whose [`digest`] is known. If it need not be compiled,
    /// the component is not read at all, and so takes no memory if it is mapped from a file.
    pub fn load_with_digest(
        &self,
        bytes: &[u8],
        digest: String,
    ) -> Result<Arc<Component>, LoadError> {
        let slot = {
            let mut loaded = self.loaded.lock();
            loaded.retain(|_, slot| Arc::strong_count(slot) > 1 || slot.lock().strong_count() > 0);
            loaded.entry(digest.clone()).or_default().clone()
        };
        let mut slot = slot.lock();
        if let Some(component) = slot.upgrade() {
            return Ok(component);
        }
        let component = Arc::new(self.link(&self.cached_or_compile(bytes, &digest)?, digest)?);
        *slot = Arc::downgrade(&component);
        Ok(component)
    }

    fn cached_or_compile(&self, bytes: &[u8], digest: &str) -> Result<Compiled, LoadError> {
        let precompiled = self.precompiled.as_ref();
        let found = precompiled.and_then(|folder| folder.get(self.linker.engine(), digest));
        // A compile would have released the pages that served only to start.
        let found = found.inspect(|_| release_program_pages()).or_else(|| self.cached(digest));
        let compiled = found.map_or_else(|| self.compile(bytes, digest), Ok);
        release_free_memory();
        compiled
    }

    fn cached(&self, digest: &str) -> Option<Compiled> {
        let (cache, _permit) = (self.compile_cache.as_ref()?, self.compiler.admit_read());
        let code = cache.get(digest)?;
        #[allow(unsafe_code)]
        // SAFETY: the cache returns only what `put` was given below. Its module says why.
        unsafe { self.deserialize(&code) }.ok()
    }

    fn compile(&self, bytes: &[u8], digest: &str) -> Result<Compiled, LoadError> {
        let _permit = self.compiler.admit(bytes);
        let code = self.compiler.compile(bytes, digest);
        let code = code.map_err(|error| LoadError::Invalid(describe(&error)))?;
        #[allow(unsafe_code)]
        // SAFETY: the code is the unchanged output of the compiler.
        let compiled = unsafe { self.deserialize(&code) };
        let compiled = compiled.map_err(|error| LoadError::PastLimit(describe(&error)))?;
        if let Some(cache) = &self.compile_cache {
            cache.put(digest, &code);
        }
        Ok(compiled)
    }

    /// Maps large code from a file where that is possible. Only the pages that calls touch are then
    /// resident, and the kernel can evict those.
    ///
    /// # Safety
    ///
    /// `code` must be the unchanged output of the compiler, from any version of wasmtime.
    #[allow(unsafe_code)]
    unsafe fn deserialize(&self, code: &[u8]) -> wasmtime::Result<Compiled> {
        let engine = self.linker.engine();
        let cache = self.compile_cache.as_ref().filter(|_| code.len() >= MIN_MAPPED_SIZE);
        let mapped = cache.and_then(|cache| cache.unnamed_copy(code).ok()).and_then(|copy| {
            // SAFETY: the file holds `code`. It has no name, so nothing else can change it.
            unsafe { Compiled::deserialize_file(engine, &copy.path) }.ok()
        });
        // SAFETY: the caller vouches for `code`.
        mapped.map_or_else(|| unsafe { Compiled::deserialize(engine, code) }, Ok)
    }

    fn link(&self, compiled: &Compiled, digest: String) -> Result<Component, LoadError> {
        let pre = self.linker.instantiate_pre(compiled);
        let pre = pre.map_err(|error| LoadError::UnknownImport(describe(&error)))?;
        // The name also finds the interface in any other version with the same major number.
        let has = |export| {
            compiled.get_export_index(None, format!("tributary:plugin/{export}@1.1.0").as_str())
        };
        let wrong = |export| move |error| LoadError::WrongExport(export, describe(&error));
        let transform = has(Export::Transform).map(|_| transform::GuestIndices::new(&pre));
        let transform = transform.transpose().map_err(wrong(Export::Transform))?;
        let aggregate = has(Export::Aggregate).map(|_| aggregate::GuestIndices::new(&pre));
        let aggregate = aggregate.transpose().map_err(wrong(Export::Aggregate))?;
        let reconcile = has(Export::Reconcile).map(|_| reconcile::GuestIndices::new(&pre));
        let reconcile = reconcile.transpose().map_err(wrong(Export::Reconcile))?;
        if transform.is_none() && aggregate.is_none() && reconcile.is_none() {
            let types = compiled.component_type();
            let names: Vec<_> = types.exports(pre.engine()).map(|(name, _)| name).take(5).collect();
            let names = if names.is_empty() { "nothing".to_owned() } else { names.join(", ") };
            return Err(LoadError::NoExport(names));
        }
        let pieces = has(Export::Pieces).map(|at| pieces::Functions::find(compiled, &at));
        let pieces =
            pieces.transpose().map_err(|cause| LoadError::WrongExport(Export::Pieces, cause))?;
        let (ticker, memory) = (self.ticker.clone(), self.call_memory.clone());
        Ok(Component { digest, pre, transform, aggregate, pieces, reconcile, ticker, memory })
    }
}

type Compiled = wasmtime::component::Component;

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
