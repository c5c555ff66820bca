//! JSON as CEL values.
//!
//! The interpreter copies a value whenever it binds or collects one, and its own maps copy deeply.
//! So a JSON object stays shared text, and is parsed one level at a time, when it is first read.

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use cel::common::traits::{Container, Indexer, Iterable, Sizer, Zeroer};
use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelUInt, Type,
};
use cel::common::value::{Builtin, BuiltinRef, StaticVal, Val};
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

/// How deep an object, or a value in a variable or a result, may be nested.
pub(crate) const MAX_NESTING: usize = 100;

/// A Kubernetes object, or a JSON object inside one. To CEL it is a map.
#[derive(Clone)]
pub(crate) struct Object(Arc<Part>);

struct Part {
    /// The whole Kubernetes object, which is valid JSON.
    owner: Arc<str>,
    span: Range<usize>,
    members: OnceLock<CelMap<'static>>,
}

#[derive(Default, Deserialize)]
pub(crate) struct Identity {
    kind: Option<String>,
    #[serde(default)]
    pub(crate) metadata: Metadata,
}

#[derive(Default, Deserialize)]
pub(crate) struct Metadata {
    pub(crate) namespace: Option<String>,
    pub(crate) name: Option<String>,
}

impl Object {
    pub(crate) fn new(object: tributary_sdk::Object) -> Result<Self, String> {
        let owner = Arc::from(object.json());
        let object = Self::part(&owner, &owner);
        if is_too_deep(&owner) {
            return Err(format!("{} has more than {MAX_NESTING} levels", object.owner()));
        }
        Ok(object)
    }

    /// `json` is a slice of `owner`.
    fn part(owner: &Arc<str>, json: &str) -> Self {
        let start = json.as_ptr().addr() - owner.as_ptr().addr();
        let span = start..start + json.len();
        Self(Arc::new(Part { owner: owner.clone(), span, members: OnceLock::new() }))
    }

    pub(crate) fn json(&self) -> &str {
        &self.0.owner[self.0.span.clone()]
    }

    /// Of the Kubernetes object that this is, or is in.
    pub(crate) fn identity(&self) -> Identity {
        serde_json::from_str(&self.0.owner).unwrap_or_default()
    }

    /// The same as text, such as `Pod default/web-0`.
    pub(crate) fn owner(&self) -> String {
        let Identity { kind, metadata } = self.identity();
        let kind = kind.unwrap_or_else(|| "an object".into());
        match (metadata.namespace, metadata.name) {
            (Some(namespace), Some(name)) => format!("{kind} {namespace}/{name}"),
            (None, Some(name)) => format!("{kind} {name}"),
            (_, None) => kind,
        }
    }

    fn members(&self) -> &CelMap<'static> {
        self.0.members.get_or_init(|| {
            let mut reader = serde_json::Deserializer::from_str(self.json());
            reader.deserialize_map(self).unwrap_or_default()
        })
    }

    fn value(&self, json: &str) -> Box<dyn Val> {
        match json.as_bytes().first() {
            Some(b'{') => Box::new(Self::part(&self.0.owner, json)),
            Some(b'[') => {
                let elements: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
                list(elements.iter().map(|json| self.value(json.get())))
            }
            Some(b'"') => string(serde_json::from_str::<String>(json).unwrap_or_default()),
            Some(b't') => Box::new(CelBool::from(true)),
            Some(b'f') => Box::new(CelBool::from(false)),
            _ => number(json).unwrap_or_else(|| Box::new(CelNull)),
        }
    }
}

impl<'de> de::Visitor<'de> for &Object {
    type Value = CelMap<'static>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((key, json)) = access.next_entry::<String, &RawValue>()? {
            members.push((key, self.value(json.get())));
        }
        Ok(map(members))
    }
}

fn number(json: &str) -> Option<Box<dyn Val>> {
    if let Ok(number) = json.parse::<i64>() {
        return Some(Box::new(CelInt::from(number)));
    }
    if let Ok(number) = json.parse::<u64>() {
        return Some(Box::new(CelUInt::from(number)));
    }
    Some(Box::new(CelDouble::from(json.parse::<f64>().ok()?)))
}

fn is_too_deep(json: &str) -> bool {
    let (mut bytes, mut depth, mut is_quoted) = (json.bytes(), 0_usize, false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => is_quoted = !is_quoted,
            b'{' | b'[' if !is_quoted => depth += 1,
            b'}' | b']' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_NESTING {
            return true;
        }
    }
    false
}

pub(crate) fn string(text: impl Into<String>) -> Box<dyn Val> {
    Box::new(CelString::from(text.into()))
}

pub(crate) fn list<'v>(elements: impl IntoIterator<Item = Box<dyn Val + 'v>>) -> Box<dyn Val + 'v> {
    Box::new(CelList::from(elements.into_iter().collect::<Vec<_>>()))
}

pub(crate) fn map<K: Into<String>>(
    entries: impl IntoIterator<Item = (K, Box<dyn Val>)>,
) -> CelMap<'static> {
    let entries = entries.into_iter().map(|(key, value)| (CelMapKey::from(key.into()), value));
    entries.into_iter().collect::<HashMap<_, _>>().into()
}

impl Val for Object {
    fn get_type(&self) -> &Type {
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        CelMap::cel_type()
    }

    fn as_container(&self) -> Option<&dyn Container> {
        Some(self.members())
    }

    fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)>
    where
        Self: 'v,
    {
        Some(self.members())
    }

    fn as_iterable<'b, 'v>(&'b self) -> Option<&'b (dyn Iterable + 'v)>
    where
        Self: 'v,
    {
        Some(self.members())
    }

    fn as_sizer(&self) -> Option<&dyn Sizer> {
        Some(self.members())
    }

    fn as_zeroer(&self) -> Option<&dyn Zeroer> {
        Some(self.members())
    }

    fn equals(&self, other: &dyn Val) -> bool {
        self.members().equals(other)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v>
    where
        Self: 'v,
    {
        Box::new(self.clone())
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }

    /// Without this, no map that an expression builds would equal an object.
    fn as_builtin<'b, 'v>(&'b self) -> BuiltinRef<'b, 'v>
    where
        Self: 'v,
    {
        self.members().as_builtin()
    }

    fn into_builtin<'v>(self: Box<Self>) -> Option<Builtin<'v>>
    where
        Self: 'v,
    {
        Some(Builtin::Map(self.members().clone()))
    }
}

impl StaticVal for Object {}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("map")
    }
}
