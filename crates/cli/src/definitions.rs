//! Finds Tributary's own resources among documents, and validates them without loading a plugin.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use tributary_api::{AggregationSpec, GROUP, KINDS};
use tributary_client::Kind;
use tributary_manifests::{Document, Error};
use tributary_reconcile::{Invalid, PluginName, Rules};

use crate::console::say;
use crate::deserialize;
use crate::error::{BadInput, did_you_mean};

/// The top-level fields of Tributary's resources. Listing them catches a misspelt `spec`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[expect(dead_code, reason = "the fields are named to be accepted")]
struct Manifest<Spec> {
    api_version: IgnoredAny,
    kind: IgnoredAny,
    metadata: IgnoredAny,
    spec: Spec,
    status: Option<IgnoredAny>,
}

/// An Aggregation whose spec is valid.
pub(crate) struct Validated<'a> {
    pub(crate) name: &'a str,
    pub(crate) document: &'a Document,
    pub(crate) rules: Rules,
}

/// Returns one of Tributary's own kinds.
pub(crate) fn own_kind(kind: &str) -> Kind {
    Kind { api_version: format!("{GROUP}/v1alpha1"), kind: kind.to_owned() }
}

/// Validates every Aggregation, and returns them oldest first.
pub(crate) fn validate(documents: &[Document]) -> anyhow::Result<Vec<Validated<'_>>> {
    documents.iter().try_for_each(check_type)?;
    let mut aggregations = Vec::new();
    for (name, (document, spec)) in by_name::<AggregationSpec>(documents, "Aggregation")? {
        if spec.suspend {
            say!("note: Aggregation {name} is suspended, but is evaluated");
        }
        let rules = Rules::new(&spec).map_err(locate(document))?;
        aggregations.push(Validated { name, document, rules });
    }
    aggregations.sort_by_cached_key(|aggregation| creation_order(aggregation.document));
    Ok(aggregations)
}

/// The error for an input that has none of these `kinds`, such as `Aggregation or Rollup`.
pub(crate) fn none_of(kinds: &str) -> BadInput {
    let hint = format!("add a manifest with apiVersion {GROUP}/v1alpha1 and kind {kinds}");
    BadInput(format!("the input has no {kinds}; {hint}"))
}

/// Validates a single Aggregation, so that an invalid one does not affect the others.
pub(crate) fn rules(aggregation: &Document) -> anyhow::Result<Rules> {
    let mut specs = by_name::<AggregationSpec>(std::slice::from_ref(aggregation), "Aggregation")?;
    let (_, (_, spec)) = specs.pop_first().context("it is no Aggregation")?;
    Ok(Rules::new(&spec).map_err(locate(aggregation))?)
}

/// Returns a key that sorts Aggregations oldest first, which is the order in which they get to own
/// a field. An Aggregation that has never been applied comes last.
pub(crate) fn creation_order(aggregation: &Document) -> impl Ord + use<> {
    let created = aggregation.value["metadata"]["creationTimestamp"].as_str().map(str::to_owned);
    (created.is_none(), created, aggregation.name().map(str::to_owned))
}

/// Returns a warning if the operator still runs an earlier generation of an Aggregation. The
/// cluster no longer has that spec, which may claim any field of any kind.
pub(crate) fn unknown_claim(aggregation: &Document) -> Option<String> {
    let applied = aggregation.value["status"]["appliedGeneration"].as_i64()?;
    let name = aggregation.name()?;
    (aggregation.value["metadata"]["generation"] != applied).then(|| {
        format!(
            "Aggregation {name} still runs its earlier generation {applied}, whose spec cannot be \
             read, so conflicts with it go unchecked"
        )
    })
}

/// Returns the names of the Plugin resources that the rules use.
pub(crate) fn plugin_names(rules: &Rules) -> BTreeSet<&str> {
    let names = rules.plugins().filter_map(|name| match name {
        PluginName::Resource(name) => Some(name.as_str()),
        PluginName::Builtin(_) => None,
    });
    names.collect()
}

/// Returns whether any of the Aggregations names this Plugin.
pub(crate) fn is_plugin_used(aggregations: &[Validated], name: &str) -> bool {
    aggregations.iter().any(|aggregation| plugin_names(&aggregation.rules).contains(name))
}

/// Rejects a misspelling of one of Tributary's types, which would otherwise be ignored as an
/// unrelated object.
pub(crate) fn check_type(document: &Document) -> Result<(), Error> {
    let (api_version, kind) = (document.api_version(), document.kind());
    let expected = format!("{GROUP}/v1alpha1");
    let group = api_version.split('/').next().unwrap_or_default();
    let is_meant =
        group == GROUP || KINDS.contains(&kind) && group.to_lowercase().starts_with("tribut");
    if is_meant && api_version != expected {
        return Err(document.error_at("apiVersion", format!("expected {expected}")));
    }
    if is_meant && !KINDS.contains(&kind) {
        let hint = did_you_mean(kind, KINDS);
        return Err(document.error_at("kind", format!("{GROUP} has no kind {kind}{hint}")));
    }
    Ok(())
}

/// Parses Tributary's resources of one kind. Two that share a name must have the same spec.
pub(crate) fn by_name<'a, Spec: DeserializeOwned + PartialEq>(
    documents: &'a [Document],
    kind: &str,
) -> Result<BTreeMap<&'a str, (&'a Document, Spec)>, Error> {
    let mut found = BTreeMap::<_, (&Document, Spec)>::new();
    let is_ours = |document: &&Document| {
        document.kind() == kind && document.api_version().split('/').next() == Some(GROUP)
    };
    for document in documents.iter().filter(is_ours) {
        let (name, spec) = parse(document)?;
        if let Some((other, _)) = found.get(name).filter(|(_, known)| *known != spec) {
            let cause = format!("a different {kind} at {} has this name too", other.origin());
            return Err(document.error_at("metadata.name", cause));
        }
        found.insert(name, (document, spec));
    }
    Ok(found)
}

/// Returns the name and the spec of one of Tributary's resources.
pub(crate) fn parse<Spec: DeserializeOwned>(document: &Document) -> Result<(&str, Spec), Error> {
    let Manifest { spec, .. } = deserialize::parse::<Manifest<Spec>>(document)?;
    let name =
        document.name().ok_or_else(|| document.error_at("metadata.name", "it is missing"))?;
    Ok((name, spec))
}

/// Returns a function that adds the file and line of `document` to an error in its spec.
pub(crate) fn locate(document: &Document) -> impl Fn(Invalid) -> Error {
    // The message names the object, because all the items of a List may be on one line.
    let (kind, name) = (document.kind(), document.name().unwrap_or_default());
    move |Invalid { path, cause }| document.error_at(&path, format!("{cause} ({kind} {name})"))
}
