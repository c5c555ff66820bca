//! What is kept of one large parent between reconciles.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use tributary_cache::{Account, Charge, Entry};
use tributary_client::Key;
use tributary_sandbox::{Imports, Input, Output};

use super::Method;
use super::calls::{Calls, PiecesError};
use super::plan::PiecesPlan;
use super::tracker::Tracker;
use super::tree::Tree;
use crate::failure::Failure;
use crate::gather::Matches;
use crate::plugin::ConfiguredPlugin;
use crate::sources::Sources;

/// Losing it costs one computation of every piece, and never a wrong result.
pub(crate) struct LargeParent {
    tree: Tree,
    /// `None` while the tree may lack changes that the stores no longer tell of.
    tracker: Option<Tracker>,
    /// Each group without its entries, after the index of its source.
    groups: Vec<(usize, Matches)>,
    /// What the partial results were computed from, of the parent.
    parent: String,
    /// Why the last result did not come from pieces.
    pub(crate) declined: Option<String>,
    /// Whether the last update had to gather all the children.
    was_gathered: bool,
    charge: Charge,
}

impl LargeParent {
    pub(crate) fn new(plan: &PiecesPlan, account: &Arc<Account>) -> Self {
        Self {
            tree: Tree::new(plan.sizes),
            tracker: None,
            groups: Vec::new(),
            parent: String::new(),
            declined: None,
            was_gathered: false,
            charge: Charge::new(account, 0),
        }
    }

    pub(crate) fn children(&self) -> usize {
        self.tree.len()
    }

    pub(crate) fn is_costly(&self) -> bool {
        self.was_gathered || self.declined.is_some()
    }

    pub(crate) fn method(&self) -> Method {
        let (children, pieces) = (self.children(), self.tree.piece_count());
        self.declined.clone().map_or(Method::InPieces { children, pieces }, Method::Whole)
    }

    /// Brings the children up to date.
    pub(crate) fn update(&mut self, sources: &Sources, parent: &Entry) -> Result<(), Failure> {
        let catch_up = |tracker: &mut Tracker| tracker.catch_up(sources, parent, &mut self.tree);
        self.was_gathered = self.tracker.as_mut().and_then(catch_up).is_none();
        if !self.was_gathered {
            return Ok(());
        }
        self.tracker = None;
        let mut tracker = Tracker::start(sources, parent)?;
        let by_source = sources.gather(parent)?.into_iter().enumerate();
        let mut groups: Vec<_> = by_source
            .flat_map(|(source, groups)| groups.into_iter().map(move |group| (source, group)))
            .collect();
        tracker.follow(groups.iter_mut().map(|(_, group)| group));
        self.tree.replace(groups.iter_mut().enumerate().flat_map(|(index, (_, group))| {
            let entries = std::mem::take(&mut group.entries).into_iter();
            entries.map(move |entry| ((index, entry.key().clone()), entry))
        }));
        let describe = |(source, group): &(usize, Matches)| (*source, group.with_entries([]));
        if !groups.iter().map(describe).eq(self.groups.iter().map(describe)) {
            self.tree.forget_partials();
        }
        (self.groups, self.tracker) = (groups, Some(tracker));
        Ok(())
    }

    /// Computes the partial results that are not known, and then the output. `parent` is the text
    /// that the aggregator sees.
    pub(crate) fn compute(
        &mut self,
        (sources, plan, aggregator): (&Sources, &PiecesPlan, &ConfiguredPlugin),
        (key, parent): (&Key, &str),
        now: Timestamp,
        imports: Arc<dyn Imports>,
    ) -> Result<Output, PiecesError> {
        let narrowed = plan.narrow(parent).map_err(PiecesError::Declined)?;
        if narrowed != self.parent {
            self.tree.forget_partials();
            self.parent = narrowed;
        }
        let mut calls = Calls {
            sources,
            aggregator,
            key,
            parent: &self.parent,
            groups: &self.groups,
            started: Instant::now(),
            partial_bytes: self.tree.partial_bytes(),
        };
        let partial = self.tree.reduce(&mut calls);
        self.charge.resize(self.tree.bytes() + self.tracker.as_ref().map_or(0, Tracker::bytes));
        let partial = partial?.ok_or_else(|| PiecesError::Declined("it has no children".into()))?;

        let groups =
            self.groups.iter().map(|(source, group)| sources.group(*source, group.clone()));
        let input = Input {
            parent: parent.to_owned(),
            children: groups.collect::<Result<_, _>>()?,
            config: aggregator.config.clone(),
            now: now.to_string(),
        };
        calls.returned("finish", aggregator.plugin.finish((&input, &partial), now, imports))
    }
}
