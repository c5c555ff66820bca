//! Which of a cluster's kinds a search covers.

use std::fmt;

use tributary_api::{GROUP, KindName};
use tributary_client::{GroupKind, Resource};

use crate::failure::{Invalid, at_most};
use crate::rules::{is_kind, is_label};

/// These carry the labels of another object, or say nothing of health. Each is `(group, kind)`.
const EXCLUDED_BY_DEFAULT: [(&str, &str); 5] = [
    ("", "ComponentStatus"),
    ("", "Endpoints"),
    ("", "Event"),
    ("events.k8s.io", "Event"),
    (GROUP, "Rollup"),
];

/// A kind in one API group or in any.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct KindPattern {
    pub(crate) kind: String,
    group: Option<String>,
}

/// A set of kinds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct KindFilter {
    /// If it is empty, all kinds are included but those that are excluded by default.
    pub(crate) include: Vec<KindPattern>,
    exclude: Vec<KindPattern>,
    excluded_by_default: Vec<GroupKind>,
    pub(crate) namespaced_only: bool,
}

impl KindPattern {
    pub(crate) fn parse(KindName(text): &KindName, path: String) -> Result<Self, Invalid> {
        let (kind, group) = text.split_once('.').map_or((&**text, None), |(k, g)| (k, Some(g)));
        if !is_kind(kind) || !group.is_none_or(|group| group.split('.').all(is_label)) {
            let cause = format!("{text:?} is not a kind such as Widget or Widget.example.com");
            return Err(Invalid::new(path, cause));
        }
        Ok(Self { kind: kind.to_owned(), group: group.map(str::to_owned) })
    }

    fn parse_all(names: &[KindName], path: &str) -> Result<Vec<Self>, Invalid> {
        at_most(256, names, path)?;
        names
            .iter()
            .enumerate()
            .map(|(at, name)| Self::parse(name, format!("{path}[{at}]")))
            .collect()
    }

    pub(crate) fn exactly(kind: &GroupKind) -> Self {
        Self { kind: kind.kind().to_owned(), group: Some(kind.group().to_owned()) }
    }

    pub(crate) fn matches(&self, group: &str, kind: &str) -> bool {
        self.kind.eq_ignore_ascii_case(kind) && self.may_be_in(group)
    }

    pub(crate) fn may_be_in(&self, group: &str) -> bool {
        self.group.as_ref().is_none_or(|own| own == group)
    }
}

impl fmt::Display for KindPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        GroupKind::new(self.group.as_deref().unwrap_or_default(), &self.kind).fmt(f)
    }
}

impl KindFilter {
    pub(crate) fn only(kind: &GroupKind) -> Self {
        Self { include: vec![KindPattern::exactly(kind)], ..Self::default() }
    }

    pub(crate) fn include(&mut self, names: &[KindName], path: &str) -> Result<(), Invalid> {
        self.include.extend(KindPattern::parse_all(names, path)?);
        Ok(())
    }

    pub(crate) fn exclude(&mut self, names: &[KindName], path: &str) -> Result<(), Invalid> {
        self.exclude.extend(KindPattern::parse_all(names, path)?);
        Ok(())
    }

    /// Leaves a kind out even if it is included by name.
    pub(crate) fn exclude_always(&mut self, kind: &GroupKind) {
        self.exclude.push(KindPattern::exactly(kind));
    }

    /// Leaves a kind out unless it is included by name.
    pub(crate) fn exclude_by_default(&mut self, kind: &GroupKind) {
        self.excluded_by_default.push(kind.clone());
    }

    /// Whether it names the only kinds that it covers.
    pub fn names_its_kinds(&self) -> bool {
        !self.include.is_empty()
    }

    /// Whether a search covers this resource.
    pub fn covers(&self, resource: &Resource) -> bool {
        let (group, kind) = (resource.kind.group(), &*resource.kind.kind);
        let is_excluded_by_default = || {
            let own = self.excluded_by_default.iter().map(|one| (one.group(), one.kind()));
            own.chain(EXCLUDED_BY_DEFAULT).any(|excluded| excluded == (group, kind))
        };
        resource.verbs.can_list()
            && (resource.namespaced || !self.namespaced_only)
            && self.admits(group, kind)
            && (self.names_its_kinds() || !is_excluded_by_default())
    }

    /// Whether an object of this kind counts, if something lists it by name.
    pub(crate) fn admits(&self, group: &str, kind: &str) -> bool {
        let matches = |pattern: &KindPattern| pattern.matches(group, kind);
        (self.include.is_empty() || self.include.iter().any(matches))
            && !self.exclude.iter().any(matches)
    }

    pub(crate) fn may_cover_group(&self, group: &str) -> bool {
        self.include.is_empty() || self.include.iter().any(|pattern| pattern.may_be_in(group))
    }
}
