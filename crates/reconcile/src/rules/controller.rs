//! What a Controller's validated spec has beyond an Aggregation's.

use serde_json::{Map, json};
use tributary_api::{self as api, ChildKind, ControllerSpec, PluginRef, UpdatePolicy};
use tributary_client::Kind;

use super::aggregation::Rules;
use super::plugin_use::PluginUse;
use super::scope::{Scope, check_namespace, is_subdomain};
use super::source::{SourceRules, check_name};
use crate::builtin::{HEALTH, TEMPLATE};
use crate::failure::{At, Invalid, at_most};
use crate::status::Ownership;

const MAX_DELETIONS: u32 = 10;
/// Deleting one of these loses what is in it.
const KEPT_BY_DEFAULT: [(&str, &str); 3] = [
    ("", "Namespace"),
    ("", "PersistentVolumeClaim"),
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
];

/// What a Controller's validated spec has beyond an Aggregation's.
#[derive(Clone, Debug)]
pub struct ControllerRules {
    /// The kinds that may be written. They are also the first of the sources, in the same order.
    pub children: Vec<ChildRules>,
    /// The account that writes the children.
    pub service_account: Option<api::ServiceAccountRef>,
    /// The finalizer for the parents, if `finalize` is set.
    pub finalizer: Option<String>,
    pub(crate) max_deletions: usize,
    /// The built-in `health`, which judges the children.
    pub(crate) health: PluginUse,
    /// What is probably a mistake in the plugin's config, and only the rest of the spec shows.
    pub(crate) warning: Option<String>,
}

/// One validated entry of `spec.children`.
#[derive(Clone, Debug)]
pub struct ChildRules {
    /// The entry's name.
    pub name: String,
    /// The children's kind.
    pub kind: Kind,
    /// How a child is brought up to date.
    pub update: UpdatePolicy,
    /// Whether an object with a wanted name and no controller is taken over.
    pub adopt: bool,
    pub(crate) prune: Option<bool>,
}

impl ChildRules {
    /// Whether a child of this kind is ever deleted.
    pub fn prunes(&self) -> bool {
        self.prune.unwrap_or(!KEPT_BY_DEFAULT.contains(&(self.kind.group(), &self.kind.kind)))
    }
}

impl ControllerRules {
    fn new(name: &str, spec: &ControllerSpec, children: Vec<ChildRules>) -> Result<Self, Invalid> {
        let config = Map::from_iter([("unrecognized".to_owned(), json!("Unknown"))]);
        let health = PluginRef { builtin: Some(HEALTH.into()), name: None, config, limits: None };
        let skips_teardown =
            is_template(spec) && spec.plugin.config.contains_key("finalize") && !spec.finalize;
        let warning =
            "spec.plugin.config: finalize: it has no effect without `spec.finalize: true`";
        Ok(Self {
            warning: skips_teardown.then(|| warning.to_owned()),
            children,
            service_account: spec.service_account.clone(),
            finalizer: spec.finalize.then(|| Self::finalizer_of(name)),
            max_deletions: spec.max_deletions.unwrap_or(MAX_DELETIONS) as usize,
            health: PluginUse::new(&health, "spec.children".to_owned())?,
        })
    }

    /// The finalizer that the Controller with this name puts on its parents.
    pub fn finalizer_of(controller: &str) -> String {
        format!("controller.tributary.dev/{controller}")
    }

    /// The user to impersonate for a write to a child.
    pub fn user(&self) -> Option<String> {
        let api::ServiceAccountRef { namespace, name } = self.service_account.as_ref()?;
        Some(format!("system:serviceaccount:{}:{name}", namespace.0))
    }
}

impl Rules {
    /// Validates the spec of the Controller with this name.
    pub fn of_controller(name: &str, spec: &ControllerSpec) -> Result<Self, Invalid> {
        if name.len() > 63 {
            return Err(Invalid::new("metadata.name", "it may have at most 63 characters"));
        }
        if let Some(api::ServiceAccountRef { namespace, name }) = &spec.service_account {
            check_namespace(&namespace.0).at("spec.serviceAccount.namespace")?;
            if !is_subdomain(name) {
                let cause = format!("{name:?} is not the name of a ServiceAccount");
                return Err(Invalid::new("spec.serviceAccount.name", cause));
            }
        }
        let sources = child_sources(spec)?;
        let children = spec.children.iter().zip(&sources).map(|(entry, source)| {
            let ChildKind { name, update, adopt, prune, .. } = entry.clone();
            let (kind, update) = (source.scope.kind.clone(), update.unwrap_or_default());
            let rules = ChildRules { name, kind, update, adopt, prune };
            if update == UpdatePolicy::Recreate && !rules.prunes() {
                let cause = "Recreate deletes a child, so it needs `prune: true` for this kind";
                return Err(Invalid::new(format!("{}.update", source.scope.path), cause));
            }
            Ok(rules)
        });
        let controller = ControllerRules::new(name, spec, children.collect::<Result<_, _>>()?)?;
        let ownership = spec.status.as_ref().map_or(Ok(Ownership::default()), Ownership::new);
        let rules = Self::with_sources(&spec.shared_fields(), sources, ownership)?;
        // Its list would always be empty, and so the children that depend on it would be deleted.
        if let Some(source) =
            rules.sources.iter().find(|one| is_template(spec) && one.matching.is_lookup())
        {
            let cause = "`template` cannot read a source that is matched by Lookup; match by All";
            return Err(Invalid::new(format!("{}.match.by", source.scope.path), cause));
        }
        Ok(Self { controller: Some(controller), ..rules })
    }

    /// Does for a Controller what [`conditions_only`](Self::conditions_only) does for an Aggregation.
    pub fn conditions_of_controller(name: &str, spec: &ControllerSpec) -> Option<Self> {
        let controller = ControllerRules::new(name, spec, Vec::new()).ok()?;
        Some(Self { controller: Some(controller), ..Self::conditions_only(spec.shared_fields())? })
    }
}

fn is_template(spec: &ControllerSpec) -> bool {
    spec.plugin.builtin.as_deref() == Some(TEMPLATE)
}

/// Each kind of child is watched as a source that is matched by its owner.
fn child_sources(spec: &ControllerSpec) -> Result<Vec<SourceRules>, Invalid> {
    if spec.children.is_empty() {
        return Err(Invalid::new("spec.children", "it must list at least one kind"));
    }
    at_most(32, &spec.children, "spec.children")?;
    let parent = Scope::of_parent(&spec.parent)?;
    let mut sources: Vec<SourceRules> = Vec::new();
    for (position, entry) in spec.children.iter().enumerate() {
        let path = format!("spec.children[{position}]");
        let earlier = sources.iter().map(|source| &source.name);
        let others = earlier.chain(spec.sources.iter().map(|source| &source.name));
        check_name(&entry.name, others, &path)?;
        let source = SourceRules::of_children(entry, &parent, path)?;
        let kind = source.scope.kind.group_kind();
        if sources.iter().any(|earlier| earlier.scope.kind.group_kind() == kind) {
            return Err(Invalid::new(source.scope.path, format!("{kind} is listed twice")));
        }
        sources.push(source);
    }
    Ok(sources)
}
