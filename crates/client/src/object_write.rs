//! The requests that create, change and delete whole objects.

use crate::version::Version;

/// One such request.
#[derive(Clone)]
pub struct ObjectWrite {
    /// What it does.
    pub operation: Operation,
    /// The user to impersonate.
    pub user: Option<String>,
    /// Whether the server only checks it, and stores nothing.
    pub dry_run: bool,
}

/// What an [`ObjectWrite`] does. It has no `Debug`, because the object may be a Secret.
#[derive(Clone)]
pub enum Operation {
    /// A server-side apply, which takes fields from other managers. If the object has a
    /// `resourceVersion`, the server refuses to change any other version, but still creates one.
    Apply {
        /// JSON.
        object: String,
        /// The field manager.
        manager: &'static str,
    },
    /// A plain create of this JSON object.
    Create(String),
    /// A delete that leaves the object's own children to the garbage collector. The server refuses it
    /// unless the object has this UID and this version.
    Delete {
        /// The object's UID.
        uid: String,
        /// The object's version.
        version: Version,
    },
}
