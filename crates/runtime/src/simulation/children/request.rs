//! A request that writes a child, as the server reads it.

use std::fmt;

use serde_json::Value;
use tributary_client::{FIELD_MANAGER, ObjectWrite, Operation};

use crate::simulation::object::{Id, controller_uid};

pub(in crate::simulation) struct Request {
    pub(super) id: Id,
    pub(super) body: Body,
    /// The preconditions.
    pub(super) uid: Option<String>,
    pub(super) version: Option<String>,
    pub(super) dry_run: bool,
}

pub(super) enum Body {
    Apply { object: Value, manager: &'static str },
    Create(Value),
    Delete,
}

/// What a request is for, as far as it shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Intent {
    Create,
    Adopt,
    Update,
    Delete,
    DryRun,
}

impl Request {
    pub(in crate::simulation) fn new(id: Id, write: ObjectWrite) -> Self {
        let (body, uid, version) = match write.operation {
            Operation::Apply { object, manager } => {
                let object: Value = serde_json::from_str(&object).unwrap();
                let text = |field| object["metadata"][field].as_str().map(str::to_owned);
                let (uid, version) = (text("uid"), text("resourceVersion"));
                (Body::Apply { object, manager }, uid, version)
            }
            Operation::Create(text) => (Body::Create(text.parse().unwrap()), None, None),
            Operation::Delete { uid, version } => {
                (Body::Delete, Some(uid), (!version.is_empty()).then(|| version.to_string()))
            }
        };
        Self { id, body, uid, version, dry_run: write.dry_run }
    }

    pub(super) fn intent(&self) -> Intent {
        match self.body {
            _ if self.dry_run => Intent::DryRun,
            Body::Delete => Intent::Delete,
            _ if self.uid.is_none() => Intent::Create,
            Body::Apply { manager, .. } if manager != FIELD_MANAGER => Intent::Adopt,
            _ => Intent::Update,
        }
    }

    pub(super) fn object(&self) -> Option<&Value> {
        match &self.body {
            Body::Apply { object, .. } | Body::Create(object) => Some(object),
            Body::Delete => None,
        }
    }

    /// The UID of the parent that it names as the child's controller.
    pub(super) fn owner(&self) -> Option<&str> {
        controller_uid(self.object()?)
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} {} if {:?} at {:?}", self.intent(), self.id, self.uid, self.version)?;
        self.object().map_or(Ok(()), |object| write!(f, " {object}"))
    }
}
