//! Copies JSON text, leaving out or replacing what the rules select.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use tributary_pointer::{EVERY, Pointer};

/// The same for every value, so that it gives away neither type nor length.
const REDACTED: &str = r#""REDACTED""#;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Action {
    Drop,
    Redact,
}

/// What to do at the end of `path`, which starts at the value being copied.
pub(crate) struct Rule<'a> {
    path: &'a [String],
    action: Action,
}

impl<'a> Rule<'a> {
    pub(crate) fn new(pointer: &'a Pointer, action: Action) -> Self {
        Self { path: pointer.segments(), action }
    }

    /// This rule as it applies to the member called `name`, if it does.
    fn descend(&self, name: &str) -> Option<Self> {
        let (first, path) = self.path.split_first()?;
        (first == EVERY || first == name).then_some(Self { path, action: self.action })
    }
}

/// Appends `json` to `out` with `rules` applied. All of them see the original, so their order does
/// not matter and dropping an element does not renumber the rest.
pub(crate) fn copy(json: &str, rules: &[Rule], out: &mut String) -> serde_json::Result<()> {
    let (open, close) = match json.bytes().next() {
        Some(b'{') if !rules.is_empty() => ('{', '}'),
        Some(b'[') if !rules.is_empty() => ('[', ']'),
        _ => {
            out.push_str(json);
            return Ok(());
        }
    };

    out.push(open);
    let start = out.len();
    let Members(members) = serde_json::from_str(json)?;
    for (index, (key, value)) in members.into_iter().enumerate() {
        let name: String = match key {
            Some(key) => serde_json::from_str(key.get())?,
            None => index.to_string(),
        };
        let rules: Vec<Rule> = rules.iter().filter_map(|rule| rule.descend(&name)).collect();
        let ends_in =
            |action| rules.iter().any(|rule| rule.path.is_empty() && rule.action == action);
        if ends_in(Action::Drop) {
            continue;
        }
        if out.len() > start {
            out.push(',');
        }
        if let Some(key) = key {
            out.extend([key.get(), ":"]);
        }
        if ends_in(Action::Redact) {
            out.push_str(REDACTED);
        } else {
            copy(value.get(), &rules, out)?;
        }
    }
    out.push(close);
    Ok(())
}

/// An object's keys and values, or an array's elements with no keys, as written and in order.
struct Members<'a>(Vec<(Option<&'a RawValue>, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry()? {
            self.0.push((Some(key), value));
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut seq: A) -> Result<Self, A::Error> {
        while let Some(value) = seq.next_element()? {
            self.0.push((None, value));
        }
        Ok(self)
    }
}
