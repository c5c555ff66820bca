//! What an API server stores, and how it applies a patch. Delays and faults are added elsewhere.

use std::collections::BTreeMap;
use std::sync::Arc;

use json_patch::PatchOperation;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tributary_client::Endpoint;

use super::object::{Id, Kind, Object, remove};
use super::scenario::{Scenario, Versions};

pub(super) struct Change {
    pub(super) version: u64,
    pub(super) old: Option<Arc<Object>>,
    pub(super) new: Option<Arc<Object>>,
}

pub(super) struct Model {
    pub(super) scenario: Scenario,
    pub(super) version: u64,
    /// A watch or a list cannot continue from a version below this.
    pub(super) compacted: u64,
    /// The changes that watches replay.
    pub(super) history: Vec<Change>,
    /// Every state that each object has been in, oldest first. A restore only adds to these.
    pub(super) states: BTreeMap<Id, Vec<Option<Arc<Object>>>>,
    /// The version and the remaining objects that each `continue` token stands for.
    pub(super) pages: Vec<(u64, Vec<Arc<Object>>)>,
    pub(super) changed: Arc<Notify>,
    pub(super) restored: bool,
    backup: u64,
    uids: u32,
}

impl Model {
    pub(super) fn new(scenario: Scenario) -> Self {
        Self {
            scenario,
            // Versions soon gain a digit, which exposes code that compares them as text.
            version: 85,
            compacted: 0,
            history: Vec::new(),
            states: Kind::ALL.into_iter().flat_map(Kind::ids).map(|id| (id, vec![None])).collect(),
            pages: Vec::new(),
            changed: Arc::default(),
            restored: false,
            backup: 0,
            uids: 0,
        }
    }

    pub(super) fn get(&self, id: Id) -> Option<Arc<Object>> {
        self.states[&id].last()?.clone()
    }

    pub(super) fn all(&self, kind: Kind) -> Vec<Arc<Object>> {
        kind.ids().filter_map(|id| self.get(id)).collect()
    }

    pub(super) fn format_version(&self, version: u64) -> String {
        match self.scenario.versions {
            Versions::Opaque => format!("v{version}"),
            Versions::Rising | Versions::Restored => version.to_string(),
        }
    }

    pub(super) fn parse_version(text: &str) -> u64 {
        text.trim_start_matches('v').parse().unwrap()
    }

    /// Creates an object that every match rule assigns to the object named `owner_name`.
    pub(super) fn create(&mut self, id: Id, owner_name: &str, value: u64) {
        let mut json = json!({
            "metadata": {"name": id.name, "namespace": id.namespace, "labels": {"managed": "yes"}},
            "spec": {"value": value, "selector": {"of": id.name}},
        });
        self.attach(id, &mut json, owner_name);
        self.insert(id, json);
    }

    /// Stores a new object, with a new UID.
    pub(super) fn insert(&mut self, id: Id, mut json: Value) -> Arc<Object> {
        self.uids += 1;
        json["metadata"]["uid"] = format!("uid{}", self.uids).into();
        json["metadata"]["generation"] = 1.into();
        self.commit(id, Some(json));
        self.get(id).unwrap()
    }

    /// Assigns an object to the one named `owner_name` in the kind above its own.
    pub(super) fn attach(&self, id: Id, json: &mut Value, owner_name: &str) {
        let Some(above) = (id.kind as usize).checked_sub(1) else { return };
        let owner = Kind::ALL[above]
            .ids()
            .find(|owner| (owner.namespace, owner.name) == (id.namespace, owner_name));
        let owner = owner.and_then(|owner| self.get(owner));
        json["metadata"]["ownerReferences"] =
            owner.iter().map(|owner| json!({"uid": owner.uid()})).collect();
        json["metadata"]["labels"]["of"] = owner_name.into();
        json["spec"]["of"] = owner_name.into();
    }

    pub(super) fn delete(&mut self, id: Id) {
        self.commit(id, None);
    }

    /// Changes an existing object. If nothing differs, the version stays the same. An object that is
    /// being deleted goes with its last finalizer, and is then returned at the version that it had.
    pub(super) fn update(&mut self, id: Id, change: impl FnOnce(&mut Value)) -> Arc<Object> {
        let old = self.get(id).unwrap();
        let mut json = old.json.clone();
        change(&mut json);
        if self.scenario.prunes {
            remove(&mut json, "/status/peak");
        }
        if json == old.json {
            return old;
        }
        let metadata = &json["metadata"];
        if metadata["deletionTimestamp"].is_string() && metadata["finalizers"][0].is_null() {
            self.delete(id);
            return Object::new(id, old.version, json);
        }
        let differs = |part| json[part] != old.json[part];
        if differs("spec") || !self.scenario.subresource && differs("status") {
            let generation = &mut json["metadata"]["generation"];
            *generation = (generation.as_u64().unwrap() + 1).into();
        }
        self.commit(id, Some(json));
        self.get(id).unwrap()
    }

    /// Returns the patched object, or the status code of the refusal.
    pub(super) fn patch(
        &mut self,
        id: Id,
        endpoint: Endpoint,
        patch: &str,
    ) -> Result<Arc<Object>, u16> {
        let exists = endpoint == Endpoint::Object || self.scenario.subresource;
        let old = self.get(id).filter(|_| exists).ok_or(404_u16)?;
        let mut patched = old.json.clone();
        for operation in serde_json::from_str::<Vec<PatchOperation>>(patch).or(Err(400_u16))? {
            // Unlike RFC 6902, Kubernetes treats a missing member of an object as null.
            if let PatchOperation::Test(test) = &operation
                && let (above, _) = test.path.as_str().rsplit_once('/').unwrap_or_default()
                && test.value.is_null()
                && patched.pointer(above).is_some_and(Value::is_object)
                && patched.pointer(test.path.as_str()).is_none()
            {
                continue;
            }
            json_patch::patch_unsafe(&mut patched, &[operation]).or(Err(422_u16))?;
        }
        let mut finalizers = patched["metadata"]["finalizers"].as_array().into_iter().flatten();
        if old.is_terminating() && finalizers.any(|name| !old.has_finalizer(name.as_str().unwrap()))
        {
            return Err(422);
        }
        if patched["metadata"]["finalizers"] == json!([]) {
            remove(&mut patched, "/metadata/finalizers");
        }
        let (mut new, status) = match endpoint {
            Endpoint::Status => (old.json.clone(), remove(&mut patched, "/status")),
            Endpoint::Object if self.scenario.subresource => {
                (patched, old.json.get("status").cloned())
            }
            Endpoint::Object => return Ok(self.update(id, |json| *json = patched)),
        };
        remove(&mut new, "/status");
        if let Some(status) = status {
            new["status"] = status;
        }
        Ok(self.update(id, |json| *json = new))
    }

    /// Takes a backup, and then skips many versions, so that a restored server stays behind every
    /// change since the backup. A client cannot detect a restore if the server catches up first.
    pub(super) fn back_up(&mut self) {
        self.backup = self.version;
        self.version += 100_000;
    }

    pub(super) fn restore(&mut self) {
        self.version = self.backup;
        self.restored = true;
        self.compacted = self.compacted.min(self.backup);
        while let Some(Change { old, new, .. }) =
            self.history.pop_if(|change| change.version > self.backup)
        {
            let id = old.as_ref().or(new.as_ref()).unwrap().id;
            self.states.get_mut(&id).unwrap().push(old);
        }
    }

    fn commit(&mut self, id: Id, json: Option<Value>) {
        self.version += 1;
        let new = json.map(|mut json| {
            json["metadata"]["resourceVersion"] = self.format_version(self.version).into();
            Object::new(id, self.version, json)
        });
        self.history.push(Change { version: self.version, old: self.get(id), new: new.clone() });
        self.states.get_mut(&id).unwrap().push(new);
        self.changed.notify_waiters();
    }
}
