//! Reads only which objects a manifest has. It keeps none of their other values, so the memory that it
//! takes does not depend on what else they hold.
//!
//! It follows Helm, which splits a manifest at each line that starts with `---`, and hands the parts to
//! a YAML parser that accepts more than the standard does.

use std::collections::HashMap;
use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarStyle, StrInput};

use crate::limits::MAX_DEPTH;

/// The most values that are kept of one document, and the most objects in a manifest.
const MAX_VALUES: usize = 200_000;
/// Longer texts are cut. They name no object either way, and aliases could repeat them.
const MAX_TEXT: usize = 520;
/// The keys that lead to an object's names.
const KEYS: [&str; 6] = ["apiVersion", "kind", "metadata", "name", "namespace", "items"];
const MERGE_KEY: &str = "<<";
/// The parser's id for a node without an anchor.
const NO_ANCHOR: usize = 0;

/// The names of one object. A field that the manifest lacks is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    /// Its `apiVersion`.
    pub api_version: String,
    /// Its `kind`.
    pub kind: String,
    /// Its `metadata.namespace`.
    pub namespace: String,
    /// Its `metadata.name`.
    pub name: String,
}

/// A manifest that cannot be read. The parser's own error is dropped, since it could quote a Secret.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the document at line {0} is not valid in a manifest")]
pub struct InvalidManifest(usize);

/// Returns the objects in a stream of YAML documents, with the items of any list in its place.
pub fn identities(manifest: &str) -> Result<Vec<Identity>, InvalidManifest> {
    let (mut found, mut budget) = (Vec::new(), MAX_VALUES);
    let manifest = manifest.strip_prefix("---").unwrap_or(manifest);
    let mut line = 1;
    for document in manifest.split("\n---") {
        let root = Reader::read(document).or_else(|| Reader::read(&naming_sections(document)));
        root.and_then(|root| root.collect(&Node::Null, &mut budget, &mut found))
            .ok_or(InvalidManifest(line))?;
        line += document.matches('\n').count() + 1;
    }
    Ok(found)
}

/// The top-level sections that name the object. What only Helm's parser accepts, such as a comment
/// with no space before it, is nearly always in another one.
fn naming_sections(document: &str) -> String {
    let mut is_kept = false;
    let keep = |line: &&str| {
        if !line.starts_with([' ', '\t', '\r', '\n', '#', '-']) {
            let key = line.split(':').next().unwrap_or_default();
            is_kept = ["apiVersion", "kind", "metadata", "items"].contains(&key);
        }
        is_kept
    };
    let sections: String = document.split_inclusive('\n').filter(keep).collect();
    // An empty text would pass for a document without an object.
    if sections.is_empty() { document.to_owned() } else { sections }
}

/// A value, without the entries of maps that [`KEYS`] does not lead to.
enum Node {
    Null,
    Text(String),
    List(Vec<Rc<Node>>),
    Map(HashMap<&'static str, Rc<Node>>),
}

impl Node {
    fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(fields) = self else { return None };
        fields.get(key).map(Rc::as_ref)
    }

    fn text(&self, key: &str) -> Option<String> {
        let Self::Text(text) = self.get(key)? else { return None };
        Some(text.clone())
    }

    /// Adds this object, or its items. To Kubernetes, whatever has `items` is a list, and the items of
    /// a `ConfigMapList` need not repeat their kind.
    fn collect(&self, list: &Self, budget: &mut usize, found: &mut Vec<Identity>) -> Option<()> {
        *budget = budget.checked_sub(1)?;
        match (self, self.get("items")) {
            (Self::Null, _) | (_, Some(Self::Null)) => Some(()),
            (_, Some(Self::List(items))) => {
                items.iter().try_for_each(|item| item.collect(self, budget, found))
            }
            (Self::Map(_), None) => {
                let item_kind = || Some(list.text("kind")?.strip_suffix("List")?.to_owned());
                let metadata = |key| self.get("metadata")?.text(key);
                let [api_version, kind, namespace, name] = [
                    self.text("apiVersion").or_else(|| list.text("apiVersion")),
                    self.text("kind").or_else(item_kind),
                    metadata("namespace"),
                    metadata("name"),
                ]
                .map(Option::unwrap_or_default);
                let identity = Identity { api_version, kind, namespace, name };
                found.extend((identity != Identity::default()).then_some(identity));
                Some(())
            }
            _ => None,
        }
    }
}

/// Each method returns `None` for a document that is malformed or beyond the limits.
struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// Each anchor's value, and how deeply that is nested.
    anchors: HashMap<usize, (Rc<Node>, usize)>,
    /// The greatest depth within the value that is being read, with aliases expanded.
    deepest: usize,
    budget: usize,
}

impl<'a> Reader<'a> {
    fn read(document: &'a str) -> Option<Rc<Node>> {
        let options = granit_parser::options! { emit_comments: false };
        let parser = Parser::new_from_str_with_options(document, options);
        let mut reader = Self { parser, anchors: HashMap::new(), deepest: 0, budget: MAX_VALUES };
        loop {
            match reader.next()? {
                Event::StreamStart | Event::DocumentStart(..) => {}
                Event::StreamEnd => return Some(Rc::new(Node::Null)),
                event => return reader.node(event, true, 0)?,
            }
        }
    }

    fn next(&mut self) -> Option<Event<'a>> {
        Some(self.parser.next_event()?.ok()?.0)
    }

    /// Reads the value that `event` starts, and returns it if it is wanted or has an anchor.
    fn node(
        &mut self,
        event: Event<'a>,
        is_wanted: bool,
        depth: usize,
    ) -> Option<Option<Rc<Node>>> {
        let anchor = match event {
            _ if depth > MAX_DEPTH => return None,
            Event::Alias(anchor) => {
                let (node, height) = self.anchors.get(&anchor)?;
                self.deepest = self.deepest.max(depth + height);
                return (self.deepest <= MAX_DEPTH).then(|| Some(node.clone()));
            }
            Event::Scalar(_, _, anchor, _)
            | Event::SequenceStart(_, anchor, _)
            | Event::MappingStart(_, anchor, _) => anchor,
            _ => return None,
        };
        let is_kept = is_wanted || anchor != NO_ANCHOR;
        let deepest_before = std::mem::replace(&mut self.deepest, depth);
        let node = match event {
            Event::Scalar(..) if !is_kept => Node::Null,
            Event::Scalar(text, ScalarStyle::Plain, ..)
                if matches!(&*text, "" | "~" | "null" | "Null" | "NULL") =>
            {
                Node::Null
            }
            Event::Scalar(text, ..) => {
                Node::Text(text[..text.floor_char_boundary(MAX_TEXT)].to_owned())
            }
            Event::SequenceStart(..) => self.list(is_kept, depth + 1)?,
            _ => self.map(is_kept, depth + 1)?,
        };
        let height = self.deepest - depth;
        self.deepest = self.deepest.max(deepest_before);
        if !is_kept {
            return Some(None);
        }
        self.budget = self.budget.checked_sub(1)?;
        let node = Rc::new(node);
        if anchor != NO_ANCHOR {
            self.anchors.insert(anchor, (node.clone(), height));
        }
        Some(Some(node))
    }

    fn list(&mut self, is_kept: bool, depth: usize) -> Option<Node> {
        let mut items = Vec::new();
        loop {
            let event = self.next()?;
            if event == Event::SequenceEnd {
                return Some(Node::List(items));
            }
            items.extend(self.node(event, is_kept, depth)?.filter(|_| is_kept));
            if items.len() > MAX_VALUES {
                return None;
            }
        }
    }

    /// Of two entries with one key the later counts, even if it comes from a merge.
    fn map(&mut self, is_kept: bool, depth: usize) -> Option<Node> {
        let mut fields = HashMap::new();
        loop {
            let event = self.next()?;
            let key = match &event {
                Event::MappingEnd => return Some(Node::Map(fields)),
                Event::Scalar(text, ..) if is_kept => {
                    KEYS.into_iter().chain([MERGE_KEY]).find(|key| *key == &**text)
                }
                _ => None,
            };
            self.node(event, false, depth)?;
            let event = self.next()?;
            match key.zip(self.node(event, key.is_some(), depth)?) {
                Some((MERGE_KEY, value)) => merge(&mut fields, &value),
                entry => fields.extend(entry),
            }
        }
    }
}

/// In a list of maps to merge, the earlier ones take precedence.
fn merge(fields: &mut HashMap<&'static str, Rc<Node>>, value: &Rc<Node>) {
    let maps = match &**value {
        Node::List(maps) => &maps[..maps.len().min(MAX_DEPTH)],
        _ => std::slice::from_ref(value),
    };
    for map in maps.iter().rev() {
        if let Node::Map(merged) = &**map {
            fields.extend(merged.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";

    #[track_caller]
    fn names(manifest: &str) -> Vec<String> {
        let name = |one: Identity| {
            format!("{} {} {}/{}", one.api_version, one.kind, one.namespace, one.name)
        };
        identities(manifest).unwrap().into_iter().map(name).collect()
    }

    #[test]
    fn yaml_that_helm_accepts_beyond_the_standard_is_read() {
        for rest in [
            "data:\n  a: \"x\ny\"\n",
            "data:\n  a: [\n1,\n2\n]\n",
            "data:\n  a:\tb\t\n",
            "data:\n  a: \"b\"#c\n",
            "data:\n  a: !custom b\n",
            "  labels: {a: b, a: c}\n  namespace:\n",
            "...\nignored: {\n",
        ] {
            assert_eq!(names(&format!("{HEAD}{rest}")), ["v1 ConfigMap /a"], "{rest}");
        }
    }

    #[test]
    fn names_come_through_repeated_keys_aliases_and_merges() {
        assert_eq!(names(&format!("{HEAD}  name: 12e4567\n")), ["v1 ConfigMap /12e4567"]);
        let manifest = "\
data: {common: &common {name: a, namespace: b}, type: &type Secret}
apiVersion: v1
kind: *type
metadata: {<<: *common, name: c}
";
        assert_eq!(names(manifest), ["v1 Secret b/c"]);
    }

    #[test]
    fn empty_documents_count_nothing_and_lists_count_their_items() {
        let manifest = "\
---
# Source: shop/templates/empty.yaml
---
apiVersion: v1
kind: List
items:
---
apiVersion: v1
kind: List
items:
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}}
- apiVersion: v1
  kind: SecretList
  items: [{metadata: {name: key}}]
--- # a comment
{\"apiVersion\": \"example.com/v1\", \"kind\": \"AllowList\", \"metadata\": {\"name\": \"all\"}}
";
        let expected =
            ["apps/v1 Deployment shop/web", "v1 Secret /key", "example.com/v1 AllowList /all"];
        assert_eq!(names(manifest), expected);
    }

    #[test]
    fn an_error_gives_the_line_of_the_document_and_quotes_nothing() {
        for document in ["kind: Secret\nmetadata: {hush\n", "hush", "{hush", "items: hush"] {
            let error = identities(&format!("{HEAD}---\n{document}")).unwrap_err();
            assert_eq!(error.to_string(), "the document at line 5 is not valid in a manifest");
        }
    }

    #[test]
    fn aliases_and_nesting_cannot_multiply_a_manifest() {
        let mut bomb = "a0: &a0 {kind: Secret}\n".to_owned();
        for level in 1..40 {
            bomb += &format!("a{level}: &a{level} {{items: [*a{0}, *a{0}]}}\n", level - 1);
        }
        assert!(identities(&format!("{bomb}items: [*a39]")).is_err());
        assert!(identities(&format!("items: {}", "[".repeat(100_000))).is_err());

        let link = |at: usize| format!("a{at}: &a{at} [*a{}]\n", at - 1);
        let chain: String = (1..50_000).map(link).collect();
        assert_eq!(names(&format!("a0: &a0 []\n{chain}{HEAD}")), ["v1 ConfigMap /a"]);
    }
}
