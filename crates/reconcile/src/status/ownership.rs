//! Which parts of a parent an Aggregation owns.

use serde_json::Value;
use tributary_api::{self as api, FieldMapping, OwnedField};
use tributary_client::check_label_key;
use tributary_json::Pointer;

use super::conditions::type_of;
use super::json::Path;
use crate::failure::{At, Invalid, at_most};

/// The path of the list of conditions, which other controllers write to as well.
pub(crate) const CONDITIONS: [&str; 2] = ["status", "conditions"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ownership {
    pub(crate) fields: Vec<Field>,
    /// The types of the owned conditions.
    pub(crate) conditions: Vec<String>,
}

/// A part of the plugin's result, and where on the parent it goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub(crate) from: Path,
    pub(crate) to: Path,
}

impl Ownership {
    pub(crate) fn new(spec: &api::Owned) -> Result<Self, Invalid> {
        if spec.fields.is_empty() && spec.conditions.is_empty() {
            let cause = "it must own something: give `fields`, `conditions` or both";
            return Err(Invalid::new("spec.status", cause));
        }
        at_most(128, &spec.fields, "spec.status.fields")?;
        at_most(64, &spec.conditions, "spec.status.conditions")?;
        let mut ownership = Self { fields: Vec::new(), conditions: Vec::new() };
        for (at, name) in spec.conditions.iter().enumerate() {
            if name.is_empty() || ownership.conditions.contains(name) {
                let path = format!("spec.status.conditions[{at}]");
                return Err(Invalid::new(path, format!("{name:?} is empty or listed twice")));
            }
            ownership.conditions.push(name.clone());
        }
        for (at, field) in spec.fields.iter().enumerate() {
            let path = format!("spec.status.fields[{at}]");
            let field = Field::new(field, &path)?;
            if field.to.0.len() == 1 && spec.fields.len() + spec.conditions.len() > 1 {
                let cause = "\"*\" owns the whole status, conditions included, so it stands alone";
                return Err(Invalid::new(path, cause));
            }
            if let Some(other) = ownership.overlap_with(&field.to) {
                return Err(Invalid::new(path, format!("{} overlaps {other}", field.to)));
            }
            ownership.fields.push(field);
        }
        Ok(ownership)
    }

    /// Returns the name of a field or condition that both own.
    pub(crate) fn overlap(&self, other: &Self) -> Option<String> {
        let shared = self.conditions.iter().find(|name| other.conditions.contains(name));
        let shared = shared.map(|name| format!("condition {name}"));
        shared
            .or_else(|| other.fields.iter().find_map(|field| self.overlap_with(&field.to)))
            .or_else(|| {
                let over_theirs =
                    self.fields.iter().find(|field| other.overlap_with(&field.to).is_some());
                over_theirs.map(|field| field.to.to_string())
            })
    }

    /// Returns the path of each owned field, and then of each owned condition under its type.
    pub(crate) fn paths(&self) -> impl Iterator<Item = Path> {
        let conditions = self.conditions.iter().map(|name| Path::new(CONDITIONS).child(name));
        self.fields.iter().map(|field| field.to.clone()).chain(conditions)
    }

    /// Whether any owned value is in the status, and not in an annotation.
    pub(crate) fn reaches_status(&self) -> bool {
        !self.conditions.is_empty() || self.fields.iter().any(|field| !field.is_annotation())
    }

    /// Whether this entry of `status.conditions` is owned.
    pub(crate) fn owns_condition(&self, entry: &Value) -> bool {
        self.conditions.iter().any(|name| type_of(entry) == Some(name))
    }

    /// Gives up the fields that hold no condition.
    pub(crate) fn retain_conditions(&mut self) {
        self.fields.retain(|field| field.conditions_within().is_some());
    }

    /// Whether an owned field contains the whole of `status.conditions`.
    pub(crate) fn owns_all_conditions(&self) -> bool {
        self.fields.iter().any(|field| field.conditions_within().is_some())
    }

    /// Returns the name of an owned field or condition that overlaps the value at this path.
    pub(crate) fn overlap_with(&self, path: &Path) -> Option<String> {
        let field = self.fields.iter().find(|field| field.to.overlaps(path));
        let condition = self.conditions.first().filter(|_| path.overlaps(&Path::new(CONDITIONS)));
        field
            .map(|field| field.to.to_string())
            .or(condition.map(|name| format!("condition {name}")))
    }
}

impl Field {
    fn new(spec: &OwnedField, path: &str) -> Result<Self, Invalid> {
        match spec {
            OwnedField::Named(name) if name == "*" => {
                Ok(Self { from: Path::default(), to: Path::new(["status"]) })
            }
            OwnedField::Named(name) if name.is_empty() || name.contains('/') => Err(Invalid::new(
                path,
                format!(
                    "{name:?} is not the name of a top-level status field; for a pointer, write \
                     {{from: ..., to: ...}}"
                ),
            )),
            OwnedField::Named(name) => {
                Ok(Self { from: Path::new([name]), to: Path::new(["status", name]) })
            }
            OwnedField::Mapped(FieldMapping { from, to }) => Ok(Self {
                from: parse(&from.0, &format!("{path}.from"))?,
                to: parse_destination(&to.0, &format!("{path}.to"))?,
            }),
        }
    }

    pub(crate) fn is_annotation(&self) -> bool {
        self.to.0.first().is_some_and(|first| first == "metadata")
    }

    /// Returns the path of `status.conditions` within this field's value, if the field contains it.
    pub(crate) fn conditions_within(&self) -> Option<Path> {
        Path::new(CONDITIONS).0.strip_prefix(self.to.0.as_slice()).map(Path::new)
    }
}

fn parse(text: &str, spec_path: &str) -> Result<Path, Invalid> {
    let pointer: Pointer = text.parse().at(spec_path)?;
    let wildcard = || Invalid::new(spec_path, format!("{text:?} must name one place, with no `*`"));
    pointer.keys().map(Path::new).ok_or_else(wildcard)
}

fn parse_destination(text: &str, spec_path: &str) -> Result<Path, Invalid> {
    let path = parse(text, spec_path)?;
    let keys: Vec<_> = path.0.iter().map(String::as_str).collect();
    match keys.as_slice() {
        ["status", "conditions", _, ..] => {
            let cause = "an entry of status.conditions is owned through `conditions`";
            return Err(Invalid::new(spec_path, cause));
        }
        ["status", below @ ..] if !below.is_empty() && !below.contains(&"") => {}
        ["metadata", "annotations", key] => check_label_key(key).at(spec_path)?,
        _ => {
            let cause = format!(
                "{path} is neither below /status nor one annotation, such as \
                 /metadata/annotations/example.com~1health"
            );
            return Err(Invalid::new(spec_path, cause));
        }
    }
    Ok(path)
}
