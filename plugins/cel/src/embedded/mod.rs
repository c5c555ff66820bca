//! The language for a controller, which has expressions in many places of its config.
//!
//! A [`Compiler`] takes them one by one, and gives a handle for each. The resulting [`Expressions`]
//! answer a `check`, or start an [`Evaluator`] on the input of a call. Beside `parent`, `sources`
//! and `groups`, an expression sees `children` and the names of the loops around it.

mod compiler;
mod evaluator;

use std::collections::BTreeSet;

use cel::IdedExpr;
use tributary_sdk::{Needs, Subject};

pub use self::compiler::Compiler;
pub use self::evaluator::{Element, Evaluator, Scope};
use crate::lower::{CHILDREN, VERDICT};
use crate::needs;
use crate::place::{Step, object_depth};
use crate::program::{Loop, Program};
use crate::review::{self, Wanted};
pub use crate::syntax::Text;

/// Stands for one compiled expression.
#[derive(Clone, Copy)]
pub struct Expression(usize);

/// Stands for the list that a loop goes over.
#[derive(Clone, Copy)]
pub struct List {
    expression: Expression,
    /// The index of its loop.
    index: usize,
}

impl List {
    /// The expression that gives the list.
    pub fn expression(self) -> Expression {
        self.expression
    }
}

/// The expressions of one config.
pub struct Expressions {
    /// It has the variables, and no results.
    program: Program,
    loops: Vec<Loop>,
    compiled: Vec<Compiled>,
    needs_library: bool,
    /// The entries of `children` that are named, or `None` if no expression reads any child.
    entries: Option<BTreeSet<String>>,
}

struct Compiled {
    place: String,
    tree: IdedExpr,
    /// `None` for a loop's list and for an operand, which are checked with their loop or condition.
    wanted: Option<Wanted>,
}

impl Expressions {
    /// Refuses or warns about mistakes, and finds the fields of `subject` that are read.
    pub fn check(&self, subject: &Subject) -> Result<Needs, String> {
        self.check_verdicts()?;
        let source = subject.source.as_deref();
        let results = self
            .compiled
            .iter()
            .filter_map(|compiled| Some((&*compiled.place, &compiled.tree, compiled.wanted?)));
        review::check_results(&self.program, &self.loops, results.clone(), subject, source)?;
        Ok(needs::of_results(&self.program, &self.loops, results.map(|(_, tree, _)| tree), source))
    }

    /// The place in the config that the expression was compiled for.
    pub fn place(&self, expression: Expression) -> &str {
        &self.compiled[expression.0].place
    }

    /// Whether the expression may read the existing children, directly or not.
    pub fn reads_children(&self, expression: Expression) -> bool {
        self.reads(expression, |place| place[0] == Step::Field(CHILDREN))
    }

    /// Whether the expression may read this source, as `sources.NAME` or through `groups`.
    pub fn reads_source(&self, expression: Expression, source: &str) -> bool {
        self.reads(expression, |place| {
            place[0] == Step::Field("groups") || is_within(place, "sources", source)
        })
    }

    /// Whether any expression may read the children of this entry.
    pub fn any_reads_entry(&self, entry: &str) -> bool {
        self.entries.is_some()
            && self.first_to_read(|place| is_within(place, CHILDREN, entry)).is_some()
    }

    /// Only children have a verdict, so `healthy` would be false of anything else for ever.
    fn check_verdicts(&self) -> Result<(), String> {
        let is_stray = |place: &[Step]| {
            place[0] != Step::Field(CHILDREN)
                && place.get(object_depth(place)) == Some(&Step::Field(VERDICT))
        };
        match self.first_to_read(is_stray).map(|expression| self.place(expression)) {
            Some(place) => Err(format!(
                "{place}: `healthy` takes a child; the parent and the sources have no verdict"
            )),
            None => Ok(()),
        }
    }

    fn first_to_read(&self, test: impl Fn(&[Step]) -> bool) -> Option<Expression> {
        (0..self.compiled.len()).map(Expression).find(|&expression| self.reads(expression, &test))
    }

    fn reads(&self, expression: Expression, test: impl Fn(&[Step]) -> bool) -> bool {
        let tree = &self.compiled[expression.0].tree;
        needs::places_read(&self.program, &self.loops, tree).iter().any(|place| test(place))
    }
}

/// Whether `place` may be in `GLOBAL.NAME`, or hold it.
fn is_within(place: &[Step], global: &str, name: &str) -> bool {
    place[0] == Step::Field(global)
        && !matches!(place.get(1), Some(Step::Field(key)) if *key != name)
}
