//! Gathers a parent's children into the groups that a plugin sees. A group that could be incomplete
//! either says so in its freshness, or fails the reconcile.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};

use tributary_cache::{Content, Entry, Query};
use tributary_client::Key;
use tributary_sandbox::{Freshness, Group};

use crate::clusters::{LOCAL, Member, SourceCluster, cluster_labels};
use crate::dynamic::{Placeholder, PlaceholderState};
use crate::failure::{Failure, Reason};
use crate::matching::{ChildQuery, Wanted};
use crate::rules::SourceRules;
use crate::sources::{Sources, can_join};
use crate::store_errors::entry_json;

/// The entries that one source has for one parent in one cluster, before they become a [`Group`].
#[derive(Clone, PartialEq)]
pub(crate) struct Matches {
    cluster: String,
    cluster_labels: Vec<(String, String)>,
    pub(crate) entries: Vec<Entry>,
    /// The required keys that match nothing.
    pub(crate) missing: Vec<String>,
    pub(crate) freshness: Freshness,
    /// The searches that found the entries.
    pub(crate) searches: Vec<Search>,
}

/// The search for the children that match one key of an upper object.
#[derive(Clone, PartialEq)]
pub(crate) struct Search {
    pub(crate) wanted: Wanted,
    pub(crate) namespace: Option<String>,
    /// For a required source, one of the children that it found. While that child still matches, the
    /// key is not missing.
    pub(crate) example: Option<Key>,
}

impl Sources {
    /// Finds the children of one parent: for each source, in each of its clusters. A Controller reads
    /// its own children elsewhere, so those only lead to the sources that are matched `via` them.
    pub(crate) fn gather(&self, parent: &Entry) -> Result<Vec<Vec<Matches>>, Failure> {
        let (sources, key) = (&self.plan.rules.sources, parent.key());
        let mut by_source: Vec<Vec<Matches>> = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            let mut by_cluster = Vec::new();
            if source.is_of_children() && sources.iter().all(|other| other.via != Some(index)) {
                by_source.push(by_cluster);
                continue;
            }
            for cluster in self.clusters(index, parent)? {
                // The stores must be current even if the parent has no key to look up in them.
                let mut matches = self.find(&cluster, source.namespace_for(key), None)?;
                if let Some(via) = source.via {
                    let joinable = |uppers: &&Matches| can_join(&uppers.cluster, &cluster.name);
                    for uppers in by_source[via].iter().filter(joinable) {
                        matches.limit_freshness(uppers.freshness);
                        self.add_children(index, &cluster, key, &uppers.entries, &mut matches)?;
                    }
                } else {
                    self.add_children(index, &cluster, key, [parent], &mut matches)?;
                }
                matches.sort_and_dedup();
                by_cluster.push(matches);
            }
            by_source.push(by_cluster);
        }
        by_source.iter_mut().take(self.plan.rules.children().len()).for_each(Vec::clear);
        Ok(by_source)
    }

    /// Turns what [`gather`](Self::gather) found into text, with each source's position in the spec.
    pub(crate) fn groups(
        &self,
        by_source: Vec<Vec<Matches>>,
    ) -> Result<Vec<(usize, Group)>, Failure> {
        let groups = by_source.into_iter().enumerate().flat_map(|(index, by_cluster)| {
            let position = self.plan.rules.sources[index].position;
            by_cluster.into_iter().map(move |matches| Ok((position, self.group(index, matches)?)))
        });
        groups.collect()
    }

    /// Turns the matches of one source in one cluster into text.
    pub(crate) fn group(&self, source_index: usize, matches: Matches) -> Result<Group, Failure> {
        let source = &self.plan.rules.sources[source_index];
        if self.plan.sources[source_index].has_health_rule && self.plan.rules.judges_health() {
            matches.into_group_for_health(source)
        } else {
            matches.into_group(source)
        }
    }

    /// Adds the children of `uppers`, which are the parent or objects of the `via` source. A search
    /// that several of them ask for is made once.
    pub(crate) fn add_children<'a>(
        &self,
        source_index: usize,
        cluster: &SourceCluster,
        parent: &Key,
        uppers: impl IntoIterator<Item = &'a Entry>,
        matches: &mut Matches,
    ) -> Result<(), Failure> {
        let source = &self.plan.rules.sources[source_index];
        let mut found_nothing = HashMap::new();
        for upper in uppers {
            let queries = self.plan.sources[source_index].join.child_queries(upper);
            let queries = queries.map_err(|cause| {
                let (name, upper) = (&source.name, upper.key());
                let message =
                    format!("{upper} has a malformed selector for source {name}: {cause}");
                Failure::new(Reason::InvalidParent, message)
            })?;
            // Without `crossNamespace`, a child must be visible to both the upper object and the parent.
            let namespace = source.namespace_for(upper.key()).or(source.namespace_for(parent));
            for ChildQuery { key, query, wanted } in queries {
                let is_missing = match found_nothing.entry((namespace, query)) {
                    Occupied(known) => *known.get(),
                    Vacant(new) => {
                        let mut found = self.find(cluster, namespace, Some(&new.key().1))?;
                        if namespace != source.namespace_for(parent) {
                            found.entries.retain(|child| source.may_see(parent, child.key()));
                        }
                        let is_missing = found.is_known_to_be_empty();
                        matches.add_search(source, wanted, namespace, found);
                        *new.insert(is_missing)
                    }
                };
                matches.missing.extend((source.required && is_missing).then_some(key));
            }
        }
        Ok(())
    }

    /// Runs a query on each store that can hold objects of the namespace. With no query, it only
    /// checks the stores. A store's freshness is read under the same lock as its objects.
    pub(crate) fn find(
        &self,
        cluster: &SourceCluster,
        namespace: Option<&str>,
        query: Option<&Query>,
    ) -> Result<Matches, Failure> {
        let Some(view) = cluster.view_index.map(|index| &self.views[index]) else {
            return Ok(Matches::new(&cluster.name, None, Freshness::Unknown));
        };
        let source = &self.plan.rules.sources[view.source_index];
        let mut found = Matches::new(&cluster.name, view.member.as_ref(), Freshness::Current);
        for store in view.view.stores(namespace) {
            let (store, entries) = match query {
                Some(query) => store.find(query, namespace),
                None => (store.read(), Vec::new()),
            };
            found.limit_freshness(view.freshness(source, &store)?);
            found.entries.extend(entries.into_iter().filter(|entry| !entry.is_omitted()));
        }
        Ok(found)
    }
}

impl Matches {
    fn new(cluster: &str, member: Option<&Member>, freshness: Freshness) -> Self {
        Self {
            cluster: cluster.to_owned(),
            cluster_labels: cluster_labels(member),
            entries: Vec::new(),
            missing: Vec::new(),
            freshness,
            searches: Vec::new(),
        }
    }

    /// The same group with only these entries, and with nothing missing.
    pub(crate) fn with_entries(&self, entries: impl IntoIterator<Item = Entry>) -> Self {
        Self {
            cluster_labels: self.cluster_labels.clone(),
            entries: entries.into_iter().collect(),
            ..Self::new(&self.cluster, None, self.freshness)
        }
    }

    fn is_known_to_be_empty(&self) -> bool {
        self.entries.is_empty() && matches!(self.freshness, Freshness::Current | Freshness::Stale)
    }

    fn add_search(
        &mut self,
        source: &SourceRules,
        wanted: Wanted,
        namespace: Option<&str>,
        mut found: Self,
    ) {
        // Children tend to go in the order of their names, from one end.
        let example = found.entries.get(found.entries.len() / 2).filter(|_| source.required);
        let example = example.map(|child| child.key().clone());
        self.searches.push(Search { wanted, namespace: namespace.map(str::to_owned), example });
        self.limit_freshness(found.freshness);
        self.entries.append(&mut found.entries);
    }

    /// A group is only as fresh as the least fresh store that it depends on.
    fn limit_freshness(&mut self, other: Freshness) {
        self.freshness = least_fresh(self.freshness, other);
    }

    pub(crate) fn sort_and_dedup(&mut self) {
        self.entries.sort_by(|a, b| a.key().cmp(b.key()));
        self.entries.dedup_by(|a, b| a.key() == b.key());
        self.missing.sort();
        self.missing.dedup();
    }

    /// The most bytes that the entries take as text.
    pub(crate) fn text_bytes(&self) -> usize {
        self.entries.iter().filter_map(Entry::json).map(|text| text.max_len() + 1).sum()
    }

    /// Shows each entry on which a transform failed as Unknown, so that a HealthRule that runs out of
    /// time hides no other child.
    fn into_group_for_health(mut self, source: &SourceRules) -> Result<Group, Failure> {
        let mut failed = Vec::new();
        self.entries.retain(|entry| {
            let Content::Failed(error) = entry.content() else { return true };
            let (kind, key) = (source.scope.kind.clone(), entry.key().clone());
            let (state, message) = (PlaceholderState::Unknown, error.to_owned());
            failed.push(Placeholder { kind, key, state, message }.for_health());
            false
        });
        let separator = if self.entries.is_empty() { "" } else { "," };
        let mut group = self.into_group(source)?;
        if !failed.is_empty() {
            group.objects.insert_str(1, &(failed.join(",") + separator));
        }
        Ok(group)
    }

    /// The entries must have been sorted. It fails if a transform failed on any of them.
    pub(crate) fn into_group(self, source: &SourceRules) -> Result<Group, Failure> {
        let texts = self.entries.iter().map(|entry| entry_json(entry, &source.scope.kind));
        let texts: Vec<_> =
            texts.collect::<Result<_, _>>().map_err(|failure| match &*self.cluster {
                LOCAL => failure,
                member => Failure::new(failure.reason, format!("in {member}, {failure}")),
            })?;
        let size: usize = texts.iter().map(|text| text.max_len() + 1).sum();
        let mut objects = String::with_capacity(size + 2);
        objects.push('[');
        for (index, text) in texts.into_iter().enumerate() {
            if index > 0 {
                objects.push(',');
            }
            text.push_to(&mut objects);
        }
        objects.push(']');
        Ok(Group {
            source: source.name.clone(),
            cluster: self.cluster,
            cluster_labels: self.cluster_labels,
            freshness: self.freshness,
            objects,
            missing: self.missing,
        })
    }
}

pub(crate) fn least_fresh(a: Freshness, b: Freshness) -> Freshness {
    std::cmp::max_by_key(a, b, |freshness| match freshness {
        Freshness::Current => 0,
        Freshness::Absent => 1,
        Freshness::Stale => 2,
        Freshness::Unknown => 3,
    })
}

/// Says why a group may lack objects, if it may.
pub(crate) fn doubt(Group { source, cluster, freshness, .. }: &Group) -> Option<String> {
    matches!(freshness, Freshness::Stale | Freshness::Unknown)
        .then(|| format!("source {source} is not current in cluster {cluster}"))
}
