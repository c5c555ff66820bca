//! Answers the `cache` and `prometheus` imports during one call of the aggregator.

use std::sync::Arc;

use parking_lot::Mutex;
use tributary_cache::{Entry, Query};
use tributary_client::{InvalidSelector, Selector};
use tributary_sandbox::{Answer, Exceeded, Filter, Group, Imports};

use crate::clusters::SourceCluster;
use crate::failure::Failure;
use crate::gather::{Matches, doubt};
use crate::prometheus::{Answers, Asked};
use crate::reads::{Read, ReadLimit, ReadTracker};
use crate::sources::Sources;

const MAX_FILTER_BYTES: usize = 4096;

/// Why the `cache` import returns an error to the plugin.
#[derive(Debug, thiserror::Error)]
enum ReadError {
    #[error("a filter may hold at most {MAX_FILTER_BYTES} bytes")]
    FilterTooLarge,
    #[error("the spec declares no source {0:?}")]
    UnknownSource(String),
    #[error("source {0} must name its kind to be read through the cache import")]
    DynamicSource(String),
    #[error(
        "a parent in namespace {own} may not read namespace {asked:?}, unless source {name} sets \
         crossNamespace"
    )]
    OtherNamespace { own: String, asked: String, name: String },
    #[error(transparent)]
    Selector(#[from] InvalidSelector),
    #[error(transparent)]
    Limit(#[from] ReadLimit),
    #[error(transparent)]
    Unavailable(#[from] Failure),
}

/// The imports of one call for one parent.
pub(crate) struct CallImports {
    pub(crate) sources: Arc<Sources>,
    pub(crate) reads: Arc<Mutex<ReadTracker>>,
    pub(crate) answers: Arc<dyn Answers>,
    pub(crate) parent: Entry,
    /// The first read that could not be answered in full. If there is one, the call's result is
    /// discarded, even if the plugin ignored the error.
    pub(crate) incomplete_read: Mutex<Option<Failure>>,
    pub(crate) asked: Mutex<Asked>,
    /// The first answer that may not be the whole truth. A Controller deletes nothing after one.
    pub(crate) doubt: Mutex<Option<String>>,
}

impl CallImports {
    fn read_groups(
        &self,
        source: &str,
        filter: &Filter,
        reserve: &mut dyn FnMut(usize),
    ) -> Result<Vec<Group>, ReadError> {
        if self.sources.plan.rules.dynamic_sources.iter().any(|dynamic| dynamic.name == source) {
            // No object has an empty name, so such a read only asks whether the source is declared.
            let is_probe = filter.name.as_deref() == Some("");
            return if is_probe {
                Ok(Vec::new())
            } else {
                Err(ReadError::DynamicSource(source.to_owned()))
            };
        }
        let (read, clusters) = self.validate(source, filter)?;
        // The read is tracked before it is answered, so that no change can fall between the two.
        self.reads.lock().add(self.parent.key(), &read)?;
        let groups = self.answer(&read, &clusters, reserve);
        if let Some(doubt) = groups.iter().flatten().find_map(doubt) {
            self.doubt.lock().get_or_insert(doubt);
        }
        groups.map_err(|failure| self.incomplete_read.lock().get_or_insert(failure).clone().into())
    }

    fn validate(
        &self,
        source: &str,
        filter: &Filter,
    ) -> Result<(Read, Vec<SourceCluster>), ReadError> {
        let parts = [&filter.cluster, &filter.namespace, &filter.name, &filter.labels];
        let bytes = source.len() + parts.into_iter().flatten().map(String::len).sum::<usize>();
        if bytes > MAX_FILTER_BYTES {
            return Err(ReadError::FilterTooLarge);
        }
        let declared = &self.sources.plan.rules.sources;
        let source_index = declared
            .iter()
            .position(|declared| declared.name == source)
            .filter(|index| *index >= self.sources.plan.rules.children().len())
            .ok_or_else(|| ReadError::UnknownSource(source.to_owned()))?;
        let asked = filter.namespace.as_deref().filter(|namespace| !namespace.is_empty());
        let namespace = match (declared[source_index].namespace_for(self.parent.key()), asked) {
            (Some(own), Some(asked)) if own != asked => {
                let [own, asked, name] = [own, asked, source].map(str::to_owned);
                return Err(ReadError::OtherNamespace { own, asked, name });
            }
            (own, asked) => own.or(asked),
        };
        let mut clusters = self.sources.clusters(source_index, &self.parent)?;
        if let Some(name) = &filter.cluster {
            clusters.retain(|cluster| cluster.name == *name);
        }
        let read = Read {
            source_index,
            views: clusters.iter().filter_map(|cluster| cluster.view_index).collect(),
            namespace: namespace.map(str::to_owned),
            name: filter.name.clone(),
            labels: filter.labels.as_deref().unwrap_or_default().parse::<Selector>()?,
        };
        Ok((read, clusters))
    }

    /// An answer that the plugin has no room for is refused before it is built.
    fn answer(
        &self,
        read: &Read,
        clusters: &[SourceCluster],
        reserve: &mut dyn FnMut(usize),
    ) -> Result<Vec<Group>, Failure> {
        let plan = &self.sources.plan;
        let found = clusters.iter().map(|cluster| self.find(read, cluster));
        let found: Vec<_> = found.collect::<Result<_, _>>()?;
        let aggregator = plan.aggregator.as_ref().map_err(Failure::clone)?;
        let limit = aggregator.plugin.limits().memory;
        let bytes: usize = found.iter().map(Matches::text_bytes).sum();
        if bytes as u64 > limit {
            return Err(aggregator.failure(Exceeded::Memory(limit)));
        }
        reserve(bytes);
        let source = &plan.rules.sources[read.source_index];
        found.into_iter().map(|matches| matches.into_group(source)).collect()
    }

    fn find(&self, read: &Read, cluster: &SourceCluster) -> Result<Matches, Failure> {
        let query = match &read.name {
            Some(name) => Query::Name(name),
            None => Query::Selector(read.labels.clone()),
        };
        let mut found = self.sources.find(cluster, read.namespace.as_deref(), Some(&query))?;
        found.entries.retain(|entry| read.matches(entry));
        found.sort_and_dedup();
        Ok(found)
    }
}

impl Imports for CallImports {
    fn read(
        &self,
        source: &str,
        filter: &Filter,
        reserve: &mut dyn FnMut(usize),
    ) -> Result<Vec<Group>, String> {
        self.read_groups(source, filter, reserve).map_err(|error| error.to_string())
    }

    fn query(&self, endpoint: &str, expression: &str) -> Answer {
        let ask = |question: &_| self.answers.ask(self.parent.key(), question);
        let endpoints = &self.sources.plan.rules.prometheus;
        let answer = self.asked.lock().query(endpoints, endpoint, expression, ask);
        if !matches!(answer, Answer::Ready(_)) {
            self.doubt.lock().get_or_insert_with(|| "a Prometheus query has no answer".to_owned());
        }
        answer
    }
}
