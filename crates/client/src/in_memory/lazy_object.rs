//! An object that is written as JSON each time that it is asked for.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Value, json};

use super::JsonText;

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
