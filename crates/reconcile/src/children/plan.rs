//! What to do about each of a parent's children.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;
use tributary_cache::ListEpoch;
use tributary_client::{Key, Kind, Resource, Version};

use super::stores::{Cached, ChildId};
use super::wanted::Wanted;

/// What to do about each of a parent's children.
#[derive(Debug)]
pub struct ChildPlan {
    /// The wanted children in the order in which they are written, then the held ones, and then the
    /// others that exist.
    pub children: Vec<PlannedChild>,
    /// The kinds that are held whole, each with the plugin's reason.
    pub held_kinds: Vec<(Kind, String)>,
    /// The user to impersonate.
    pub(super) user: Option<String>,
    /// The ownerReference that makes an object a child of the parent.
    pub(super) owner: Value,
}

/// One child that is wanted, is held or exists.
#[derive(Debug)]
pub struct PlannedChild {
    /// Where the server keeps its kind.
    pub resource: Arc<Resource>,
    /// Its namespace and name.
    pub key: Key,
    /// What to do.
    pub step: Step,
    /// What the plugin wants, unless it is held or no longer wanted.
    pub wanted: Option<Wanted>,
    /// The object that has this name now. With [`Step::Adopt`] and [`Step::Conflict`] it is not the
    /// parent's.
    pub existing: Option<Existing>,
    /// The verdict on the existing child, as `{status, message}`.
    pub health: Option<Box<RawValue>>,
    /// The position of its kind in `spec.children`.
    pub(super) index: usize,
    pub(super) epoch: ListEpoch,
    /// Whether it exists in a cluster, and we have never written it.
    pub(super) is_unwritten: bool,
}

/// The state of an object that a decision was made from. Every write has it as its precondition.
#[derive(Clone, Debug)]
pub struct Existing {
    /// The object's UID.
    pub uid: String,
    /// The object's `resourceVersion`.
    pub version: Version,
}

/// What to do about one child.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Create it.
    Create,
    /// Make the parent its controller, or update the version in that reference. It is updated in a later reconcile.
    Adopt,
    /// Apply a result that has changed.
    Update,
    /// Apply the same result again, because someone has changed the field at this path.
    Restore(String),
    /// Delete it, so that a later reconcile creates it anew.
    Recreate,
    /// Delete it.
    Delete,
    /// Nothing: it is as the plugin wants it, or its `update` is `Never`.
    UpToDate,
    /// Nothing: it is being deleted already.
    Terminating,
    /// Nothing: the plugin holds it, for this reason.
    Held(String),
    /// Nothing: it would be deleted or recreated, but for this reason.
    Kept(String),
    /// Nothing: an object that is not the parent's has its name. This says whose it is.
    Conflict(String),
}

impl Step {
    /// Whether it is a server-side apply.
    pub fn applies(&self) -> bool {
        matches!(self, Self::Create | Self::Adopt | Self::Update | Self::Restore(_))
    }

    /// Whether it deletes the child.
    pub fn deletes(&self) -> bool {
        matches!(self, Self::Recreate | Self::Delete)
    }
}

impl PlannedChild {
    pub(super) fn new((index, key): ChildId, cached: Cached, step: Step) -> Self {
        let Cached { resource, epoch, object } = cached;
        let (existing, record) = object.unzip();
        let is_foreign = matches!(step, Step::Adopt | Step::Conflict(_));
        let is_unwritten = record.as_ref().is_some_and(|record| record.is_unwritten)
            && existing.as_ref().is_some_and(|existing| !existing.version.is_empty());
        let health = record.and_then(|record| record.health).filter(|_| !is_foreign);
        Self { resource, key, step, wanted: None, existing, health, index, epoch, is_unwritten }
    }

    pub(super) fn id(&self) -> ChildId {
        (self.index, self.key.clone())
    }
}

/// Such as `ConfigMap shop/web`.
impl fmt::Display for PlannedChild {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.resource.kind.kind, self.key)
    }
}
