//! Reads the examples of a Metacontroller checkout.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::compat::checkout::{self, text};
use crate::workspace::items;

/// A folder that has a controller and the source of its hook.
pub(super) struct Example {
    pub name: String,
    /// The hook, or why it cannot become a plugin.
    pub hook: Result<Hook, &'static str>,
    pub controllers: Vec<Value>,
    pub crds: Vec<Value>,
    /// The parents, and whatever else is in their files.
    pub objects: Vec<Value>,
}

pub(super) struct Hook {
    /// `python` or `js`.
    pub language: &'static str,
    /// A name for the source that no other example has.
    pub module: String,
    pub source: String,
}

pub(super) fn all(folder: &Path) -> Result<Vec<Example>> {
    let mut folders: Vec<_> = folder.read_dir()?.flatten().map(|entry| entry.path()).collect();
    folders.sort();
    folders.iter().filter(|path| path.is_dir()).filter_map(|path| read(path).transpose()).collect()
}

fn read(folder: &Path) -> Result<Option<Example>> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let files = checkout::files(folder)?;
    let manifests = with_extension(&files, "yaml").map(|path| checkout::documents(path));
    let manifests: Vec<_> = manifests.collect::<Result<_>>()?;
    let of_kind = |kind: &str| -> Vec<Value> {
        manifests.iter().flatten().filter(|object| object["kind"] == kind).cloned().collect()
    };

    let mut controllers = of_kind("CompositeController");
    controllers.extend(of_kind("DecoratorController").into_iter().map(with_composite_fields));
    controllers.dedup_by_key(|controller| controller["metadata"]["name"].clone());
    let crds = of_kind("CustomResourceDefinition");
    let is_parent = |object: &Value| {
        crds.iter().any(|crd| crd["spec"]["names"]["kind"] == object["kind"])
            || controllers.iter().any(|controller| is_decorated(controller, object))
    };
    let objects = manifests.iter().filter(|file| file.iter().any(is_parent)).flatten();
    let objects = objects.cloned().collect();

    let hook = if controllers.is_empty() {
        return Ok(None);
    } else if controllers.iter().any(|controller| controller["spec"]["endpointConfigs"].is_array())
    {
        Err(
            "its handler authenticates the caller with files, and a plugin has no caller and no files",
        )
    } else if let Some((language, source)) = find_source(&files, &of_kind("ConfigMap"))? {
        let module = format!("hook_{}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        Ok(Hook { language, module, source })
    } else if ["jsonnet", "go"].iter().any(|end| with_extension(&files, end).next().is_some()) {
        Err("its hook is in Jsonnet or Go, and neither has an adapter")
    } else {
        // It only configures Metacontroller, and borrows another example's hook.
        return Ok(None);
    };
    Ok(Some(Example { name, hook, controllers, crds, objects }))
}

/// A decorator that only creates attachments is a CompositeController under other names.
fn with_composite_fields(mut decorator: Value) -> Value {
    let spec = &mut decorator["spec"];
    spec["parentResource"] = spec["resources"][0].clone();
    spec["childResources"] = spec["attachments"].clone();
    decorator
}

pub(super) fn is_decorator(controller: &Value) -> bool {
    controller["kind"] == "DecoratorController"
}

/// Whether the controller is a decorator, and the object has the annotations that it asks for. The
/// examples use no operator but `Exists`.
pub(super) fn is_decorated(controller: &Value, object: &Value) -> bool {
    let selector = &controller["spec"]["parentResource"]["annotationSelector"];
    let exists = |term: &Value| object["metadata"]["annotations"][text(&term["key"])].is_string();
    is_decorator(controller) && items(&selector["matchExpressions"]).all(exists)
}

/// A hook is a file of its own, or a key of a ConfigMap.
fn find_source(files: &[PathBuf], config_maps: &[Value]) -> Result<Option<(&'static str, String)>> {
    for (language, name) in [("python", "sync.py"), ("js", "sync.js")] {
        if let Some(file) = files.iter().find(|path| path.ends_with(name)) {
            return Ok(Some((language, checkout::read(file)?)));
        }
        if let Some(map) = config_maps.iter().find(|map| map["data"][name].is_string()) {
            return Ok(Some((language, text(&map["data"][name]).to_owned())));
        }
    }
    Ok(None)
}

fn with_extension<'a>(files: &'a [PathBuf], end: &'a str) -> impl Iterator<Item = &'a PathBuf> {
    files.iter().filter(move |path| path.extension().is_some_and(|found| found == end))
}
