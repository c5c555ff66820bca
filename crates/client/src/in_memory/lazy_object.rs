//! An object that is written as JSON each time that it is asked for.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Value, json};

use super::JsonText;
use crate::api_server::{Collection, Page};
use crate::key::Key;

/// An object that its owner keeps in some compact form, so that a server need not hold a copy.
#[derive(Clone)]
pub struct LazyObject(Arc<dyn Fn() -> JsonText + Send + Sync>);

impl LazyObject {
    /// `write` must always return the same text.
    pub fn new(write: impl Fn() -> JsonText + Send + Sync + 'static) -> Self {
        Self(Arc::new(write))
    }

    /// Writes the object.
    pub fn json(&self) -> JsonText {
        self.0()
    }

    /// Writes one page of the objects that are in a collection's namespace. `select` returns an
    /// object unless the collection's selector excludes it.
    pub fn page_of<T>(
        objects: &BTreeMap<Key, T>,
        Collection { namespace, .. }: &Collection,
        page: Page,
        select: impl Fn(&Key, &T) -> Option<Self>,
    ) -> Bytes {
        let after = page.after.and_then(|token| token.split_once('\0'));
        let start = after.map_or(Bound::Unbounded, |(namespace, name)| {
            Bound::Excluded(Key::new(namespace, name))
        });
        let mut rest = objects
            .range((start, Bound::Unbounded))
            .filter(|(key, _)| namespace.is_none() || key.namespace() == namespace.as_deref())
            .filter_map(|(key, object)| Some((key, select(key, object)?)));
        let items: Vec<_> = rest.by_ref().take(page.limit as usize).collect();
        let last = rest.next().and(items.last());
        let next =
            last.map(|(key, _)| [key.namespace().unwrap_or_default(), key.name()].join("\0"));
        Self::page(items.into_iter().map(|(_, object)| object), next.as_deref())
    }

    /// Writes one page of a list. `next` is the token for the page after it.
    pub fn page(objects: impl IntoIterator<Item = Self>, next: Option<&str>) -> Bytes {
        let metadata = json!({"continue": next.unwrap_or_default()});
        let mut page = format!(r#"{{"metadata":{metadata},"items":["#).into_bytes();
        for (index, object) in objects.into_iter().enumerate() {
            page.extend((index > 0).then_some(b','));
            let mut object = object.json().into_bytes();
            // The shorter text is copied into the longer, so a huge object is never held twice.
            if object.len() > page.len() {
                object.splice(..0, page);
                page = object;
            } else {
                page.append(&mut object);
            }
        }
        page.extend(b"]}");
        page.into()
    }
}

impl From<&Value> for LazyObject {
    fn from(value: &Value) -> Self {
        let text = JsonText::from(value);
        Self::new(move || text.clone())
    }
}
