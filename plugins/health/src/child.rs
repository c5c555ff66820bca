//! From an object, raw or already reduced, to its identity and its verdict.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use tributary_sdk::{Group, Object, Result, Subject};

use crate::first_consumer::{BindingMode, StorageClass};
use crate::kinds::{self, Child, Judge};
use crate::statusless::Statusless;
use crate::verdict::{self, Level, Verdict};

/// The reduced form of a child. Anything with a field more or less is a raw object, which may
/// have a `health` of its own that means something else.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Judged<'a> {
    #[serde(borrow)]
    api_version: Cow<'a, str>,
    #[serde(borrow)]
    pub(crate) kind: Cow<'a, str>,
    #[serde(borrow)]
    pub(crate) metadata: Identity<'a>,
    #[serde(borrow)]
    pub(crate) health: Verdict<'a>,
    /// For a pending claim that no Pod uses yet, its StorageClass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unused_claim_of: Option<Box<str>>,
    /// For a StorageClass, so that its claims can be judged after it has been reduced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    volume_binding_mode: Option<BindingMode>,
    /// A transform that reduces an object in place may leave the host's field behind.
    #[serde(default, rename = "tributary.dev/statusless", skip_serializing)]
    _statusless: IgnoredAny,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Identity<'a> {
    #[serde(borrow)]
    pub(crate) name: Cow<'a, str>,
    #[serde(default, borrow, skip_serializing_if = "str::is_empty")]
    namespace: Cow<'a, str>,
    /// Never written, so that an edit which leaves the verdict as it was wakes no parent.
    #[serde(default, rename = "generation", skip_serializing)]
    _generation: IgnoredAny,
}

/// What is read of every raw object, whatever its kind.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Head<'a> {
    #[serde(borrow)]
    api_version: Cow<'a, str>,
    #[serde(borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    metadata: Metadata<'a>,
    health: Option<IgnoredAny>,
    #[serde(rename = "tributary.dev/statusless")]
    is_statusless_by_schema: bool,
    /// The host puts this, with the cause, in place of a listed object that it cannot read.
    #[serde(rename = "tributary.dev/unreadable")]
    unreadable: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    namespace: Option<String>,
    generation: Option<i64>,
    deletion_timestamp: Option<IgnoredAny>,
}

/// The pointers to everything that judging a raw `subject` reads.
pub(crate) fn fields(subject: &Subject) -> Vec<&'static str> {
    let mut fields = Judge::of(group(&subject.api_version), &subject.kind).fields();
    fields.push("/metadata/deletionTimestamp");
    fields
}

fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl<'a> Judged<'a> {
    pub(crate) fn from_raw(object: Object<'a>, statusless: &Statusless) -> Result<Self> {
        Ok(Self::judge(object.parse()?, object, statusless))
    }

    /// Judges a group whose objects may be raw, reduced or both.
    pub(crate) fn from_group(group: &'a Group, statusless: &Statusless) -> Result<Vec<Self>> {
        // A reduced group takes this one pass, and a raw one leaves it at its first object.
        if let Ok(reduced) = serde_json::from_str(group.json()) {
            return Ok(reduced);
        }
        let judge = |object: Object<'a>| {
            let head: Head = object.parse()?;
            let reduced = head.health.and_then(|_| serde_json::from_str(object.json()).ok());
            Ok(reduced.unwrap_or_else(|| Self::judge(head, object, statusless)))
        };
        group.objects()?.into_iter().map(judge).collect()
    }

    fn judge(head: Head<'a>, object: Object<'a>, statusless: &Statusless) -> Self {
        let Head { api_version, kind, metadata, is_statusless_by_schema, unreadable, .. } = head;
        let group = group(&api_version);
        let child = Child { object, generation: metadata.generation };
        let is_deleted = metadata.deletion_timestamp.is_some();
        let is_statusless = || is_statusless_by_schema || statusless.lists(group, &kind);
        let health = if let Some(cause) = unreadable {
            verdict::unreadable(cause, is_statusless() || Judge::of(group, &kind).is_statusless())
        } else if is_deleted {
            Level::Progressing.because("being deleted")
        } else {
            // One child with a status of the wrong shape must not hide the state of the others.
            Judge::of(group, &kind)
                .verdict(child, is_statusless)
                .unwrap_or_else(|error| Level::Unknown.because(format!("cannot read {error}")))
        };
        let (unused_claim_of, volume_binding_mode) = match (group, &*kind) {
            ("", "PersistentVolumeClaim") if !is_deleted => (kinds::unused_claim_of(child), None),
            ("storage.k8s.io", "StorageClass") => {
                let class = object.parse::<StorageClass>().ok();
                (None, class.and_then(|class| class.volume_binding_mode))
            }
            _ => (None, None),
        };
        let namespace = metadata.namespace.unwrap_or_default().into();
        let metadata = Identity { name: metadata.name, namespace, _generation: IgnoredAny };
        Self {
            api_version,
            kind,
            metadata,
            health,
            unused_claim_of,
            volume_binding_mode,
            _statusless: IgnoredAny,
        }
    }
}
