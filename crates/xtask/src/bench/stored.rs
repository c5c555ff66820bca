//! Copies an object's bytes in etcd, which is far quicker than creating each through the API server.

use anyhow::{Result, ensure};

/// An object as etcd has it, with the places of the texts that differ between its copies.
pub(super) struct StoredObject {
    bytes: Vec<u8>,
    places: Vec<Vec<usize>>,
}

impl StoredObject {
    pub(super) fn new(bytes: Vec<u8>, texts: &[String]) -> Result<Self> {
        let find = |text: &String| -> Vec<_> {
            (0..bytes.len()).filter(|&at| bytes[at..].starts_with(text.as_bytes())).collect()
        };
        let places: Vec<_> = texts.iter().map(find).collect();
        ensure!(places.iter().all(|at| !at.is_empty()), "etcd holds objects in an unknown form");
        Ok(Self { bytes, places })
    }

    /// Each text must be as long as the one that it replaces, because protobuf stores the lengths.
    pub(super) fn copy(&self, texts: &[String]) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for (text, places) in texts.iter().zip(&self.places) {
            for &at in places {
                bytes[at..at + text.len()].copy_from_slice(text.as_bytes());
            }
        }
        bytes
    }
}
