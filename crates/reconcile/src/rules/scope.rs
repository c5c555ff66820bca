//! The settings that the parent and each source share: which objects to watch, and what to keep of
//! them.

use std::collections::BTreeSet;

use tributary_api as api;
use tributary_client::{Kind, Selector};
use tributary_json::Pointer;

use super::plugin_use::PluginUse;
use crate::failure::{At, Invalid, at_most};

/// The most pointers that a spec's `fields`, or a plugin's `check`, may ask for.
pub(crate) const MAX_FIELDS: usize = 1024;

/// `K` is `()` where the kinds are known only at run time.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope<K = Kind> {
    pub(crate) kind: K,
    pub(crate) namespaces: BTreeSet<String>,
    pub(crate) selector: Selector,
    pub(crate) fields: Option<Vec<Pointer>>,
    pub(crate) transforms: Vec<PluginUse>,
    /// The scope's path in the spec, for error messages.
    pub(crate) path: String,
}

/// The fields that a parent and a source have in common.
struct ScopeSpec<'a> {
    namespaces: &'a [api::Namespace],
    selector: &'a Option<api::LabelSelector>,
    fields: &'a Option<Vec<api::Pointer>>,
    transforms: &'a [api::PluginRef],
}

impl Scope {
    pub(super) fn of_parent(spec: &api::Parent) -> Result<Self, Invalid> {
        let api::Parent { api_version, kind, namespaces, selector, fields, transforms } = spec;
        let (spec, path) = (ScopeSpec { namespaces, selector, fields, transforms }, "spec.parent");
        Self::new(parse_kind(api_version, kind, path)?, &spec, path.to_owned())
    }

    /// The children of a namespaced parent are in its own namespace.
    pub(super) fn of_children(
        spec: &api::ChildKind,
        parent: &Self,
        path: String,
    ) -> Result<Self, Invalid> {
        let kind = parse_kind(&spec.api_version, &spec.kind, &path)?;
        let spec =
            ScopeSpec { namespaces: &[], selector: &None, fields: &spec.fields, transforms: &[] };
        Ok(Self { namespaces: parent.namespaces.clone(), ..Self::new(kind, &spec, path)? })
    }

    pub(crate) fn without_kind(&self) -> Scope<()> {
        let Self { namespaces, selector, fields, transforms, path, .. } = self.clone();
        Scope { kind: (), namespaces, selector, fields, transforms, path }
    }
}

impl<K> Scope<K> {
    /// A source that cannot see other namespaces inherits those of the `parent`.
    pub(super) fn of_source(
        kind: K,
        spec: &api::Source,
        parent: &Scope,
        path: String,
    ) -> Result<Self, Invalid> {
        let api::Source { namespaces, selector, fields, transforms, .. } = spec;
        let shared = ScopeSpec { namespaces, selector, fields, transforms };
        let mut scope = Self::new(kind, &shared, path)?;
        if scope.namespaces.is_empty() && !spec.cross_namespace {
            scope.namespaces.clone_from(&parent.namespaces);
        }
        Ok(scope)
    }

    fn new(kind: K, spec: &ScopeSpec, path: String) -> Result<Self, Invalid> {
        at_most(256, spec.namespaces, format!("{path}.namespaces"))?;
        at_most(MAX_FIELDS, spec.fields.as_deref().unwrap_or_default(), format!("{path}.fields"))?;
        at_most(16, spec.transforms, format!("{path}.transforms"))?;
        for (at, api::Namespace(name)) in spec.namespaces.iter().enumerate() {
            check_namespace(name).at(format!("{path}.namespaces[{at}]"))?;
        }

        let selector = Selector::from_json(&serde_json::json!(spec.selector));
        let pointer =
            |(at, text): (_, &api::Pointer)| text.0.parse().at(format!("{path}.fields[{at}]"));
        let transform = |(at, spec)| PluginUse::new(spec, format!("{path}.transforms[{at}]"));
        Ok(Self {
            kind,
            namespaces: spec.namespaces.iter().map(|name| name.0.clone()).collect(),
            selector: selector.at(format!("{path}.selector"))?,
            fields: (spec.fields.as_ref())
                .map(|fields| fields.iter().enumerate().map(pointer).collect())
                .transpose()?,
            transforms: spec
                .transforms
                .iter()
                .enumerate()
                .map(transform)
                .collect::<Result<_, _>>()?,
            path,
        })
    }
}

/// Checks the `apiVersion` and `kind` of the object at `path`.
pub(crate) fn parse_kind(api_version: &str, kind: &str, path: &str) -> Result<Kind, Invalid> {
    if !is_api_version(api_version) {
        let cause = format!("{api_version:?} is not an API version such as v1 or apps/v1");
        return Err(Invalid::new(format!("{path}.apiVersion"), cause));
    }
    if !is_kind(kind) {
        let cause = format!("{kind:?} is not a kind such as Deployment");
        return Err(Invalid::new(format!("{path}.kind"), cause));
    }
    Ok(Kind::new(api_version, kind))
}

/// Text that Kubernetes does not allow as the name of a namespace.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a namespace's name: lower-case letters, digits and `-`")]
pub struct InvalidNamespace(String);

/// Checks the syntax of a namespace's name.
pub fn check_namespace(name: &str) -> Result<(), InvalidNamespace> {
    if is_label(name) { Ok(()) } else { Err(InvalidNamespace(name.to_owned())) }
}

pub(crate) fn is_kind(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic()) && is_label(&text.to_ascii_lowercase())
}

pub(crate) fn is_api_version(text: &str) -> bool {
    match text.split_once('/') {
        Some((group, version)) => group.split('.').all(is_label) && is_label(version),
        None => is_label(text),
    }
}

/// A DNS label (RFC 1123).
pub(crate) fn is_label(text: &str) -> bool {
    text.len() <= 63 && is_label_of_any_length(text)
}

/// A DNS subdomain as Kubernetes checks it, with no limit on the length of one part.
pub fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_label_of_any_length)
}

fn is_label_of_any_length(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    !text.is_empty() && text.chars().all(allowed) && text.trim_matches('-') == text
}
