//! Any other kind, merged as the configuration says.

use std::cmp::Ordering;

use serde::Deserialize;
use serde_json::{Value, json};
use tributary_pointer::{EVERY, Pointer};
use tributary_sdk::ConditionStatus::{self, False, True};
use tributary_sdk::Result;

use super::custom_condition::Statements;
use super::scalar;
use crate::copy::MemberCopy;
use crate::counters::set_nonzero;
use crate::fleet::Fleet;
use crate::summary::Summary;

pub(crate) struct Custom<'a> {
    pub(crate) sum: &'a [Field],
    pub(crate) min: &'a [Field],
    pub(crate) max: &'a [Field],
    /// True when they are so on every copy.
    pub(crate) conditions: &'a [String],
    /// True when they are so on any copy.
    pub(crate) any_conditions: &'a [String],
}

/// One place in a status, given by its name or by a pointer that starts with `/status/`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Field(Pointer);

#[derive(Clone, Copy)]
enum Fold {
    Sum,
    /// Takes a value that compares so with the one that it has.
    Extreme(Ordering),
}

impl Custom<'_> {
    pub(crate) fn check(&self, kind: &str, is_built_in: bool) -> Result<()> {
        const KEYS: &str = "`sum`, `min`, `max`, `conditions` or `anyConditions`";
        let fields: Vec<_> = self.folds().map(|(field, _)| field).collect();
        let types: Vec<_> = self.conditions.iter().chain(self.any_conditions).collect();
        match (is_built_in, fields.is_empty() && types.is_empty()) {
            (true, false) => Err(format!("{kind} has a merge of its own, and takes no {KEYS}"))?,
            (false, true) => Err(format!("{kind} has no merge of its own: set {KEYS}"))?,
            _ => {}
        }
        for (at, field) in fields.iter().enumerate() {
            if let Some(other) = fields[..at].iter().find(|other| other.overlaps(field)) {
                return Err(format!("{} and {} overlap", other.0, field.0).into());
            }
        }
        for (at, type_) in types.iter().enumerate() {
            if type_.is_empty() || types[..at].contains(type_) {
                return Err(format!("the condition type {type_:?} is empty or repeated").into());
            }
        }
        Ok(())
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = String> {
        let conditions = self.conditions.iter().chain(self.any_conditions).next();
        let fields = self.folds().map(|(field, _)| field.0.to_string());
        fields.chain(conditions.map(|_| "/status/conditions".into()))
    }

    pub(crate) fn summarize(&self, copies: &[MemberCopy]) -> Summary {
        let mut summary = Summary::default();
        if self.folds().next().is_some() {
            for copy in copies {
                let values = self.folds().map(|(field, _)| field.of(copy)).collect();
                summary.values.push(copy.cluster, values);
            }
        }
        for (type_, decisive) in self.condition_types() {
            summary.conditions.push(Statements::of(copies, type_, decisive));
        }
        summary
    }

    pub(crate) fn status(&self, fleet: &Fleet) -> Result<Value> {
        let mut status = json!({});
        for (index, (field, fold)) in self.folds().enumerate() {
            let values = (fleet.copies.values.iter())
                .map(|(cluster, values)| (cluster, values.get(index).unwrap_or(&Value::Null)));
            if let Some(value) = field.fold(fold, values)? {
                *field.path().iter().fold(&mut status, |parent, key| &mut parent[key]) = value;
            }
        }
        set_nonzero(&mut status, "observedGeneration", fleet.observed_generation());
        let conditions: Vec<_> = (self.condition_types().zip(&fleet.copies.conditions))
            .map(|((type_, decisive), said)| said.condition(&fleet.gaps, type_, decisive))
            .collect();
        if !conditions.is_empty() {
            status["conditions"] = json!(conditions);
        }
        Ok(status)
    }

    /// Each type, with the status that one copy is enough to give it.
    fn condition_types(&self) -> impl Iterator<Item = (&str, ConditionStatus)> {
        let all = self.conditions.iter().map(|type_| (type_.as_str(), False));
        all.chain(self.any_conditions.iter().map(|type_| (type_.as_str(), True)))
    }

    fn folds(&self) -> impl Iterator<Item = (&Field, Fold)> {
        let (least, most) = (Fold::Extreme(Ordering::Less), Fold::Extreme(Ordering::Greater));
        [(self.sum, Fold::Sum), (self.min, least), (self.max, most)]
            .into_iter()
            .flat_map(|(fields, fold)| fields.iter().map(move |field| (field, fold)))
    }
}

impl Field {
    /// The keys below `status`.
    fn path(&self) -> &[String] {
        &self.0.segments()[1..]
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.path().iter().zip(other.path()).all(|(a, b)| a == b)
    }

    /// Whether, going by its name, it counts what works.
    fn is_live(&self) -> bool {
        let name = self.path().concat().to_ascii_lowercase();
        ["ready", "available", "healthy"].iter().any(|word| {
            let negations = ["un", "not", "non"];
            name.split_once(word)
                .is_some_and(|(before, _)| !negations.iter().any(|not| before.ends_with(not)))
        })
    }

    /// Null if the copy lacks the field.
    fn of(&self, copy: &MemberCopy) -> Value {
        let value = self.path().iter().fold(copy.status(), |parent, key| &parent[key]);
        let discounted = scalar::nothing(value).filter(|_| copy.is_stale && self.is_live());
        discounted.unwrap_or_else(|| value.clone())
    }

    /// Takes each copy's cluster and value. `None` if no copy has the field.
    fn fold<'a>(
        &self,
        fold: Fold,
        values: impl Iterator<Item = (&'a str, &'a Value)>,
    ) -> Result<Option<Value>> {
        let mut merged: Option<Value> = None;
        let mut is_omitted = false;
        for (cluster, value) in values {
            if value.is_null() {
                is_omitted = true;
                continue;
            }
            let next = match fold {
                Fold::Sum => scalar::add(&merged.unwrap_or(0.into()), value),
                Fold::Extreme(wanted) => {
                    let held = merged.unwrap_or_else(|| value.clone());
                    scalar::order(value, &held)
                        .map(|order| if order == wanted { value.clone() } else { held })
                }
            };
            let blame = |cause| format!("{} in cluster {cluster}: {cause}", self.0);
            merged = Some(next.map_err(blame)?);
        }
        // Controllers omit a count of zero, which must not let the others set the minimum.
        let is_least = matches!(fold, Fold::Extreme(Ordering::Less));
        if is_least && is_omitted && self.is_live() {
            return Ok(merged.map(|least| scalar::nothing(&least).unwrap_or(least)));
        }
        Ok(merged)
    }
}

impl TryFrom<String> for Field {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let pointer = if text.starts_with('/') {
            Pointer::try_from(text.clone())?
        } else {
            Pointer::new(["status", &text])
        };
        match pointer.segments().iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
            ["status", "observedGeneration" | "conditions", ..] => {
                Err(format!("{text:?} is not merged as a value"))
            }
            ["status", path @ ..]
                if !path.is_empty()
                    && !path.iter().any(|key| ["", EVERY].contains(key))
                    && (text.starts_with('/') || !text.contains(['.', '/'])) =>
            {
                Ok(Self(pointer))
            }
            _ => Err(format!(
                "{text:?} must name one status field, as `replicas` or `/status/usage/cpu` does"
            )),
        }
    }
}
