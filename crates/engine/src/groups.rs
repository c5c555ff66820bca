//! Gathers objects into the groups that a plugin sees, and refuses to gather a partial one.

use std::sync::Arc;

use tributary_cache::{Content, Entry, Key, Kind, Phase, Reader};
use tributary_sandbox::{Freshness, Group};

use crate::engine::Engine;
use crate::failure::{Failure, Reason};
use crate::rules::SourceRules;

/// The name of the cluster that the parents are in.
pub(crate) const LOCAL: &str = "local";

/// What one source has for one parent.
pub(crate) struct Gathered {
    entries: Vec<Arc<Entry>>,
    missing: Vec<String>,
    freshness: Freshness,
}

impl Engine {
    /// Every source's group for one parent.
    pub(crate) fn children(&self, parent: &Arc<Entry>) -> Result<Vec<Group>, Failure> {
        let sources = &self.plan.rules.sources;
        let mut gathered: Vec<Gathered> = Vec::new();
        for (at, source) in sources.iter().enumerate() {
            let uppers = match source.via {
                Some(via) => gathered[via].entries.as_slice(),
                None => std::slice::from_ref(parent),
            };
            let mut children = self.matches(at, parent.key(), uppers)?;
            if let Some(via) = source.via
                && gathered[via].freshness == Freshness::Absent
            {
                children.freshness = Freshness::Absent;
            }
            gathered.push(children);
        }
        sources.iter().zip(gathered).map(|(source, found)| found.into_group(source)).collect()
    }

    fn matches(&self, at: usize, parent: &Key, uppers: &[Arc<Entry>]) -> Result<Gathered, Failure> {
        let (source, join) = (&self.plan.rules.sources[at], &self.plan.sources[at].1);
        // A source that nothing leads to must still be known to be whole.
        let mut all = self.gather(at, source.scope_for(parent), |_| Vec::new())?;
        for upper in uppers {
            // Without `crossNamespace`, a child must be within reach of both its upper and the parent.
            let namespace = source.scope_for(upper.key()).or(source.scope_for(parent));
            let leads = join.down(upper).map_err(|cause| {
                let (name, upper) = (&source.name, upper.key());
                let message =
                    format!("{upper} has a malformed selector for source {name}: {cause}");
                Failure::new(Reason::InvalidParent, message)
            })?;
            for lead in leads {
                let mut found =
                    self.gather(at, namespace, |store| lead.follow(store, namespace))?;
                found.entries.retain(|child| source.may_see(parent, child.key()));
                if source.required
                    && found.entries.is_empty()
                    && found.freshness != Freshness::Absent
                {
                    all.missing.push(lead.key);
                }
                all.entries.append(&mut found.entries);
            }
        }
        Ok(all)
    }

    /// Asks each store of a source that can hold objects of a namespace. A store's phase is read
    /// under the same lock as its objects.
    pub(crate) fn gather(
        &self,
        at: usize,
        namespace: Option<&str>,
        mut find: impl FnMut(&mut Reader) -> Vec<Arc<Entry>>,
    ) -> Result<Gathered, Failure> {
        let source = &self.plan.rules.sources[at];
        let mut found =
            Gathered { entries: Vec::new(), missing: Vec::new(), freshness: Freshness::Current };
        for store in self.sources[at].stores(namespace) {
            let mut store = store.read();
            if let Some(failure) = source.trouble(store.phase()) {
                return Err(failure);
            }
            if *store.phase() == Phase::Absent {
                found.freshness = Freshness::Absent;
            }
            found.entries.extend(find(&mut store).into_iter().filter(|entry| is_there(entry)));
        }
        Ok(found)
    }
}

/// An object that a transform left out is as good as deleted.
pub(crate) fn is_there(entry: &Entry) -> bool {
    *entry.content() != Content::Omitted
}

impl Gathered {
    pub(crate) fn into_group(mut self, source: &SourceRules) -> Result<Group, Failure> {
        self.entries.sort_by(|a, b| a.key().cmp(b.key()));
        self.entries.dedup_by(|a, b| a.key() == b.key());
        self.missing.sort();
        self.missing.dedup();
        let mut objects = String::from("[");
        for (at, entry) in self.entries.iter().enumerate() {
            objects.push_str(if at == 0 { "" } else { "," });
            objects.push_str(shown(entry, &source.scope.kind)?);
        }
        objects.push(']');
        Ok(Group {
            source: source.name.clone(),
            cluster: LOCAL.to_owned(),
            cluster_labels: Vec::new(),
            freshness: self.freshness,
            objects,
            missing: self.missing,
        })
    }
}

/// What plugins see of an entry that no transform has left out.
pub(crate) fn shown<'a>(entry: &'a Entry, kind: &Kind) -> Result<&'a str, Failure> {
    let error = match entry.content() {
        Content::Shown(json) => return Ok(json),
        Content::Failed { error, .. } => error,
        Content::Omitted => "a transform left it out",
    };
    Err(Failure::new(Reason::TransformFailed, format!("{} {}: {error}", kind.kind, entry.key())))
}

impl SourceRules {
    /// The one namespace that an object may see of this source, if it may not see them all.
    pub(crate) fn scope_for<'a>(&self, object: &'a Key) -> Option<&'a str> {
        object.namespace().filter(|_| !self.cross_namespace)
    }

    /// Whether namespaces allow this object of the source to belong to this parent.
    pub(crate) fn may_see(&self, parent: &Key, child: &Key) -> bool {
        self.scope_for(parent).zip(child.namespace()).is_none_or(|(ours, its)| ours == its)
    }

    /// Why nothing can be computed from this source in this phase.
    pub(crate) fn trouble(&self, phase: &Phase) -> Option<Failure> {
        if self.optional && *phase == Phase::Absent {
            return None;
        }
        trouble(format_args!("source {}", self.name), &self.scope.kind, phase)
    }
}

/// Why a store in this phase cannot be trusted.
pub(crate) fn trouble(what: impl std::fmt::Display, kind: &Kind, phase: &Phase) -> Option<Failure> {
    let (reason, cause) = match phase {
        Phase::Current => return None,
        Phase::Syncing => (Reason::Syncing, format!("{kind} is being listed")),
        Phase::Absent => (Reason::KindNotInstalled, format!("{kind} is not installed")),
        Phase::Failing(cause) => (Reason::WatchFailed, cause.to_string()),
    };
    Some(Failure::new(reason, format!("{what}: {cause}")))
}
