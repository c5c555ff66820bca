//! Compiles expressions one by one, and parses each distinct text once.

use std::collections::BTreeMap;
use std::sync::Arc;

use cel::IdedExpr;
use cel::common::ast::{Expr, operators};

use super::{Compiled, Expression, Expressions, List};
use crate::lower::{CHILDREN, Lowering};
use crate::program::{Loop, Program, lower_variables};
use crate::review::Wanted;
use crate::syntax::Text;

/// There is no `now`, because a child that held the time would be written again and again.
const GLOBALS: [&str; 4] = ["parent", "sources", "groups", CHILDREN];

/// Compiles the expressions of one config. An error starts with the expression's place.
pub struct Compiler<'a> {
    lowering: Lowering<'a>,
    variables: Vec<(String, IdedExpr)>,
    loops: Vec<Loop>,
    compiled: Vec<Compiled>,
    /// The trees of the texts that were seen, if they read no loop's name.
    seen: BTreeMap<&'a str, IdedExpr>,
    /// The trees that do, since the loops were entered.
    seen_in_loops: BTreeMap<&'a str, IdedExpr>,
}

impl<'a> Compiler<'a> {
    /// Starts with the variables, which any expression reads as `variables.NAME`.
    pub fn new(variables: &'a BTreeMap<String, Text>) -> Result<Self, String> {
        let mut lowering = Lowering::new(&GLOBALS, None, variables);
        let variables = lower_variables(&mut lowering, variables)?;
        let (loops, compiled, seen, seen_in_loops) = Default::default();
        Ok(Self { lowering, variables, loops, compiled, seen, seen_in_loops })
    }

    /// An expression that may give anything.
    pub fn value(&mut self, place: &str, text: &'a str) -> Result<Expression, String> {
        let tree = self.lower(place, text)?;
        Ok(self.add(place, tree, Some(Wanted::Anything)))
    }

    /// An expression that gives a bool.
    pub fn condition(&mut self, place: &str, text: &'a str) -> Result<Expression, String> {
        let tree = self.lower(place, text)?;
        Ok(self.add(place, tree, Some(Wanted::Bool)))
    }

    /// The operands of a condition's outermost `&&`s, or else the condition itself.
    pub fn operands(&mut self, place: &str, text: &'a str) -> Result<Vec<Expression>, String> {
        // The operands guard each other's fields, so they are reviewed together.
        let whole = self.condition(place, text)?;
        let mut waiting = vec![self.compiled[whole.0].tree.clone()];
        let mut operands = Vec::new();
        while let Some(tree) = waiting.pop() {
            match tree.expr {
                Expr::Call(call) if call.func_name == operators::LOGICAL_AND => {
                    waiting.extend(call.args.into_iter().rev());
                }
                _ => operands.push(self.add(place, tree, None)),
            }
        }
        Ok(operands)
    }

    /// Leaves the current loops, and enters one for each name and list. Until the next call, an
    /// expression can read an element by its loop's name. The lists cannot.
    pub fn enter_loops(
        &mut self,
        place: &str,
        lists: &'a BTreeMap<String, Text>,
    ) -> Result<Vec<List>, String> {
        self.lowering.leave_loops();
        self.seen_in_loops.clear();
        let mut trees = Vec::new();
        for (name, text) in lists {
            let place = format!("{place}.{name}");
            trees.push((name, self.lower(&place, text.as_str())?, place));
        }
        let mut entered = Vec::new();
        for (name, list, place) in trees {
            let index = self.loops.len();
            let name = self.lowering.enter_loop(name, index);
            let name = name.map_err(|cause| format!("{place}: {cause}"))?;
            entered.push(List { expression: self.add(&place, list.clone(), None), index });
            self.loops.push(Loop { name, place, list });
        }
        Ok(entered)
    }

    /// Ends the compilation.
    pub fn finish(self) -> Expressions {
        let Lowering { forms, sources, needs_library, entries, .. } = self.lowering;
        let program = Program {
            forms: Arc::new(forms),
            variables: self.variables,
            results: BTreeMap::new(),
            sources,
        };
        Expressions { program, loops: self.loops, compiled: self.compiled, needs_library, entries }
    }

    fn lower(&mut self, place: &str, text: &'a str) -> Result<IdedExpr, String> {
        if let Some(tree) = self.seen.get(text).or_else(|| self.seen_in_loops.get(text)) {
            return Ok(tree.clone());
        }
        if text.starts_with("${") {
            return Err(format!("{place}: write the expression without `${{` and `}}`"));
        }
        let tree = self.lowering.expression(&Text::from(text));
        let tree = tree.map_err(|cause| format!("{place}: {cause}"))?;
        let seen = if self.lowering.uses_loop { &mut self.seen_in_loops } else { &mut self.seen };
        seen.insert(text, tree.clone());
        Ok(tree)
    }

    fn add(&mut self, place: &str, tree: IdedExpr, wanted: Option<Wanted>) -> Expression {
        self.compiled.push(Compiled { place: place.into(), tree, wanted });
        Expression(self.compiled.len() - 1)
    }
}
