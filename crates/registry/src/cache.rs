//! Components, manifests and signatures on disk, so that a restart works without the registry.
//!
//! Each file is named after its digest, which is verified on every read. A damaged or forged file
//! is therefore never used, and processes can share the folder without locks. A signature's file is
//! named after its manifest, and is used only if a policy accepts it.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bytes::Bytes;

use crate::artifact::MAX_COMPONENT_SIZE;
use crate::blocking::blocking;
use crate::{Digest, Signed};

const MAX_UNUSED_AGE: Duration = Duration::from_secs(30 * 24 * 3600);
const CAPACITY: u64 = 1 << 30;
const SIGNED_SUFFIX: &str = ".signed";

/// Stores content by digest. The cache only saves requests, so it never returns an error.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    /// Keeps its files in a folder inside `parent`. With `None`, nothing is cached.
    pub fn new(parent: Option<&Path>) -> Self {
        Self { folder: parent.map(|parent| parent.join("blobs")) }
    }

    /// Returns the content with this digest, if it is cached and undamaged.
    pub async fn get(&self, digest: Digest) -> Option<Bytes> {
        let folder = self.folder.clone()?;
        blocking(move || read(&folder, digest)).await
    }

    /// Stores content, or marks it as recently used if it is already cached.
    pub async fn put(&self, bytes: Bytes) {
        let Some(folder) = self.folder.clone() else { return };
        blocking(move || {
            let digest = Digest::of(&bytes);
            if read(&folder, digest).is_none()
                && let Err(error) = write(&folder, &digest.hex(), &bytes)
            {
                tracing::warn!("cannot keep {digest} in {}: {error}", folder.display());
            }
            // Eviction can fail because another process is evicting at the same time.
            let _ = evict(&folder, CAPACITY);
        })
        .await;
    }

    /// Returns a manifest with the signature that was stored for it, which may be forged.
    pub(crate) async fn get_signed(&self, manifest: Digest) -> Option<Signed> {
        let path = self.folder.as_ref()?.join(manifest.hex() + SIGNED_SUFFIX);
        let signed: Signed =
            serde_json::from_slice(&blocking(|| fs::read(path)).await.ok()?).ok()?;
        (signed.digest() == manifest).then_some(signed)
    }

    /// Stores a manifest with its signature.
    pub async fn put_signed(&self, signed: &Signed) {
        let Some(folder) = self.folder.clone() else { return };
        let (name, json) = (signed.digest().hex() + SIGNED_SUFFIX, serde_json::to_vec(signed));
        if let Err(error) = blocking(move || write(&folder, &name, &json?)).await {
            tracing::warn!("cannot keep the signature of {}: {error}", signed.digest());
        }
    }
}

fn read(folder: &Path, digest: Digest) -> Option<Bytes> {
    let path = folder.join(digest.hex());
    let file = File::open(&path).ok()?;
    let mut bytes = Vec::new();
    (&file).take(MAX_COMPONENT_SIZE).read_to_end(&mut bytes).ok()?;
    if Digest::of(&bytes) != digest {
        tracing::warn!("{} is damaged, and is dropped", path.display());
        let _ = fs::remove_file(path);
        return None;
    }
    // Only eviction reads the modification time, so a failure to set it is harmless.
    let _ = file.set_modified(SystemTime::now());
    Some(bytes.into())
}

fn write(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    // Only this user can read a temporary file, so a component from a private registry stays
    // private.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(folder.join(name))?;
    Ok(())
}

/// Removes files that have expired, and the least recently used ones that exceed `capacity`.
fn evict(folder: &Path, capacity: u64) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        // The folder may be shared with someone else's files.
        let name = entry.file_name().into_string().ok()?;
        let hex = name.strip_suffix(SIGNED_SUFFIX).unwrap_or(&name);
        let is_ours = name.starts_with(".tmp") || format!("sha256:{hex}").parse::<Digest>().is_ok();
        let metadata = entry.metadata().ok().filter(|_| is_ours)?;
        Some((Reverse(metadata.modified().ok()?), metadata.len(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(describe).collect();
    files.sort();
    let mut total = 0;
    for (Reverse(used), size, path) in files {
        total += size;
        if total > capacity || used.elapsed().unwrap_or_default() > MAX_UNUSED_AGE {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expired_and_least_recently_used_files_are_evicted() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let path = |name: &str| folder.join(Digest::of(name.as_bytes()).hex());
        let ages = [("aaaa", 1), ("bbbb", 2), ("cccc", 29), ("dddd", 31), ("eeee", 40)];
        for (name, days) in ages {
            write(folder, &Digest::of(name.as_bytes()).hex(), name.as_bytes()).unwrap();
            let used = SystemTime::now() - Duration::from_secs(days * 24 * 3600);
            File::open(path(name)).unwrap().set_modified(used).unwrap();
        }
        let kept = || ages.map(|(name, _)| path(name).exists());

        assert_eq!(read(folder, Digest::of(b"eeee")).unwrap(), "eeee");
        evict(folder, 100).unwrap();
        assert_eq!(kept(), [true, true, true, false, true]);
        evict(folder, 8).unwrap();
        assert_eq!(kept(), [true, false, false, false, true]);
    }
}
