//! The values of the owned fields and conditions, as a parent holds them or as a result wants them.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};

use super::conditions::{self, InvalidCondition};
use super::json::{differences, same_or_both_absent};
use super::ownership::Ownership;
use crate::failure::Failure;

/// Why an aggregator's result cannot be written.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ResultError {
    #[error("the result is not a JSON object: {0}")]
    NotJson(serde_json::Error),
    #[error("the result is not a JSON object")]
    NotAnObject,
    #[error("the result's `conditions` is not a list")]
    ConditionsNotAList,
    #[error(transparent)]
    Condition(#[from] InvalidCondition),
}

/// The value of each owned field and condition, in the order of the spec; `None` where absent.
#[derive(Clone, Debug, Default)]
pub struct OwnedValues {
    pub(crate) fields: Vec<Option<Value>>,
    pub(crate) conditions: Vec<Option<Value>>,
}

// Absent and null must not hash alike, as they would through `Option`.
impl Serialize for OwnedValues {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.values().map(Option::as_slice))
    }
}

impl OwnedValues {
    /// Takes the owned parts out of a plugin's result. The rest of it is ignored.
    pub(crate) fn from_result(ownership: &Ownership, result: &Value) -> Result<Self, ResultError> {
        if !result.is_object() {
            return Err(ResultError::NotAnObject);
        }
        let fields = ownership.fields.iter().map(|field| match field.from.get(result) {
            Some(Value::Null) if field.is_annotation() => None,
            Some(value) if field.is_annotation() && !value.is_string() => {
                Some(value.to_string().into())
            }
            value => value.cloned(),
        });
        let mut listed = match &result["conditions"] {
            Value::Array(listed) => listed.clone(),
            Value::Null => Vec::new(),
            _ if ownership.conditions.is_empty() => Vec::new(),
            _ => return Err(ResultError::ConditionsNotAList),
        };
        if !ownership.conditions.is_empty() {
            // A condition with no type is kept so that it is refused, since it may be a misspelt
            // owned one.
            listed.retain(|entry| {
                ownership.owns_condition(entry) || conditions::type_of(entry).is_none()
            });
            conditions::normalize(&mut listed)?;
        }
        let mut owned = Self::new(ownership, fields.collect(), &listed);
        if let Some(list) = owned.whole_list(ownership) {
            conditions::normalize(list)?;
        }
        Ok(owned)
    }

    pub(crate) fn new(ownership: &Ownership, fields: Vec<Option<Value>>, listed: &[Value]) -> Self {
        let find = |name: &String| conditions::find(listed, name).cloned();
        Self { fields, conditions: ownership.conditions.iter().map(find).collect() }
    }

    /// Returns these values with every condition `Unknown`, or `None` if there is no condition.
    pub(crate) fn unknown(
        &self,
        ownership: &Ownership,
        why: &Failure,
        add_absent: bool,
    ) -> Option<Self> {
        let mut owned = self.clone();
        if add_absent {
            for (condition, name) in owned.conditions.iter_mut().zip(&ownership.conditions) {
                condition.get_or_insert_with(|| json!({"type": name}));
            }
        }
        let mut all = owned.all_conditions(ownership);
        all.retain(|condition| condition.is_object());
        for condition in &mut all {
            condition["status"] = "Unknown".into();
            condition["reason"] = why.reason.to_string().into();
            condition["message"] = conditions::truncate(&why.message).into();
            conditions::unstamp(condition);
        }
        (!all.is_empty()).then_some(owned)
    }

    /// The owned conditions, whether they are owned by type or as part of a field.
    pub(crate) fn all_conditions(&mut self, ownership: &Ownership) -> Vec<&mut Value> {
        if ownership.conditions.is_empty() {
            self.whole_list(ownership).into_iter().flatten().collect()
        } else {
            self.conditions.iter_mut().flatten().collect()
        }
    }

    /// [`all_conditions`](Self::all_conditions), to read them.
    pub(crate) fn conditions(
        &self,
        ownership: &Ownership,
    ) -> impl Iterator<Item = &Value> + use<'_> {
        let whole_list =
            ownership.fields.iter().zip(&self.fields).find_map(|(field, value)| {
                field.conditions_within()?.get(value.as_ref()?)?.as_array()
            });
        self.conditions.iter().flatten().chain(whole_list.into_iter().flatten())
    }

    /// The types of the conditions that are `True`.
    pub(crate) fn true_conditions(&self, ownership: &Ownership) -> BTreeSet<String> {
        let holding = self.conditions(ownership).filter(|condition| condition["status"] == "True");
        holding.filter_map(conditions::type_of).map(str::to_owned).collect()
    }

    /// Returns `status.conditions`, if an owned field contains the whole list.
    fn whole_list(&mut self, ownership: &Ownership) -> Option<&mut Vec<Value>> {
        ownership.fields.iter().zip(&mut self.fields).find_map(|(field, value)| {
            field.conditions_within()?.get_mut(value.as_mut()?)?.as_array_mut()
        })
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &Option<Value>> {
        self.fields.iter().chain(&self.conditions)
    }

    pub(crate) fn same(&self, other: &Self) -> bool {
        self.values().zip(other.values()).all(|(a, b)| same_or_both_absent(a.as_ref(), b.as_ref()))
    }

    /// Describes how the values that a server `kept` differ from these, ignoring
    /// `lastTransitionTime` and `observedGeneration`.
    pub(crate) fn differences(mut self, mut kept: Self, ownership: &Ownership) -> Vec<String> {
        for side in [&mut self, &mut kept] {
            side.all_conditions(ownership).into_iter().for_each(conditions::unstamp);
        }
        let mut found = Vec::new();
        for ((at, sent), kept) in ownership.paths().zip(self.values()).zip(kept.values()) {
            let [sent, kept] = [sent, kept].map(|value| value.as_ref().unwrap_or(&Value::Null));
            differences(&at, sent, kept, &mut found);
        }
        found
    }
}
