//! Reads what `-f` takes: whatever kubectl takes and prints.
//!
//! [`files`] turns the arguments into files, and [`text`] their bytes into text. [`syntax`] has
//! [`json`] or [`yaml`] parse that into values, noting the line of every field in an [`outline`].
//! [`objects`] unwraps lists, which leaves one [`Document`] for each object. A document shares its
//! file's outline, so a fault found long after parsing still gets its line.

mod document;
mod error;
mod explain;
mod files;
mod joined;
mod json;
mod limits;
mod objects;
mod outline;
mod scalar;
mod syntax;
#[cfg(test)]
mod tests;
mod text;
mod yaml;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

pub(crate) use self::document::Document;
use self::document::Source;
pub(crate) use self::error::Error;
pub(crate) use self::explain::suggest;
use self::files::File;
use self::outline::{Parsed, Place};

/// Reads every object in `paths`, in order. A path is a file, a pipe, a folder, or `-` for standard
/// input.
pub(crate) fn read(paths: &[PathBuf]) -> Result<Vec<Document>, Error> {
    let mut documents = Vec::new();
    for file in files::find(paths)? {
        documents.extend(documents_in(&file, file.read()?)?);
    }
    Ok(documents)
}

/// Reads a file that lists maps which are no Kubernetes objects.
pub(crate) fn read_list(path: &Path) -> Result<Vec<Document>, Error> {
    let file = File::named(path);
    let (source, roots) = parse(&file, file.read()?)?;
    let mut documents = Vec::new();
    for (list, root) in roots.into_iter().filter(|(_, root)| !root.is_null()) {
        let Value::Array(items) = root else {
            return Err(source.error(list, "", "expected a list"));
        };
        let places = source.outline.children(list).chain(std::iter::repeat(list));
        for (item, place) in items.into_iter().zip(places) {
            let Value::Object(fields) = item else {
                return Err(source.error(place, "", "expected a map"));
            };
            documents.push(Document::new(fields, source.clone(), place));
        }
    }
    Ok(documents)
}

/// Reads one YAML or JSON document of any shape.
#[cfg(test)]
pub(crate) fn value_of(text: &str) -> Result<Value, Error> {
    let parsed = text::decode(text.into()).and_then(|text| syntax::parse(&text));
    let mut roots = parsed.map_err(|fault| fault.in_file("text"))?.roots;
    assert_eq!(roots.len(), 1, "{text}");
    Ok(roots.remove(0).1)
}

fn documents_in(file: &File, bytes: Vec<u8>) -> Result<Vec<Document>, Error> {
    let (source, roots) = parse(file, bytes)?;
    if !file.is_named() && !roots.iter().any(|(_, root)| objects::is_meant_as_manifest(root)) {
        return Ok(Vec::new());
    }
    objects::collect(&source, roots)
}

/// Each document of a file, and where it starts.
type Roots = Vec<(Place, Value)>;

fn parse(file: &File, bytes: Vec<u8>) -> Result<(Arc<Source>, Roots), Error> {
    let name = file.name();
    let Parsed { roots, outline } = text::decode(bytes)
        .and_then(|text| syntax::parse(&text))
        .map_err(|fault| fault.in_file(&name))?;
    Ok((Arc::new(Source { name, folder: file.folder(), outline }), roots))
}
