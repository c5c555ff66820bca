//! Finds the Kubernetes objects in a document, and unwraps any lists around them.

use std::sync::Arc;

use crate::document::Document;
use crate::error::Error;
use crate::lazy_value::{TYPE_FIELDS, is_blank};
use crate::packed::{Node, Tag};

/// Whether a value has an `apiVersion` or a `kind`, or is a list of which some item does.
pub(crate) fn looks_like_manifest(node: Node) -> bool {
    node.items().any(looks_like_manifest)
        || TYPE_FIELDS.iter().any(|field| node.find(field).is_some())
}

impl Document {
    /// Returns the Kubernetes objects that this document is or lists. Each is a map with an
    /// `apiVersion` and a `kind`.
    pub fn objects(self) -> Result<Vec<Self>, Error> {
        let mut objects = Vec::new();
        self.add_objects_to(&mut objects)?;
        Ok(objects)
    }

    pub(crate) fn add_objects_to(self, objects: &mut Vec<Self>) -> Result<(), Error> {
        if self.tag() == Tag::Null { Ok(()) } else { collect(self, None, objects) }
    }
}

/// `implied` holds the `apiVersion` and `kind` that a typed list, such as a `PodList`, gives to
/// items that have none.
fn collect(
    mut document: Document,
    implied: Option<&Arc<[String; 2]>>,
    objects: &mut Vec<Document>,
) -> Result<(), Error> {
    if document.tag() == Tag::List {
        return document.items().try_for_each(|item| collect(item, implied, objects));
    }
    if document.tag() != Tag::Map {
        let expected = "an object with apiVersion and kind";
        return Err(wrong_type(&document, "", expected, document.value.node()));
    }
    if let Some(implied) = implied {
        document.value.imply_type(implied);
    }
    let api_version = type_field(&document, "apiVersion")?;
    let kind = type_field(&document, "kind")?;
    if kind != "List" && kind.eq_ignore_ascii_case("List") {
        let cause = format!("unknown value `{kind}`; did you mean `List`?");
        return Err(document.error_at("kind", cause));
    }
    let Some(item_kind) = kind.strip_suffix("List").filter(|_| is_list(&document)) else {
        check_metadata(&document)?;
        objects.push(document);
        return Ok(());
    };
    let implied =
        (!item_kind.is_empty()).then(|| Arc::new([api_version, item_kind].map(str::to_owned)));
    match document.part("items") {
        None => Ok(()),
        Some(items) if items.tag() == Tag::List => collect(items, implied.as_ref(), objects),
        Some(other) => Err(wrong_type(&document, "items", "a list", other.value.node())),
    }
}

/// Returns the `apiVersion` or the `kind`, after checking that it is well formed.
fn type_field<'a>(document: &'a Document, field: &str) -> Result<&'a str, Error> {
    let Some(text) = document.value.type_field(field) else {
        if !is_blank(document.get(field)) {
            return Err(wrong_type(document, field, "a string", document.get(field)));
        }
        let mut keys = document.value.node().fields().map(|(key, _)| key);
        return Err(match keys.find(|key| is_misspelling(key, field)) {
            Some(key) => document.error_at(key, format!("unknown field; did you mean `{field}`?")),
            None => document.error_at("", format!("this object has no {field}")),
        });
    };
    let punctuation = if field == "kind" { "-" } else { "-./" };
    match text.chars().find(|&c| !c.is_ascii_alphanumeric() && !punctuation.contains(c)) {
        Some(c) => Err(document.error_at(field, format!("{text:?} cannot contain {c:?}"))),
        None => Ok(text),
    }
}

/// Without this check, `name: 123` or `namespace: no` would be treated as if it were absent.
fn check_metadata(document: &Document) -> Result<(), Error> {
    let metadata = document.get("metadata");
    if !matches!(metadata.tag(), Tag::Map | Tag::Null) {
        return Err(wrong_type(document, "metadata", "a map", metadata));
    }
    for field in ["name", "namespace"] {
        let value = metadata.get(field);
        if !matches!(value.tag(), Tag::Text | Tag::Null) {
            let path = format!("metadata.{field}");
            return Err(wrong_type(document, &path, "a string in quotes", value));
        }
    }
    Ok(())
}

/// Distinguishes a list from an object whose kind merely ends in `List`. An API server never gives
/// a list a name, so a document with a name is a list only if its items are objects.
fn is_list(document: &Document) -> bool {
    let has_name = !is_blank(document.get("metadata").get("name"));
    match document.value.node().find("items") {
        _ if document.kind() == "List" => true,
        Some(items) if items.tag() == Tag::List => {
            !has_name || items.items().any(|item| item.find("metadata").is_some())
        }
        Some(items) => items.is_null() && !has_name,
        None => false,
    }
}

/// Whether `key` is close to `field`. Letter case, `_` and `-` do not count towards the distance.
fn is_misspelling(key: &str, field: &str) -> bool {
    let folded = key.to_lowercase().replace(['_', '-'], "");
    let tolerance = folded.len().max(field.len()) / 3;
    key != field && strsim::osa_distance(&folded, &field.to_lowercase()) <= tolerance
}

fn wrong_type(document: &Document, path: &str, expected: &str, found: Node) -> Error {
    let found = match found.tag() {
        Tag::Bool => "a boolean",
        Tag::Unsigned | Tag::Number => "a number",
        Tag::Text => "text",
        Tag::List => "a list",
        Tag::Map => "a map",
        _ => "nothing",
    };
    document.error_at(path, format!("expected {expected}, found {found}"))
}
