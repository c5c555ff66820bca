//! Makes the aggregator's `summarize` and `merge` calls for one reconcile.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use tributary_cache::Entry;
use tributary_client::Key;
use tributary_sandbox::{Bytes, Call, Input};

use super::tree::{Place, Reduce};
use crate::failure::Failure;
use crate::gather::Matches;
use crate::plugin::ConfiguredPlugin;
use crate::sources::Sources;

/// One reconcile may spend this many of the plugin's timeouts on pieces. The next goes on from there.
const MAX_TIMEOUTS: u32 = 30;

/// Why there is no result from pieces.
pub(crate) enum PiecesError {
    /// The parent cannot be computed at all.
    Failed(Failure),
    /// The parent may still be computed whole.
    Declined(String),
}

impl From<Failure> for PiecesError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

pub(super) struct Calls<'a> {
    pub(super) sources: &'a Sources,
    pub(super) aggregator: &'a ConfiguredPlugin,
    pub(super) key: &'a Key,
    /// What `summarize` sees of the parent.
    pub(super) parent: &'a str,
    /// Each group without its entries, after the index of its source.
    pub(super) groups: &'a [(usize, Matches)],
    pub(super) started: Instant,
    /// The size of the partial results that are kept.
    pub(super) partial_bytes: usize,
}

impl Calls<'_> {
    /// The plugin's limits hold for each call. These bound what all its calls take together.
    fn call(
        &mut self,
        function: &str,
        call: impl FnOnce() -> Call<String>,
    ) -> Result<String, PiecesError> {
        let limits = self.aggregator.plugin.limits();
        let time: Duration = limits.timeout * MAX_TIMEOUTS;
        if self.started.elapsed() > time {
            return Err(PiecesError::Declined(format!("its pieces took more than {time:?}")));
        }
        if self.partial_bytes as u64 > limits.memory {
            let limit = Bytes(limits.memory);
            return Err(PiecesError::Declined(format!("its partial results exceed {limit}")));
        }
        let partial = self.returned(function, call())?;
        self.partial_bytes += partial.len();
        Ok(partial)
    }

    pub(super) fn returned<T>(&self, function: &str, call: Call<T>) -> Result<T, PiecesError> {
        let result = self.aggregator.log_call(Some(self.key), call);
        result.map_err(|error| PiecesError::Declined(format!("{function}: {error}")))
    }
}

impl Reduce for Calls<'_> {
    type Error = PiecesError;

    fn summarize(&mut self, piece: &[(&Place, &Entry)]) -> Result<String, PiecesError> {
        let runs = piece.chunk_by(|((a, _), _), ((b, _), _)| a == b).map(|run| {
            let ((index, _), _) = run[0];
            let (source_index, group) = &self.groups[*index];
            (*source_index, group.with_entries(run.iter().map(|(_, entry)| (*entry).clone())))
        });
        let runs: Vec<_> = runs.collect();
        let ConfiguredPlugin { plugin, config, .. } = self.aggregator;
        let bytes = runs.iter().map(|(_, matches)| matches.text_bytes()).sum();
        let _reservation = self.returned("summarize", plugin.reserve_input(bytes))?;
        let groups = runs.into_iter().map(|(source, matches)| self.sources.group(source, matches));
        let input = Input {
            parent: self.parent.to_owned(),
            children: groups.collect::<Result<_, _>>()?,
            config: config.clone(),
            now: Timestamp::UNIX_EPOCH.to_string(),
        };
        self.call("summarize", || plugin.summarize(&input))
    }

    fn merge(&mut self, partials: &[&str]) -> Result<String, PiecesError> {
        let ConfiguredPlugin { plugin, config, .. } = self.aggregator;
        self.call("merge", || plugin.merge(partials, config))
    }
}
