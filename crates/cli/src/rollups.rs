//! Finds Rollups among documents, validates them, and loads their plugins.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use tributary_api::RollupSpec;
use tributary_cache::WatchSpec;
use tributary_client::{Key, Selector};
use tributary_manifests::{Document, Error};
use tributary_reconcile::{
    HealthRules, Invalid, Plan, PluginName, Resolver, RollupReconciler, RollupRules, Selection,
    check_namespace,
};

use crate::cluster::OperatorCluster;
use crate::definitions::{self, locate, own_kind};
use crate::documents::{self, has_kind};
use crate::loader::NamedPlugins;

/// The plan that all Rollups share, and what it caches of them.
pub(crate) static PLAN: LazyLock<(Arc<Plan>, WatchSpec)> =
    LazyLock::new(|| RollupReconciler::plan_for(Selector::default()));

/// A Rollup whose spec is valid.
pub(crate) struct Rollup {
    pub(crate) key: Key,
    pub(crate) document: Document,
    pub(crate) spec: RollupSpec,
    pub(crate) rules: RollupRules,
    pub(crate) is_from_files: bool,
}

/// Some Rollups, with all that it takes to compute them but their children.
pub(crate) struct Rollups {
    pub(crate) all: Vec<Rollup>,
    pub(crate) resolve: Resolver,
    pub(crate) health_rules: HealthRules,
}

impl Rollup {
    /// Validates every Rollup in the files. Of two with the same name the later one wins, as with
    /// other objects.
    pub(crate) fn in_files(
        files: &[Document],
        default_namespace: &str,
    ) -> Result<Vec<Self>, Error> {
        let (kind, mut found) = (own_kind("Rollup"), BTreeMap::new());
        for document in files.iter().filter(|document| has_kind(document, &kind)) {
            let rollup = Self::new(document, default_namespace)?;
            found.insert(rollup.key.clone(), Self { is_from_files: true, ..rollup });
        }
        Ok(found.into_values().collect())
    }

    /// Validates a Rollup that was read from a cluster.
    pub(crate) fn stored(document: &Document) -> Result<Self, Error> {
        Self::new(document, "")
    }

    fn new(document: &Document, default_namespace: &str) -> Result<Self, Error> {
        let (name, spec) = definitions::parse(document)?;
        let namespace = documents::namespace(document).unwrap_or(default_namespace);
        check_namespace(namespace)
            .map_err(|cause| document.error_at("metadata.namespace", cause))?;
        Ok(Self {
            key: Key::new(namespace, name),
            document: document.clone(),
            rules: RollupRules::new(&spec).map_err(locate(document))?,
            spec,
            is_from_files: false,
        })
    }

    pub(crate) fn namespace(&self) -> &str {
        self.key.namespace().unwrap_or_default()
    }

    /// The name of its Plugin, unless that is built in.
    pub(crate) fn plugin_name(&self) -> Option<&str> {
        match &self.rules.plugin.name {
            PluginName::Resource(name) => Some(name),
            PluginName::Builtin(_) => None,
        }
    }

    /// Whether it searches all kinds, and so leaves out those that it may not list.
    pub(crate) fn searches_all_kinds(&self) -> bool {
        matches!(self.rules.selection, Selection::Labels(_)) && self.spec.kinds.is_empty()
    }

    /// Says whose rights the operator would use.
    pub(crate) fn account(&self) -> String {
        match &self.spec.service_account_name {
            Some(name) => format!("the ServiceAccount {name}"),
            None => "the `view` role".to_owned(),
        }
    }
}

impl Rollups {
    /// Loads the Rollups' Plugins. One that cannot be loaded is an error if a Rollup of the files
    /// names it. Any other Rollup fails when it is computed.
    pub(crate) fn load(
        all: Vec<Rollup>,
        health_rules: HealthRules,
        files: &[Document],
        cluster: Option<&OperatorCluster>,
    ) -> anyhow::Result<Self> {
        let mut plugins = NamedPlugins::for_rollups()?;
        for rollup in &all {
            if let Some(Err(cause)) =
                rollup.plugin_name().map(|name| plugins.add(name, files, cluster))
                && rollup.is_from_files
            {
                let invalid = Invalid { path: "spec.plugin.name".to_owned(), cause };
                return Err(locate(&rollup.document)(invalid).into());
            }
        }
        Ok(Self { all, resolve: plugins.into_resolver(), health_rules })
    }
}
