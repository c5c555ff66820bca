//! Packs the values of the YAML parser's events, with anchors and merge keys as kubectl has them.
//!
//! serde-saphyr uses the same parser, but reads some scalars and merges differently from kubectl.

use std::collections::HashMap;

use granit_parser::{
    ErrorKind, Event, Parser, ScalarStyle, ScanError, Span, StrInput, StructureStyle,
};
use serde_json::Value;

use super::map::{IdentityKeys, Level};
use super::scalar::Scalar;
use crate::error::{Cause, ParseError};
use crate::limits::{BYTES_PER_VALUE, MAX_COPIED_VALUES};
use crate::packed::{Node, Packed, Tag};

const MERGE_KEY: &str = "<<";

/// The parser's id for a node without an anchor.
const NO_ANCHOR: usize = 0;

pub(super) fn parse(text: &str) -> Result<Packed, ParseError> {
    let options = granit_parser::options! { emit_comments: false };
    let mut reader = Reader {
        parser: Parser::new_from_str_with_options(text, options),
        packed: Packed::with_capacity(text.len()),
        anchors: HashMap::new(),
        budget: CopyBudget(MAX_COPIED_VALUES + text.len()),
    };
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(reader.packed),
            (Event::StreamStart | Event::DocumentStart(..), _) => {}
            (Event::DocumentEnd, _) => reader.anchors.clear(),
            (event, span) => reader.item(event, line(&span), Level::ROOT)?,
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    packed: Packed,
    /// The positions of the anchors that have been completed in the current document.
    anchors: HashMap<usize, usize>,
    budget: CopyBudget,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), ParseError> {
        let end = || Ok((Event::StreamEnd, Span::default()));
        self.parser.next_event().unwrap_or_else(end).map_err(|error| syntax_error(&error))
    }

    /// Reads the document or list item that `event` starts.
    fn item(&mut self, event: Event<'a>, line: u32, level: Level) -> Result<(), ParseError> {
        self.packed.start(line);
        self.value(event, line, level).map(drop)
    }

    /// Reads the value that `event` starts, and returns its position.
    fn value(&mut self, event: Event<'a>, line: u32, level: Level) -> Result<usize, ParseError> {
        let (at, here) = (self.packed.end(), |cause: Cause| cause.at(line));
        let anchor = match event {
            Event::Alias(anchor) => {
                let anchored = self.alias(anchor, level).map_err(here)?.position();
                self.packed.push_integer(Tag::Alias, anchored as u64);
                NO_ANCHOR
            }
            Event::Scalar(text, style, anchor, tag) => {
                let scalar = scalar(&text, style, tag.as_deref());
                scalar.and_then(|scalar| scalar.pack(&mut self.packed)).map_err(here)?;
                anchor
            }
            Event::SequenceStart(_, anchor, _) => {
                level.check_depth().map_err(here)?;
                self.list(level)?;
                anchor
            }
            Event::MappingStart(style, anchor, _) => {
                level.check_depth().map_err(here)?;
                self.map(style, level)?;
                anchor
            }
            _ => return Err(invalid("expected a value").at(line)),
        };
        if anchor != NO_ANCHOR {
            self.budget.charge(self.packed.node(at), level).map_err(here)?;
            self.anchors.insert(anchor, at);
        }
        Ok(at)
    }

    fn alias(&mut self, anchor: usize, level: Level) -> Result<Node<'_>, Cause> {
        let value = self.packed.node(*self.anchors.get(&anchor).ok_or(Cause::RecursiveAlias)?);
        self.budget.charge(value, level)?;
        Ok(value)
    }

    fn list(&mut self, level: Level) -> Result<(), ParseError> {
        let list = self.packed.open(Tag::List);
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => break,
                (event, span) => self.item(event, line(&span), level.item())?,
            }
        }
        self.packed.close(list);
        Ok(())
    }

    fn map(&mut self, style: StructureStyle, level: Level) -> Result<(), ParseError> {
        let (map, mut identity) = (self.packed.open(Tag::Map), IdentityKeys::new(level));
        loop {
            let (event, span) = self.next()?;
            if event == Event::MappingEnd {
                self.packed.close(map);
                return Ok(());
            }
            let key_line = line(&span);
            // kubectl rejects this too. Otherwise a `//` comment would become part of the next key.
            if style == StructureStyle::Flow && span.start.line() != span.end.line() {
                return Err(invalid("a key must be on one line").at(key_line));
            }
            let is_merge = is_merge_key(&event);
            let key = self.key(event, level).map_err(|cause| cause.at(key_line))?;
            self.packed.start(key_line);
            self.packed.push(if is_merge { Tag::MergeKey } else { Tag::Key }, key.as_bytes());
            let (event, span) = self.next()?;
            let value = self.value(event, line(&span), level.field(&key))?;
            if is_merge {
                self.merge(value).map_err(|cause| cause.at(key_line))?;
            } else {
                identity.check(&key, &self.packed, value, key_line)?;
            }
        }
    }

    fn key(&mut self, event: Event<'a>, level: Level) -> Result<String, Cause> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let scalar = scalar(&text, style, tag.as_deref())?;
                if anchor != NO_ANCHOR {
                    let anchored = self.packed.open(Tag::AnchoredKey);
                    self.anchors.insert(anchor, self.packed.end());
                    scalar.pack(&mut self.packed)?;
                    self.packed.close(anchored);
                }
                scalar.into_key()
            }
            Event::Alias(anchor) => match self.alias(anchor, level)? {
                node if matches!(node.tag(), Tag::List | Tag::Map) => Err(Cause::CollectionKey),
                node => match node.to_value() {
                    Value::String(text) => Ok(text),
                    other => Scalar::plain(&other.to_string()).into_key(),
                },
            },
            _ => Err(Cause::CollectionKey),
        }
    }

    /// Merges the value at a position into the open map. In a list of maps, the first one wins.
    /// Unlike the YAML specification, kubectl also lets a merge replace the keys that are written
    /// above it.
    fn merge(&mut self, value: usize) -> Result<(), Cause> {
        let sources: Vec<_> = match self.packed.node(value) {
            list if list.tag() == Tag::List => list.items().map(Node::position).collect(),
            _ => vec![value],
        };
        for source in sources.into_iter().rev() {
            let source = self.packed.node(source);
            if source.tag() != Tag::Map {
                return Err(Cause::MergeValue);
            }
            for key in source.keys().collect::<Vec<_>>() {
                self.packed.push_integer(Tag::Merged, key as u64);
            }
        }
        Ok(())
    }
}

fn scalar<'a>(
    text: &'a str,
    style: ScalarStyle,
    tag: Option<&granit_parser::Tag>,
) -> Result<Scalar<'a>, Cause> {
    match tag {
        Some(tag) => {
            Scalar::tagged(text, &tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default())
        }
        None if style == ScalarStyle::Plain => Ok(Scalar::plain(text)),
        None => Ok(Scalar::Text(text.into())),
    }
}

fn is_merge_key(event: &Event<'_>) -> bool {
    match event {
        Event::Scalar(text, _, _, Some(tag)) => text == MERGE_KEY && tag.suffix() == "merge",
        Event::Scalar(text, style, _, None) => text == MERGE_KEY && *style == ScalarStyle::Plain,
        _ => false,
    }
}

/// How many more values anchors and aliases may copy. The copies are made when a document is used.
struct CopyBudget(usize);

impl CopyBudget {
    /// Deducts the size of `value`, and checks its depth at `level`.
    fn charge(&mut self, value: Node, level: Level) -> Result<(), Cause> {
        self.deduct(1 + value.as_str().map_or(0, str::len) / BYTES_PER_VALUE)?;
        match value.tag() {
            Tag::List => {
                level.check_depth()?;
                value.items().try_for_each(|item| self.charge(item, level.item()))
            }
            Tag::Map => {
                level.check_depth()?;
                self.deduct(value.unused_keys())?;
                value.fields().try_for_each(|(key, value)| {
                    self.deduct(key.len() / BYTES_PER_VALUE)?;
                    self.charge(value, level.field(key))
                })
            }
            _ => Ok(()),
        }
    }

    fn deduct(&mut self, values: usize) -> Result<(), Cause> {
        self.0 = self.0.checked_sub(values).ok_or(Cause::TooManyCopies)?;
        Ok(())
    }
}

fn line(span: &Span) -> u32 {
    span.start.line() as u32
}

fn invalid(message: &'static str) -> Cause {
    Cause::Invalid { format: "YAML", message }
}

fn syntax_error(error: &ScanError) -> ParseError {
    let column = error.marker().col() + 1;
    let cause = match error.kind() {
        ErrorKind::RecursionLimitExceeded => Cause::TooDeep,
        _ => Cause::Syntax { format: "YAML", column, message: error.info().to_string() },
    };
    cause.at(error.marker().line() as u32)
}
