//! The built-in `template` plugin: a parent's children, from objects with `${CEL}` in their values.
//!
//! The language is that of the `cel` plugin. A `pattern` is a JSON value with expressions in it. An
//! `entry` of the config has the pattern of a child, and decides whether each of its children is
//! wanted or held. `secrets` says when the reasons for that may not quote values. A deleted parent
//! waits until its final children are among the `existing` ones. `status` fills in its status.

mod entry;
mod existing;
mod pattern;
mod secrets;
mod status;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};
use tributary_plugin_cel::embedded::{Compiler, Expression, Expressions, Text};
use tributary_sdk::{Needs, Reconcile, ReconcileInput, ReconcileOutput, Result, Subject, log};

use crate::entry::{Call, Entry, EntryConfig};
use crate::pattern::Pattern;

tributary_sdk::export_reconcile!(Config);

#[derive(Deserialize)]
struct Config {
    #[serde(default)]
    variables: BTreeMap<String, Text>,
    children: Vec<EntryConfig>,
    status: Option<Map<String, Value>>,
    #[serde(default)]
    finalize: Finalize,
}

#[derive(Default, Deserialize)]
struct Finalize {
    #[serde(default)]
    children: Vec<EntryConfig>,
    done: Option<Text>,
}

/// A compiled config.
struct Template<'a> {
    expressions: Expressions,
    children: Vec<Entry<'a>>,
    status: Option<Pattern<'a>>,
    final_children: Vec<Entry<'a>>,
    done: Option<Expression>,
}

impl Reconcile for Config {
    fn check(&self, subject: &Subject) -> Result<Needs> {
        if self.children.is_empty() && self.finalize.children.is_empty() {
            return Err("children: the list is empty, which would delete every child".into());
        }
        if !self.finalize.children.is_empty() && self.finalize.done.is_none() {
            log::warn(
                "finalize: without `done`, a parent goes before these children have done anything",
            );
        }
        Ok(self.compile()?.expressions.check(subject)?)
    }

    fn reconcile(&self, input: &ReconcileInput) -> Result<ReconcileOutput> {
        let template = self.compile()?;
        let Template { expressions, children, final_children, .. } = &template;
        let hides_values = children.iter().chain(final_children).any(Entry::fills_secret)
            || secrets::are_read(input, expressions)?;
        let evaluator = expressions.start(input, hides_values)?;
        let call = Call { input, expressions, evaluator: &evaluator, hides_values };

        let output =
            if input.finalizing() { template.finalize(&call)? } else { template.sync(&call)? };
        match &template.status {
            Some(status) => output.status(&status::fill(status, &evaluator.scope([]))),
            None => Ok(output),
        }
    }
}

impl Config {
    fn compile(&self) -> Result<Template<'_>, String> {
        let mut compiler = Compiler::new(&self.variables)?;
        // These come first, because they are in no loop.
        let status = match &self.status {
            Some(status) => Some(Pattern::of_map(status, "status", &mut compiler)?),
            None => None,
        };
        let done = match &self.finalize.done {
            Some(done) => Some(compiler.condition("finalize.done", done.as_str())?),
            None => None,
        };
        let children = Entry::compile_all(&self.children, "children", &mut compiler)?;
        let final_children =
            Entry::compile_all(&self.finalize.children, "finalize.children", &mut compiler)?;
        Ok(Template { expressions: compiler.finish(), children, status, final_children, done })
    }
}

impl Template<'_> {
    /// The output for a parent that is not being deleted.
    fn sync(&self, call: &Call) -> Result<ReconcileOutput> {
        // A `check` is not told the kinds, and the host sees only those of wanted and held children.
        for entry in self.children.iter().chain(&self.final_children) {
            entry.group(call.input)?;
        }
        let mut children = Vec::new();
        for entry in &self.children {
            children.extend(entry.decide(call)?.into_iter().map(|decision| decision.child));
        }
        Ok(ReconcileOutput::children(children))
    }

    /// The output for a parent that is being deleted.
    fn finalize(&self, call: &Call) -> Result<ReconcileOutput> {
        let (mut children, mut pending) = (Vec::new(), None);
        for entry in &self.final_children {
            let decisions = entry.decide(call)?;
            pending = pending.or(entry.pending(call, &decisions)?);
            children.extend(decisions.into_iter().map(|decision| decision.child));
        }
        let done = self.done.map_or(Ok(true), |done| match call.doubt_about(done) {
            Some(doubt) => Err(doubt),
            None => call.evaluator.scope([]).truth(done),
        });
        // A test of all the final children is also true while there is none.
        let done = done.and_then(|done| pending.map_or(Ok(done), Err));
        let reason = match &done {
            Ok(_) => "the parent is being deleted".into(),
            Err(cause) => format!("the parent is being deleted; {cause}"),
        };
        // The host refuses a hold on an undeclared kind, which has no children to keep anyway.
        let declared = self.children.iter().filter(|entry| entry.group(call.input).is_ok());
        children.extend(declared.map(|entry| entry.hold_kind(&reason)));
        Ok(ReconcileOutput::children(children).finalized(done == Ok(true)))
    }
}

#[cfg(test)]
mod tests;
