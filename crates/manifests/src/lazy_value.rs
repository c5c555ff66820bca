//! A document's content, which becomes a tree only if something reads it as one.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

use crate::packed::{Node, Packed};

/// The fields that give an object's type, in the order of their keys.
pub(crate) const TYPE_FIELDS: [&str; 2] = ["apiVersion", "kind"];

/// Dereferences to a `Value`, which is built on first use and then kept. That takes many times the
/// memory of its text, so code that passes over every object of the input uses
/// [`Document::get`](crate::Document::get) instead.
///
/// It is not `Clone`, so `clone` returns the `Value`.
pub struct LazyValue {
    packed: Arc<Packed>,
    at: usize,
    /// The [`TYPE_FIELDS`] of an item of a typed list, such as a `PodList`, that lacks its own.
    implied_type: Option<Arc<[String; 2]>>,
    tree: OnceLock<Box<Value>>,
}

impl LazyValue {
    pub(crate) fn new(packed: Arc<Packed>, at: usize) -> Self {
        Self { packed, at, implied_type: None, tree: OnceLock::new() }
    }

    pub(crate) fn pack(value: &Value) -> Self {
        let mut packed = Packed::with_capacity(0);
        let at = packed.end();
        packed.push_value(value);
        packed.shrink_to_fit();
        Self::new(Arc::new(packed), at)
    }

    /// Returns the same value, without its tree.
    pub(crate) fn share(&self) -> Self {
        Self { implied_type: self.implied_type.clone(), ..self.part(self.node()) }
    }

    /// Returns a value that is inside this one.
    pub(crate) fn part(&self, node: Node) -> Self {
        Self::new(self.packed.clone(), node.position())
    }

    pub(crate) fn packed(&self) -> &Arc<Packed> {
        &self.packed
    }

    pub(crate) fn node(&self) -> Node<'_> {
        self.packed.node(self.at)
    }

    /// Fills in the [`TYPE_FIELDS`] of a map that are blank.
    pub(crate) fn imply_type(&mut self, implied: &Arc<[String; 2]>) {
        self.implied_type = Some(implied.clone());
        self.tree.take();
    }

    /// Returns one of the [`TYPE_FIELDS`], unless it is blank or not a string.
    pub(crate) fn type_field(&self, field: &str) -> Option<&str> {
        let written = self.node().get(field);
        if !is_blank(written) {
            return written.as_str();
        }
        let index = TYPE_FIELDS.iter().position(|name| *name == field)?;
        Some(&self.implied_type.as_ref()?[index])
    }
}

pub(crate) fn is_blank(node: Node) -> bool {
    node.is_null() || node.as_str() == Some("")
}

impl Deref for LazyValue {
    type Target = Value;

    fn deref(&self) -> &Value {
        let build = || serde_json::to_value(self).expect("a node holds only what JSON can");
        self.tree.get_or_init(|| Box::new(build()))
    }
}

impl Serialize for LazyValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.implied_type.is_none() {
            return self.node().serialize(serializer);
        }
        let mut map = serializer.serialize_map(None)?;
        let others = self.node().fields().filter(|(key, _)| !TYPE_FIELDS.contains(key));
        let mut others = others.peekable();
        for field in TYPE_FIELDS {
            while let Some((key, value)) = others.next_if(|(key, _)| *key < field) {
                map.serialize_entry(key, &value)?;
            }
            map.serialize_entry(field, &self.type_field(field))?;
        }
        others.try_for_each(|(key, value)| map.serialize_entry(key, &value))?;
        map.end()
    }
}
