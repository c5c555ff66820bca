//! Compiled components on disk, so that a restart does not have to compile them again.
//!
//! A file holds a checksum, followed by native code. The checksum also covers the file's name, so a
//! file that was damaged, truncated or renamed is not loaded. Anyone can compute a checksum, so the
//! only protection against a forged file is that the folder is private. On Unix, [`PrivateDir`] checks
//! that the folder and the file belong to this user, and that their modes let nobody else write. The
//! rest is trusted and not checked: root, this user's other processes, and on other systems everyone
//! who can write to the folder.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use wasmtime::Engine;

use crate::private_dir::{PrivateDir, UnnamedFile};

const EXTENSION: &str = "cwasm";
const MAX_UNUSED_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

/// The cache only saves time, so its failures are logged and never returned.
pub(crate) struct CompileCache {
    dir: PrivateDir,
    /// Stands for the compiler's version and settings.
    compiler: u64,
}

impl CompileCache {
    /// Returns `None` if there cannot be a private, writable folder inside `parent`.
    pub(crate) fn open(parent: &Path, engine: &Engine) -> Option<Self> {
        let path = parent.join("compiled");
        let dir = PrivateDir::create(&path)
            .inspect_err(|error| tracing::debug!("no compile cache in {}: {error}", path.display()))
            .ok()?;
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Some(Self { dir, compiler: hasher.finish() })
    }

    pub(crate) fn get(&self, digest: &str) -> Option<Vec<u8>> {
        let name = self.file_name(digest);
        let mut file = self.dir.open(&name).ok()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (stored, code) = bytes.split_at_checked(blake3::OUT_LEN).unwrap_or_default();
        if checksum(&name, code) != *stored {
            tracing::warn!("{} is damaged; compiling again", self.dir.path().join(name).display());
            return None;
        }
        // Only eviction reads the modification time, so a failure to set it is harmless.
        let _ = file.set_modified(SystemTime::now());
        bytes.drain(..blake3::OUT_LEN);
        Some(bytes)
    }

    pub(crate) fn put(&self, digest: &str, code: &[u8]) {
        if let Err(error) = self.write(digest, code).and_then(|()| self.evict()) {
            tracing::debug!("cannot cache compiled code in {}: {error}", self.dir.path().display());
        }
    }

    pub(crate) fn remove(&self, digest: &str) {
        // A file that stays is evicted later.
        let _ = fs::remove_file(self.dir.path().join(self.file_name(digest)));
    }

    /// Writes code to a file that can be mapped. The cache's own files cannot, because another
    /// process may replace or remove them, and a mapping does not survive that on every volume.
    pub(crate) fn unnamed_copy(&self, code: &[u8]) -> io::Result<UnnamedFile> {
        self.dir.write_unnamed(code)
    }

    fn write(&self, digest: &str, code: &[u8]) -> io::Result<()> {
        let name = self.file_name(digest);
        let mut file = tempfile::NamedTempFile::new_in(self.dir.path())?;
        file.write_all(checksum(&name, code).as_bytes())?;
        file.write_all(code)?;
        file.persist(self.dir.path().join(name))?;
        Ok(())
    }

    fn evict(&self) -> io::Result<()> {
        for entry in fs::read_dir(self.dir.path())? {
            let path = entry?.path();
            let unused_for = path.symlink_metadata()?.modified()?.elapsed().unwrap_or_default();
            if path.extension() == Some(EXTENSION.as_ref()) && unused_for > MAX_UNUSED_AGE {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    fn file_name(&self, digest: &str) -> String {
        format!("{}-{:016x}.{EXTENSION}", digest.replace(':', "-"), self.compiler)
    }
}

fn checksum(name: &str, code: &[u8]) -> blake3::Hash {
    blake3::Hasher::new().update(name.as_bytes()).update(code).finalize()
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use tempfile::TempDir;

    use super::*;

    const DIGEST: &str = "sha256:00";

    fn cache_with_one_component() -> (TempDir, CompileCache) {
        let parent = TempDir::new().unwrap();
        let cache = CompileCache::open(parent.path(), &Engine::default()).unwrap();
        cache.put(DIGEST, b"code");
        assert_eq!(cache.get(DIGEST).unwrap(), b"code");
        (parent, cache)
    }

    #[test]
    fn a_file_that_others_can_write_is_not_loaded() {
        let (_parent, cache) = cache_with_one_component();
        let file = cache.dir.path().join(cache.file_name(DIGEST));
        fs::set_permissions(file, PermissionsExt::from_mode(0o666)).unwrap();
        assert!(cache.get(DIGEST).is_none());
    }

    #[test]
    fn a_folder_that_the_kubelet_gave_to_a_group_is_emptied_and_used_again() {
        let (parent, cache) = cache_with_one_component();
        fs::set_permissions(cache.dir.path(), PermissionsExt::from_mode(0o2770)).unwrap();
        let cache = CompileCache::open(parent.path(), &Engine::default()).unwrap();
        assert!(cache.get(DIGEST).is_none(), "the group could have put the file there");
        cache.put(DIGEST, b"code");
        let cache = CompileCache::open(parent.path(), &Engine::default()).unwrap();
        assert_eq!(cache.get(DIGEST).unwrap(), b"code");
    }

    #[test]
    fn a_folder_that_replaces_the_checked_one_is_not_read() {
        let (_other_parent, other) = cache_with_one_component();
        let parent = TempDir::new().unwrap();
        let cache = CompileCache::open(parent.path(), &Engine::default()).unwrap();
        fs::remove_dir(cache.dir.path()).unwrap();
        symlink(other.dir.path(), cache.dir.path()).unwrap();
        assert!(cache.get(DIGEST).is_none());
        assert!(CompileCache::open(parent.path(), &Engine::default()).is_none());
    }
}
