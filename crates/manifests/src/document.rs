//! A value, with the file and lines that it came from.

use std::fmt::{self, Display};
use std::iter;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use crate::error::Error;
use crate::files::File;
use crate::lazy_value::LazyValue;
use crate::packed::{Node, Packed, Place, Tag};
use crate::parse::parse;

/// What the documents of one file share.
pub(crate) struct Source {
    name: String,
    folder: PathBuf,
    packed: Arc<Packed>,
}

impl Source {
    pub(crate) fn parse(file: &File, bytes: Vec<u8>) -> Result<Arc<Self>, Error> {
        let name = file.name();
        let packed = Arc::new(parse(&name, bytes)?);
        Ok(Arc::new(Self { name, folder: file.folder(), packed }))
    }

    /// Returns every document of the file. An empty one is null.
    pub(crate) fn documents(self: &Arc<Self>) -> impl Iterator<Item = Document> {
        self.packed.roots().map(|at| Document {
            value: LazyValue::new(self.packed.clone(), at),
            source: self.clone(),
            place: at,
        })
    }
}

/// One object of the input, or another part of a file. A clone shares its content.
pub struct Document {
    /// The content as a tree.
    pub value: LazyValue,
    source: Arc<Source>,
    /// The position of its [`Place`] in the source.
    place: usize,
}

impl Document {
    /// Parses every document in a file's bytes. An empty document is null.
    pub(crate) fn parse_all(file: &File, bytes: Vec<u8>) -> Result<Vec<Self>, Error> {
        Ok(Source::parse(file, bytes)?.documents().collect())
    }

    /// Wraps an object from an API server. Files that it names are looked for in `folder`.
    pub fn fetched(value: Value, folder: &Path) -> Self {
        let text = |at| value.pointer(at).and_then(Value::as_str).unwrap_or_default();
        let name = format!("the cluster's {} {}", text("/kind"), text("/metadata/name"));
        let value = LazyValue::pack(&value);
        let source = Source { name, folder: folder.to_owned(), packed: value.packed().clone() };
        Self { place: value.node().position(), value, source: Arc::new(source) }
    }

    /// Returns a document with other content, whose errors name the lines of this one.
    pub fn with_value(&self, value: &Value) -> Self {
        self.at(self.place(), LazyValue::pack(value))
    }

    /// Returns a field without building a tree, or null if there is none. The type that a list
    /// implies is not among the fields.
    pub fn get(&self, key: &str) -> Node<'_> {
        self.value.node().get(key)
    }

    /// Writes the content as compact JSON without building a tree. Each map has its keys in order.
    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(&self.value).expect("a node holds only what JSON can")
    }

    /// Returns a field as a document, unless it is absent or null.
    pub fn part(&self, key: &str) -> Option<Self> {
        let node = Some(self.get(key)).filter(|node| !node.is_null())?;
        Some(self.at(self.place().field(key).unwrap_or(self.place()), self.value.part(node)))
    }

    /// Returns the items of a list. Those that came through an alias get the line of the alias.
    pub(crate) fn items(&self) -> impl Iterator<Item = Self> {
        let places = self.place().children().chain(iter::repeat(self.place()));
        let item = |(node, place)| self.at(place, self.value.part(node));
        iter::zip(self.value.node().items(), places).map(item)
    }

    /// Splits a list of maps into its items.
    pub fn maps(self) -> Result<Vec<Self>, Error> {
        if self.tag() != Tag::List {
            return Err(self.error_at("", "expected a list"));
        }
        let map = |item: Self| match item.tag() {
            Tag::Map => Ok(item),
            _ => Err(item.error_at("", "expected a map")),
        };
        self.items().map(map).collect()
    }

    /// Fails if this map has a field twice, which happens when a separator is missing.
    pub fn check_fields_are_unique(&self, advice: &str) -> Result<(), Error> {
        let duplicate = self.place().duplicate().filter(|_| self.tag() == Tag::Map);
        self.reject_duplicate(duplicate, advice)
    }

    /// Fails if a map at any depth has a field twice.
    pub fn check_all_fields_are_unique(&self, advice: &str) -> Result<(), Error> {
        self.reject_duplicate(self.place().nested_duplicate(), advice)
    }

    fn reject_duplicate(&self, duplicate: Option<Place>, advice: &str) -> Result<(), Error> {
        let cause = format_args!("this field appears again, and would replace the first; {advice}");
        duplicate.map_or(Ok(()), |place| Err(Error::new(&self.source.name, place.line(), cause)))
    }

    /// Returns the `apiVersion`, or an empty string.
    pub fn api_version(&self) -> &str {
        self.value.type_field("apiVersion").unwrap_or_default()
    }

    /// Returns the `kind`, or an empty string.
    pub fn kind(&self) -> &str {
        self.value.type_field("kind").unwrap_or_default()
    }

    /// Returns `metadata.name`, unless it is absent or empty.
    pub fn name(&self) -> Option<&str> {
        self.get("metadata").get("name").as_str().filter(|name| !name.is_empty())
    }

    /// Returns the folder that paths in this manifest are relative to. That is the folder of its
    /// file, or the current folder if it came from a stream.
    pub fn folder(&self) -> &Path {
        &self.source.folder
    }

    /// Returns where the document starts, as `FILE:LINE`.
    pub fn origin(&self) -> String {
        let name = &self.source.name;
        self.place().line().map_or_else(|| name.clone(), |line| format!("{name}:{line}"))
    }

    /// Makes an error that reads `FILE:LINE: PATH: CAUSE`, for a path such as `spec.sources[0].name`.
    /// The line is that of the field, or of its nearest ancestor that is in the file. An empty path
    /// means the whole document, and is left out of the message.
    pub fn error_at(&self, path: &str, cause: impl Display) -> Error {
        let line = self.place().nearest(path).line();
        let separator = if path.is_empty() { "" } else { ": " };
        Error::new(&self.source.name, line, format_args!("{path}{separator}{cause}"))
    }

    pub(crate) fn tag(&self) -> Tag {
        self.value.node().tag()
    }

    fn place(&self) -> Place<'_> {
        self.source.packed.place(self.place)
    }

    fn at(&self, place: Place, value: LazyValue) -> Self {
        Self { value, source: self.source.clone(), place: place.position() }
    }
}

impl Clone for Document {
    fn clone(&self) -> Self {
        self.at(self.place(), self.value.share())
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin(), *self.value)
    }
}
