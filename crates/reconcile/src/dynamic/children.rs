//! One parent's children of many kinds, and how a plugin gets to see them.

use std::sync::Arc;

use serde_json::{Value, json};
use tributary_api::Skipped;
use tributary_cache::{Content, Entry};
use tributary_client::{Key, Kind, Resource};
use tributary_sandbox::{Freshness, Group};

use crate::clusters::LOCAL;
use crate::failure::Failure;
use crate::gather::least_fresh;
use crate::parent::Parent;
use crate::store_errors::entry_json;

/// What one parent has in one cluster.
#[derive(Clone)]
pub struct Children {
    /// The objects that exist, ordered by namespace, name and kind.
    pub objects: Vec<Child>,
    /// The matches that do not count, because another match controls them.
    pub controlled: Vec<Child>,
    /// What counts although there is no object to show for it.
    pub placeholders: Vec<Placeholder>,
    /// The kinds and API groups that could not be searched.
    pub skipped: Vec<Skipped>,
    /// How far the objects can be trusted.
    pub freshness: Freshness,
}

/// An object, with its kind.
#[derive(Clone)]
pub struct Child {
    /// Where the server keeps it.
    pub resource: Arc<Resource>,
    /// What is cached of it.
    pub entry: Entry,
}

/// A child that is missing or unreadable, or a problem with the list of children itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placeholder {
    /// The kind of what it is about.
    pub kind: Kind,
    /// The name is empty if it is about no one object, or one that must not be named.
    pub key: Key,
    /// What is the matter.
    pub state: PlaceholderState,
    /// The cause.
    pub message: String,
}

/// Each state but the last is the verdict that `health` gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlaceholderState {
    /// It does not exist.
    Missing,
    /// The list is about to change.
    Progressing,
    /// The list could not be applied.
    Degraded,
    /// The list cannot be understood.
    Unknown,
    /// It may exist, but cannot be read.
    Unreadable,
}

impl Default for Children {
    fn default() -> Self {
        Self {
            objects: Vec::new(),
            controlled: Vec::new(),
            placeholders: Vec::new(),
            skipped: Vec::new(),
            freshness: Freshness::Current,
        }
    }
}

impl Children {
    /// The group that an aggregator gets.
    ///
    /// `health` gets each placeholder as an object that says what is the matter. Any other plugin
    /// would take that for a real one. It gets the placeholders' names as `missing`, and unless those
    /// really are missing, a group whose freshness is `unknown`.
    pub fn to_group(&self, source: &str, is_for_health: bool) -> Result<Group, Failure> {
        let mut group = Group {
            source: source.to_owned(),
            cluster: LOCAL.to_owned(),
            cluster_labels: Vec::new(),
            freshness: self.freshness,
            objects: String::new(),
            missing: Vec::new(),
        };
        let objects: Vec<_> = if is_for_health {
            let placeholders = self.placeholders.iter().map(Placeholder::for_health);
            self.objects.iter().map(Child::for_health).chain(placeholders).collect()
        } else {
            group.missing = self.placeholders.iter().map(Placeholder::name).collect();
            if self.placeholders.iter().any(|one| one.state != PlaceholderState::Missing) {
                group.freshness = Freshness::Unknown;
            }
            let json =
                |child: &Child| Ok(entry_json(&child.entry, &child.resource.kind)?.to_string());
            self.objects.iter().map(json).collect::<Result<_, Failure>>()?
        };
        group.objects = format!("[{}]", objects.join(","));
        Ok(group)
    }

    /// Keeps the children that the parent's status lists as `unhealthy`, if their kind is failing.
    /// After a restart, nothing else remembers that the kind has any.
    pub(crate) fn keep_unhealthy(&mut self, parent: &Parent, cluster: &str) {
        let unhealthy = parent.status_field("unhealthy").and_then(Value::as_array);
        for child in unhealthy.into_iter().flatten().filter(|child| child["cluster"] == cluster) {
            let [kind, name] = ["kind", "name"].map(|key| child[key].as_str().unwrap_or_default());
            let failing = self.skipped.iter().find(|skipped| {
                skipped.reason == "WatchFailed" && skipped.name.split('.').next() == Some(kind)
            });
            let objects = self.objects.iter().map(|one| (&one.resource.kind, one.entry.key()));
            let is_known = (objects
                .chain(self.placeholders.iter().map(|one| (&one.kind, &one.key))))
            .any(|(its_kind, key)| its_kind.kind == kind && key.name() == name);
            if let Some(Skipped { message, .. }) = failing.filter(|_| !is_known).cloned() {
                self.add(
                    Kind::new("", kind),
                    Key::new("", name),
                    PlaceholderState::Unknown,
                    message,
                );
            }
        }
    }

    /// The most bytes that the objects take as text.
    pub(crate) fn text_bytes(&self) -> usize {
        self.objects
            .iter()
            .filter_map(|child| child.entry.json())
            .map(|text| text.max_len() + 1)
            .sum()
    }

    pub(crate) fn add(
        &mut self,
        kind: Kind,
        key: Key,
        state: PlaceholderState,
        message: impl Into<String>,
    ) {
        self.placeholders.push(Placeholder { kind, key, state, message: message.into() });
    }

    pub(crate) fn limit_freshness(&mut self, other: Freshness) {
        self.freshness = least_fresh(self.freshness, other);
    }

    pub(super) fn sort(&mut self) {
        self.objects.sort_by(|a, b| {
            (a.entry.key(), &a.resource.kind).cmp(&(b.entry.key(), &b.resource.kind))
        });
    }
}

impl Child {
    /// The JSON that `health` gets. A transform that has failed makes only this child Unknown.
    pub fn for_health(&self) -> String {
        let message = match self.entry.content() {
            Content::Shown(json) => return json.to_string(),
            Content::Failed(error) => error,
            Content::Omitted => "a transform left it out",
        };
        let (kind, key) = (self.resource.kind.clone(), self.entry.key().clone());
        Placeholder { kind, key, state: PlaceholderState::Unknown, message: message.to_owned() }
            .for_health()
    }
}

impl Placeholder {
    /// The JSON that `health` gets.
    pub fn for_health(&self) -> String {
        let Self { kind, key, state, message } = self;
        let metadata =
            json!({"name": key.name(), "namespace": key.namespace().unwrap_or_default()});
        let mut object =
            json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata});
        match state {
            PlaceholderState::Unreadable => object["tributary.dev/unreadable"] = json!(message),
            verdict => {
                object["health"] = json!({"status": format!("{verdict:?}"), "message": message})
            }
        }
        object.to_string()
    }

    /// `KIND/NAME` or `KIND/NAMESPACE/NAME`, as far as those are known.
    pub fn name(&self) -> String {
        let name = self.key.name();
        let parts = [
            &*self.kind.kind,
            self.key.namespace().filter(|_| !name.is_empty()).unwrap_or_default(),
            name,
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
    }
}

pub(super) fn skip(name: impl ToString, reason: &str, message: impl ToString) -> Skipped {
    Skipped { name: name.to_string(), reason: reason.to_owned(), message: message.to_string() }
}
