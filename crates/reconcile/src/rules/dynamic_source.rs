//! One validated entry of `spec.sources` whose kinds are known only at run time.

use std::sync::Arc;

use tributary_api::{self as api, InventoryFormat};
use tributary_json::Pointer;

use super::placement::Placement;
use super::scope::Scope;
use super::source::required_match;
use crate::dynamic::KindFilter;
use crate::failure::{At, Invalid};
use crate::matching::Matching;

#[derive(Clone, Debug)]
pub(crate) struct DynamicSourceRules {
    pub(crate) name: String,
    /// Its index in `spec.sources`.
    pub(crate) position: usize,
    pub(crate) scope: Scope<()>,
    pub(crate) membership: Membership,
    pub(crate) placement: Placement,
    pub(crate) cross_namespace: bool,
}

/// What makes an object a child.
#[derive(Clone, Debug)]
pub(crate) enum Membership {
    AnyKind {
        kinds: Arc<KindFilter>,
        matching: Matching,
        include_controlled: bool,
        required: bool,
    },
    /// The parent lists it, at this pointer or else where the format has it.
    Inventory {
        format: InventoryFormat,
        at: Option<Pointer>,
    },
}

impl DynamicSourceRules {
    pub(super) fn new(
        spec: &api::Source,
        position: usize,
        parent: &Scope,
    ) -> Result<Self, Invalid> {
        let path = format!("spec.sources[{position}]");
        let membership = match &spec.inventory {
            Some(inventory) => Membership::inventory(inventory, spec, &path)?,
            None => Membership::any_kind(spec, parent, &path)?,
        };
        Ok(Self {
            name: spec.name.clone(),
            position,
            membership,
            placement: Placement::new(spec, &path)?,
            cross_namespace: spec.cross_namespace,
            scope: Scope::of_source((), spec, parent, path)?,
        })
    }
}

impl Membership {
    fn any_kind(spec: &api::Source, parent: &Scope, path: &str) -> Result<Self, Invalid> {
        let api::AnyKind { include, exclude, include_controlled } =
            spec.any_kind.clone().unwrap_or_default();
        let given = required_match(spec, path)?;
        let matching = Matching::new(given, &format!("{path}.match"))?;
        let unfit = [
            ("match.via", given.via.is_some()),
            ("match.by", matching.is_lookup()),
            ("optional", spec.optional),
        ];
        refuse(&unfit, "anyKind", path)?;
        let mut kinds = KindFilter::default();
        kinds.include(&include, &format!("{path}.anyKind.include"))?;
        kinds.exclude(&exclude, &format!("{path}.anyKind.exclude"))?;
        // Two parents that matched each other would wait for each other for ever.
        kinds.exclude_by_default(&parent.kind.group_kind());
        let (kinds, required) = (Arc::new(kinds), spec.required);
        Ok(Self::AnyKind { kinds, matching, include_controlled, required })
    }

    fn inventory(given: &api::Inventory, spec: &api::Source, path: &str) -> Result<Self, Invalid> {
        let unfit = [
            ("match", spec.r#match.is_some()),
            ("namespaces", !spec.namespaces.is_empty()),
            ("selector", spec.selector.is_some()),
            ("optional", spec.optional),
        ];
        refuse(&unfit, "inventory", path)?;
        let (format, path) = (given.format, format!("{path}.inventory"));
        let at = given.at.as_ref().map(|at| at.0.parse()).transpose().at(format!("{path}.at"))?;
        if at.is_none() && format == InventoryFormat::References {
            return Err(Invalid::new(path, format!("`format: {format:?}` needs `at`")));
        }
        Ok(Self::Inventory { format, at })
    }
}

/// Fails for the first of the fields that is set.
fn refuse(fields: &[(&str, bool)], form: &str, path: &str) -> Result<(), Invalid> {
    match fields.iter().find(|(_, is_set)| *is_set) {
        Some((field, _)) => {
            Err(Invalid::new(format!("{path}.{field}"), format!("it does not go with `{form}`")))
        }
        None => Ok(()),
    }
}
