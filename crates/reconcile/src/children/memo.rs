//! Remembers recent results of `health`, because the children of many parents look alike to it.

use std::collections::HashMap;

use parking_lot::Mutex;

// The results are outside the caches' budget, so few and only short ones are kept.
const MAX_RESULTS: usize = 128;
const MAX_BYTES: usize = 512;

/// Results by the hash of all that they depend on.
#[derive(Default)]
pub(crate) struct Memo(Mutex<HashMap<blake3::Hash, String>>);

impl Memo {
    /// With no key, it only computes.
    pub(super) fn get_or_compute<E>(
        &self,
        key: Option<blake3::Hash>,
        compute: impl FnOnce() -> Result<String, E>,
    ) -> Result<String, E> {
        let Some(key) = key else { return compute() };
        if let Some(known) = self.0.lock().get(&key) {
            return Ok(known.clone());
        }
        let result = compute()?;
        if result.len() <= MAX_BYTES {
            let mut results = self.0.lock();
            if results.len() >= MAX_RESULTS {
                results.clear();
            }
            results.insert(key, result.clone());
        }
        Ok(result)
    }
}
