//! What the transform caches in place of an object.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::argocd::Verdict;
use crate::karmada::Report;

/// It has no generation, so that an edit which leaves the script's answer as it was wakes no parent.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Identity {
    api_version: String,
    kind: String,
    metadata: Metadata,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<String>,
}

/// A script's answer, under the key that its reader looks for.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Reduced {
    Health(Verdict),
    Karmada(Report),
}

#[derive(Serialize)]
pub(crate) struct Child {
    #[serde(flatten)]
    identity: Identity,
    #[serde(flatten)]
    reduced: Reduced,
}

impl Identity {
    pub(crate) fn with(self, reduced: Reduced) -> Child {
        Child { identity: self, reduced }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, metadata: Metadata { name, namespace }, .. } = self;
        match namespace {
            Some(namespace) => write!(f, "{kind} {namespace}/{name}"),
            None => write!(f, "{kind} {name}"),
        }
    }
}
