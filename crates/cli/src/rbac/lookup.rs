//! Finds the resource of a kind in the input, among the built-in kinds, or by discovery.

use anyhow::Context;
use tributary_client::{Kind, Resource, Verbs, WrongVersion};
use tributary_manifests::{Document, Error};
use tributary_reconcile::check_namespace;

use super::kind_name::KindName;
use super::plurals;
use crate::cluster::kinds::{all_built_in, built_in, crd, crd_version, defined_kinds, has_status};
use crate::cluster::{Flags, Reader};
use crate::console::say;

pub(super) struct ResourceLookup<'a> {
    documents: &'a [Document],
    flags: &'a Flags,
    /// The cluster is connected to only when a kind needs it.
    cluster: Option<Reader>,
}

impl<'a> ResourceLookup<'a> {
    pub(super) fn new(documents: &'a [Document], flags: &'a Flags) -> Self {
        Self { documents, flags, cluster: None }
    }

    /// Returns `None` if the kind is unknown to the input and to the cluster.
    pub(super) fn find(&mut self, kind: &Kind) -> anyhow::Result<Option<Resource>> {
        if let Some(crd) = crd(kind, self.documents) {
            return Ok(Some(defined_by(crd, kind)?));
        }
        if let Some(resource) = built_in(kind) {
            return Ok(Some(resource));
        }
        let missing_crd = || format!("the CRD of {kind} is not in the input");
        let cluster = self.cluster().with_context(missing_crd)?;
        // A role does not name a version, so any served version will do.
        let found = cluster.discover(kind).or_else(|error| {
            let wrong = error.downcast::<WrongVersion>()?;
            say!("warning: {wrong}");
            let api_version = wrong.served.into_iter().next().unwrap_or_default();
            cluster.discover(&Kind { api_version, ..wrong.kind })
        });
        found.with_context(missing_crd)
    }

    /// Returns the resources that a name stands for. For a kind that nothing defines yet, those are
    /// the ones that it is likely to get in its group, and none if it names no group.
    pub(super) fn find_by_name(&mut self, name: &KindName) -> anyhow::Result<Vec<Resource>> {
        let mut found = self.known(|kind| name.matches(kind))?;
        if found.is_empty() {
            found =
                self.served().with_context(|| format!("the CRD of {name} is not in the input"))?;
            found.retain(|resource| name.matches(&resource.kind));
        }
        let Some(group) = name.group.as_ref().filter(|_| found.is_empty()) else {
            return Ok(found);
        };
        let (kind, plurals) =
            (Kind::new(format!("{group}/v1"), &name.kind), plurals::likely(&name.kind));
        say!(
            "note: {name} is not built in, and neither the input nor the cluster has its CRD, so its \
             rights assume a namespaced resource named {}",
            plurals.join(" or ")
        );
        Ok(plurals.into_iter().map(|plural| Resource::namespaced(kind.clone(), plural)).collect())
    }

    /// Returns every cluster-scoped resource, as far as the cluster can be asked.
    pub(super) fn cluster_scoped(&mut self) -> anyhow::Result<Vec<Resource>> {
        let mut found = self.served().unwrap_or_else(|error| {
            say!(
                "note: of the cluster-scoped kinds, only built-in ones and those whose CRD is in \
                 the input are granted: {error:#}"
            );
            Vec::new()
        });
        found.extend(self.known(|_| true)?);
        found.retain(|resource| !resource.namespaced && resource.verbs.can_list());
        Ok(found)
    }

    /// Returns the `wanted` kinds among those that are built in or have their CRD in the input.
    fn known(&self, wanted: impl Fn(&Kind) -> bool) -> Result<Vec<Resource>, Error> {
        let defined = defined_kinds(self.documents).filter(&wanted);
        let defined =
            defined.filter_map(|kind| Some(defined_by(crd(&kind, self.documents)?, &kind)));
        all_built_in().filter(|resource| wanted(&resource.kind)).map(Ok).chain(defined).collect()
    }

    fn served(&mut self) -> anyhow::Result<Vec<Resource>> {
        let lists = self.cluster()?.any_kind()?;
        Ok(lists.discovery.resources.values().map(|resource| Resource::clone(resource)).collect())
    }

    fn cluster(&mut self) -> anyhow::Result<&Reader> {
        let reader = self.cluster.take().map_or_else(|| Reader::open(self.flags), Ok)?;
        Ok(self.cluster.insert(reader))
    }
}

fn defined_by(crd: &Document, kind: &Kind) -> Result<Resource, Error> {
    let spec = &crd.value["spec"];
    // A plural has the syntax of a namespace's name, which keeps `*` out of a rule.
    let plural = spec["names"]["plural"].as_str().filter(|plural| check_namespace(plural).is_ok());
    let plural = plural.ok_or_else(|| {
        crd.error_at("spec.names.plural", "expected lower-case letters, digits and `-`")
    })?;
    let namespaced = match spec["scope"].as_str() {
        Some("Namespaced") => true,
        Some("Cluster") => false,
        _ => return Err(crd.error_at("spec.scope", "expected Namespaced or Cluster")),
    };
    let version = crd_version(spec, kind)
        .ok_or_else(|| crd.error_at("spec.versions", format!("it lacks the version of {kind}")))?;
    let status_subresource = has_status(version);
    Ok(Resource {
        kind: kind.clone(),
        plural: plural.to_owned(),
        namespaced,
        status_subresource,
        statusless: false,
        verbs: Verbs::ALL,
    })
}
