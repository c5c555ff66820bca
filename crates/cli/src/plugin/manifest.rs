//! `tributary plugin manifest`: the Plugin to apply, for an image or for a local component.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::bail;
use flate2::Compression;
use flate2::write::GzEncoder;
use k8s_openapi::ByteString;
use serde_json::{Value, json};
use tributary_api::PluginSpec;
use tributary_manifests::{Document, yaml};
use tributary_project::resource_name;
use tributary_reconcile::PluginRules;
use tributary_registry::Reference;
use tributary_runtime::PluginLoader;

use super::{file, ship};
use crate::cluster::{parse_name, parse_namespace};
use crate::console::{self, say};
use crate::definitions::{self, by_name, locate, own_kind};
use crate::documents::has_kind;
use crate::error::BadInput;
use crate::sandbox::sandbox;

const MAX_CONFIG_MAP_SIZE: usize = 1 << 20;
/// A client-side apply copies the ConfigMap into an annotation of at most 256 KiB, where the
/// component is in base64.
const MAX_CLIENT_SIDE_SIZE: usize = 190 << 10;

const EXAMPLES: &str = "\
The Plugin's name and limits come from manifest.yaml: the one beside the component, or for an image
the one in the current folder. Neither a registry nor a cluster is contacted.

Examples:
  tributary plugin manifest registry.example/team/my-plugin:1.2 | kubectl apply -f -
  tributary plugin manifest my-plugin --all | kubectl apply --server-side -f -";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// An image; or a component, or a folder that holds plugin.wasm, to put in a ConfigMap
    #[arg(value_name = "IMAGE|PATH")]
    source: PathBuf,
    /// The manifest to take the Plugin from, instead of manifest.yaml
    #[arg(short, long, value_name = "PATH")]
    filename: Option<PathBuf>,
    /// Also print the manifest's other objects, such as its Aggregation or Controller
    #[arg(long)]
    all: bool,
    /// The Plugin's name. If the manifest has several Plugins, it selects one
    #[arg(long, value_parser = parse_name)]
    name: Option<String>,
    /// The Secret with the credentials for the image, in the operator's namespace
    #[arg(long, value_name = "NAME", value_parser = parse_name)]
    pull_secret: Option<String>,
    /// Have the operator pull the image over HTTP without TLS
    #[arg(long)]
    plain_http: bool,
    /// The operator's namespace, where the ConfigMap goes
    #[arg(long, value_name = "NAME", default_value = "tributary-system", value_parser = parse_namespace)]
    operator_namespace: String,
}

enum Source {
    Image(String),
    File(PathBuf),
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    console::start_log();
    let source = Source::parse(&args.source)?;
    let path = args.filename.clone().unwrap_or_else(|| source.folder().join("manifest.yaml"));
    let is_required = args.filename.is_some() || args.all;
    let documents = if is_required || path.exists() {
        tributary_manifests::read(std::slice::from_ref(&path))?
    } else {
        Vec::new()
    };
    let original = match select(&documents, &args)? {
        Some(original) => original.clone(),
        None if is_required => bail!(BadInput(format!("{}: it has no Plugin", path.display()))),
        None => new_plugin(&source.default_name()),
    };

    let mut plugin = original.value.clone();
    if let Some(name) = &args.name {
        plugin["metadata"]["name"] = name.as_str().into();
    }
    let mut objects = Vec::new();
    match &source {
        Source::Image(image) => set_image(&mut plugin["spec"]["source"], image, &args),
        Source::File(_) if args.pull_secret.is_some() || args.plain_http => {
            bail!(BadInput("--pull-secret and --plain-http go with an image".into()));
        }
        Source::File(path) => {
            let name = plugin["metadata"]["name"].clone();
            plugin["spec"]["source"] = json!({"configMap": {"name": name}});
            let packed = pack(path, &rules(&original.with_value(&plugin))?)?;
            objects.push(json!({
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {"name": name, "namespace": args.operator_namespace},
                "binaryData": {"plugin.wasm": ByteString(packed)},
            }));
        }
    }
    rules(&original.with_value(&plugin))?;
    objects.push(plugin);
    if args.all {
        let is_original = |other: &Document| {
            has_kind(other, &own_kind("Plugin")) && other.name() == original.name()
        };
        let others = documents.iter().filter(|other| !is_original(other));
        objects.extend(others.map(|other| other.value.clone()));
    }
    console::print(&yaml::documents(&objects)?)
}

impl Source {
    /// An existing path wins over an image of the same name.
    fn parse(given: &Path) -> Result<Self, BadInput> {
        let text = given.to_string_lossy();
        if given.exists() || text.ends_with(".wasm") || text.ends_with(".wasm.gz") {
            return Ok(Self::File(file::component_path(given)));
        }
        match text.parse::<Reference>() {
            Ok(_) => Ok(Self::Image(text.into_owned())),
            Err(error) => Err(BadInput(format!("there is no such file or folder, and {error}"))),
        }
    }

    fn folder(&self) -> &Path {
        match self {
            Self::Image(_) => Path::new("."),
            Self::File(path) => file::folder(path),
        }
    }

    /// Names the Plugin after the repository, the file, or the folder of a `plugin.wasm`.
    fn default_name(&self) -> String {
        let name = match self {
            Self::Image(image) => image
                .rsplit('/')
                .next()
                .and_then(|last| last.split([':', '@']).next())
                .map(Into::into),
            Self::File(path) => match path.file_prefix().filter(|name| *name != "plugin") {
                Some(name) => Some(name.to_owned()),
                None => {
                    self.folder().canonicalize().unwrap_or_default().file_name().map(Into::into)
                }
            },
        };
        resource_name(&name.unwrap_or_default().to_string_lossy())
    }
}

/// Returns the Plugin that `--name` selects, or else the manifest's only one.
fn select<'a>(documents: &'a [Document], args: &Args) -> anyhow::Result<Option<&'a Document>> {
    documents.iter().try_for_each(definitions::check_type)?;
    let plugins = by_name::<PluginSpec>(documents, "Plugin")?;
    if let Some((named, _)) = args.name.as_deref().and_then(|name| plugins.get(name)) {
        return Ok(Some(named));
    }
    let names = plugins.keys().copied().collect::<Vec<_>>().join(", ");
    if plugins.len() > 1 {
        bail!(BadInput(format!("the manifest has several Plugins; give --name one of {names}")));
    }
    if !plugins.is_empty() && args.name.is_some() && args.all {
        let cause = format!("--name cannot rename {names} with --all, whose other objects use it");
        bail!(BadInput(cause));
    }
    Ok(plugins.into_values().next().map(|(only, _)| only))
}

fn new_plugin(name: &str) -> Document {
    let plugin = json!({
        "apiVersion": own_kind("Plugin").api_version,
        "kind": "Plugin",
        "metadata": {"name": name},
        "spec": {"source": {}},
    });
    Document::fetched(plugin, Path::new("."))
}

fn rules(plugin: &Document) -> anyhow::Result<PluginRules> {
    let (_, spec) = definitions::parse(plugin)?;
    Ok(PluginRules::new(&spec).map_err(locate(plugin))?)
}

/// Points a Plugin's `source` to an image, and keeps the settings that it has for one.
fn set_image(source: &mut Value, image: &str, args: &Args) {
    if let Some(fields) = source.as_object_mut() {
        fields.retain(|field, _| field != "file" && field != "configMap");
    }
    source["image"] = image.into();
    if let Some(name) = &args.pull_secret {
        source["pullSecret"] = json!({"name": name});
    }
    if args.plain_http {
        source["plainHttp"] = true.into();
    }
}

/// Returns the gzipped component, if it fits a ConfigMap and the operator would load it.
fn pack(path: &Path, rules: &PluginRules) -> anyhow::Result<Vec<u8>> {
    let bad = |cause: String| BadInput(format!("{}: {cause}", path.display()));
    let component = ship::read(path)?;
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(&component)?;
    let packed = encoder.finish()?;
    if packed.len() > MAX_CONFIG_MAP_SIZE {
        bail!(bad(format!(
            "it takes {} KiB with gzip, and a ConfigMap holds 1024 KiB; upload it with `tributary \
             plugin push`, and give the image instead",
            packed.len().div_ceil(1024)
        )));
    }
    let loader = PluginLoader::new(sandbox()?);
    loader.load(rules, &component).map_err(|error| bad(error.to_string()))?;
    if packed.len() > MAX_CLIENT_SIDE_SIZE {
        say!("note: a ConfigMap of this size needs `kubectl apply --server-side`");
    }
    Ok(packed)
}
