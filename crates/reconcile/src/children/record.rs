//! What the cache keeps of an object whose kind a Controller writes.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tributary_cache::{Entry, Json, STATUSLESS, Transform, TransformError};
use tributary_client::{GroupKind, Key, Kind};
use tributary_json::{Cursor, Extracted, Extractor, Pointer, TooManyBranches};

use super::memo::Memo;
use super::{managed_fields, secret};
use crate::failure::{Failure, Reason};
use crate::status::json::hash;
use crate::store_errors::entry_json;

/// The annotation that holds the hash of what was last applied to a child.
pub const APPLIED: &str = "tributary.dev/applied";
/// The field in which a plugin finds a child's verdict.
pub(crate) const HEALTH: &str = "tributary.dev/health";
/// Parsing a larger object would hold up an async thread for too long.
const MAX_QUICK_BYTES: usize = 32 << 10;

/// One object. Only one that is controlled by an object of the parents' kind has more than the first
/// two fields, so the cache holds nothing of other people's Secrets.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) controller: Option<Owner>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_terminating: bool,
    /// Whether it shows no trace of an apply of ours, so that another controller may have made it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_unwritten: bool,
    /// What the plugin sees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) shown: Option<Box<RawValue>>,
    /// The verdict, as `health` gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) health: Option<Box<RawValue>>,
    /// The value of [`APPLIED`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) applied: Option<String>,
    /// The fields that our applies manage, if the object has `managedFields`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) fields: Option<Box<RawValue>>,
    /// The hash of their values. It is kept only if no annotation tells one apply from another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) values: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Owner {
    pub(super) api_version: String,
    pub(super) kind: String,
    pub(super) name: String,
    pub(super) uid: String,
}

impl Record {
    pub(super) fn of(entry: &Entry, kind: &Kind) -> Result<Self, Failure> {
        serde_json::from_str(&entry_json(entry, kind)?.to_string()).map_err(|error| {
            Failure::new(Reason::TransformFailed, format!("{} {}: {error}", kind.kind, entry.key()))
        })
    }

    pub(super) fn belongs_to(&self, parent: &Entry) -> bool {
        self.shown.is_some()
            && self.controller.as_ref().is_some_and(|owner| owner.uid == parent.uid())
    }
}

/// Turns a whole object into its [`Record`].
pub(crate) struct RecordTransform {
    identity: String,
    parent: GroupKind,
    shown: Extractor,
    shows_health: bool,
    /// `health` or a HealthRule, and what it reads.
    judge: Arc<dyn Transform>,
    judged: Extractor,
    /// The same without the object's name and namespace, if no verdict depends on those.
    anonymous: Option<Extractor>,
    verdicts: Memo,
}

#[derive(Deserialize)]
struct Head {
    metadata: Metadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    deletion_timestamp: Option<IgnoredAny>,
    owner_references: Option<Vec<OwnerReference>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OwnerReference {
    api_version: String,
    kind: String,
    name: String,
    uid: String,
    controller: Option<bool>,
}

impl RecordTransform {
    pub(crate) fn new(
        parent: &Kind,
        shown: Vec<Pointer>,
        (judge, judged): (Arc<dyn Transform>, Vec<Pointer>),
        may_read_names: bool,
    ) -> Result<Self, TooManyBranches> {
        let (parent, health) = (parent.group_kind(), Pointer::to([HEALTH]));
        let is_health = |field: &Pointer| {
            field.segments().first().is_none_or(|first| health.segments()[0] == *first)
        };
        let names = ["name", "namespace"].map(|key| Pointer::to(["metadata", key]));
        let anonymous = (!may_read_names).then(|| extractor(judged.clone(), names));
        Ok(Self {
            anonymous: anonymous.transpose()?,
            verdicts: Memo::default(),
            identity: format!("children of {parent} {shown:?} {judged:?} {}", judge.identity()),
            parent,
            shows_health: shown.iter().any(is_health),
            shown: extractor(shown, [Pointer::to([STATUSLESS]), health.clone()])?,
            judged: extractor(judged, [])?,
            judge,
        })
    }

    /// `judge` gives the verdict on a child, unless that on a similar one is remembered.
    fn record(
        &self,
        text: &str,
        judge: impl FnOnce() -> Result<String, TransformError>,
    ) -> Result<String, TransformError> {
        let Head { metadata } = serde_json::from_str(text)?;
        let is_terminating = metadata.deletion_timestamp.is_some();
        let mut record = Record { is_terminating, ..Record::default() };
        let mut owners = metadata.owner_references.into_iter().flatten();
        if let Some(owner) = owners.find(|owner| owner.controller == Some(true)) {
            let OwnerReference { api_version, kind, name, uid, .. } = owner;
            if Kind::new(&api_version, &kind).group_kind() == self.parent {
                let anonymous = self.anonymous.as_ref().map(|fields| extract(fields, text));
                let key = anonymous.transpose()?.map(|text| blake3::hash(text.as_bytes()));
                self.add_details(&mut record, text, self.verdicts.get_or_compute(key, judge)?)?;
            }
            record.controller = Some(Owner { api_version, kind, name, uid });
        }
        Ok(serde_json::to_string(&record)?)
    }

    fn add_details(
        &self,
        record: &mut Record,
        text: &str,
        health: String,
    ) -> Result<(), TransformError> {
        let mut shown = extract(&self.shown, text)?;
        if self.shows_health {
            shown.insert_str(shown.len() - 1, &format!(r#","{HEALTH}":{health}"#));
        }
        let object: Value = serde_json::from_str(text)?;
        let is_incomplete = object["kind"] == "Secret" && secret::lacks_generated_value(&object);
        let applied = object["metadata"]["annotations"][APPLIED].as_str();
        record.applied = applied.filter(|_| !is_incomplete).map(str::to_owned);
        // The annotation comes second, because a Deployment's is copied to its ReplicaSets.
        record.is_unwritten = !managed_fields::has_own_apply(&object).unwrap_or(applied.is_some());
        let fields = managed_fields::own_fields(&object);
        record.fields = fields.as_ref().map(to_raw_value).transpose()?;
        let unmarked = fields.filter(|_| applied.is_none());
        record.values =
            unmarked.map(|fields| hash(&managed_fields::values(&fields, &object)).to_string());
        record.shown = Some(RawValue::from_string(shown)?);
        record.health = Some(RawValue::from_string(health)?);
        Ok(())
    }

    fn verdict(&self, key: &Key, text: &str) -> Result<String, TransformError> {
        #[derive(Deserialize)]
        struct Judged {
            health: Box<RawValue>,
        }

        let judged = self.judge.apply(key, &extract(&self.judged, text)?)?;
        let Judged { health } = serde_json::from_str(&judged.unwrap_or_default())?;
        Ok(health.get().to_owned())
    }
}

impl Transform for RecordTransform {
    fn identity(&self) -> String {
        self.identity.clone()
    }

    fn name(&self) -> &str {
        self.judge.name()
    }

    fn apply(&self, key: &Key, text: &str) -> Result<Option<String>, TransformError> {
        self.record(text, || self.verdict(key, text)).map(Some)
    }

    fn apply_without_plugin(&self, object: Json) -> Option<String> {
        let text = (object.max_len() <= MAX_QUICK_BYTES).then(|| object.to_string())?;
        self.record(&text, || Err("the verdict needs a plugin".into())).ok()
    }
}

/// Shows an object's identity and these fields, but none of the operator's bookkeeping.
fn extractor(
    mut fields: Vec<Pointer>,
    hidden: impl IntoIterator<Item = Pointer>,
) -> Result<Extractor, TooManyBranches> {
    fields.extend(["apiVersion", "kind"].map(|key| Pointer::to([key])));
    fields.extend(["name", "namespace", "generation"].map(|key| Pointer::to(["metadata", key])));
    let bookkeeping = [
        Pointer::to(["metadata", "managedFields"]),
        Pointer::to(["metadata", "annotations", APPLIED]),
    ];
    Extractor::new(&fields, &hidden.into_iter().chain(bookkeeping).collect::<Vec<_>>(), &[])
}

fn extract(extractor: &Extractor, text: &str) -> Result<String, TransformError> {
    let mut extracted = Extracted::default();
    extractor.read(&mut Cursor::new(text.as_bytes()), &mut extracted)?;
    Ok(String::from_utf8(extracted.shown)?)
}
