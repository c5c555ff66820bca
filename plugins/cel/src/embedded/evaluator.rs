//! Evaluates compiled expressions on the input of one call.

use std::collections::BTreeMap;
use std::sync::Arc;

use cel::common::types::{CelInt, CelList, CelOptional};
use cel::common::value::Val;
use cel::{Context, Env};
use serde_json::Value;
use tributary_sdk::{Freshness, Group, ReconcileInput};

use super::{Expression, Expressions, List, is_within};
use crate::failure::{Evaluated, failure, unexpected};
use crate::forms::truth;
use crate::globals::Globals;
use crate::library;
use crate::output::Json;
use crate::program::Run;

const HIDDEN: &str = "it cannot be computed; the cause is hidden, as it may quote a Secret";

/// The expressions of a config, with the input of one call.
pub struct Evaluator<'a> {
    expressions: &'a Expressions,
    run: Run<'a>,
    /// The groups that have never been listed.
    unknown: Vec<&'a Group>,
    hides_values: bool,
}

/// One element of a loop's list.
pub struct Element {
    index: usize,
    value: Box<dyn Val>,
}

impl Element {
    /// The element itself if it is a string or an int.
    pub fn text(&self) -> Option<String> {
        plain_text(&*self.value)
    }
}

impl Expressions {
    /// Binds the names to the input, and evaluates the variables. With `hides_values`, no error
    /// quotes anything but the config.
    pub fn start<'a>(
        &'a self,
        input: &'a ReconcileInput,
        hides_values: bool,
    ) -> tributary_sdk::Result<Evaluator<'a>> {
        let globals = Globals::of_controller(input, &self.program, self.entries.as_ref())?;
        // Each call has a new instance, in which setting up the functions costs more than all else.
        let env = if self.needs_library { library::env() } else { Arc::new(Env::default()) };
        let run = self.program.start_in(env, globals.into_values(), BTreeMap::new());
        let groups = input.source_groups().iter();
        let unknown = groups.filter(|group| group.freshness == Freshness::Unknown).collect();
        Ok(Evaluator { expressions: self, run, unknown, hides_values })
    }
}

impl Evaluator<'_> {
    /// Gives the loops' names these elements.
    pub fn scope<'s>(&'s self, elements: impl IntoIterator<Item = &'s Element>) -> Scope<'s> {
        let mut context = self.run.context().new_inner_scope();
        for Element { index, value } in elements {
            let name = &self.expressions.loops[*index].name;
            context.add_variable_as_val(name, value.clone_as_boxed());
        }
        Scope { evaluator: self, context }
    }

    /// A function's error may quote its arguments. So where values are hidden, only the place is
    /// kept, and the cause if it can be told in the config's own words.
    fn publish(&self, error: String) -> String {
        if !self.hides_values {
            return error;
        }
        let place = error.split(": ").next().unwrap_or_default();
        let missing = self.expressions.program.forms.paths().find_map(|path| path.lack_in(&error));
        format!("{place}: {}", missing.as_deref().unwrap_or(HIDDEN))
    }
}

/// Evaluates expressions for one element of each loop. An error starts with a place in the config.
pub struct Scope<'a> {
    evaluator: &'a Evaluator<'a>,
    context: Context<'a, 'static>,
}

impl Scope<'_> {
    /// The value as JSON, or `None` for an empty optional.
    pub fn json(&self, expression: Expression) -> Result<Option<Value>, String> {
        self.evaluate(expression, |value| {
            Json::from_value(&*value)?.map(serde_json::to_value).transpose().map_err(failure)
        })
    }

    /// The value as `string(...)` prints it, or `None` for an empty optional.
    pub fn text(&self, expression: Expression) -> Result<Option<String>, String> {
        self.evaluate(expression, |value| text(&*value))
    }

    /// The value of a condition.
    pub fn truth(&self, expression: Expression) -> Result<bool, String> {
        self.evaluate(expression, |value| truth(&*value))
    }

    /// The elements of a loop's list.
    pub fn elements(&self, list: List) -> Result<Vec<Element>, String> {
        let elements = |value: Box<dyn Val>| {
            let all =
                value.downcast_ref::<CelList>().ok_or_else(|| unexpected("a list", &*value))?;
            let element = |value| Element { index: list.index, value };
            Ok(all.iter().map(|value| element(value.clone_as_boxed())).collect())
        };
        self.evaluate(list.expression, elements)
    }

    fn evaluate<T>(
        &self,
        expression: Expression,
        read: impl FnOnce(Box<dyn Val>) -> Evaluated<T>,
    ) -> Result<T, String> {
        let Evaluator { expressions, run, unknown, .. } = self.evaluator;
        let compiled = &expressions.compiled[expression.0];
        // The list of such a source lacks objects that may well exist.
        for Group { source, cluster, .. } in unknown {
            if expressions.reads(expression, |place| is_within(place, "sources", source)) {
                let place = &compiled.place;
                return Err(format!("{place}: source {source} is not known in cluster {cluster}"));
            }
        }
        let value = Run::value_in(&self.context, &compiled.tree).and_then(read);
        value.map_err(|error| self.evaluator.publish(run.explain(&compiled.place, &error)))
    }
}

fn text(value: &dyn Val) -> Evaluated<Option<String>> {
    if let Some(optional) = value.downcast_ref::<CelOptional>() {
        return optional.option().map_or(Ok(None), text);
    }
    let printed = plain_text(value).map_or_else(|| library::to_string(value), Ok);
    printed.map(Some).map_err(|_| unexpected("a string, a number or a bool in this text", value))
}

/// Prints the commonest values without the library.
fn plain_text(value: &dyn Val) -> Option<String> {
    let number = || Some(value.downcast_ref::<CelInt>()?.inner().to_string());
    library::as_text(value).map(str::to_owned).or_else(number)
}
