//! Which StorageClasses leave a claim pending until a Pod uses it. Such a claim is in order.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tributary_sdk::Result;
use tributary_sdk::cache::{self, Filter};

/// A StorageClass's `volumeBindingMode`.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum BindingMode {
    WaitForFirstConsumer,
    #[serde(other)]
    Immediate,
}

/// What is read of a StorageClass, raw or reduced.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StorageClass {
    pub(crate) volume_binding_mode: Option<BindingMode>,
}

/// What the configuration says of the classes, and the Aggregation's sources of StorageClasses.
pub(crate) struct StorageClasses<'a> {
    listed: &'a [String],
    source_kinds: &'a BTreeMap<String, String>,
}

impl<'a> StorageClasses<'a> {
    pub(crate) fn new(listed: &'a [String], source_kinds: &'a BTreeMap<String, String>) -> Self {
        Self { listed, source_kinds }
    }

    pub(crate) fn lists(&self, class: &str) -> bool {
        self.listed.iter().any(|listed| listed == class)
    }

    pub(crate) fn has_source(&self) -> bool {
        self.sources().next().is_some()
    }

    /// Asks the sources, through the `cache` import.
    pub(crate) fn binds_on_first_use(&self, cluster: &str, class: &str) -> Result<bool> {
        for source in self.sources() {
            for group in cache::read(source, Filter::default().cluster(cluster).name(class))? {
                let waits = |class: &StorageClass| {
                    class.volume_binding_mode == Some(BindingMode::WaitForFirstConsumer)
                };
                if group.objects()?.iter().any(waits) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn sources(&self) -> impl Iterator<Item = &String> {
        self.source_kinds.iter().filter(|(_, kind)| *kind == "StorageClass").map(|(name, _)| name)
    }
}
