//! Collects the HealthRules of `--rules` and of the cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::ensure;
use serde_json::json;
use tributary_api::{GROUP, HealthRuleSpec};
use tributary_client::{Discovery, GroupKind, Selector};
use tributary_reconcile::{HealthRule, HealthRules, Resolver};

use crate::cluster::{Forbidden, Reader};
use crate::console::say;
use crate::definitions::{by_name, check_type, locate};

const KIND: &str = "HealthRule";

/// Fails on the first rule that is invalid.
pub(super) fn from_files(paths: &[PathBuf], resolve: &Resolver) -> anyhow::Result<Vec<HealthRule>> {
    let documents = tributary_manifests::read(paths)?;
    for document in &documents {
        document.check_fields_are_unique("put a `---` line between two objects")?;
        check_type(document)?;
    }
    let mut rules = Vec::new();
    for (name, (document, spec)) in by_name::<HealthRuleSpec>(&documents, KIND)? {
        let rule = HealthRule::new(name, &json!(spec), resolve.clone());
        if let Some(invalid) = rule.error() {
            return Err(locate(document)(invalid.clone()).into());
        }
        rules.push(rule);
    }
    ensure!(paths.is_empty() || !rules.is_empty(), "--rules: the input has no HealthRule");
    Ok(rules)
}

/// Adds the cluster's rules, if it has any that the user may read. A `given` rule replaces the one
/// that has its name.
pub(super) fn with_those_of(
    reader: &Reader,
    discovery: &Discovery,
    given: Vec<HealthRule>,
    resolve: &Resolver,
) -> anyhow::Result<HealthRules> {
    let Some(resource) = discovery.resources.get(&GroupKind::new(GROUP, KIND)) else {
        return Ok(HealthRules::new(given));
    };
    let stored = match reader.list(resource, &BTreeSet::new(), None, &Selector::default()) {
        Err(error) if error.is::<Forbidden>() => {
            say!("note: you may not list the cluster's HealthRules, so they are not used");
            Vec::new()
        }
        listed => listed?,
    };
    let stored = stored.iter().map(|rule| {
        HealthRule::new(rule.name().unwrap_or_default(), &rule.value["spec"], resolve.clone())
    });
    let rules: BTreeMap<_, _> =
        stored.chain(given).map(|rule| (rule.name().to_owned(), rule)).collect();
    Ok(HealthRules::new(rules.into_values().collect()))
}
