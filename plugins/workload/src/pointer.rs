//! JSON Pointers in which `*` stands for every element or key.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pointer(Vec<String>);

impl Pointer {
    pub(crate) fn new<'a>(segments: impl IntoIterator<Item = &'a str>) -> Self {
        Self(segments.into_iter().map(str::to_owned).collect())
    }

    pub(crate) fn segments(&self) -> &[String] {
        &self.0
    }

    /// Whether two objects have the same values in the same places. Null is as good as absent.
    pub(crate) fn agrees(&self, a: &Value, b: &Value) -> bool {
        agree(&self.0, a, b)
    }
}

fn agree(path: &[String], a: &Value, b: &Value) -> bool {
    let Some((segment, rest)) = path.split_first() else { return a == b };
    let agree_at = |key: &str| agree(rest, member(a, key), member(b, key));
    match segment.as_str() {
        "*" => keys(a).iter().chain(&keys(b)).all(|key| agree_at(key)),
        key => agree_at(key),
    }
}

fn keys(value: &Value) -> Vec<String> {
    match value {
        Value::Object(members) => members.keys().cloned().collect(),
        Value::Array(elements) => (0..elements.len()).map(|at| at.to_string()).collect(),
        _ => Vec::new(),
    }
}

fn member<'a>(value: &'a Value, key: &str) -> &'a Value {
    match key.parse::<usize>() {
        Ok(index) if value.is_array() => &value[index],
        _ => &value[key],
    }
}

impl TryFrom<String> for Pointer {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let Some(path) = text.strip_prefix('/') else {
            return Err(format!("{text:?} is not a JSON Pointer: it must start with `/`"));
        };
        if !path.split('~').skip(1).all(|escape| escape.starts_with(['0', '1'])) {
            return Err(format!("{text:?} is not a JSON Pointer: write `~` as `~0`"));
        }
        Ok(Self(path.split('/').map(|key| key.replace("~1", "/").replace("~0", "~")).collect()))
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|key| write!(f, "/{}", key.replace('~', "~0").replace('/', "~1")))
    }
}
