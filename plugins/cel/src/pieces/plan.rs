//! Splits a program into the reductions of its sources, and the rest.
//!
//! A *child list* is `sources.NAME`, a variable that holds a child list, or a macro or function on
//! one that treats each element by itself. So the list for all the children is the pieces' lists
//! joined, and it fails if any of those does. It may be used only as the operand of a reduction.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr};

use crate::forms::{Comprehension, Fold, Form, Forms, Key, Path};
use crate::library::{self, IN};
use crate::program::{Program, is_identifier};

/// The globals that a piece lacks, or has only a part of.
const NOT_IN_A_PIECE: [&str; 3] = ["now", "groups", "sources"];

pub(super) struct Plan<'a> {
    /// The reductions as its results, and the variables that they use.
    pub(super) piece: Program,
    pub(super) reductions: Vec<Reduction<'a>>,
    /// The program with each reduction's name in its place.
    pub(super) rest: Program,
}

pub(super) struct Reduction<'a> {
    /// No user can write it.
    pub(super) name: String,
    /// The place in the config of the expression that it is part of.
    pub(super) place: &'a str,
    pub(super) source: Source<'a>,
    pub(super) list: &'a IdedExpr,
    pub(super) operation: Operation<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Operation<'a> {
    Size,
    /// `== []`
    IsEmpty,
    /// `!= []`
    IsNotEmpty,
    Sum,
    Min,
    Max,
    All(&'a Comprehension),
    Exists(&'a Comprehension),
    ExistsOne(&'a Comprehension),
}

/// Where a child list comes from.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) name: &'a str,
    /// Whether the list is empty, and no error, if the source is not declared.
    pub(super) is_optional: bool,
}

/// An error says why the expression at hand must be computed whole.
type Planned<T> = Result<T, String>;

impl<'a> Plan<'a> {
    pub(super) fn new(program: &'a Program) -> Planned<Self> {
        let mut planner = Planner::new(&program.forms);
        let mut variables = Vec::new();
        for (place, tree) in program.variables_used_by(program.results.values()) {
            let rewritten = planner.at(place, tree, Planner::variable)?;
            variables.extend(rewritten.map(|tree| (place.clone(), tree)));
        }
        let mut results = BTreeMap::new();
        for (place, tree) in &program.results {
            results.insert(place.clone(), planner.at(place, tree, Planner::rewrite)?);
        }

        let Planner { rewritten, reductions, trees, .. } = planner;
        let piece = Program {
            forms: program.forms.clone(),
            variables: program.variables_used_by(trees.values()).cloned().collect(),
            results: trees,
            sources: BTreeSet::new(),
        };
        let forms = Arc::new(rewritten);
        let rest = Program { forms, variables, results, sources: BTreeSet::new() };
        Ok(Self { piece, reductions, rest })
    }
}

struct Planner<'a> {
    forms: &'a Forms,
    /// The forms of the rest.
    rewritten: Forms,
    reductions: Vec<Reduction<'a>>,
    /// Each reduction as it was written, by its name.
    trees: BTreeMap<String, IdedExpr>,
    /// The variables that hold child lists.
    lists: BTreeMap<&'a str, Source<'a>>,
    /// The variables that depend on a global that is [`NOT_IN_A_PIECE`], each with one of those.
    dependent: BTreeMap<&'a str, &'a str>,
    place: &'a str,
    locals: Vec<&'a str>,
}

impl<'a> Planner<'a> {
    fn new(forms: &'a Forms) -> Self {
        let (rewritten, reductions, trees, lists, dependent, place, locals) = Default::default();
        Self { forms, rewritten, reductions, trees, lists, dependent, place, locals }
    }

    /// Applies `plan` to the expression at `place`.
    fn at<T>(
        &mut self,
        place: &'a str,
        tree: &'a IdedExpr,
        plan: fn(&mut Self, &'a IdedExpr) -> Planned<T>,
    ) -> Planned<T> {
        self.place = place;
        // Such a name reaches a global past the macro's variable that seems to hide it.
        if let Some(name) = self.forms.free_names(tree).iter().find(|name| name.starts_with('.')) {
            return Err(format!(
                "{place}: it names a macro's variable `{name}`, with a dot in front"
            ));
        }
        plan(self, tree).map_err(|cause| format!("{place}: {cause}"))
    }

    /// The variable's tree in the rest, unless it holds a child list.
    fn variable(&mut self, tree: &'a IdedExpr) -> Planned<Option<IdedExpr>> {
        let global = self.forms.free_names(tree).into_iter().find_map(|name| self.depends_on(name));
        self.dependent.extend(global.map(|global| (self.place, global)));
        if let Some(source) = self.child_list(tree)? {
            self.lists.insert(self.place, source);
            return Ok(None);
        }
        self.rewrite(tree).map(Some)
    }

    fn depends_on(&self, name: &'a str) -> Option<&'a str> {
        NOT_IN_A_PIECE.contains(&name).then_some(name).or_else(|| self.dependent.get(name).copied())
    }

    /// The tree in the rest.
    fn rewrite(&mut self, tree: &'a IdedExpr) -> Planned<IdedExpr> {
        if let Some((operation, list)) = self.operation(tree)
            && let Some(source) = self.child_list(list)?
        {
            if let Operation::All(of) | Operation::Exists(of) | Operation::ExistsOne(of) = operation
            {
                self.check_body(of, source)?;
            }
            let name = format!("@{}", self.reductions.len());
            self.trees.insert(name.clone(), tree.clone());
            let place = self.place;
            self.reductions.push(Reduction { name: name.clone(), place, source, list, operation });
            return Ok(IdedExpr { id: 0, expr: Expr::Ident(name) });
        }
        if let Some(source) = self.child_list(tree)? {
            return Err(not_reduced(source));
        }
        if self.is_sources(tree) {
            return Err("it uses sources as a map, where only a source that is named as \
                sources.NAME can be computed in pieces"
                .into());
        }

        let expr = match &tree.expr {
            Expr::Call(call) => match self.forms.of(call) {
                Some((form, operand)) => self.rewrite_form(form, operand)?,
                None => Expr::Call(self.rewrite_call(call)?),
            },
            Expr::List(list) => {
                let mut rewritten = list.clone();
                rewritten.elements = self.rewrite_each(&list.elements)?;
                Expr::List(rewritten)
            }
            Expr::Map(map) => {
                let mut rewritten = map.clone();
                for (entry, new) in map.entries.iter().zip(&mut rewritten.entries) {
                    if let (EntryExpr::MapEntry(entry), EntryExpr::MapEntry(new)) =
                        (&entry.expr, &mut new.expr)
                    {
                        new.key = self.rewrite(&entry.key)?;
                        new.value = self.rewrite(&entry.value)?;
                    }
                }
                Expr::Map(rewritten)
            }
            // A name or a literal. Lowering leaves nothing else.
            other => other.clone(),
        };
        Ok(IdedExpr { id: 0, expr })
    }

    fn rewrite_each(&mut self, trees: &'a [IdedExpr]) -> Planned<Vec<IdedExpr>> {
        trees.iter().map(|tree| self.rewrite(tree)).collect()
    }

    fn rewrite_call(&mut self, call: &'a CallExpr) -> Planned<CallExpr> {
        let target = call.target.as_deref().map(|target| self.rewrite(target)).transpose()?;
        let args = match &call.args[..] {
            // In `finish`, `sources` has all its keys.
            [key, map] if call.func_name == IN && self.is_sources(map) => {
                vec![self.rewrite(key)?, map.clone()]
            }
            args => self.rewrite_each(args)?,
        };
        Ok(CallExpr { func_name: call.func_name.clone(), target: target.map(Box::new), args })
    }

    fn rewrite_form(&mut self, form: &'a Form, operand: &'a IdedExpr) -> Planned<Expr> {
        let operand = match self.source_path(form, operand) {
            Some((_, Path { is_test: true, steps, .. })) if steps.len() == 1 => operand.clone(),
            Some((name, _)) => return Err(not_reduced(Source { name, is_optional: false })),
            None => self.rewrite(operand)?,
        };
        let outer = self.locals.len();
        self.locals.extend(form.names());
        let mut rewritten = form.clone();
        for (part, new) in form.parts().into_iter().zip(rewritten.parts_mut()) {
            *new = self.rewrite(part)?;
        }
        self.locals.truncate(outer);
        Ok(self.rewritten.add(rewritten, operand))
    }

    /// The operation and its operand, if the tree is a reduction once that is a child list.
    fn operation(&self, tree: &'a IdedExpr) -> Option<(Operation<'a>, &'a IdedExpr)> {
        let Expr::Call(call) = &tree.expr else { return None };
        if let Some((Form::Comprehension(of), range)) = self.forms.of(call) {
            return match of.fold {
                Fold::All => Some((Operation::All(of), range)),
                Fold::Exists => Some((Operation::Exists(of), range)),
                Fold::ExistsOne => Some((Operation::ExistsOne(of), range)),
                _ => None,
            };
        }
        if let Some((list, is_equal)) = library::emptiness_test(call) {
            return Some((if is_equal { Operation::IsEmpty } else { Operation::IsNotEmpty }, list));
        }
        let operation = match &*call.func_name {
            "size" => Operation::Size,
            "sum" => Operation::Sum,
            "min" => Operation::Min,
            "max" => Operation::Max,
            _ => return None,
        };
        Some((operation, only_operand(call)?))
    }

    /// The source, if the tree is a child list. Fails if a piece cannot compute that list.
    fn child_list(&self, tree: &'a IdedExpr) -> Planned<Option<Source<'a>>> {
        let call = match &tree.expr {
            Expr::Ident(name) => return Ok(self.lists.get(&**name).copied()),
            Expr::Call(call) => call,
            _ => return Ok(None),
        };
        match self.forms.of(call) {
            Some((Form::Comprehension(of), range)) if of.fold == Fold::List => {
                let source = self.child_list(range)?;
                source.map_or(Ok(()), |source| self.check_body(of, source))?;
                Ok(source)
            }
            Some((Form::Or { fallback, unwraps: true }, optional))
                if library::is_empty_list(fallback) =>
            {
                Ok(self.source(optional).filter(|source| source.is_optional))
            }
            Some(_) => Ok(self.source(tree).filter(|source| !source.is_optional)),
            None => match (&*call.func_name, only_operand(call)) {
                ("dyn" | "flatten" | "unwrapOpt" | "optional.unwrap", Some(list)) => {
                    self.child_list(list)
                }
                _ => Ok(None),
            },
        }
    }

    /// For `sources.NAME` and `sources.?NAME`.
    fn source(&self, tree: &'a IdedExpr) -> Option<Source<'a>> {
        let Expr::Call(call) = &tree.expr else { return None };
        let (form, operand) = self.forms.of(call)?;
        let (name, path) = self.source_path(form, operand)?;
        let source = Source { name, is_optional: path.steps[0].is_optional };
        (path.steps.len() == 1 && !path.is_test).then_some(source)
    }

    /// The source's name and the path, if the form is a path that starts with `sources.NAME`.
    fn source_path(&self, form: &'a Form, operand: &IdedExpr) -> Option<(&'a str, &'a Path)> {
        let Form::Path(path) = form else { return None };
        let Key::Field(name) = &path.steps.first()?.key else { return None };
        self.is_sources(operand).then_some((name.inner(), path))
    }

    fn is_sources(&self, tree: &IdedExpr) -> bool {
        matches!(&tree.expr, Expr::Ident(name) if name == "sources")
            && !self.locals.contains(&"sources")
    }

    /// Fails unless a piece has all that this macro over a child list reads.
    fn check_body(&self, of: &'a Comprehension, source: Source) -> Planned<()> {
        if of.key.is_some() {
            return Err(format!(
                "it goes over {source} with an index, where only a macro with one variable can be \
                 computed in pieces"
            ));
        }
        let names = of.filter.iter().chain([&of.body]).flat_map(|part| self.forms.free_names(part));
        for name in names.filter(|name| *name != of.item) {
            let what = match self.depends_on(name) {
                _ if self.locals.contains(&name) => format!("{name}, which is bound further out,"),
                Some(global) if global == name => name.into(),
                Some(global) => format!("{name}, which depends on {global},"),
                None => continue,
            };
            return Err(format!(
                "it reads {what} for each object of {source}, where only the object, the parent \
                 and variables computed from the parent can be read in pieces"
            ));
        }
        Ok(())
    }
}

fn not_reduced(source: Source) -> String {
    format!(
        "it uses the list of {source} itself, where only a count, sum, minimum, maximum, all or \
         exists can be computed in pieces"
    )
}

fn only_operand(call: &CallExpr) -> Option<&IdedExpr> {
    match (call.target.as_deref(), &call.args[..]) {
        (Some(operand), []) | (None, [operand]) => Some(operand),
        _ => None,
    }
}

impl fmt::Display for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if is_identifier(self.name) {
            write!(f, "sources.{}", self.name)
        } else {
            write!(f, "sources['{}']", self.name)
        }
    }
}
