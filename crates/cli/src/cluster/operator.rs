//! Fetches what the operator would use: Aggregations, Controllers, Plugins, Secrets, ConfigMaps and the
//! kubeconfigs of members. An object in the user's files overrides the cluster's of the same name.

use std::collections::BTreeSet;
use std::path::{Component, PathBuf};

use anyhow::{Context, bail, ensure};
use k8s_openapi::api::core::v1::Secret;
use serde::Deserialize;
use tributary_api::MemberClusterSpec;
use tributary_client::{Key, Kind, Selector};
use tributary_manifests::Document;
use tributary_reconcile::Rules;

use super::{Flags, Forbidden, Reader, parse_namespace};
use crate::console::say;
use crate::definitions::{creation_order, own_kind, plugin_names};
use crate::documents;
use crate::error::BadInput;

/// How the operator was started.
#[derive(clap::Args)]
pub(crate) struct OperatorFlags {
    /// The operator's namespace, which holds the Secrets and ConfigMaps that its resources name
    #[arg(long, value_name = "NAME", default_value = "tributary-system", value_parser = parse_namespace)]
    operator_namespace: String,
    /// A folder with the files that the cluster's Plugins name
    #[arg(long, value_name = "DIR")]
    plugin_dir: Option<PathBuf>,
    /// Let MemberClusters' kubeconfigs run programs, so that whoever writes those Secrets can too
    #[arg(long)]
    allow_kubeconfig_exec: bool,
}

/// The cluster that the operator runs in.
pub(crate) struct OperatorCluster<'a> {
    pub(crate) reader: Reader,
    flags: &'a OperatorFlags,
    files: &'a [Document],
}

impl<'a> OperatorCluster<'a> {
    pub(crate) fn open(
        cluster: &Flags,
        flags: &'a OperatorFlags,
        files: &'a [Document],
    ) -> anyhow::Result<Self> {
        Ok(Self { reader: Reader::open(cluster)?, flags, files })
    }

    pub(crate) fn operator_namespace(&self) -> &str {
        &self.flags.operator_namespace
    }

    /// Lists a kind, within the operator's namespace if it is namespaced. A kind that is not
    /// installed has no objects.
    pub(crate) fn list(&self, kind: &Kind) -> anyhow::Result<Vec<Document>> {
        let Some(resource) = self.reader.discover(kind)? else { return Ok(Vec::new()) };
        let within = Some(self.operator_namespace());
        self.reader.list(&resource, &BTreeSet::new(), within, &Selector::default())
    }

    /// Lists the Aggregations and the Controllers, oldest first. A user who may list only the first gets a
    /// note.
    pub(crate) fn definitions(&self) -> anyhow::Result<Vec<Document>> {
        let mut all = self.list(&own_kind("Aggregation"))?;
        match self.list(&own_kind("Controller")) {
            Err(error) if error.is::<Forbidden>() => {
                say!("note: you may not list Controllers, so those of the cluster are left out");
            }
            listed => all.extend(listed?),
        }
        all.sort_by_cached_key(creation_order);
        Ok(all)
    }

    /// Returns the documents that it takes to load an Aggregation: its Plugins, the ConfigMaps that
    /// those name, and the Aggregation itself.
    pub(crate) fn with_plugins(
        &self,
        aggregation: &Document,
        rules: &Rules,
    ) -> anyhow::Result<Vec<Document>> {
        let mut documents = Vec::new();
        for name in plugin_names(rules) {
            documents.extend(self.plugin(name)?);
        }
        documents.push(aggregation.clone());
        Ok(documents)
    }

    /// Returns a Plugin, after the ConfigMaps and the Secret of keys that it names.
    pub(crate) fn plugin(&self, name: &str) -> anyhow::Result<Vec<Document>> {
        let plugin = match documents::find(self.files, &own_kind("Plugin"), name) {
            Some(plugin) => plugin.clone(),
            None => self.fetch_plugin(name)?,
        };
        let (source, mut documents) = (&plugin.value["spec"]["source"], Vec::new());
        let verify = &source["verify"];
        for (kind, reference) in [
            ("ConfigMap", &source["configMap"]),
            ("ConfigMap", &source["caConfigMap"]),
            ("ConfigMap", &verify["configMap"]),
            ("ConfigMap", &verify["keyless"]["trustedRoot"]),
            ("Secret", &verify["secret"]),
        ] {
            if let Some(object) = reference["name"].as_str() {
                let object = self.referenced(kind, object);
                documents.push(object.with_context(|| format!("Plugin {name}"))?);
            }
        }
        documents.push(plugin);
        Ok(documents)
    }

    fn fetch_plugin(&self, name: &str) -> anyhow::Result<Document> {
        let plugin = self.reader.get(&own_kind("Plugin"), &Key::new("", name))?;
        let plugin = plugin.with_context(|| format!("there is no Plugin named {name}"))?;
        let Some(file) = plugin.value["spec"]["source"]["file"].as_str().map(PathBuf::from) else {
            return Ok(plugin);
        };
        let Some(folder) = &self.flags.plugin_dir else {
            bail!("Plugin {name} is the operator's file {file:?}; give a --plugin-dir that has it");
        };
        let is_inside =
            file.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(is_inside, "Plugin {name} names {file:?}, which is outside --plugin-dir");
        Ok(Document::fetched(plugin.value.clone(), folder))
    }

    /// Returns the Secrets of an Aggregation's Prometheus endpoints.
    pub(crate) fn secrets(&self, rules: &Rules) -> anyhow::Result<Vec<Document>> {
        let names = rules.prometheus.values().filter_map(|endpoint| endpoint.secret.as_deref());
        names.map(|name| self.referenced("Secret", name)).collect()
    }

    /// Connects to a MemberCluster. Its kubeconfig is restricted as it is in the operator, so that
    /// its author cannot read the user's files or run programs as the user.
    pub(crate) fn connect(&self, member: &Document) -> anyhow::Result<Reader> {
        let entry = MemberClusterSpec::deserialize(&member.value["spec"])?.kubeconfig_secret;
        let (name, key) = (entry.name, entry.key.unwrap_or_else(|| "value".to_owned()));
        // The parser's own error could quote a credential.
        let secret = Secret::deserialize(&*self.referenced("Secret", &name)?.value).ok();
        let Secret { data, string_data, .. } =
            secret.with_context(|| format!("Secret {name} is malformed"))?;
        let bytes =
            string_data.and_then(|mut entries| entries.remove(&key)).map(String::into_bytes);
        let bytes = bytes.or_else(|| Some(data?.remove(&key)?.0));
        let bytes = bytes.with_context(|| format!("Secret {name} has no key {key:?}"))?;
        Reader::new(async {
            let read =
                tributary_operator::read_kubeconfig(&bytes, self.flags.allow_kubeconfig_exec);
            read.await.map_err(|cause| BadInput(format!("its kubeconfig is refused: {cause}")))
        })
    }

    /// Returns a Secret or ConfigMap that one of Tributary's resources names.
    fn referenced(&self, kind: &str, name: &str) -> anyhow::Result<Document> {
        let kind = Kind::new("v1", kind);
        if let Some(document) = documents::find(self.files, &kind, name) {
            return Ok(document.clone());
        }
        let key = Key::new(self.operator_namespace(), name);
        let absent = || format!("{} {key} does not exist; see --operator-namespace", kind.kind);
        self.reader.get(&kind, &key)?.with_context(absent)
    }
}
