//! Calls the aggregator for one parent: in pieces if the parent is large, and otherwise whole.

use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use tributary_client::Key;
use tributary_sandbox::{CallError, Input, Output};

use crate::dynamic::DynamicGroup;
use crate::failure::Failure;
use crate::gather::Matches;
use crate::imports::CallImports;
use crate::parent::Parent;
use crate::pieces::{LargeParent, Method, PiecesError, PiecesPlan};
use crate::plugin::ConfiguredPlugin;
use crate::reconcile::Reconcile;
use crate::reconciler::Reconciler;

/// A parent's children, before they become text.
pub(crate) struct Gathered {
    by_source: Vec<Vec<Matches>>,
    pub(crate) dynamic: Vec<DynamicGroup>,
}

/// The outer error comes before the aggregator has been asked for an output. The inner one is its own.
pub(crate) type Called<T> = Result<Result<T, Failure>, Failure>;

impl Reconciler {
    /// Returns the input that the aggregator would get for a parent now, if it were computed whole.
    pub fn input(&self, parent: &Parent, now: Timestamp) -> Result<Input, Failure> {
        self.input_from(parent.to_json()?, self.gather(parent)?, now)
    }

    /// How a parent was last computed, or `None` if the aggregator does not export `pieces`.
    pub fn method(&self, parent: &Key) -> Option<Method> {
        if let Err(cause) = self.plan().pieces.as_ref()? {
            return Some(Method::Whole(cause.clone()));
        }
        let large = self.large_parents.lock().get(parent).cloned();
        Some(large.map_or(Method::Small, |large| large.lock().method()))
    }

    pub(crate) fn aggregate(
        &self,
        aggregator: &ConfiguredPlugin,
        parent: &Parent,
        now: Timestamp,
        imports: &Arc<CallImports>,
    ) -> Called<Output> {
        let (key, json) = (parent.entry().key(), parent.to_json()?);
        let whole = |json, found, declined: Option<&str>| -> Called<Output> {
            let failure = |error| match (error, declined) {
                (error @ CallError::Limit(_), Some(cause)) => aggregator
                    .failure(format_args!("{error}; it cannot be computed in pieces: {cause}")),
                (error, _) => aggregator.failure(error),
            };
            let reservation = aggregator.plugin.reserve_input(text_bytes(&found));
            let _reservation = aggregator.log_call(Some(key), reservation).map_err(failure)?;
            let input = self.input_from(json, found, now)?;
            let call = aggregator.plugin.aggregate(&input, now, imports.clone());
            Ok(aggregator.log_call(Some(key), call).map_err(failure))
        };
        let plan = match &self.plan().pieces {
            Some(Ok(plan)) => plan,
            Some(Err(cause)) => return whole(json, self.gather(parent)?, Some(cause)),
            None => return whole(json, self.gather(parent)?, None),
        };

        let known = self.large_parents.lock().get(key).cloned();
        let large = match known {
            Some(large) => large,
            None => match self.gather(parent)? {
                found if count(&found) <= plan.sizes.whole => return whole(json, found, None),
                _ => self.track(key, plan),
            },
        };
        let mut large = large.lock();
        large.update(&self.sources, parent.entry())?;
        if large.children() <= plan.sizes.whole {
            self.large_parents.lock().remove(key);
            return whole(json, self.gather(parent)?, None);
        }
        large.declined = None;
        match large.compute((&self.sources, plan, aggregator), (key, &json), now, imports.clone()) {
            Ok(output) => Ok(Ok(output)),
            Err(PiecesError::Failed(failure)) => Err(failure),
            Err(PiecesError::Declined(cause)) => {
                let cause = large.declined.insert(cause);
                whole(json, self.gather(parent)?, Some(cause))
            }
        }
    }

    fn track(&self, parent: &Key, plan: &PiecesPlan) -> Arc<Mutex<LargeParent>> {
        let large = Arc::new(Mutex::new(LargeParent::new(plan, &self.reads_account)));
        self.large_parents.lock().insert(parent.clone(), large.clone());
        large
    }

    /// A Controller's own children are left out.
    pub(crate) fn gather(&self, parent: &Parent) -> Result<Gathered, Failure> {
        let mut dynamic = self.dynamic.gather(parent.entry())?;
        for group in &mut dynamic {
            group.children.keep_unhealthy(parent, &group.cluster);
        }
        Ok(Gathered { by_source: self.sources.gather(parent.entry())?, dynamic })
    }

    pub(crate) fn input_from(
        &self,
        parent: String,
        found: Gathered,
        now: Timestamp,
    ) -> Result<Input, Failure> {
        let mut groups = self.sources.groups(found.by_source)?;
        for group in found.dynamic {
            groups.push((group.position, group.into_group(self.rules().judges_health())?));
        }
        groups.sort_by_key(|(position, _)| *position);
        Ok(Input {
            parent,
            children: groups.into_iter().map(|(_, group)| group).collect(),
            config: self.rules().aggregator.config.clone(),
            now: now.to_string(),
        })
    }
}

fn count(found: &Gathered) -> usize {
    found.by_source.iter().flatten().map(|matches| matches.entries.len()).sum()
}

pub(crate) fn text_bytes(found: &Gathered) -> usize {
    let dynamic = found.dynamic.iter().map(|group| group.children.text_bytes());
    found.by_source.iter().flatten().map(Matches::text_bytes).chain(dynamic).sum()
}
