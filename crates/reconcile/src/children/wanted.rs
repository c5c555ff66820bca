//! Validates the children that a plugin wants and holds.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::{Map, Value, json};
use tributary_cache::Entry;
use tributary_client::{Key, Kind, Labels};
use tributary_sandbox::{HeldChild, ReconcileOutput, WantedChild};

use super::record::{APPLIED, HEALTH};
use super::secret::{self, SecretError, is_secret};
use super::stores::{ChildId, ChildStores};
use crate::rules::{InvalidNamespace, Rules, check_namespace, is_subdomain};
use crate::status::json::hash;

const MAX_REASON: usize = 512;

/// A child as the plugin wants it.
#[derive(Clone)]
pub struct Wanted {
    /// The object, with its namespace, and without what only a server sets. A Secret has its values
    /// under `data`.
    pub object: Value,
    /// The plugin's reason for wanting it.
    pub reason: Option<String>,
    /// The value for the annotation [`APPLIED`].
    pub hash: String,
}

// The object is left out, because it may be a Secret.
impl fmt::Debug for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Wanted").field("hash", &self.hash).finish_non_exhaustive()
    }
}

/// The children in a plugin's output.
#[derive(Default)]
pub(super) struct Demands {
    pub(super) wanted: Vec<(ChildId, Wanted)>,
    /// Each has its reason.
    pub(super) held: BTreeMap<ChildId, String>,
    /// The kinds that are held whole, by their position in `spec.children`.
    pub(super) held_kinds: BTreeMap<usize, String>,
}

/// A child that cannot be written.
#[derive(Debug, thiserror::Error)]
#[error("{child}: {problem}")]
pub(super) struct InvalidChild {
    child: String,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("it is not a JSON object")]
    NotAnObject,
    #[error("{0} is missing, or is not a string")]
    Lacks(&'static str),
    #[error("{0} is not among the Controller's children, which are: {1}")]
    UndeclaredKind(Kind, String),
    #[error("its name is not valid for this kind")]
    Name,
    #[error(transparent)]
    Namespace(#[from] InvalidNamespace),
    #[error("it is in namespace {0:.63}, but must be in that of its parent")]
    ForeignNamespace(String),
    #[error("it needs a namespace, because its parent has none")]
    NoNamespace,
    #[error("its kind is cluster-scoped, so it cannot belong to a namespaced parent")]
    ClusterScoped,
    #[error("metadata.{0} is not a map of strings")]
    NotStrings(&'static str),
    #[error("metadata.ownerReferences must be a list that names no other controller")]
    Owners,
    #[error(
        "it would be one of this Controller's parents itself; keep it out of spec.parent.selector"
    )]
    Recursive,
    #[error("it is in the result twice")]
    Duplicate,
    #[error(transparent)]
    Secret(#[from] SecretError),
}

/// Validates the output of one call for one parent.
pub(super) struct Validator<'a> {
    pub(super) rules: &'a Rules,
    pub(super) stores: &'a ChildStores,
    pub(super) parent: &'a Entry,
}

impl Validator<'_> {
    pub(super) fn validate(&self, output: &ReconcileOutput) -> Result<Demands, InvalidChild> {
        let (mut demands, mut seen) = (Demands::default(), BTreeSet::new());
        for (position, WantedChild { object, reason }) in output.children.iter().enumerate() {
            let object: Value = serde_json::from_str(object).unwrap_or_default();
            let child = match (object["kind"].as_str(), object["metadata"]["name"].as_str()) {
                (Some(kind), Some(name)) => format!("child {kind:.63} {:?}", truncate(name)),
                (Some(kind), None) => format!("children[{position}], a {kind:.63}"),
                _ => format!("children[{position}]"),
            };
            let valid = self.wanted(object).and_then(|(id, object)| {
                if seen.insert(id.clone()) { Ok((id, object)) } else { Err(Problem::Duplicate) }
            });
            let (id, object) = valid.map_err(|problem| InvalidChild { child, problem })?;
            // The UID keeps equal Secrets of two parents from having equal hashes.
            let hash = hash(&(self.parent.uid(), &object)).to_hex()[..32].to_owned();
            let reason = reason.as_deref().map(truncate);
            demands.wanted.push((id, Wanted { object, reason, hash }));
        }
        for HeldChild { api_version, kind, namespace, name, reason } in &output.held {
            let index = self.index_of(Kind::new(api_version, kind)).map_err(|problem| {
                InvalidChild { child: format!("held child of kind {kind:.63}"), problem }
            })?;
            // A name that no child can have may be a mistake for one that a child has.
            match name.as_ref().and_then(|name| self.key(index, namespace.as_deref(), name).ok()) {
                Some(key) if seen.contains(&(index, key.clone())) => {}
                Some(key) => _ = demands.held.insert((index, key), truncate(reason)),
                None => _ = demands.held_kinds.entry(index).or_insert(truncate(reason)),
            }
        }
        Ok(demands)
    }

    fn wanted(&self, object: Value) -> Result<(ChildId, Value), Problem> {
        let text =
            |value: &Value, field| value.as_str().map(str::to_owned).ok_or(Problem::Lacks(field));
        if !object.is_object() {
            return Err(Problem::NotAnObject);
        }
        let kind =
            Kind::new(text(&object["apiVersion"], "apiVersion")?, text(&object["kind"], "kind")?);
        let (index, given) = (self.index_of(kind)?, &object["metadata"]);
        let namespace = match &given["namespace"] {
            Value::Null => None,
            namespace => Some(text(namespace, "metadata.namespace")?),
        };
        let key = self.key(index, namespace.as_deref(), &text(&given["name"], "metadata.name")?)?;
        let metadata = self.metadata(given, &key)?;
        if self.would_be_parent(index, &key, &metadata) {
            return Err(Problem::Recursive);
        }
        let Value::Object(mut object) = object else { return Err(Problem::NotAnObject) };
        object.retain(|field, _| !["status", HEALTH].contains(&&**field));
        object.insert("metadata".to_owned(), metadata);
        if is_secret(&self.rules.children()[index].kind) {
            secret::normalize(&mut object)?;
        }
        Ok(((index, key), object.into()))
    }

    /// Keeps what a client may set, so that a plugin can return a child as it was given.
    fn metadata(&self, given: &Value, key: &Key) -> Result<Value, Problem> {
        let mut metadata = json!({"name": key.name()});
        if let Some(namespace) = key.namespace() {
            metadata["namespace"] = namespace.into();
        }
        for field in ["labels", "annotations"] {
            let mut entries = match &given[field] {
                Value::Null => Map::new(),
                Value::Object(entries) if entries.values().all(Value::is_string) => entries.clone(),
                _ => return Err(Problem::NotStrings(field)),
            };
            entries.remove(APPLIED);
            if !entries.is_empty() {
                metadata[field] = entries.into();
            }
        }
        if !given["finalizers"].is_null() {
            metadata["finalizers"] = given["finalizers"].clone();
        }
        if !given["ownerReferences"].is_null() {
            let mut owners = given["ownerReferences"].as_array().ok_or(Problem::Owners)?.clone();
            owners.retain(|owner| owner["uid"] != self.parent.uid());
            if owners.iter().any(|owner| owner["controller"] == true) {
                return Err(Problem::Owners);
            }
            if !owners.is_empty() {
                metadata["ownerReferences"] = owners.into();
            }
        }
        Ok(metadata)
    }

    /// Such a child would get children of its own, and so on without end.
    fn would_be_parent(&self, index: usize, key: &Key, metadata: &Value) -> bool {
        let rules = self.rules;
        rules.children()[index].kind.group_kind() == rules.parent_kind().group_kind() && {
            let labels = Labels::from_json(metadata["labels"].to_string().as_bytes());
            key == self.parent.key() || rules.claim("").covers(key, &labels.unwrap_or_default())
        }
    }

    fn index_of(&self, kind: Kind) -> Result<usize, Problem> {
        self.rules.children().iter().position(|declared| declared.kind == kind).ok_or_else(|| {
            let declared: Vec<_> =
                self.rules.children().iter().map(|rules| rules.kind.to_string()).collect();
            let kind = Kind::new(truncate(&kind.api_version), truncate(&kind.kind));
            Problem::UndeclaredKind(kind, declared.join(", "))
        })
    }

    fn key(&self, index: usize, namespace: Option<&str>, name: &str) -> Result<Key, Problem> {
        if !is_name(&self.rules.children()[index].kind, name) {
            return Err(Problem::Name);
        }
        let given = namespace.filter(|namespace| !namespace.is_empty());
        let namespace = match (self.stores.is_namespaced(index), self.parent.key().namespace()) {
            (false, None) => "",
            (false, Some(_)) => return Err(Problem::ClusterScoped),
            (true, Some(own)) => match given.filter(|given| *given != own) {
                Some(other) => return Err(Problem::ForeignNamespace(other.to_owned())),
                None => own,
            },
            (true, None) => {
                let given = given.ok_or(Problem::NoNamespace)?;
                check_namespace(given)?;
                given
            }
        };
        Ok(Key::new(namespace, name))
    }
}

/// Some kinds, such as Roles, take any name that is one segment of a path.
fn is_name(kind: &Kind, name: &str) -> bool {
    match kind.group() {
        "" | "apps" | "batch" => is_subdomain(name),
        _ => {
            let is_allowed = |c: char| !c.is_control() && c != '/' && c != '%';
            !matches!(name, "" | "." | "..") && name.len() <= 253 && name.chars().all(is_allowed)
        }
    }
}

fn truncate(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_REASON)].to_owned()
}
