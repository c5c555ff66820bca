//! The expressions of one config, and one run of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cel::common::value::Val;
use cel::{Context, Env, ExecutionError, IdedExpr};

use crate::failure::{Evaluated, explain};
use crate::forms::{Forms, evaluate};
use crate::library;
use crate::lower::{Lowering, VARIABLES};
use crate::output::{Json, Members, check_nesting};
use crate::syntax::Text;

pub(crate) struct Program {
    pub(crate) forms: Arc<Forms>,
    /// Each comes after those that it uses.
    pub(crate) variables: Vec<(String, IdedExpr)>,
    /// The other expressions, by their places in the config, such as `status.ready`.
    pub(crate) results: BTreeMap<String, IdedExpr>,
    /// The sources that the expressions name.
    pub(crate) sources: BTreeSet<String>,
}

/// A name that stands for each element of a list in turn.
pub(crate) struct Loop {
    /// The name that trees have for it, which no other loop has.
    pub(crate) name: String,
    pub(crate) place: String,
    pub(crate) list: IdedExpr,
}

impl Program {
    pub(crate) fn compile(
        globals: &[&str],
        implied: Option<&str>,
        variables: &BTreeMap<String, Text>,
        results: Vec<(String, &Text)>,
    ) -> Result<Self, String> {
        let mut lowering = Lowering::new(globals, implied, variables);
        let variables = lower_variables(&mut lowering, variables)?;
        let mut lowered = BTreeMap::new();
        for (place, text) in results {
            let tree = lowering.expression(text).map_err(|cause| format!("{place}: {cause}"))?;
            lowered.insert(place, tree);
        }
        Ok(Self {
            forms: Arc::new(lowering.forms),
            variables,
            results: lowered,
            sources: lowering.sources,
        })
    }

    /// Evaluates the variables. One that fails does harm only where it is used.
    pub(crate) fn start(&self, globals: Vec<(&str, Box<dyn Val>)>) -> Run<'_> {
        self.start_with_failures(globals, BTreeMap::new())
    }

    /// The same, where the names in `failed` have no value, for the causes given.
    pub(crate) fn start_with_failures<'a>(
        &'a self,
        globals: Vec<(&str, Box<dyn Val>)>,
        failed: BTreeMap<&'a String, String>,
    ) -> Run<'a> {
        self.start_in(library::env(), globals, failed)
    }

    /// The same, with the functions of `env` only.
    pub(crate) fn start_in<'a>(
        &'a self,
        env: Arc<Env>,
        globals: Vec<(&str, Box<dyn Val>)>,
        failed: BTreeMap<&'a String, String>,
    ) -> Run<'a> {
        let mut context = Context::with_env(env);
        self.forms.clone().install(&mut context);
        for (name, value) in globals {
            context.add_variable_as_val(name, value);
        }
        let mut run = Run { program: self, context, failed };
        for (place, tree) in &self.variables {
            match run.value(tree) {
                Ok(value) => run.context.add_variable_as_val(place, value),
                Err(error) => drop(run.failed.insert(place, run.explain(place, &error))),
            }
        }
        run
    }

    /// The variables that the trees use, also by way of others, each after those that it uses.
    pub(crate) fn variables_used_by<'a>(
        &'a self,
        trees: impl Iterator<Item = &'a IdedExpr>,
    ) -> impl Iterator<Item = &'a (String, IdedExpr)> {
        let mut used: BTreeSet<_> = trees.flat_map(|tree| self.forms.free_names(tree)).collect();
        for (name, tree) in self.variables.iter().rev() {
            if used.contains(&**name) {
                used.extend(self.forms.free_names(tree));
            }
        }
        self.variables.iter().filter(move |(name, _)| used.contains(&**name))
    }
}

/// Each variable's place and tree, after those that it uses.
pub(crate) fn lower_variables(
    lowering: &mut Lowering,
    variables: &BTreeMap<String, Text>,
) -> Result<Vec<(String, IdedExpr)>, String> {
    let mut waiting = BTreeMap::new();
    for (name, text) in variables {
        let place = format!("{VARIABLES}{name}");
        if !is_identifier(name) {
            return Err(format!("{place}: a name has letters, digits and `_`, and no more"));
        }
        let tree = lowering.expression(text).map_err(|cause| format!("{place}: {cause}"))?;
        waiting.insert(place, (tree, lowering.uses.clone()));
    }
    by_dependency(waiting)
}

pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c == '_' || c.is_ascii_alphanumeric())
}

/// The API server does not keep the order of a map, so the order comes from the uses.
fn by_dependency(
    mut waiting: BTreeMap<String, (IdedExpr, BTreeSet<String>)>,
) -> Result<Vec<(String, IdedExpr)>, String> {
    let mut ordered = Vec::new();
    // Each variable here waits for the next.
    let mut chain = Vec::new();
    while let Some(name) = chain.pop().or_else(|| waiting.keys().next().cloned()) {
        let Some(next) = waiting[&name].1.iter().find(|used| waiting.contains_key(*used)) else {
            ordered.extend(waiting.remove(&name).map(|(tree, _)| (name, tree)));
            continue;
        };
        chain.push(name);
        if let Some(start) = chain.iter().position(|name| name == next) {
            return Err(format!("a cycle: {} uses {next}", chain[start..].join(" uses ")));
        }
        chain.push(next.clone());
    }
    Ok(ordered)
}

pub(crate) struct Run<'a> {
    program: &'a Program,
    context: Context<'static, 'static>,
    /// Why each variable that is not bound failed.
    failed: BTreeMap<&'a String, String>,
}

impl Run<'_> {
    pub(crate) fn context(&self) -> &Context<'static, 'static> {
        &self.context
    }

    /// Evaluates the expression at `place`, if there is one, and hands its value to `read`.
    pub(crate) fn result<T>(
        &self,
        place: &str,
        read: fn(&dyn Val) -> Evaluated<T>,
    ) -> Result<Option<T>, String> {
        let result = self.program.results.get(place).map(|tree| read(&*self.value(tree)?));
        result.transpose().map_err(|error| self.explain(place, &error))
    }

    /// Evaluates `SECTION.NAME` for each name. An empty optional leaves its name out.
    pub(crate) fn members(
        &self,
        section: &str,
        texts: &BTreeMap<String, Text>,
    ) -> Result<Members, String> {
        let mut members = Members::new();
        for name in texts.keys() {
            let value = self.result(&format!("{section}.{name}"), Json::from_value)?;
            members.extend(value.flatten().map(|value| (name.clone(), value)));
        }
        Ok(members)
    }

    fn value(&self, tree: &IdedExpr) -> Evaluated<Box<dyn Val>> {
        Self::value_in(&self.context, tree)
    }

    pub(crate) fn value_in(
        context: &Context<'_, 'static>,
        tree: &IdedExpr,
    ) -> Evaluated<Box<dyn Val>> {
        let value = evaluate(tree, context)?;
        check_nesting(&*value).map(|()| value)
    }

    /// The use of a variable that failed is told as that failure.
    pub(crate) fn explain(&self, place: &str, error: &ExecutionError) -> String {
        match error {
            ExecutionError::UndeclaredReference(name) if self.failed.contains_key(&**name) => {
                self.failed[&**name].clone()
            }
            _ => format!("{place}: {}", explain(error)),
        }
    }
}

/// The expressions in one map of the config, with their places.
pub(crate) fn section<'a>(
    name: &str,
    texts: &'a BTreeMap<String, Text>,
) -> Vec<(String, &'a Text)> {
    texts.iter().map(|(key, text)| (format!("{name}.{key}"), text)).collect()
}
