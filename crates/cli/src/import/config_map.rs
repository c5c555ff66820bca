//! The scripts in an `argocd-cm` ConfigMap.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::bail;
use serde_json::Value;
use tributary_manifests::{Document, Error};

use super::kinds::{BadKey, Kinds};
use super::{Script, Scripts, warn_unused};
use crate::console::escape;
use crate::error::BadInput;

const NAME: &str = "argocd-cm";
/// The older form, and the only one that can have wildcards: YAML with an entry for each kind.
const BLOCK: &str = "resource.customizations";
/// The newer form, which is followed by `GROUP_KIND`.
const PREFIX: &str = "resource.customizations.health.";

/// A script, with the entry of the ConfigMap that has it.
struct Found {
    lua: String,
    entry: Document,
    /// What a message calls it.
    label: String,
}

/// Returns the scripts of each ConfigMap in a file. Other objects are ignored.
pub(super) fn read(path: &Path) -> anyhow::Result<Vec<Scripts>> {
    let documents = tributary_manifests::read(&[path.to_owned()])?;
    let config_maps: Vec<_> = documents.iter().filter(|document| is_argocd_cm(document)).collect();
    if config_maps.is_empty() {
        let file = if path == Path::new("-") { "<stdin>".into() } else { path.to_string_lossy() };
        bail!(BadInput(format!("{}: it has no ConfigMap named {NAME}", escape(&file))));
    }
    Ok(config_maps.into_iter().map(scripts).collect::<Result<_, _>>()?)
}

/// A copy may have another name.
fn is_argocd_cm(document: &Document) -> bool {
    let mut keys = document.value["data"].as_object().into_iter().flat_map(|data| data.keys());
    document.kind() == "ConfigMap"
        && (document.name() == Some(NAME) || keys.any(|key| key.starts_with(BLOCK)))
}

fn scripts(config_map: &Document) -> Result<Scripts, Error> {
    let Some(data) = config_map.part("data") else { return Ok(Scripts::new()) };
    let entries =
        data.value.as_object().ok_or_else(|| data.error_at("", "data: expected a map"))?;
    let mut by_key = data.part(BLOCK).map_or(Ok(BTreeMap::new()), |block| in_block(&block))?;
    // As in Argo CD, these replace the block's scripts, even if they are empty.
    for label in entries.keys() {
        let Some((suffix, entry)) = label.strip_prefix(PREFIX).zip(data.part(label)) else {
            continue;
        };
        let key = match suffix.split('_').collect::<Vec<_>>()[..] {
            ["all"] => "*/*".to_owned(),
            [kind] => kind.to_owned(),
            [group, kind] => format!("{group}/{kind}"),
            _ => return Err(entry.error_at("", format!("{label}: expected {PREFIX}GROUP_KIND"))),
        };
        let lua = text(&entry, label)?.to_owned();
        by_key.insert(key, Found { lua, entry, label: label.clone() });
    }

    let mut scripts = Scripts::new();
    for (key, Found { lua, entry, label }) in by_key {
        let origin = format!("{}: {label}", entry.origin());
        match Kinds::from_key(&key) {
            _ if lua.trim().is_empty() => {}
            Ok(kinds) => drop(scripts.insert(kinds, Script { lua, origin })),
            Err(BadKey::Unused(why)) => warn_unused(&origin, why),
            Err(BadKey::Unsupported(why)) => {
                return Err(entry.error_at("", format!("{label}: {why}")));
            }
        }
    }
    Ok(scripts)
}

fn in_block(block: &Document) -> Result<BTreeMap<String, Found>, Error> {
    // An error has two lines: that of the block in the file, and that of the fault in the block.
    let values = tributary_manifests::read_values(BLOCK, text(block, BLOCK)?)
        .map_err(|error| block.error_at("", error))?;
    // Argo CD reads only the first document.
    let entries = match values.first().map(|document| &*document.value) {
        None | Some(Value::Null) => return Ok(BTreeMap::new()),
        Some(Value::Object(entries)) => entries,
        Some(_) => return Err(block.error_at("", format!("{BLOCK}: expected a map of kinds"))),
    };
    let mut found = BTreeMap::new();
    for (key, settings) in entries.iter().filter(|(_, settings)| !settings.is_null()) {
        let label = format!("{BLOCK}: {key}");
        let error = |cause: &str| block.error_at("", format!("{label}: {cause}"));
        let settings =
            settings.as_object().ok_or_else(|| error("expected a map with health.lua"))?;
        // Go's decoder ignores the case of a field's name.
        let lua = match settings.iter().find(|(name, _)| name.eq_ignore_ascii_case("health.lua")) {
            None | Some((_, Value::Null)) => continue,
            Some((_, Value::String(lua))) => lua.clone(),
            Some(_) => return Err(error("health.lua: expected text; put `|` after the key")),
        };
        found.insert(key.clone(), Found { lua, entry: block.clone(), label });
    }
    Ok(found)
}

fn text<'a>(entry: &'a Document, key: &str) -> Result<&'a str, Error> {
    let error = || entry.error_at("", format!("{key}: expected text; put `|` after the key"));
    entry.value.as_str().ok_or_else(error)
}
