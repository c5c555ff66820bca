//! Compiled components on disk, so that a restart need not compile them again.
//!
//! A file is a checksum, then native code. The checksum covers the file's name too, so a file that
//! is damaged, cut short or renamed is never loaded. It is no defence against someone who can write
//! to the folder, which is why the folder must be private.

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use wasmtime::Engine;
use wasmtime::component::Component;

const EXTENSION: &str = "cwasm";
const KEEP_UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);

pub(crate) struct CompileCache {
    folder: PathBuf,
    engine: Engine,
}

impl CompileCache {
    /// `None` if there can be no private folder. That only costs time.
    pub(crate) fn open(parent: &Path, engine: Engine) -> Option<Self> {
        let folder = parent.join("compiled");
        let made = make_private(&folder);
        let unusable =
            |error: &_| tracing::debug!("no compile cache in {}: {error}", folder.display());
        made.inspect_err(unusable).ok()?;
        Some(Self { folder, engine })
    }

    pub(crate) fn get(&self, digest: &str) -> Option<Component> {
        let name = self.file_name(digest);
        let path = self.folder.join(&name);
        let bytes = fs::read(&path).ok()?;
        let (stored, code) = bytes.split_at_checked(blake3::OUT_LEN).unwrap_or_default();
        if checksum(&name, code) != *stored {
            tracing::warn!("{} is damaged; compiling again", path.display());
            return None;
        }
        // Only the eviction reads this time, so a failure does no harm.
        let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        #[allow(unsafe_code)]
        // SAFETY: the checksum shows that these are the bytes that `put` got from `serialize`.
        unsafe { Component::deserialize(&self.engine, code) }.ok()
    }

    /// A cache that cannot be written only costs time, so it is not an error.
    pub(crate) fn put(&self, digest: &str, component: &Component) {
        if let Err(error) = self.write(digest, component).and_then(|()| self.evict()) {
            tracing::debug!("cannot cache compiled code in {}: {error}", self.folder.display());
        }
    }

    fn write(&self, digest: &str, component: &Component) -> io::Result<()> {
        let name = self.file_name(digest);
        let code = component.serialize().map_err(io::Error::other)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(checksum(&name, &code).as_bytes())?;
        file.write_all(&code)?;
        file.persist(self.folder.join(name))?;
        Ok(())
    }

    fn evict(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            let unused = entry.metadata()?.modified()?.elapsed().unwrap_or_default();
            if entry.path().extension().is_some_and(|it| it == EXTENSION) && unused > KEEP_UNUSED {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    fn file_name(&self, digest: &str) -> String {
        let mut engine = DefaultHasher::new();
        self.engine.precompile_compatibility_hash().hash(&mut engine);
        format!("{}-{:016x}.{EXTENSION}", digest.replace(':', "-"), engine.finish())
    }
}

#[cfg(unix)]
fn make_private(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    DirBuilder::new().mode(0o700).recursive(true).create(folder)?;
    let (found, ours) = (fs::symlink_metadata(folder)?, tempfile::tempfile_in(folder)?.metadata()?);
    if found.uid() == ours.uid() && found.mode() & 0o022 == 0 {
        return Ok(());
    }
    tracing::warn!("others can write to {}, so no code is loaded from it", folder.display());
    Err(io::ErrorKind::PermissionDenied.into())
}

#[cfg(not(unix))]
fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).create(folder)
}

fn checksum(name: &str, code: &[u8]) -> blake3::Hash {
    blake3::Hasher::new().update(name.as_bytes()).update(code).finalize()
}
