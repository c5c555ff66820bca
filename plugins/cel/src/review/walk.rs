//! The walk over a program's trees: names, literals, logic and macros.

use std::collections::{BTreeMap, BTreeSet};

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, ListExpr, LiteralValue, MapExpr, operators};
use tributary_sdk::Subject;

use super::shape::{Shape, Shapes, Wanted};
use super::{Finding, Severity, wording};
use crate::forms::{Comprehension, Fold, Form, Forms};
use crate::place::{Place, Step};
use crate::program::Loop;

/// Places that are known to be present. A place stands for that field in any of a source's
/// objects, so a test of one object passes for a test of another.
pub(super) type Present<'a> = BTreeSet<Place<'a>>;

/// What the walk knows of one part of the tree.
#[derive(Clone, Default)]
pub(super) struct Value<'a> {
    pub(super) shapes: Shapes<'a>,
    /// The findings within it that no test has made void, by their indexes.
    pub(super) findings: BTreeSet<usize>,
    pub(super) present_if_true: Present<'a>,
    pub(super) present_if_false: Present<'a>,
    /// What a filter has found present in the objects that the value holds.
    pub(super) present_in_items: Present<'a>,
}

impl<'a> Value<'a> {
    pub(super) fn of(shapes: impl Into<Shapes<'a>>) -> Self {
        Self { shapes: shapes.into(), ..Self::default() }
    }

    /// Notes that the value is computed from `operand` in a way that the walk does not follow. A
    /// test within the operand then counts whichever way the value turns out.
    pub(super) fn depends_on(&mut self, operand: &Self) {
        self.findings.extend(&operand.findings);
        let tests =
            [&operand.present_if_true, &operand.present_if_false, &operand.present_in_items];
        for place in tests.into_iter().flatten() {
            self.tests(place);
        }
        self.present_in_items.extend(operand.present_in_items.iter().cloned());
    }

    pub(super) fn tests(&mut self, place: &Place<'a>) {
        self.present_if_true.insert(place.clone());
        self.present_if_false.insert(place.clone());
    }
}

pub(super) struct Walk<'a> {
    pub(super) forms: &'a Forms,
    pub(super) subject: &'a Subject,
    pub(super) source: Option<&'a str>,
    pub(super) findings: Vec<Finding<'a>>,
    /// The place in the config of the expression that is being walked.
    expression: &'a str,
    variables: BTreeMap<&'a str, Value<'a>>,
    locals: Vec<(&'a str, Value<'a>)>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(forms: &'a Forms, subject: &'a Subject, source: Option<&'a str>) -> Self {
        let (findings, variables, locals) = Default::default();
        Self { forms, subject, source, findings, expression: "", variables, locals }
    }

    pub(super) fn variable(&mut self, place: &'a str, tree: &'a IdedExpr) {
        self.expression = place;
        let value = self.visit(tree);
        self.variables.insert(place, value);
    }

    /// Returns the findings that bear on the loop's list.
    pub(super) fn enter(&mut self, of: &'a Loop) -> BTreeSet<usize> {
        self.expression = &of.place;
        let list = self.expect(&of.list, Wanted::List);
        let element =
            Value { present_in_items: list.present_in_items, ..Value::of(list.shapes.members()) };
        self.variables.insert(&of.name, element);
        list.findings
    }

    /// Returns the findings that bear on this result.
    pub(super) fn result(
        &mut self,
        place: &'a str,
        tree: &'a IdedExpr,
        wanted: Wanted,
    ) -> BTreeSet<usize> {
        self.expression = place;
        self.expect(tree, wanted).findings
    }

    pub(super) fn report(&mut self, value: &mut Value, severity: Severity, message: &str) {
        self.report_unless(value, None, severity, message);
    }

    pub(super) fn report_unless(
        &mut self,
        value: &mut Value,
        unless_present: Option<Place<'a>>,
        severity: Severity,
        message: &str,
    ) {
        value.findings.insert(self.findings.len());
        let message = format!("{}: {message}", self.expression);
        self.findings.push(Finding { message, severity, unless_present });
    }

    /// Visits a tree whose value must be of a certain kind.
    pub(super) fn expect(&mut self, tree: &'a IdedExpr, wanted: Wanted) -> Value<'a> {
        let mut value = self.visit(tree);
        let Some(misfit) = value.shapes.iter().find(|shape| !shape.fits(wanted)) else {
            return value;
        };
        let is_certain = value.shapes.are_all(|shape| !shape.fits(wanted));
        let message = wording::misfit(&self.quote(tree), misfit, wanted, is_certain);
        let severity = if is_certain { Severity::Refusal } else { Severity::Warning };
        self.report(&mut value, severity, &message);
        value
    }

    pub(super) fn quote(&self, tree: &IdedExpr) -> String {
        wording::quote(self.forms, tree)
    }

    pub(super) fn visit(&mut self, tree: &'a IdedExpr) -> Value<'a> {
        match &tree.expr {
            Expr::Ident(name) => self.name(name),
            Expr::Literal(literal) => Value::of(match literal {
                LiteralValue::Null => Shape::Null,
                LiteralValue::Boolean(_) => Shape::Bool,
                LiteralValue::String(text) => Shape::Text(Some(text.inner())),
                LiteralValue::Bytes(_) => Shape::Plain,
                _ => Shape::Number,
            }),
            Expr::List(list) => self.list(list),
            Expr::Map(map) => self.map(map),
            Expr::Call(call) => match (self.forms.of(call), &*call.func_name, &call.args[..]) {
                (Some((form, operand)), ..) => self.form(form, operand),
                (_, operators::LOGICAL_NOT, [operand]) => negated(self.predicate(operand)),
                (_, operators::LOGICAL_AND | operators::LOGICAL_OR, _) => self.connective(call),
                (_, operators::CONDITIONAL, [test, yes, no]) => self.conditional(test, yes, no),
                _ => self.call(call),
            },
            // Lowering leaves nothing else.
            _ => Value::of(Shape::Unknown),
        }
    }

    fn name(&self, name: &'a str) -> Value<'a> {
        let local = self.locals.iter().rfind(|(local, _)| *local == name).map(|(_, value)| value);
        local.or(self.variables.get(name)).cloned().unwrap_or_else(|| {
            Value::of(match name {
                "parent" | "object" | "sources" | "groups" | "children" => {
                    Shape::Input { place: vec![Step::Field(name)], is_set: false }
                }
                "now" => Shape::Typed("timestamp"),
                _ => Shape::Plain,
            })
        })
    }

    fn list(&mut self, list: &'a ListExpr) -> Value<'a> {
        let (mut value, mut elements) = (Value::default(), Shapes::default());
        for (at, element) in list.elements.iter().enumerate() {
            let shapes = self.part(&mut value, element, list.optional_indices.contains(&at));
            elements = elements.or(&shapes);
        }
        Value { shapes: Shape::List(elements).into(), ..value }
    }

    fn map(&mut self, map: &'a MapExpr) -> Value<'a> {
        let (mut value, mut entries) = (Value::default(), Vec::new());
        for entry in &map.entries {
            let EntryExpr::MapEntry(entry) = &entry.expr else { continue };
            value.depends_on(&self.expect(&entry.key, Wanted::Plain));
            let key = match &entry.key.expr {
                Expr::Literal(LiteralValue::String(key)) => Some(key.inner()),
                _ => None,
            };
            entries.push((key, self.part(&mut value, &entry.value, entry.optional)));
        }
        Value { shapes: Shape::Map(entries).into(), ..value }
    }

    /// Visits an element or an entry of `whole`, which may have a `?` in front.
    fn part(&mut self, whole: &mut Value<'a>, tree: &'a IdedExpr, unwraps: bool) -> Shapes<'a> {
        let part = self.visit(tree);
        whole.depends_on(&part);
        if unwraps { part.shapes.unwrapped() } else { part.shapes }
    }

    fn predicate(&mut self, tree: &'a IdedExpr) -> Value<'a> {
        Value { shapes: Shape::Bool.into(), ..self.expect(tree, Wanted::Bool) }
    }

    /// Drops the findings in `value` that are void where these places are present.
    fn guard(&self, value: &mut Value<'a>, present: &Present<'a>) {
        value.findings.retain(|&at| {
            self.findings[at].unless_present.as_ref().is_none_or(|place| !present.contains(place))
        });
    }

    /// `&&` and `||` pass over an error on either side, so each operand guards the other.
    fn connective(&mut self, call: &'a CallExpr) -> Value<'a> {
        let [a, b] = &call.args[..] else { return self.call(call) };
        // `a || b` is `!(!a && !b)`.
        let is_or = call.func_name == operators::LOGICAL_OR;
        let turn = |value| if is_or { negated(value) } else { value };
        let mut a = turn(self.predicate(a));
        let mut b = turn(self.predicate(b));
        self.guard(&mut a, &b.present_if_true);
        self.guard(&mut b, &a.present_if_true);
        a.findings.append(&mut b.findings);
        a.present_if_true.append(&mut b.present_if_true);
        a.present_if_false.retain(|place| b.present_if_false.contains(place));
        turn(a)
    }

    fn conditional(
        &mut self,
        test: &'a IdedExpr,
        yes: &'a IdedExpr,
        no: &'a IdedExpr,
    ) -> Value<'a> {
        let test = self.predicate(test);
        let mut yes = self.visit(yes);
        let mut no = self.visit(no);
        self.guard(&mut yes, &test.present_if_true);
        self.guard(&mut no, &test.present_if_false);
        let mut value = Value::of(yes.shapes.or(&no.shapes));
        [test, yes, no].iter().for_each(|operand| value.depends_on(operand));
        value
    }

    fn form(&mut self, form: &'a Form, operand: &'a IdedExpr) -> Value<'a> {
        match form {
            Form::Path(path) => self.path(path, operand),
            Form::Comprehension(comprehension) => self.comprehension(comprehension, operand),
            Form::Bind { name, body } => {
                let mut bound = self.visit(operand);
                // The value is computed first, so no test in the body guards it.
                let mut findings = std::mem::take(&mut bound.findings);
                self.locals.push((name, bound));
                let mut value = self.visit(body);
                self.locals.pop();
                value.findings.append(&mut findings);
                value
            }
            Form::OptMap { name, body, is_flat } => {
                let optional = self.expect(operand, Wanted::Optional);
                self.bind(name, optional.shapes.unwrapped(), &optional);
                let mut value =
                    self.expect(body, if *is_flat { Wanted::Optional } else { Wanted::Anything });
                self.locals.pop();
                self.guard(&mut value, &optional.present_if_true);
                value.depends_on(&optional);
                let inner = if *is_flat { value.shapes.unwrapped() } else { value.shapes };
                Value { shapes: Shape::Optional(inner).into(), ..value }
            }
            Form::Or { fallback, unwraps } => {
                let optional = self.expect(operand, Wanted::Optional);
                let mut value = self.visit(fallback);
                value.depends_on(&optional);
                let own = if *unwraps { optional.shapes.unwrapped() } else { optional.shapes };
                Value { shapes: own.or(&value.shapes), ..value }
            }
        }
    }

    /// Brings a name for a part of `whole` into scope.
    fn bind(&mut self, name: &'a str, shapes: Shapes<'a>, whole: &Value<'a>) {
        let present_in_items = whole.present_in_items.clone();
        self.locals.push((name, Value { present_in_items, ..Value::of(shapes) }));
    }

    fn comprehension(&mut self, of: &'a Comprehension, range: &'a IdedExpr) -> Value<'a> {
        let range = self.expect(range, Wanted::Plain);
        let items = range.shapes.then(|shape| match shape {
            Shape::Map(_) if of.key.is_none() => Shape::Plain.into(),
            other => other.member(Step::Any),
        });
        let outside = self.locals.len();
        self.locals.extend(of.key.as_deref().map(|key| (key, Value::of(Shape::Plain))));
        self.bind(&of.item, items.clone(), &range);
        let filter = of.filter.as_ref().map(|filter| self.predicate(filter)).unwrap_or_default();
        let mut value = match of.fold {
            Fold::All | Fold::Exists | Fold::ExistsOne => self.predicate(&of.body),
            Fold::Entries | Fold::SortBy => self.expect(&of.body, Wanted::Plain),
            Fold::List | Fold::Map => self.visit(&of.body),
        };
        self.locals.truncate(outside);

        self.guard(&mut value, &filter.present_if_true);
        value.findings.extend(filter.findings);
        value.present_in_items.extend(filter.present_if_true);
        // A list that `orValue([])` gave has no items unless it is present.
        self.guard(&mut value, &range.present_if_true);
        match of.fold {
            Fold::All => value.present_if_false.clear(),
            Fold::Exists | Fold::ExistsOne => value.present_if_true.clear(),
            Fold::SortBy => self.check_order(&value.shapes.clone(), &of.body, &mut value),
            Fold::List | Fold::Map | Fold::Entries => {}
        }
        value.depends_on(&range);
        let shape = match of.fold {
            Fold::All | Fold::Exists | Fold::ExistsOne => Shape::Bool,
            Fold::List => Shape::List(value.shapes),
            Fold::SortBy => Shape::List(items),
            Fold::Map => Shape::Map(vec![(None, value.shapes)]),
            Fold::Entries => Shape::Map(vec![(None, value.shapes.members())]),
        };
        Value { shapes: shape.into(), ..value }
    }
}

fn negated(mut value: Value) -> Value {
    std::mem::swap(&mut value.present_if_true, &mut value.present_if_false);
    value
}
