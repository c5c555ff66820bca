//! Label selectors: as text, as JSON, and as a test on labels.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;

use crate::labels::{InvalidLabel, Labels, check_label_key, check_label_value};

/// Requirements that must all hold. Keys and values are validated, so the text form of a selector
/// means what the selector means, whatever a user put into it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(BTreeSet<(String, Test)>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Test {
    In(BTreeSet<String>),
    NotIn(BTreeSet<String>),
    Exists,
    DoesNotExist,
}

/// Why a value is not a label selector.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidSelector {
    /// The JSON has the wrong structure.
    #[error("not a label selector or a map of labels: {0}")]
    Structure(String),
    /// The requirement on this key has an unknown operator, or values that do not go with it.
    #[error(
        "the requirement on {0:?} must be In or NotIn with values, or Exists or DoesNotExist without"
    )]
    Operator(String),
    /// This part of the text form cannot be parsed.
    #[error("{0:?} is not a label requirement such as `tier=web`, `env in (a,b)` or `!canary`")]
    Requirement(String),
    /// A key or value is invalid.
    #[error(transparent)]
    Label(#[from] InvalidLabel),
}

impl Selector {
    /// Reads a Kubernetes LabelSelector, or a plain map of labels as a Service has it.
    pub fn from_json(json: &Value) -> Result<Self, InvalidSelector> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        struct Structured {
            match_labels: Option<BTreeMap<String, String>>,
            match_expressions: Option<Vec<Expression>>,
        }
        #[derive(Deserialize)]
        struct Expression {
            key: String,
            operator: String,
            values: Option<BTreeSet<String>>,
        }

        // Serde would read a list as the fields of a struct, in order.
        if json.is_array() {
            return Err(InvalidSelector::Structure("it is a list".to_owned()));
        }
        let Structured { match_labels, match_expressions } = match Option::deserialize(json) {
            Ok(match_labels) => Structured { match_labels, match_expressions: None },
            Err(_) => Structured::deserialize(json)
                .map_err(|error| InvalidSelector::Structure(error.to_string()))?,
        };
        let mut selector = Self::default();
        for (key, value) in match_labels.unwrap_or_default() {
            selector.require(&key, Test::In([value].into()))?;
        }
        for Expression { key, operator, values } in match_expressions.unwrap_or_default() {
            let test = match (operator.as_str(), values.filter(|values| !values.is_empty())) {
                ("In", Some(values)) => Test::In(values),
                ("NotIn", Some(values)) => Test::NotIn(values),
                ("Exists", None) => Test::Exists,
                ("DoesNotExist", None) => Test::DoesNotExist,
                _ => return Err(InvalidSelector::Operator(key)),
            };
            selector.require(&key, test)?;
        }
        Ok(selector)
    }

    /// Whether there is no requirement.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether every requirement holds.
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|(key, test)| match (test, labels.get(key)) {
            (Test::In(values), value) => value.is_some_and(|value| values.contains(value)),
            (Test::NotIn(values), value) => value.is_none_or(|value| !values.contains(value)),
            (Test::Exists, value) => value.is_some(),
            (Test::DoesNotExist, value) => value.is_none(),
        })
    }

    /// Each requirement as a selector of its own, with the label's key and the values that it admits.
    /// A requirement that does not list the admitted values has none.
    pub fn requirements(&self) -> impl Iterator<Item = (Self, &str, Vec<&str>)> {
        self.0.iter().map(|requirement @ (key, test)| {
            let values = match test {
                Test::In(values) => values.iter().map(String::as_str).collect(),
                _ => Vec::new(),
            };
            (Self([requirement.clone()].into()), key.as_str(), values)
        })
    }

    /// The labels that an object must have: each key, with its admitted values or `None` for any.
    pub fn required(&self) -> impl Iterator<Item = (&str, Option<&BTreeSet<String>>)> {
        self.0.iter().filter_map(|(key, test)| match test {
            Test::In(values) => Some((key.as_str(), Some(values))),
            Test::Exists => Some((key.as_str(), None)),
            Test::NotIn(_) | Test::DoesNotExist => None,
        })
    }

    /// The labels that an object must not have: each key, with those values or `None` for any.
    pub fn excluded(&self) -> impl Iterator<Item = (&str, Option<&BTreeSet<String>>)> {
        self.0.iter().filter_map(|(key, test)| match test {
            Test::NotIn(values) => Some((key.as_str(), Some(values))),
            Test::DoesNotExist => Some((key.as_str(), None)),
            Test::In(_) | Test::Exists => None,
        })
    }

    fn require(&mut self, key: &str, test: Test) -> Result<(), InvalidSelector> {
        check_label_key(key)?;
        if let Test::In(values) | Test::NotIn(values) = &test {
            values.iter().try_for_each(|value| check_label_value(value))?;
        }
        self.0.insert((key.to_owned(), test));
        Ok(())
    }
}

impl FromStr for Selector {
    type Err = InvalidSelector;

    fn from_str(text: &str) -> Result<Self, InvalidSelector> {
        let mut selector = Self::default();
        if text.trim().is_empty() {
            return Ok(selector);
        }
        let mut in_list = false;
        let between_requirements = |c| {
            in_list = c == '(' || (in_list && c != ')');
            c == ',' && !in_list
        };
        for requirement in text.split(between_requirements).map(str::trim) {
            let (key, test) = parse_requirement(requirement)
                .ok_or_else(|| InvalidSelector::Requirement(requirement.to_owned()))?;
            selector.require(key.trim(), test)?;
        }
        Ok(selector)
    }
}

fn parse_requirement(text: &str) -> Option<(&str, Test)> {
    let set = |list: &str| list.split(',').map(|value| value.trim().to_owned()).collect();
    if let Some((head, list)) = text.split_once('(') {
        let values = set(list.strip_suffix(')')?);
        match head.trim_end().rsplit_once(char::is_whitespace)? {
            (key, "in") => Some((key, Test::In(values))),
            (key, "notin") => Some((key, Test::NotIn(values))),
            _ => None,
        }
    } else if let Some((key, value)) = text.split_once("!=") {
        Some((key, Test::NotIn(set(value))))
    } else if let Some((key, value)) = text.split_once("==").or(text.split_once('=')) {
        Some((key, Test::In(set(value))))
    } else if let Some(key) = text.strip_prefix('!') {
        Some((key, Test::DoesNotExist))
    } else {
        Some((text, Test::Exists))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = |values: &BTreeSet<String>| values.iter().cloned().collect::<Vec<_>>().join(",");
        let requirements = self.0.iter().map(|(key, test)| match test {
            Test::In(values) if values.len() == 1 => format!("{key}={}", list(values)),
            Test::NotIn(values) if values.len() == 1 => format!("{key}!={}", list(values)),
            Test::In(values) => format!("{key} in ({})", list(values)),
            Test::NotIn(values) => format!("{key} notin ({})", list(values)),
            Test::Exists => key.clone(),
            Test::DoesNotExist => format!("!{key}"),
        });
        f.write_str(&requirements.collect::<Vec<_>>().join(","))
    }
}
