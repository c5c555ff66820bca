//! Components that were compiled ahead of time, as the built-in plugins are in the operator's image.
//!
//! The folder is trusted as the program itself is: its files are native code, and nothing checks where
//! they came from. They are mapped, so only the pages that calls touch take memory.

use std::fs;
use std::path::PathBuf;

use wasmtime::Engine;
use wasmtime::component::Component;

use crate::engine;
use crate::load::digest;

/// A folder of native code, with a file for each component's digest.
pub struct Precompiled {
    folder: PathBuf,
}

impl Precompiled {
    /// The folder must be named by the user, and never be found by a search or a default.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Compiles a component into the folder, for every processor of this machine's architecture.
    pub fn add(&self, component: &[u8]) -> wasmtime::Result<()> {
        fs::create_dir_all(&self.folder)?;
        // Given a target, wasmtime uses none of the extensions that this processor happens to have.
        let engine = Engine::new(engine::config().target(&target_lexicon::HOST.to_string())?)?;
        // A running process may have mapped the old file, which therefore must not be written to.
        let path = self.path(&digest(component));
        let unfinished = path.with_extension(std::process::id().to_string());
        fs::write(&unfinished, engine.precompile_component(component)?)?;
        Ok(fs::rename(unfinished, path)?)
    }

    /// Returns `None` if the folder has no code for the component that this engine can run.
    pub(crate) fn get(&self, engine: &Engine, digest: &str) -> Option<Component> {
        let path = Some(self.path(digest)).filter(|path| path.exists())?;
        #[allow(unsafe_code)]
        // SAFETY: whoever named the folder vouches that only `add` writes to it. That never changes
        // a file, and wasmtime itself refuses the code of another version.
        let mapped = unsafe { Component::deserialize_file(engine, &path) };
        mapped.inspect_err(|error| tracing::warn!("cannot use {}: {error:#}", path.display())).ok()
    }

    fn path(&self, digest: &str) -> PathBuf {
        self.folder.join(format!("{}.cwasm", digest.replace(':', "-")))
    }
}
