//! Finds Tributary's own resources among documents, and validates them without loading a plugin.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use tributary_api::{AggregationSpec, ControllerSpec, GROUP, KINDS};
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

/// An Aggregation or a Controller, as it is written.
#[derive(Clone)]
pub(crate) struct Definition {
    pub(crate) name: String,
    pub(crate) document: Document,
    /// The fields that both kinds have.
    pub(crate) spec: AggregationSpec,
    /// A Controller's further fields.
    controller: Option<ControllerSpec>,
}

impl Definition {
    /// Parses the Aggregations and then the Controllers, each in the order of their names.
    pub(crate) fn all(documents: &[Document]) -> Result<Vec<Self>, Error> {
        let new = |name: &str, document: &Document, spec, controller| Self {
            name: name.to_owned(),
            document: document.clone(),
            spec,
            controller,
        };
        let mut all = Vec::new();
        for (name, (document, spec)) in by_name(documents, "Aggregation")? {
            all.push(new(name, document, spec, None));
        }
        for (name, (document, spec)) in by_name::<ControllerSpec>(documents, "Controller")? {
            all.push(new(name, document, spec.shared_fields(), Some(spec)));
        }
        Ok(all)
    }

    /// Validates the spec, with any change that was made to its parent, sources or plugin.
    pub(crate) fn rules(&self) -> Result<Rules, Error> {
        let rules = match self.controller.clone() {
            None => Rules::new(&self.spec),
            Some(rest) => {
                let AggregationSpec { parent, sources, plugin, .. } = self.spec.clone();
                Rules::of_controller(
                    &self.name,
                    &ControllerSpec { parent, sources, plugin, ..rest },
                )
            }
        };
        rules.map_err(locate(&self.document))
    }
}

/// An Aggregation or a Controller whose spec is valid.
pub(crate) struct Validated {
    pub(crate) name: String,
    pub(crate) document: Document,
    pub(crate) rules: Rules,
}

/// Returns one of Tributary's own kinds.
pub(crate) fn own_kind(kind: &str) -> Kind {
    Kind { api_version: format!("{GROUP}/v1alpha1"), kind: kind.to_owned() }
}

/// Names one of Tributary's resources, such as `Controller webapp`.
pub(crate) fn title(document: &Document) -> String {
    format!("{} {}", document.kind(), document.name().unwrap_or_default())
}

/// Validates every Aggregation and Controller, and returns them oldest first.
pub(crate) fn validate(documents: &[Document]) -> anyhow::Result<Vec<Validated>> {
    documents.iter().try_for_each(check_type)?;
    let mut validated = Vec::new();
    for definition in Definition::all(documents)? {
        if definition.spec.suspend {
            say!("note: {} is suspended, but is evaluated", title(&definition.document));
        }
        let rules = definition.rules()?;
        validated.push(Validated { name: definition.name, document: definition.document, rules });
    }
    validated.sort_by_cached_key(|one| creation_order(&one.document));
    Ok(validated)
}

/// The error for an input that has none of these `kinds`, such as `Aggregation or Rollup`.
pub(crate) fn none_of(kinds: &str) -> BadInput {
    let hint = format!("add a manifest with apiVersion {GROUP}/v1alpha1 and kind {kinds}");
    BadInput(format!("the input has no {kinds}; {hint}"))
}

/// Validates a single Aggregation or Controller, so that an invalid one does not affect the others.
pub(crate) fn rules(document: &Document) -> anyhow::Result<Rules> {
    let definition = Definition::all(std::slice::from_ref(document))?.pop();
    Ok(definition.context("it is no Aggregation or Controller")?.rules()?)
}

/// Returns a key that sorts Aggregations oldest first, which is the order in which they get to own
/// a field. An Aggregation that has never been applied comes last.
pub(crate) fn creation_order(aggregation: &Document) -> impl Ord + use<> {
    let created = aggregation.value["metadata"]["creationTimestamp"].as_str().map(str::to_owned);
    (created.is_none(), created, aggregation.name().map(str::to_owned), title(aggregation))
}

/// Returns a warning if the operator still runs an earlier generation of an Aggregation. The
/// cluster no longer has that spec, which may claim any field of any kind.
pub(crate) fn unknown_claim(aggregation: &Document) -> Option<String> {
    let applied = aggregation.value["status"]["appliedGeneration"].as_i64()?;
    let title = title(aggregation);
    (aggregation.value["metadata"]["generation"] != applied).then(|| {
        format!(
            "{title} still runs its earlier generation {applied}, whose spec cannot be \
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
