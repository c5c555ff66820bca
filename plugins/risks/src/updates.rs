//! The releases that a parent could update to.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Deserialize, Serialize)]
#[serde(expecting = "a release, with a version and an image")]
pub(crate) struct Release {
    version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<String>,
    /// Such as `url` and `channels`, which are passed on.
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(expecting = "a conditional update, with a release and its risks")]
pub(crate) struct ConditionalUpdate {
    pub(crate) release: Release,
    risks: Option<Vec<Risk>>,
}

#[derive(PartialEq, Deserialize, Serialize)]
#[serde(expecting = "a risk", rename_all = "camelCase")]
pub(crate) struct Risk {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) url: Option<String>,
    /// Left untyped, since rules of unknown types are skipped and passed on.
    #[serde(skip_serializing_if = "Option::is_none")]
    matching_rules: Option<Vec<Value>>,
}

impl Risk {
    pub(crate) fn rules(&self) -> &[Value] {
        self.matching_rules.as_deref().unwrap_or_default()
    }

    /// What to call it in a message.
    pub(crate) fn title(&self) -> &str {
        self.name.as_deref().filter(|name| !name.is_empty()).unwrap_or("An unnamed risk")
    }
}

/// What makes two releases the same. The newest is the least, and versions that are not semantic
/// come last.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Identity {
    semantic: Reverse<Option<Version>>,
    version: String,
    image: String,
}

impl Release {
    pub(crate) fn identity(&self) -> Identity {
        let semantic = Version::parse(self.version.strip_prefix('v').unwrap_or(&self.version));
        Identity {
            semantic: Reverse(semantic.ok()),
            version: self.version.clone(),
            image: self.image.clone().unwrap_or_default(),
        }
    }
}

pub(crate) struct Update {
    pub(crate) release: Release,
    /// `None` for a plain update.
    pub(crate) risks: Option<Vec<Risk>>,
}

/// Each release once, newest first.
pub(crate) struct Updates(BTreeMap<Identity, Update>);

impl Updates {
    /// A release that is listed more than once has all the risks that it is listed with, so that
    /// no entry can offer what another warns of.
    pub(crate) fn new(plain: Vec<Release>, conditional: Vec<ConditionalUpdate>) -> Self {
        let mut updates = BTreeMap::new();
        for ConditionalUpdate { release, risks } in conditional {
            let update =
                updates.entry(release.identity()).or_insert(Update { release, risks: None });
            let known = update.risks.get_or_insert_default();
            for risk in risks.into_iter().flatten() {
                if !known.contains(&risk) {
                    known.push(risk);
                }
            }
        }
        for release in plain {
            updates.entry(release.identity()).or_insert(Update { release, risks: None });
        }
        Self(updates)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Update> {
        self.0.values()
    }
}
