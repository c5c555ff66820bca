//! An object as JSON text, which is changed in place.

use std::cmp::Ordering;
use std::ops::Range;

use json_patch::PatchOperation;
use serde_json::{Map, Value};
use tributary_json::{Cursor, Malformed, unquote};

/// An object as serde_json writes a `Value`: with no white space, and with the keys of each map in
/// order. A change builds a tree of only the part that it touches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JsonText(Vec<u8>);

/// Why an operation of a JSON Patch was not applied.
#[derive(Debug, thiserror::Error)]
pub enum PatchError {
    /// It does not fit the object.
    #[error(transparent)]
    Failed(#[from] json_patch::PatchError),
    /// The part that it touches is nested too deeply to be read.
    #[error(transparent)]
    Unreadable(#[from] serde_json::Error),
}

/// Where a field is in the text.
struct Field {
    /// Its key and its value. If it is absent, this is the empty range where it belongs.
    whole: Range<usize>,
    value: Option<Range<usize>>,
}

impl JsonText {
    /// Takes text that is in this form already.
    pub fn new(text: Vec<u8>) -> Self {
        Self(text)
    }

    /// The text.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The text.
    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    /// Builds the tree of the value at these keys, which is null if there is none.
    pub fn value(&self, keys: &[&str]) -> serde_json::Result<Value> {
        self.get(keys).map_or(Ok(Value::Null), serde_json::from_slice)
    }

    /// Returns the text of the value at these keys.
    pub fn get(&self, keys: &[&str]) -> Option<&[u8]> {
        self.range(keys).map(|range| &self.0[range])
    }

    /// Sets the field at these keys to a value's text, or removes it. Nothing happens if the map that
    /// would hold it is missing.
    pub fn set(&mut self, keys: &[&str], value: Option<&str>) {
        let Some((key, parent)) = keys.split_last() else {
            return self.0 = value.unwrap_or("null").into();
        };
        let Some(Field { whole: mut range, .. }) =
            self.range(parent).and_then(|map| self.field(map, key))
        else {
            return;
        };
        let mut text =
            value.map(|value| format!("{}:{value}", Value::from(*key))).unwrap_or_default();
        let (is_first, is_last) = (self.0[range.start - 1] == b'{', self.0[range.end] == b'}');
        match (range.is_empty(), text.is_empty()) {
            (true, false) if !is_last => text.push(','),
            (true, false) if !is_first => text.insert(0, ','),
            (false, true) if !is_last => range.end += 1,
            (false, true) if !is_first => range.start -= 1,
            _ => {}
        }
        self.0.splice(range, text.into_bytes());
    }

    /// Applies one operation of a JSON Patch. Beyond RFC 6902, Kubernetes lets a missing member pass
    /// a test against null.
    pub fn apply(&mut self, operation: PatchOperation) -> Result<(), PatchError> {
        let path: Vec<_> = match operation {
            PatchOperation::Move(_) | PatchOperation::Copy(_) => Vec::new(),
            _ => operation.path().tokens().map(|token| token.decoded().into_owned()).collect(),
        };
        let path: Vec<_> = path.iter().map(String::as_str).collect();
        let is_map = |depth: &usize| self.get(&path[..*depth]).is_some_and(|text| text[0] == b'{');
        let keys = &path[..(0..path.len()).take_while(is_map).count()];

        // The operation sees only the value at these keys, inside the maps that lead to it.
        let value = self.get(keys).map(serde_json::from_slice).transpose()?;
        let enclose = |value: Option<Value>, key: &&str| {
            Some(Map::from_iter(value.map(|value| ((*key).to_owned(), value))).into())
        };
        let mut tree = keys.iter().rfold(value, enclose).unwrap_or_default();
        let passes = matches!(&operation, PatchOperation::Test(test)
            if test.value.is_null() && tree.pointer(test.path.as_str()).is_none());
        if !passes {
            json_patch::patch(&mut tree, &[operation])?;
            let value = keys.iter().try_fold(&tree, |value, key| value.get(key));
            self.set(keys, value.map(Value::to_string).as_deref());
        }
        Ok(())
    }

    fn range(&self, keys: &[&str]) -> Option<Range<usize>> {
        keys.iter().try_fold(0..self.0.len(), |map, key| self.field(map, key)?.value)
    }

    /// Returns `None` if there is no map in that range.
    fn field(&self, map: Range<usize>, wanted: &str) -> Option<Field> {
        let (mut start, mut found) = (map.start + 1, None);
        let searched = Cursor::new(&self.0[map.clone()]).members(|cursor, key| {
            let value = start + key.len() + 1;
            found = Some(match (*unquote(key).unwrap_or_default()).cmp(wanted) {
                Ordering::Less => {
                    start = value + cursor.value()?.len() + 1;
                    return Ok(());
                }
                Ordering::Equal => {
                    let end = value + cursor.value()?.len();
                    Field { whole: start..end, value: Some(value..end) }
                }
                Ordering::Greater => Field { whole: start..start, value: None },
            });
            Err(Malformed::new("the search has ended"))
        });
        found.or_else(|| {
            searched.ok().map(|()| Field { whole: map.end - 1..map.end - 1, value: None })
        })
    }
}

impl From<&Value> for JsonText {
    fn from(value: &Value) -> Self {
        Self(value.to_string().into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_operation_changes_the_text_as_it_would_the_tree() {
        let object =
            json!({"b": {}, "d": {"b": "{", "d/\"": [{"b": 1}], "f": null}, "f": {"d": 1}});
        let steps = ["", "/a", "/b", "/c", "/d", "/d~1\"", "/f", "/g", "/0", "/-"];
        let longer = |paths: Vec<String>| {
            paths.iter().flat_map(|path| steps.map(|step| format!("{path}{step}"))).collect()
        };
        for path in longer(longer(longer(vec![String::new()]))) {
            for op in ["add", "remove", "replace", "test", "copy"] {
                let operation = json!({"op": op, "path": path, "value": 1, "from": "/f"});
                let operation: PatchOperation = serde_json::from_value(operation).unwrap();
                let (mut tree, mut text) = (object.clone(), JsonText::from(&object));
                let expected = json_patch::patch(&mut tree, std::slice::from_ref(&operation));
                assert_eq!(
                    text.apply(operation).map_err(|error| error.to_string()),
                    expected.map_err(|error| error.to_string())
                );
                assert_eq!(text, JsonText::from(&tree), "{op} {path}");
            }
        }
    }
}
