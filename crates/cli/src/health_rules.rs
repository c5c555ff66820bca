//! Reads the HealthRules of files and of a cluster.

use serde_json::json;
use tributary_api::HealthRuleSpec;
use tributary_manifests::Document;
use tributary_reconcile::{HealthRule, HealthRules, Invalid};

use crate::cluster::{Forbidden, OperatorCluster};
use crate::console::{escape, say};
use crate::definitions::{by_name, locate, own_kind};
use crate::loader::{NamedPlugins, locate_check};

/// Returns the rules of the files, and those of the cluster that the files do not replace.
///
/// An invalid rule in the files is an error. One in the cluster makes its kinds Unknown, as it does
/// for the operator, and is not compiled until an object of such a kind is judged.
pub(crate) fn read(
    files: &[Document],
    cluster: Option<&OperatorCluster>,
) -> anyhow::Result<HealthRules> {
    let given = by_name::<HealthRuleSpec>(files, "HealthRule")?;
    let mut stored = cluster.map(list).transpose()?.unwrap_or_default();
    stored.retain(|rule| rule.name().is_some_and(|name| !given.contains_key(name)));
    if given.is_empty() && stored.is_empty() {
        return Ok(HealthRules::default());
    }

    let mut plugins = NamedPlugins::for_health_rules()?;
    for (document, _) in given.values() {
        let Some(name) = plugin_name(document) else { continue };
        let invalid = |cause| Invalid { path: "spec.plugin.name".to_owned(), cause };
        plugins.add(name, files, cluster).map_err(invalid).map_err(locate(document))?;
    }
    for (rule, name) in stored.iter().filter_map(|rule| rule.name().zip(plugin_name(rule))) {
        if let Err(cause) = plugins.add(name, files, cluster) {
            let note = format!("HealthRule {rule} makes its kinds Unknown here: {cause}");
            say!("note: {}", escape(&note));
        }
    }

    let (resolve, mut rules) = (plugins.into_resolver(), Vec::new());
    for (name, (document, spec)) in given {
        let rule = HealthRule::new(name, &json!(spec), resolve.clone());
        if let Some(invalid) = rule.error() {
            return Err(locate(document)(invalid.clone()).into());
        }
        rule.check().map_err(locate_check(document))?;
        rules.push(rule);
    }
    rules.extend(stored.iter().map(|rule| {
        HealthRule::new(rule.name().unwrap_or_default(), &rule.value["spec"], resolve.clone())
    }));
    Ok(HealthRules::new(rules))
}

/// Returns the name of the Plugin that a HealthRule uses.
pub(crate) fn plugin_name(rule: &Document) -> Option<&str> {
    rule.value["spec"]["plugin"]["name"].as_str()
}

fn list(cluster: &OperatorCluster) -> anyhow::Result<Vec<Document>> {
    match cluster.list(&own_kind("HealthRule")) {
        Err(error) if error.is::<Forbidden>() => {
            say!(
                "note: you may not list HealthRules, so a kind that the cluster has a rule for may \
                 get another verdict here than from the operator"
            );
            Ok(Vec::new())
        }
        listed => listed,
    }
}
