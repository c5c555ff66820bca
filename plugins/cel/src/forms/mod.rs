//! The parts of an expression that the plugin evaluates, and the interpreter does not.
//!
//! In the tree, each is a call `@form(INDEX, OPERAND)`, which no user can write. The form at that
//! index gets the operand's value, and has the interpreter evaluate its own parts as it needs them.

mod comprehension;
mod parts;
mod path;

use std::sync::Arc;

use cel::common::ast::{CallExpr, Expr, LiteralValue};
use cel::common::types::{CelBool, CelInt, CelOptional};
use cel::common::value::{CowVal, Val};
use cel::{Context, FunctionContext, IdedExpr, Value};

pub(crate) use self::comprehension::{Comprehension, Fold};
pub(crate) use self::path::{Key, Path, Step};
use crate::failure::{Evaluated, blame, failure, unexpected};

const CALL: &str = "@form";

#[derive(Clone)]
pub(crate) enum Form {
    /// `OPERAND.a[0].?b`, and `has` of one.
    Path(Path),
    /// `OPERAND.all(x, ...)` and its kin.
    Comprehension(Comprehension),
    /// `cel.bind(name, OPERAND, body)`.
    Bind { name: String, body: IdedExpr },
    /// `OPERAND.optMap(name, body)`, or `optFlatMap`.
    OptMap { name: String, body: IdedExpr, is_flat: bool },
    /// `OPERAND.or(fallback)`, or `orValue`. The fallback is evaluated only if it is needed.
    Or { fallback: IdedExpr, unwraps: bool },
}

/// The forms of all the expressions in one config.
#[derive(Default)]
pub(crate) struct Forms(Vec<Form>);

type Function = Box<
    dyn for<'b, 'v> Fn(&mut FunctionContext<'b, 'v>) -> Evaluated<CowVal<'b, 'v>> + Send + Sync,
>;

impl Forms {
    /// Returns the call that stands for `form`.
    pub(crate) fn add(&mut self, form: Form, operand: IdedExpr) -> Expr {
        let index = Expr::Literal(LiteralValue::Int((self.0.len() as i64).into()));
        self.0.push(form);
        let args = vec![IdedExpr { id: 0, expr: index }, operand];
        Expr::Call(CallExpr { func_name: CALL.into(), target: None, args })
    }

    /// The form that `call` stands for, if any, and its operand.
    pub(crate) fn of<'a>(&'a self, call: &'a CallExpr) -> Option<(&'a Form, &'a IdedExpr)> {
        match &call.args[..] {
            [IdedExpr { expr: Expr::Literal(LiteralValue::Int(index)), .. }, operand]
                if call.func_name == CALL =>
            {
                Some((self.get(index)?, operand))
            }
            _ => None,
        }
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter_map(|form| if let Form::Path(path) = form { Some(path) } else { None })
    }

    fn get(&self, index: &CelInt) -> Option<&Form> {
        self.0.get(usize::try_from(*index.inner()).ok()?)
    }

    /// Lets the expressions that run in `context` reach these forms.
    pub(crate) fn install(self: Arc<Self>, context: &mut Context) {
        let function: Function = Box::new(move |call| {
            let operand = call.args.pop();
            let form = call.args.first().and_then(|index| self.get(index.downcast_ref()?));
            let (form, operand) = form.zip(operand).ok_or_else(|| failure("no such form"))?;
            form.apply(operand, call.ptx)
        });
        context.add_function::<Function, _>(CALL, function).expect("no function has this name");
    }
}

impl Form {
    fn apply<'b, 'v>(
        &self,
        operand: CowVal<'b, 'v>,
        context: &Context<'_, 'v>,
    ) -> Evaluated<CowVal<'b, 'v>> {
        let value = match self {
            Self::Path(path) => match operand {
                CowVal::Borrowed(start) => return path.follow(start, context),
                CowVal::Owned(start) => path.follow(&*start, context)?.into_owned(),
            },
            Self::Comprehension(comprehension) => comprehension.run(&*operand, context)?,
            Self::Bind { name, body } => evaluate_with(name, operand.into_owned(), body, context)?,
            Self::OptMap { name, body, is_flat } => {
                let Some(inner) = option(&*operand)? else { return Ok(operand) };
                let value = evaluate_with(name, inner.clone_as_boxed(), body, context)
                    .map_err(|error| blame(error, inner))?;
                if *is_flat {
                    option(&*value)?;
                    value
                } else {
                    Box::new(CelOptional::of(value))
                }
            }
            Self::Or { fallback, unwraps } => match option(&*operand)? {
                Some(inner) if *unwraps => inner.clone_as_boxed(),
                Some(_) => return Ok(operand),
                None => evaluate(fallback, context)?,
            },
        };
        Ok(CowVal::Owned(value))
    }
}

pub(crate) fn evaluate<'v>(
    expression: &IdedExpr,
    context: &Context<'_, 'v>,
) -> Evaluated<Box<dyn Val + 'v>> {
    Value::resolve_val(expression, context).map(CowVal::into_owned)
}

fn evaluate_with<'v>(
    name: &str,
    value: Box<dyn Val + 'v>,
    body: &IdedExpr,
    context: &Context<'_, 'v>,
) -> Evaluated<Box<dyn Val + 'v>> {
    let mut scope = context.new_inner_scope();
    scope.add_variable_as_val(name, value);
    evaluate(body, &scope)
}

pub(crate) fn truth(value: &dyn Val) -> Evaluated<bool> {
    let truth = value.downcast_ref::<CelBool>().ok_or_else(|| unexpected("bool", value))?;
    Ok(*truth.inner())
}

pub(crate) fn is_optional(value: &dyn Val) -> bool {
    value.downcast_ref::<CelOptional>().is_some()
}

pub(crate) fn option<'b, 'v>(value: &'b (dyn Val + 'v)) -> Evaluated<Option<&'b (dyn Val + 'v)>> {
    let optional = value.downcast_ref::<CelOptional>();
    optional.map(CelOptional::option).ok_or_else(|| unexpected("an optional", value))
}
