//! The objects that Aggregations read in one cluster, fetched once.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use tributary_cache::{Key, Kind, Resource, Selector};
use tributary_engine::Watched;

use crate::cluster::Reader;
use crate::input::Document;

#[derive(Default)]
pub(crate) struct Holdings {
    /// `None` for a kind that is not installed.
    pub(crate) kinds: BTreeMap<Kind, Option<Held>>,
    listed: HashSet<(Kind, BTreeSet<String>, Option<String>, Selector)>,
}

/// What has been read of one kind.
pub(crate) struct Held {
    pub(crate) resource: Resource,
    pub(crate) objects: BTreeMap<Key, Document>,
}

impl Holdings {
    /// Adds the objects of a parent or a source. Where only the parents of the namespace `within`
    /// count, it leaves out what they cannot see.
    pub(crate) fn read(
        &mut self,
        cluster: &Reader,
        Watched { kind, namespaces, selector, cross_namespace, .. }: Watched,
        within: Option<&str>,
    ) -> anyhow::Result<()> {
        let Some(resource) = cluster.discover(kind)? else {
            self.kinds.insert(kind.clone(), None);
            return Ok(());
        };
        let within = within.filter(|_| !cross_namespace);
        let request =
            (kind.clone(), namespaces.clone(), within.map(str::to_owned), selector.clone());
        if self.listed.contains(&request) {
            return Ok(());
        }
        let objects = cluster.list(&resource, namespaces, within, selector)?;
        self.listed.insert(request);
        self.know(resource).objects.extend(objects.into_iter().map(|object| {
            let namespace = object.value["metadata"]["namespace"].as_str().unwrap_or_default();
            (Key::new(namespace, object.name().unwrap_or_default()), object)
        }));
        Ok(())
    }

    /// Notes that a kind is installed.
    pub(crate) fn know(&mut self, resource: Resource) -> &mut Held {
        let held = self.kinds.entry(resource.kind.clone()).or_default();
        held.get_or_insert(Held { resource, objects: BTreeMap::new() })
    }
}
