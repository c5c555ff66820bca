//! Reads the inventories that an object holds in its own fields.

use serde_json::Value;
use tributary_api::InventoryFormat;
use tributary_client::{Key, Kind};

use super::{Inventory, MAX_REFERENCES, Reference};
use crate::dynamic::PlaceholderState;
use crate::rules::{check_namespace, is_api_version, is_kind};

/// How many malformed entries of one inventory are named.
const MAX_PROBLEMS: usize = 10;
/// Kubernetes' longest names have 253 bytes. Those of roles have no limit, but are seldom longer.
const MAX_NAME: usize = 512;

/// Why an entry of an inventory names no object.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum InvalidReference {
    #[error("it is not an object")]
    NotAnObject,
    #[error("its {0} is not a string")]
    NotAString(&'static str),
    #[error("its id `{0:.100}` is not NAMESPACE_NAME_GROUP_KIND")]
    FluxId(String),
    #[error("`{0:.100}` is not an API version")]
    ApiVersion(String),
    #[error("`{0:.100}` is not a kind")]
    Kind(String),
    #[error("`{0:.100}` is not the name of a namespace")]
    Namespace(String),
    #[error("a {0} needs a name of 1 to {MAX_NAME} bytes")]
    Name(String),
}

/// What one entry says.
enum Entry {
    Object(Reference),
    /// An object that is not meant to exist, or not for long.
    Unwanted,
    /// An object that has no name yet.
    Unnamed,
}

impl Inventory {
    /// Reads the JSON `texts` that an owner holds at the format's pointers. Each is a list of entries,
    /// or one entry.
    pub(super) fn parse<'a>(
        format: InventoryFormat,
        texts: impl Iterator<Item = &'a str>,
        kind: &Kind,
        owner: &Key,
    ) -> Self {
        let values = texts.map(|text| text.parse().unwrap_or(Value::Bool(false)));
        let values: Vec<_> = values.filter(|value| !value.is_null()).collect();
        let mut inventory = Self::new(Vec::new());
        // A list of references may be left out when it is empty. The other tools always write one.
        if values.is_empty() && format != InventoryFormat::References {
            inventory.add_problem(
                kind,
                owner,
                PlaceholderState::Progressing,
                "it lists no objects yet",
            );
        }
        let entries = values
            .iter()
            .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        let is_compared = entries.clone().any(|entry| entry["status"].is_string());
        for (position, entry) in entries.enumerate() {
            let (state, message) = match read_entry(format, entry, owner.namespace(), is_compared) {
                _ if position == MAX_REFERENCES => {
                    let (mut refused, message) = (
                        Self::new(Vec::new()),
                        format!("it lists more than {MAX_REFERENCES} objects"),
                    );
                    refused.add_problem(kind, owner, PlaceholderState::Unknown, message);
                    return refused;
                }
                Ok(Entry::Object(reference)) => {
                    inventory.references.push(reference);
                    continue;
                }
                Ok(Entry::Unwanted) => continue,
                Ok(Entry::Unnamed) => {
                    (PlaceholderState::Progressing, "has not been created yet".to_owned())
                }
                Err(cause) => (PlaceholderState::Unknown, format!("is malformed: {cause}")),
            };
            if inventory.problems.len() < MAX_PROBLEMS {
                inventory.add_problem(
                    kind,
                    owner,
                    state,
                    format!("entry {position} of its inventory {message}"),
                );
            }
        }
        inventory
    }
}

/// `is_compared` tells whether any entry of the list has Argo CD's sync status.
fn read_entry(
    format: InventoryFormat,
    entry: &Value,
    own_namespace: Option<&str>,
    is_compared: bool,
) -> Result<Entry, InvalidReference> {
    if !entry.is_object() {
        return Err(InvalidReference::NotAnObject);
    }
    let text = |field: &'static str| match &entry[field] {
        Value::Null => Ok(""),
        value => value.as_str().ok_or(InvalidReference::NotAString(field)),
    };
    let reference = match format {
        InventoryFormat::Flux => read_flux_id(text("id")?, text("v")?)?,
        // Argo CD gives no sync status to an object that it skips, or that is not its own.
        InventoryFormat::ArgoCD
            if entry["hook"] == true
                || entry["requiresPruning"] == true
                || (is_compared && entry["status"].is_null()) =>
        {
            return Ok(Entry::Unwanted);
        }
        InventoryFormat::ArgoCD => {
            let api_version = api_version(text("group")?, text("version")?);
            Reference::parse(&api_version, text("kind")?, text("namespace")?, text("name")?)?
        }
        InventoryFormat::Crossplane if text("name")?.is_empty() => return Ok(Entry::Unnamed),
        InventoryFormat::Crossplane | InventoryFormat::References | InventoryFormat::Helm => {
            Reference::parse(text("apiVersion")?, text("kind")?, text("namespace")?, text("name")?)?
                .or_in(own_namespace)
        }
    };
    Ok(Entry::Object(reference))
}

/// Reads `NAMESPACE_NAME_GROUP_KIND`. Flux writes each `:` in the name of a role as `__`.
fn read_flux_id(id: &str, version: &str) -> Result<Reference, InvalidReference> {
    let parts = id.split_once('_').and_then(|(namespace, rest)| {
        let (rest, kind) = rest.rsplit_once('_')?;
        let (name, group) = rest.rsplit_once('_')?;
        Some((namespace, name, group, kind))
    });
    let (namespace, name, group, kind) =
        parts.ok_or_else(|| InvalidReference::FluxId(id.to_owned()))?;
    Reference::parse(&api_version(group, version), kind, namespace, &name.replace("__", ":"))
}

/// The version is never used, so an entry may lack it.
fn api_version(group: &str, version: &str) -> String {
    let version = if version.is_empty() { "v1" } else { version };
    if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
}

impl Reference {
    /// Checks each part, and says which is wrong. The namespace may be empty.
    pub fn parse(
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Self, InvalidReference> {
        if api_version.len() > MAX_NAME || !is_api_version(api_version) {
            return Err(InvalidReference::ApiVersion(api_version.to_owned()));
        }
        if !is_kind(kind) {
            return Err(InvalidReference::Kind(kind.to_owned()));
        }
        if !namespace.is_empty() && check_namespace(namespace).is_err() {
            return Err(InvalidReference::Namespace(namespace.to_owned()));
        }
        if name.is_empty() || name.len() > MAX_NAME {
            return Err(InvalidReference::Name(kind.to_owned()));
        }
        let namespace = (!namespace.is_empty()).then(|| namespace.to_owned());
        Ok(Self { kind: Kind::new(api_version, kind), namespace, name: name.to_owned() })
    }

    /// Gives it this namespace, if it names none.
    pub fn or_in(self, namespace: Option<&str>) -> Self {
        Self { namespace: self.namespace.or(namespace.map(str::to_owned)), ..self }
    }
}
