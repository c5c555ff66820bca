//! One entry of `children`, and whether each child that it stands for is wanted, held or neither.
//!
//! A child that is neither is deleted. So that is decided only on firm grounds: never on an error,
//! on a `when` that is false because of another child, or on a source that is not current.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};
use tributary_plugin_cel::embedded::{
    Compiler, Element, Evaluator, Expression, Expressions, List, Scope, Text,
};
use tributary_sdk::{Child, Freshness, Group, ReconcileInput, Result};

use crate::existing::{self, Key};
use crate::pattern::Pattern;
use crate::secrets;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct EntryConfig {
    object: Map<String, Value>,
    #[serde(default)]
    for_each: BTreeMap<String, Text>,
    when: Option<Text>,
}

pub(crate) struct Entry<'a> {
    config: &'a EntryConfig,
    /// Such as `children[0]`.
    place: String,
    api_version: &'a str,
    kind: &'a str,
    /// In the order of the names in `forEach`.
    lists: Vec<List>,
    /// The operands of the outermost `&&`s in `when`.
    when: Vec<Expression>,
    object: Pattern<'a>,
}

/// A wanted or held child.
pub(crate) struct Decision {
    pub(crate) child: Child,
    /// `None` if it is held by an error, or by a source that is not current.
    key: Option<Key>,
}

/// Why a child is held.
enum Hold {
    /// `when` is false because of other children.
    Waiting,
    /// An expression has failed, or has read a source that is not current.
    Undecided(String),
}

/// What the entries of one call share.
pub(crate) struct Call<'a> {
    pub(crate) input: &'a ReconcileInput,
    pub(crate) expressions: &'a Expressions,
    pub(crate) evaluator: &'a Evaluator<'a>,
    pub(crate) hides_values: bool,
}

impl Call<'_> {
    /// Why the expression's value may be out of date, if it may. An absent source is certain to
    /// have no objects, so it is no cause for doubt.
    pub(crate) fn doubt_about(&self, expression: Expression) -> Option<String> {
        let group = self.input.source_groups().iter().find(|group| {
            matches!(group.freshness, Freshness::Stale | Freshness::Unknown)
                && self.expressions.reads_source(expression, &group.source)
        })?;
        let place = self.expressions.place(expression);
        Some(format!(
            "{place}: source {} is not current in cluster {}",
            group.source, group.cluster
        ))
    }
}

impl<'a> Entry<'a> {
    pub(crate) fn compile_all(
        configs: &'a [EntryConfig],
        place: &str,
        compiler: &mut Compiler<'a>,
    ) -> Result<Vec<Self>, String> {
        let compile = |(at, config)| Self::compile(config, format!("{place}[{at}]"), compiler);
        configs.iter().enumerate().map(compile).collect()
    }

    fn compile(
        config: &'a EntryConfig,
        place: String,
        compiler: &mut Compiler<'a>,
    ) -> Result<Self, String> {
        let literal = |field: &str| {
            let text = config.object.get(field).and_then(Value::as_str);
            text.filter(|text| !text.is_empty() && !text.contains("${")).ok_or_else(|| {
                format!("{place}.object.{field}: it must be given, as text without an expression")
            })
        };
        let (api_version, kind) = (literal("apiVersion")?, literal("kind")?);
        let has_name = |metadata: &Value| metadata.is_string() || metadata["name"].is_string();
        if !config.object.get("metadata").is_some_and(has_name) {
            return Err(format!("{place}.object.metadata.name: a child needs a name"));
        }

        let lists = compiler.enter_loops(&format!("{place}.forEach"), &config.for_each)?;
        let when = match &config.when {
            Some(when) => compiler.operands(&format!("{place}.when"), when.as_str())?,
            None => Vec::new(),
        };
        let object = Pattern::of_map(&config.object, &format!("{place}.object"), compiler)
            .map_err(|error| match kind {
                secrets::KIND => secrets::unquoted(&error),
                // A shell script's variable looks like an expression.
                _ if error.contains("unknown name") => {
                    format!("{error}; or write `$${{` for the text `${{`")
                }
                _ => error,
            })?;
        Ok(Self { config, place, api_version, kind, lists, when, object })
    }

    /// Whether an expression's value goes into a Secret's data.
    pub(crate) fn fills_secret(&self) -> bool {
        self.kind == secrets::KIND && self.object.computes_beside("metadata")
    }

    /// The existing children of the entry's kind. It fails if the Controller lacks that kind.
    pub(crate) fn group<'i>(&self, input: &'i ReconcileInput) -> Result<&'i Group, String> {
        let Self { place, api_version, kind, .. } = self;
        let has_kind = |group: &&Group| {
            let label = |key: &str| group.cluster_labels.get(key).map(String::as_str);
            label("apiVersion") == Some(api_version) && label("kind") == Some(kind)
        };
        input.child_groups().iter().find(has_kind).ok_or_else(|| {
            format!("{place}.object: {api_version} {kind} is not among the Controller's children")
        })
    }

    /// Says so if one of the entry's decisions is for a child that does not exist, or is in doubt.
    pub(crate) fn pending(&self, call: &Call, decisions: &[Decision]) -> Result<Option<String>> {
        let existing = self.group(call.input).map_or(Ok(Vec::new()), existing::keys)?;
        let problem = decisions.iter().find_map(|decision| match &decision.key {
            Some(key) if existing.iter().any(|other| key.matches(other)) => None,
            Some(_) => Some("a child does not exist yet"),
            None => Some("a child is held"),
        });
        Ok(problem.map(|problem| format!("{}: {problem}", self.place)))
    }

    /// The entry's wanted and held children.
    pub(crate) fn decide(&self, call: &Call) -> Result<Vec<Decision>> {
        let hold_kind = |reason: String| Decision { child: self.hold_kind(&reason), key: None };
        let scope = call.evaluator.scope([]);
        let lists: Vec<_> = match self.lists.iter().map(|&list| scope.elements(list)).collect() {
            Ok(lists) => lists,
            Err(cause) => return Ok(vec![hold_kind(cause)]),
        };
        let mut children = Vec::new();
        for elements in combinations(&lists) {
            children.extend(self.decide_one(call, &elements)?);
        }
        // An element may be missing from a list that is out of date.
        let doubt = self.lists.iter().find_map(|list| call.doubt_about(list.expression()));
        children.extend(doubt.map(hold_kind));
        Ok(children)
    }

    pub(crate) fn hold_kind(&self, reason: &str) -> Child {
        Child::hold_kind(self.api_version, self.kind, reason)
    }

    fn decide_one(&self, call: &Call, elements: &[(usize, &Element)]) -> Result<Option<Decision>> {
        let scope = call.evaluator.scope(elements.iter().map(|(_, element)| *element));
        let object = match self.is_wanted(call, &scope) {
            Ok(false) => return Ok(None),
            Ok(true) => self.fill(&scope).map_err(Hold::Undecided),
            Err(hold) => Err(hold),
        };
        let which = self.describe(call, elements);
        Ok(Some(match object {
            Ok(object) => Decision {
                child: Child::want(&object)?.because(self.place.clone() + &which),
                key: Key::deserialize(&object["metadata"]).ok(),
            },
            Err(Hold::Waiting) => self.hold(&scope, &(self.waiting() + &which)),
            Err(Hold::Undecided(cause)) => {
                Decision { key: None, ..self.hold(&scope, &(cause + &which)) }
            }
        }))
    }

    fn fill(&self, scope: &Scope) -> Result<Value, String> {
        let object =
            self.object.fill(scope)?.filter(|object| object["metadata"]["name"].is_string());
        object.ok_or_else(|| format!("{}.object.metadata.name: it is not a string", self.place))
    }

    fn is_wanted(&self, call: &Call, scope: &Scope) -> Result<bool, Hold> {
        let (mut wait, mut failure) = (None, None);
        for &operand in &self.when {
            match scope.truth(operand) {
                Ok(true) => {}
                Ok(false) if call.expressions.reads_children(operand) => wait = Some(Hold::Waiting),
                Ok(false) => match call.doubt_about(operand) {
                    Some(doubt) => wait = Some(Hold::Undecided(doubt)),
                    None => return Ok(false),
                },
                Err(cause) => failure = failure.or(Some(Hold::Undecided(cause))),
            }
        }
        // As in `&&`, a false operand makes up for the failure of another, which it often guards.
        wait.or(failure).map_or(Ok(true), Err)
    }

    fn waiting(&self) -> String {
        let words: Vec<_> =
            self.config.when.iter().flat_map(|when| when.as_str().split_whitespace()).collect();
        format!("{}.when: waiting for `{:.200}`", self.place, words.join(" "))
    }

    /// Holds the child by its name and namespace if both can be computed, or else its whole kind.
    fn hold(&self, scope: &Scope, reason: &str) -> Decision {
        let (Self { api_version, kind, .. }, key) = (self, self.key(scope));
        let child = match &key {
            Some(Key { namespace: Some(namespace), name }) => {
                Child::hold_in(api_version, kind, namespace, name, reason)
            }
            Some(Key { namespace: None, name }) => Child::hold(api_version, kind, name, reason),
            None => self.hold_kind(reason),
        };
        Decision { child, key }
    }

    fn key(&self, scope: &Scope) -> Option<Key> {
        match ["namespace", "name"].map(|key| self.object.fill_at(&["metadata", key], scope)) {
            [Ok(Some(Value::String(namespace))), Ok(Some(Value::String(name)))] => {
                Some(Key { namespace: Some(namespace), name })
            }
            [Ok(None), Ok(Some(Value::String(name)))] => Some(Key { namespace: None, name }),
            _ => None,
        }
    }

    /// Such as ` (site = east, port = element 2)`, or nothing without `forEach`.
    fn describe(&self, call: &Call, elements: &[(usize, &Element)]) -> String {
        let describe = |(name, (at, element)): (&String, &(usize, &Element))| match element
            .text()
            .filter(|_| !call.hides_values)
        {
            Some(text) => format!("{name} = {:.64}", text.escape_debug().to_string()),
            None => format!("{name} = element {at}"),
        };
        let described: Vec<_> = self.config.for_each.keys().zip(elements).map(describe).collect();
        if described.is_empty() { String::new() } else { format!(" ({})", described.join(", ")) }
    }
}

/// Each way to take one element, with its index, from every list.
fn combinations(lists: &[Vec<Element>]) -> Vec<Vec<(usize, &Element)>> {
    lists.iter().fold(vec![Vec::new()], |starts, list| {
        let extended = starts.iter().flat_map(|start| {
            list.iter().enumerate().map(move |element| [&start[..], &[element]].concat())
        });
        extended.collect()
    })
}
