//! Reads and compiles plugins, and makes a plan for each Aggregation and Controller.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use k8s_openapi::ByteString;
use serde::Deserialize;
use serde_json::Value;
use tributary_api::PluginSpec;
use tributary_client::Kind;
use tributary_manifests::{Document, Error};
use tributary_reconcile::{
    HealthRules, ImageRules, Location, Plan, PlanError, Plugin, PluginRules, PluginUse, Reason,
    ResolveError, Resolver, Rules, VerifyRules,
};
use tributary_registry::{Authorities, Policy, Reference};
use tributary_runtime::{PluginLoader, Sandboxed, unpack_component};

use crate::cluster::OperatorCluster;
use crate::definitions::{self, Validated, by_name, is_plugin_used, locate};
use crate::error::did_you_mean;
use crate::hooks::{Hook, LogBacktrace};
use crate::sandbox::{read_component_file, sandbox};
use crate::{documents, registry};

/// An Aggregation or a Controller whose plugins have been loaded and have accepted their configs.
#[derive(Clone)]
pub(crate) struct Aggregation {
    pub(crate) name: String,
    pub(crate) plan: Arc<Plan>,
    /// The kinds of dynamic sources get their rules only when they are listed.
    pub(crate) health_rules: HealthRules,
}

impl Aggregation {
    /// Loads every Aggregation and Controller among the documents, and returns them oldest first.
    pub(crate) fn load_all(
        documents: &[Document],
        health_rules: &HealthRules,
    ) -> anyhow::Result<Vec<Self>> {
        Self::load_wrapped(documents, health_rules, |plugin| plugin)
    }

    /// Like [`load_all`](Self::load_all), and lets `wrap` put a hook around each plugin.
    pub(crate) fn load_wrapped(
        documents: &[Document],
        health_rules: &HealthRules,
        wrap: impl Fn(Arc<dyn Plugin>) -> Arc<dyn Plugin>,
    ) -> anyhow::Result<Vec<Self>> {
        let validated = definitions::validate(documents)?;
        let plugins = Plugins::load(documents, &validated)?;
        let resolve =
            |used: &PluginUse| plugins.get(used).map(|plugin| wrap(LogBacktrace.wrap(plugin)));
        let load = |Validated { name, document, rules }| {
            let plan = Plan::with_health_rules(rules, &resolve, health_rules);
            let plan = Arc::new(plan.map_err(locate_check(&document))?);
            Ok(Self { name, plan, health_rules: health_rules.clone() })
        };
        validated.into_iter().map(load).collect()
    }

    pub(crate) fn rules(&self) -> &Rules {
        self.plan.rules()
    }

    /// Such as `Controller webapp`.
    pub(crate) fn title(&self) -> String {
        format!("{} {}", self.rules().resource_kind(), self.name)
    }
}

/// Returns a function that adds the file and line of `document` to an error of a plugin's `check`.
pub(crate) fn locate_check(document: &Document) -> impl Fn(PlanError) -> anyhow::Error {
    |PlanError { reason, invalid }| {
        let error = locate(document)(invalid);
        // A `check` that crashes is the plugin's fault, so it must not count as bad input.
        if reason == Reason::PluginFailed { anyhow!("{error}") } else { error.into() }
    }
}

/// The built-in plugins, and the Plugins among the documents.
pub(crate) struct Plugins {
    loader: PluginLoader,
    /// A Plugin that no Aggregation uses is validated but not loaded.
    by_name: BTreeMap<String, Option<Sandboxed>>,
}

impl Plugins {
    pub(crate) fn load(documents: &[Document], aggregations: &[Validated]) -> anyhow::Result<Self> {
        let loader = PluginLoader::new(sandbox()?);
        let mut plugins = BTreeMap::new();
        for (name, (document, spec)) in by_name(documents, "Plugin")? {
            let rules = PluginRules::new(&spec).map_err(locate(document))?;
            let plugin = is_plugin_used(aggregations, name)
                .then(|| load_plugin(&loader, &rules, document, documents));
            plugins.insert(name.to_owned(), plugin.transpose()?);
        }
        Ok(Self { loader, by_name: plugins })
    }

    pub(crate) fn get(&self, used: &PluginUse) -> Result<Arc<dyn Plugin>, ResolveError> {
        self.loader.resolve(used, |name| {
            let absent = || no_such_plugin(name, self.by_name.keys().map(String::as_str)).into();
            self.by_name.get(name).cloned().flatten().ok_or_else(absent)
        })
    }
}

/// The plugins of HealthRules or of Rollups. A Plugin that cannot be loaded affects only those that
/// name it.
pub(crate) struct NamedPlugins {
    loader: PluginLoader,
    by_name: BTreeMap<String, Result<Sandboxed, String>>,
    must_be_shared: bool,
}

impl NamedPlugins {
    pub(crate) fn for_health_rules() -> anyhow::Result<Self> {
        let loader = PluginLoader::new(sandbox()?);
        Ok(Self { loader, by_name: BTreeMap::new(), must_be_shared: false })
    }

    pub(crate) fn for_rollups() -> anyhow::Result<Self> {
        Ok(Self { must_be_shared: true, ..Self::for_health_rules()? })
    }

    /// Loads a Plugin from the cluster as the files would leave it, or without one from the files.
    pub(crate) fn add(
        &mut self,
        name: &str,
        files: &[Document],
        cluster: Option<&OperatorCluster>,
    ) -> Result<(), String> {
        if !self.by_name.contains_key(name) {
            let loaded = match cluster {
                Some(cluster) => cluster.plugin(name).and_then(|found| self.load(name, &found)),
                None => self.load(name, files),
            };
            self.by_name.insert(name.to_owned(), loaded.map_err(|error| format!("{error:#}")));
        }
        self.by_name[name].clone().map(drop)
    }

    pub(crate) fn into_resolver(self) -> Resolver {
        Arc::new(move |used: &PluginUse| {
            let plugin = self.loader.resolve(used, |name| {
                let absent = || format!("there is no Plugin named {name}");
                Ok(self.by_name.get(name).ok_or_else(absent)?.clone()?)
            });
            plugin.map(|plugin| LogBacktrace.wrap(plugin))
        })
    }

    fn load(&self, name: &str, documents: &[Document]) -> anyhow::Result<Sandboxed> {
        let plugins = by_name::<PluginSpec>(documents, "Plugin")?;
        let absent = || no_such_plugin(name, plugins.keys().copied());
        let (document, spec) = plugins.get(name).with_context(absent)?;
        ensure!(spec.shared || !self.must_be_shared, "Plugin {name} does not set `shared`");
        let rules = PluginRules::new(spec).map_err(locate(document))?;
        Ok(load_plugin(&self.loader, &rules, document, documents)?)
    }
}

fn no_such_plugin<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    format!("the input has no Plugin named {name}{}", did_you_mean(name, known))
}

fn load_plugin(
    loader: &PluginLoader,
    rules: &PluginRules,
    plugin: &Document,
    documents: &[Document],
) -> Result<Sandboxed, Error> {
    let (field, origin, bytes) = match &rules.location {
        Location::File(path) => {
            let path = plugin.folder().join(path);
            let bytes = read_component_file(&path);
            let bytes = bytes.map_err(|error| anyhow!("cannot read it: {error}"));
            ("spec.source.file", path.display().to_string(), bytes)
        }
        Location::ConfigMap { name, key } => {
            let text = config_map_entry(documents, name, "binaryData", key);
            let bytes = text.and_then(|text| Ok(unpack_component(from_base64(key, text)?)?));
            ("spec.source.configMap", format!("ConfigMap {name}"), bytes)
        }
        Location::Image(image) => {
            ("spec.source.image", image.reference.clone(), Ok(pull(image, plugin, documents)?))
        }
    };
    let loaded = bytes.and_then(|bytes| Ok(loader.load(rules, &bytes)?));
    loaded.map_err(|cause| plugin.error_at(field, format!("{origin}: {cause}")))
}

/// Pulls a component with the credentials in Docker's config, instead of the Plugin's pull secret.
fn pull(rules: &ImageRules, plugin: &Document, documents: &[Document]) -> Result<Vec<u8>, Error> {
    const FIELD: &str = "spec.source.image";
    let reference =
        rules.reference.parse::<Reference>().map_err(|error| plugin.error_at(FIELD, error))?;
    let authorities = match &rules.authorities {
        None => Authorities::default(),
        Some((name, key)) => config_map_entry(documents, name, "data", key)
            .and_then(|pem| Ok(Authorities::from_pem(pem.as_str().unwrap_or_default().as_bytes())?))
            .map_err(|cause| {
                plugin.error_at("spec.source.caConfigMap", format!("ConfigMap {name}: {cause}"))
            })?,
    };
    let policy = rules.verify.as_ref().map(|verify| {
        let kind = if verify.is_in_secret { "Secret" } else { "ConfigMap" };
        policy(verify, documents).map_err(|cause| {
            plugin.error_at("spec.source.verify", format!("{kind} {}: {cause}", verify.name))
        })
    });
    let image = registry::image(reference, authorities, rules.plain_http);
    let pulled = registry::pull(&image, policy.transpose()?.as_ref());
    Ok(pulled.map_err(|error| plugin.error_at(FIELD, format!("{error:#}")))?.component.into())
}

fn policy(rules: &VerifyRules, documents: &[Document]) -> anyhow::Result<Policy> {
    let VerifyRules { is_in_secret, name, key, identity } = rules;
    let content = if *is_in_secret {
        secret_entry(documents, name, key)?
    } else {
        config_map_entry(documents, name, "data", key)?.as_str().unwrap_or_default().into()
    };
    Ok(Policy::new(&content, identity.as_ref())?)
}

fn secret_entry(documents: &[Document], name: &str, key: &str) -> anyhow::Result<Vec<u8>> {
    let secret = documents::find(documents, &Kind::new("v1", "Secret"), name);
    let secret = &secret.context("it is not in the input")?.value;
    if let Some(text) = secret["stringData"][key].as_str() {
        return Ok(text.into());
    }
    let text = secret["data"].get(key);
    from_base64(key, text.with_context(|| format!("it has no data under the key {key:?}"))?)
}

fn from_base64(key: &str, text: &Value) -> anyhow::Result<Vec<u8>> {
    Ok(ByteString::deserialize(text).map_err(|_| anyhow!("{key:?} is not base64"))?.0)
}

fn config_map_entry<'a>(
    documents: &'a [Document],
    name: &str,
    field: &str,
    key: &str,
) -> anyhow::Result<&'a Value> {
    let config_map = documents::find(documents, &Kind::new("v1", "ConfigMap"), name);
    let entries = &config_map.context("it is not in the input")?.value[field];
    entries.get(key).with_context(|| format!("it has no {field} under the key {key:?}"))
}
