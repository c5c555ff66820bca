//! One version of a parent, split into its owned values and everything else.

use std::sync::{Arc, OnceLock};

use serde_json::Value;
use tributary_cache::Entry;

use crate::failure::{Failure, Reason};
use crate::plan::Plan;
use crate::status::json::{Path, hash};
use crate::status::{CONDITIONS, OwnedValues, Ownership};
use crate::store_errors::entry_json;

/// A parent at one version.
pub struct Parent {
    pub(super) plan: Arc<Plan>,
    entry: Entry,
    /// The owned values as the server has them, whatever a transform did.
    pub(super) owned: OwnedValues,
    /// The object after its transforms.
    body: Result<Value, Failure>,
    /// The hash of everything else that the result depends on, except the generation.
    unowned_hash: blake3::Hash,
    fingerprint: OnceLock<blake3::Hash>,
}

impl Parent {
    pub(crate) fn new(plan: Arc<Plan>, entry: Entry) -> Self {
        let (ownership, layout) = (&plan.rules.ownership, &plan.layout);
        let value = |slot| serde_json::from_str::<Value>(entry.captured(slot).next()?).ok();
        let list = layout.conditions.and_then(value).unwrap_or_default();
        let fields = layout.fields.iter().copied().map(value).collect();
        let owned = OwnedValues::new(ownership, fields, list.as_array().map_or(&[], Vec::as_slice));

        let body = entry_json(&entry, plan.rules.parent_kind()).and_then(|json| {
            serde_json::from_str::<Value>(&json.to_string()).map_err(|error| {
                Failure::new(Reason::InvalidParent, format!("the parent cannot be read: {error}"))
            })
        });
        let foreign =
            body.clone().map(|body| without_owned(body, ownership)).map_err(|error| error.message);
        let unowned_hash = hash(&(entry.uid(), foreign, plan.match_keys(&entry)));
        Self { unowned_hash, plan, entry, owned, body, fingerprint: OnceLock::new() }
    }

    /// The cache's entry.
    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    /// Two versions of a parent have the same fingerprint only if the aggregator cannot tell them
    /// apart.
    pub fn fingerprint(&self) -> blake3::Hash {
        let compute = || hash(&(&*self.unowned_hash.to_hex(), self.generation(), &self.owned));
        *self.fingerprint.get_or_init(compute)
    }

    /// Whether the aggregator sees the two versions as equal, apart from the owned values. The
    /// generation is ignored too if our own write raises it.
    pub fn differs_only_in_owned(&self, other: &Self, write_raises_generation: bool) -> bool {
        self.unowned_hash == other.unowned_hash
            && (write_raises_generation || self.generation() == other.generation())
    }

    /// The owned conditions that the parent holds.
    pub fn conditions(&self) -> impl Iterator<Item = &Value> {
        self.owned.conditions(self.ownership())
    }

    /// The value of an owned top-level status field.
    pub fn status_field(&self, name: &str) -> Option<&Value> {
        let at = Path::new(["status", name]);
        let mut fields = self.ownership().fields.iter().zip(&self.owned.fields);
        fields.find(|(field, _)| field.to == at)?.1.as_ref()
    }

    /// The object's `spec`, as far as it is cached.
    pub(crate) fn spec(&self) -> Result<&Value, Failure> {
        Ok(&self.body.as_ref().map_err(Failure::clone)?["spec"])
    }

    /// The hash of each owned value.
    pub fn owned_hashes(&self) -> impl Iterator<Item = blake3::Hash> {
        self.owned.values().map(|value| hash(&value.as_slice()))
    }

    /// Returns the JSON Pointer of the value at this position in
    /// [`owned_hashes`](Self::owned_hashes). A condition appears under its type.
    pub fn owned_path(&self, position: usize) -> Option<String> {
        self.ownership().paths().nth(position).map(|at| at.to_string())
    }

    /// Returns the owned paths that a result has no value for, except those that the aggregator is
    /// known to set in other results.
    pub fn lacking(&self, wanted: &OwnedValues) -> Vec<String> {
        let (ownership, keys) = (self.ownership(), &self.plan.rules.result_keys);
        let fields = ownership.fields.iter().map(|field| match &field.from.0[..] {
            [name] => keys.has_field(name),
            _ => None,
        });
        let expected =
            fields.chain(ownership.conditions.iter().map(|type_| keys.has_condition(type_)));
        let paths = ownership.paths().zip(wanted.values().zip(expected));
        let lacking =
            paths.filter(|(_, (value, expected))| value.is_none() && *expected != Some(true));
        lacking.map(|(at, _)| at.to_string()).collect()
    }

    /// Returns the values to write when the status cannot be computed, with every condition
    /// `Unknown`. Returns `None` if there is no owned condition.
    pub fn unknown(&self, why: &Failure) -> Option<OwnedValues> {
        // A blocked plan runs no transform, so it also watches objects that a transform would omit.
        // Those have no condition of ours, and must not get one.
        let add_absent =
            self.plan.aggregator.is_ok() || self.plan.rules.parent.transforms.is_empty();
        self.owned.unknown(self.ownership(), why, add_absent)
    }

    /// Returns the JSON that the aggregator gets: the transformed object, with the owned values as
    /// the server has them.
    pub(crate) fn to_json(&self) -> Result<String, Failure> {
        let (mut body, ownership) = (self.body.clone()?, self.ownership());
        for (field, value) in ownership.fields.iter().zip(&self.owned.fields) {
            match value {
                Some(value) => *field.to.make(&mut body) = value.clone(),
                None => field.to.remove(&mut body),
            }
        }
        remove_owned_conditions(&mut body, ownership);
        for condition in self.owned.conditions.iter().flatten().cloned() {
            match Path::new(CONDITIONS).make(&mut body) {
                Value::Array(list) => list.push(condition),
                other => *other = vec![condition].into(),
            }
        }
        Ok(body.to_string())
    }

    pub(super) fn ownership(&self) -> &Ownership {
        &self.plan.rules.ownership
    }

    pub(super) fn generation(&self) -> Option<i64> {
        self.captured(self.plan.layout.generation)?.parse().ok()
    }

    /// The server's bytes for `status.conditions`.
    pub(super) fn conditions_text(&self) -> Option<&str> {
        self.captured(self.plan.layout.conditions?)
    }

    /// Returns the value at a path that contains an owned field. Any object is given as `{}`.
    pub(super) fn container(&self, path: &Path) -> Option<&str> {
        let (_, slot) = self.plan.layout.containers.iter().find(|(at, _)| at == path)?;
        self.captured(*slot)
    }

    pub(super) fn captured(&self, slot: usize) -> Option<&str> {
        self.entry.captured(slot).next().filter(|text| *text != "null")
    }
}

/// Removes everything that our own write can change, including containers that it may have created.
fn without_owned(mut body: Value, ownership: &Ownership) -> Value {
    remove_owned_conditions(&mut body, ownership);
    let list = Path::new(CONDITIONS);
    if !ownership.conditions.is_empty()
        && list.get(&body).and_then(|entries| entries.get(0)).is_none()
    {
        list.clear(&mut body);
    }
    ownership.fields.iter().for_each(|field| field.to.clear(&mut body));
    Path::new(["metadata", "generation"]).clear(&mut body);
    body
}

fn remove_owned_conditions(body: &mut Value, ownership: &Ownership) {
    if let Some(Value::Array(entries)) = Path::new(CONDITIONS).get_mut(body) {
        entries.retain(|entry| !ownership.owns_condition(entry));
    }
}
