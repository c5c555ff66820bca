//! One validated entry of `spec.sources` that names its kind.

use tributary_api as api;
use tributary_cache::Phase;
use tributary_client::Key;

use super::placement::Placement;
use super::scope::{Scope, parse_kind};
use crate::failure::Invalid;
use crate::matching::Matching;

#[derive(Clone, Debug)]
pub(crate) struct SourceRules {
    pub(crate) name: String,
    /// Its index in `spec.sources`.
    pub(crate) position: usize,
    pub(crate) scope: Scope,
    pub(crate) matching: Matching,
    /// The index of the earlier source whose objects this one is matched against, instead of the
    /// parent.
    pub(crate) via: Option<usize>,
    pub(crate) placement: Placement,
    pub(crate) cross_namespace: bool,
    pub(crate) required: bool,
    pub(crate) optional: bool,
    /// The API versions in which the spec's sources read a kind of this name.
    api_versions: Vec<String>,
}

impl SourceRules {
    /// Returns the only namespace in which an object sees this source, or `None` if it sees all.
    pub(crate) fn namespace_for<'a>(&self, object: &'a Key) -> Option<&'a str> {
        object.namespace().filter(|_| !self.cross_namespace)
    }

    /// Whether it is an entry of a Controller's `children`.
    pub(crate) fn is_of_children(&self) -> bool {
        self.scope.path.starts_with("spec.children")
    }

    /// Whether their namespaces allow this object of the source to belong to this parent.
    pub(crate) fn may_see(&self, parent: &Key, child: &Key) -> bool {
        self.namespace_for(parent).zip(child.namespace()).is_none_or(|(ours, its)| ours == its)
    }

    /// Whether the source counts as absent, and not as failing, while its store is in this phase. A
    /// spec may read a kind in two optional versions, to work both before and after a migration.
    pub(crate) fn is_absent_in(&self, phase: &Phase) -> bool {
        self.optional
            && match phase {
                Phase::WrongVersion(wrong) => {
                    wrong.served.iter().any(|served| self.api_versions.contains(served))
                }
                phase => *phase == Phase::Absent,
            }
    }

    /// The source that watches one kind of a Controller's children.
    pub(super) fn of_children(
        spec: &api::ChildKind,
        parent: &Scope,
        path: String,
    ) -> Result<Self, Invalid> {
        Ok(Self {
            name: spec.name.clone(),
            position: 0,
            scope: Scope::of_children(spec, parent, path)?,
            matching: Matching::by_owner(),
            via: None,
            placement: Placement { clusters: None, from: None },
            cross_namespace: false,
            required: false,
            optional: false,
            api_versions: Vec::new(),
        })
    }

    /// Validates the source at this position among `all`. `earlier` has those before it that name
    /// their kind.
    pub(super) fn new(
        all: &[api::Source],
        position: usize,
        parent: &Scope,
        earlier: &[Self],
    ) -> Result<Self, Invalid> {
        let (spec, path) = (&all[position], format!("spec.sources[{position}]"));
        let invalid = |field: &str, cause: String| Invalid::new(format!("{path}.{field}"), cause);
        let given = required_match(spec, &path)?;
        let matching = Matching::new(given, &format!("{path}.match"))?;
        let via = given.via.as_ref().map(|via| {
            let cause = match earlier.iter().position(|source| source.name == *via) {
                Some(at) if !earlier[at].matching.is_lookup() => return Ok(at),
                Some(_) => format!("source {via:?} is matched by Lookup, so it has no matches"),
                None if all[..position].iter().any(|source| source.name == *via) => {
                    format!("source {via:?} must name its kind")
                }
                None => format!("{via:?} is not the name of an earlier source"),
            };
            Err(invalid("match.via", cause))
        });
        let via = via.transpose()?;
        if spec.required && matching.is_lookup() {
            let cause = "a source that is matched by Lookup has no keys that could be missing";
            return Err(invalid("required", cause.to_owned()));
        }

        let placement = Placement::new(spec, &path)?;
        let [api_version, kind] = [&spec.api_version, &spec.kind].map(Option::as_deref);
        let kind = parse_kind(api_version.unwrap_or_default(), kind.unwrap_or_default(), &path)?;
        let api::Source { cross_namespace, required, optional, .. } = *spec;
        let same_kind = all.iter().filter(|other| other.kind == spec.kind);
        Ok(Self {
            name: spec.name.clone(),
            api_versions: same_kind.filter_map(|other| other.api_version.clone()).collect(),
            scope: Scope::of_source(kind, spec, parent, path)?,
            position,
            matching,
            via,
            placement,
            cross_namespace,
            required,
            optional,
        })
    }
}

pub(super) fn required_match<'a>(
    spec: &'a api::Source,
    path: &str,
) -> Result<&'a api::Match, Invalid> {
    spec.r#match.as_ref().ok_or_else(|| Invalid::new(path, "missing field `match`"))
}

/// Checks the name of the source at this position, and that it says in one way what its kinds are.
pub(super) fn check_identity(all: &[api::Source], position: usize) -> Result<(), Invalid> {
    let (spec, path) = (&all[position], format!("spec.sources[{position}]"));
    check_name(&spec.name, all[..position].iter().map(|earlier| &earlier.name), &path)?;
    let cause = match (&spec.api_version, &spec.kind, &spec.any_kind, &spec.inventory) {
        (Some(_), Some(_), None, None)
        | (None, None, Some(_), None)
        | (None, None, None, Some(_)) => {
            return Ok(());
        }
        (Some(_), None, None, None) => "missing field `kind`",
        (None, Some(_), None, None) => "missing field `apiVersion`",
        _ => "set exactly one of apiVersion with kind, anyKind and inventory",
    };
    Err(Invalid::new(path, cause))
}

/// Checks the name of the source, or of the kind of children, at this path.
pub(super) fn check_name<'a>(
    name: &str,
    mut taken: impl Iterator<Item = &'a String>,
    path: &str,
) -> Result<(), Invalid> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic());
    let cause = if !starts_well || name.len() > 63 || !name.chars().all(allowed) {
        let rule = "a letter, then at most 62 letters, digits, `-` and `_`";
        format!("{name:?} is not a source's name: {rule}")
    } else if taken.any(|other| other == name) {
        format!("another source is named {name:?} too")
    } else {
        return Ok(());
    };
    Err(Invalid::new(format!("{path}.name"), cause))
}
