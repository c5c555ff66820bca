//! The objects that one source has in one cluster.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Error, Object, Result};

/// How far a [`Group`] can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Freshness {
    /// The cluster is being watched.
    Current,
    /// The cluster stopped answering; the objects are the last ones seen.
    Stale,
    /// The source has never been listed there, so an empty group says nothing.
    Unknown,
    /// The source is optional, and its kind is not installed there.
    Absent,
}

/// The objects that one source has in one cluster.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Group {
    /// The name of the source, or of a Controller's entry of `children`.
    pub source: String,
    /// A member cluster's name, or `local`.
    pub cluster: String,
    /// That cluster's labels.
    pub cluster_labels: BTreeMap<String, String>,
    /// How far the objects can be trusted.
    pub freshness: Freshness,
    /// For a required source, the parent's keys that matched no object.
    pub missing: Vec<String>,
    pub(crate) objects: String,
}

impl Group {
    /// Parses the objects, which are ordered by namespace, then name. An error names the object
    /// and the field. Ask for [`Object`]s to parse each one on its own.
    pub fn objects<'a, T: Deserialize<'a>>(&'a self) -> Result<Vec<T>> {
        serde_json::from_str(&self.objects).map_err(|error| self.blame::<T>(error))
    }

    /// The objects as the text of a JSON array.
    pub fn json(&self) -> &str {
        &self.objects
    }

    /// Goes over the objects again, one by one, to find the one that `error` is about.
    #[cold]
    fn blame<'a, T: Deserialize<'a>>(&'a self, error: serde_json::Error) -> Error {
        let objects: Vec<Object> = serde_json::from_str(&self.objects).unwrap_or_default();
        let cause = objects.iter().find_map(|object| object.parse::<T>().err());
        let cause = cause.unwrap_or_else(|| error.into());
        format!("source {} in cluster {}: {cause}", self.source, self.cluster).into()
    }
}
