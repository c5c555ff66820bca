//! Reads the documents in files and folders.

use std::path::{Path, PathBuf};

use crate::document::{Document, Source};
use crate::error::Error;
use crate::files::{self, File};
use crate::{objects, text};

/// Reads every object in `paths`, in order. A path is a file, a pipe, a folder, or `-` for standard
/// input.
pub fn read(paths: &[PathBuf]) -> Result<Vec<Document>, Error> {
    let mut objects = Vec::new();
    for file in files::find(paths)? {
        add_objects(&file, file.read()?, &mut objects)?;
    }
    Ok(objects)
}

/// Reads every object in `bytes`. Errors refer to them as the file `name`.
pub fn read_bytes(name: &str, bytes: &[u8]) -> Result<Vec<Document>, Error> {
    let mut objects = Vec::new();
    add_objects(&File::named(Path::new(name)), bytes.to_vec(), &mut objects)?;
    Ok(objects)
}

/// Reads the values in YAML text that holds no Kubernetes objects, such as an entry of a ConfigMap.
/// Errors refer to it as the file `name`.
pub fn read_values(name: &str, text: &str) -> Result<Vec<Document>, Error> {
    Document::parse_all(&File::named(Path::new(name)), text.into())
}

/// Reads a file of any text, in the encodings and line endings that manifests may have.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let file = File::named(path);
    text::decode(file.read()?).map_err(|error| error.in_file(&file.name()))
}

/// Reads the manifests at the top level of a project's folder. Other tools keep JSON files there,
/// some with comments, so a JSON file that does not contain `apiVersion` is not parsed.
pub fn read_project(folder: &Path) -> Result<Vec<Document>, Error> {
    let mut objects = Vec::new();
    for file in files::within(folder, 1)? {
        let bytes = file.read()?;
        let has_manifest = |text: String| text.contains("apiVersion");
        if !file.is_json() || text::decode(bytes.clone()).is_ok_and(has_manifest) {
            add_objects(&file, bytes, &mut objects)?;
        }
    }
    Ok(objects)
}

/// Reads a file that holds a list of maps which are not Kubernetes objects.
pub fn read_list(path: &Path) -> Result<Vec<Document>, Error> {
    let file = File::named(path);
    let mut maps = Vec::new();
    for list in Document::parse_all(&file, file.read()?)? {
        if !list.value.node().is_null() {
            maps.extend(list.maps()?);
        }
    }
    Ok(maps)
}

/// A file that was found in a folder is skipped if nothing in it looks like a manifest, because it
/// may belong to another tool, as Helm's values do.
fn add_objects(file: &File, bytes: Vec<u8>, objects: &mut Vec<Document>) -> Result<(), Error> {
    let source = Source::parse(file, bytes)?;
    let is_manifest = |root: Document| objects::looks_like_manifest(root.value.node());
    if file.is_named() || source.documents().any(is_manifest) {
        source.documents().try_for_each(|document| document.add_objects_to(objects))?;
    }
    Ok(())
}
