//! Explains why an object that looks like a parent's child is not one.

use serde_json::Value;
use tributary_cache::{Entry, IndexBy, WatchSpec};
use tributary_client::{Key, Labels, Selector};

use crate::child_groups::ChildGroup;
use crate::matching::Join;
use crate::plan::SourcePlan;
use crate::reconcile::Reconcile;
use crate::reconciler::Reconciler;
use crate::rules::SourceRules;
use crate::spelling::suggest;

/// How well an object fits a source's `match`.
enum Fit {
    Exact,
    /// The object almost fits, and this is the difference.
    Near(String),
}

impl Reconciler {
    /// Returns the `candidates` that are not in the group for exactly one reason, each with that
    /// reason. The candidates are whole objects of the group's kind. `upper` is the parent, or the
    /// object of the `via` source that the group belongs to.
    pub fn near_misses<'a>(
        &self,
        (parent, upper): (&Entry, &Entry),
        group: &ChildGroup,
        candidates: impl IntoIterator<Item = &'a Value>,
    ) -> Vec<(Key, String)> {
        let source = &self.rules().sources[group.source_index];
        let SourcePlan { watch_spec, join, .. } = &self.plan().sources[group.source_index];
        let Ok(projection) = watch_spec.projection.captures_only() else { return Vec::new() };
        let miss = |object: &Value| {
            let entry =
                projection.entry(projection.project(object.to_string().as_bytes()).ok()?, None);
            if group.children.iter().any(|child| child.key() == entry.key()) {
                return None;
            }
            let mut reasons = exclusions(source, watch_spec, [parent, upper], &entry);
            match fit(join, upper, group, &entry, object)? {
                Fit::Near(why) => reasons.push(why),
                Fit::Exact if reasons.is_empty() && !source.scope.transforms.is_empty() => {
                    reasons.push("a transform leaves it out".to_owned());
                }
                Fit::Exact => {}
            }
            let [why] = <[String; 1]>::try_from(reasons).ok()?;
            Some((entry.key().clone(), why))
        };
        let mut misses: Vec<_> = candidates.into_iter().filter_map(miss).collect();
        // Objects in the parent's own namespace come first, as the most likely to be intended.
        misses.sort_by_key(|(key, _)| (key.namespace() != parent.key().namespace(), key.clone()));
        misses.dedup();
        misses
    }
}

/// Returns the reasons, other than its `match`, for which a source excludes an object.
fn exclusions(
    source: &SourceRules,
    watch_spec: &WatchSpec,
    uppers: [&Entry; 2],
    entry: &Entry,
) -> Vec<String> {
    let is_listed = |name| watch_spec.namespaces.is_empty() || watch_spec.namespaces.contains(name);
    let mut exclusions = Vec::new();
    if !uppers.iter().all(|upper| source.may_see(upper.key(), entry.key())) {
        exclusions.push(
            "it is in another namespace, and the source does not set crossNamespace".to_owned(),
        );
    } else if !entry.key().namespace().is_none_or(is_listed) {
        exclusions.push("its namespace is not among the source's namespaces".to_owned());
    }
    if !watch_spec.selector.matches(entry.labels()) {
        exclusions.push(format!("it does not fit the source's selector {}", watch_spec.selector));
    }
    exclusions
}

fn fit(
    join: &Join,
    upper: &Entry,
    group: &ChildGroup,
    entry: &Entry,
    object: &Value,
) -> Option<Fit> {
    let (upper_terms, lower_terms) = match join {
        Join::Equal { upper, lower } => (upper, lower),
        Join::Selector(slot) => {
            let mut selectors = upper.selectors(*slot).flatten();
            return selectors.find_map(|selector| fit_selector(&selector, entry.labels()));
        }
        Join::All => return Some(Fit::Exact),
        Join::Lookup => return None,
    };
    let (mut wanted, found) = (upper_terms.of(upper), lower_terms.of(entry));
    // A key that already matches a child is not a sign of a mistake.
    wanted.retain(|key| group.children.is_empty() || group.missing.contains(key));
    if found.iter().any(|term| wanted.contains(term)) {
        return Some(Fit::Exact);
    }
    let wanted: Vec<&str> = wanted.iter().map(String::as_str).collect();
    let near_term =
        || found.iter().find_map(|term| Some((term, suggest(term, wanted.iter().copied())?)));
    let why = match lower_terms {
        IndexBy::Label(key) => near_label(key, &wanted, entry.labels())?,
        IndexBy::Owners => {
            let name = upper.key().name();
            let mut owners = object["metadata"]["ownerReferences"].as_array()?.iter();
            let kind = owners.find(|owner| owner["name"] == name)?["kind"].as_str()?;
            format!("its owner is a {kind} named {name} too, but with another UID")
        }
        IndexBy::Name => format!("its name is not {}", near_term()?.1),
        _ => near_term().map(|(has, wanted)| format!("it has {has} where {wanted} is wanted"))?,
    };
    Some(Fit::Near(why))
}

/// An object is near if one requirement fails, and either others hold or its label is misspelt.
fn fit_selector(selector: &Selector, labels: &Labels) -> Option<Fit> {
    let (met, unmet): (Vec<_>, Vec<_>) =
        selector.requirements().partition(|(requirement, ..)| requirement.matches(labels));
    let has_a_label_in_common = met.iter().any(|(_, key, _)| labels.get(key).is_some());
    match &unmet[..] {
        [] => Some(Fit::Exact),
        [(requirement, key, values)] => near_label(key, values, labels)
            .or_else(|| has_a_label_in_common.then(|| format!("it fits all but {requirement}")))
            .map(Fit::Near),
        _ => None,
    }
}

/// Describes a label that has a misspelt value, or the right value under a similar key.
fn near_label(key: &str, values: &[&str], labels: &Labels) -> Option<String> {
    let without_prefix = |key| str::rsplit(key, '/').next().unwrap_or_default();
    labels.iter().find_map(|(its_key, its_value)| {
        let wanted = if its_key == key {
            suggest(its_value, values.iter().copied())?
        } else {
            suggest(without_prefix(its_key), [without_prefix(key)])?;
            values.iter().find(|value| **value == its_value)?
        };
        Some(format!("it has the label {its_key}={its_value} where {key}={wanted} is wanted"))
    })
}
