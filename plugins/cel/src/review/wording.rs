//! The parts of findings that quote an expression. The tree keeps no text, so they spell it anew.

use cel::IdedExpr;
use cel::common::ast::{Expr, LiteralValue};

use super::shape::{Shape, Wanted};
use crate::forms::{Form, Forms, Key, Step};
use crate::lower::as_written;
use crate::program::is_identifier;

/// The tree in backticks, with `…` for its less telling parts.
pub(super) fn quote(forms: &Forms, tree: &IdedExpr) -> String {
    format!("`{:.200}`", spell(forms, tree))
}

/// A path's text, with one more `?` at the step `mark`.
pub(super) fn path(
    forms: &Forms,
    operand: &IdedExpr,
    steps: &[Step],
    mark: Option<usize>,
) -> String {
    let mut text = spell(forms, operand);
    for (at, step) in steps.iter().enumerate() {
        let mark = if step.is_optional || mark == Some(at) { "?" } else { "" };
        text += &match &step.key {
            Key::Field(name) if is_identifier(name) => format!(".{mark}{:.64}", name.inner()),
            Key::Field(name) => format!("[{mark}{}]", string(name)),
            Key::Computed(key) => format!("[{mark}{}]", spell(forms, key)),
        };
    }
    text
}

/// Says that the value `quoted` is not what is wanted.
pub(super) fn misfit(quoted: &str, shape: &Shape, wanted: Wanted, is_certain: bool) -> String {
    let is = if is_certain { "is" } else { "may be" };
    let found = match shape {
        Shape::Text(Some(text)) if !is_certain => string(text),
        Shape::Text(Some(_)) if wanted == Wanted::Status => "another string".into(),
        other => other.name(),
    };
    let needed = match wanted {
        Wanted::Anything | Wanted::Plain => "a plain value",
        Wanted::Optional => "an optional",
        Wanted::Bool => "a bool",
        Wanted::Text => "a string",
        Wanted::List => "a list",
        Wanted::Status => "a bool, 'True', 'False' or 'Unknown'",
        Wanted::Delay => "a duration",
    };
    let fix = match wanted {
        Wanted::Optional => "; put a `?` before the field that may be absent, as in `a.?b`",
        Wanted::Bool | Wanted::Status if shape.is_optional() => {
            "; put `.orValue(DEFAULT)` or `.hasValue()` after it"
        }
        _ if shape.is_optional() => "; put `.orValue(DEFAULT)` after it",
        Wanted::Text => "; convert it with `string(...)` or `format`",
        Wanted::Delay => "; write one such as `duration('90s')`",
        _ => "",
    };
    format!("{quoted} {is} {found}, where {needed} is needed{fix}")
}

fn spell(forms: &Forms, tree: &IdedExpr) -> String {
    match &tree.expr {
        Expr::Ident(name) => as_written(name).into(),
        Expr::Literal(LiteralValue::String(text)) => string(text),
        Expr::Literal(LiteralValue::Int(number)) => number.inner().to_string(),
        Expr::Literal(LiteralValue::Double(number)) => format!("{:?}", number.inner()),
        Expr::Literal(LiteralValue::Boolean(truth)) => truth.inner().to_string(),
        Expr::Literal(LiteralValue::Null) => "null".into(),
        Expr::List(_) => "[…]".into(),
        Expr::Map(_) => "{…}".into(),
        Expr::Call(call) => {
            if let Some((form, operand)) = forms.of(call) {
                return spell_form(forms, form, operand);
            }
            let name = call.func_name.trim_start_matches('@');
            let args = if call.args.is_empty() { "" } else { "…" };
            match (&call.target, &call.args[..]) {
                (Some(target), _) => format!("{}.{name}({args})", spell(forms, target)),
                (None, [_, _, _]) if name.starts_with('_') => "(… ? … : …)".into(),
                (None, [a, b]) if name.starts_with('_') || name == "in" => {
                    format!("({} {} {})", spell(forms, a), name.trim_matches('_'), spell(forms, b))
                }
                (None, [operand]) => {
                    format!("{}({})", name.trim_matches('_'), spell(forms, operand))
                }
                (None, _) => format!("{name}({args})"),
            }
        }
        _ => "…".into(),
    }
}

fn spell_form(forms: &Forms, form: &Form, operand: &IdedExpr) -> String {
    let method = match form {
        Form::Path(whole) => {
            let text = path(forms, operand, &whole.steps, None);
            return if whole.is_test { format!("has({text})") } else { text };
        }
        Form::Bind { .. } => return "cel.bind(…)".into(),
        Form::Comprehension(comprehension) => comprehension.name(),
        Form::OptMap { is_flat: true, .. } => "optFlatMap",
        Form::OptMap { .. } => "optMap",
        Form::Or { unwraps: true, .. } => "orValue",
        Form::Or { .. } => "or",
    };
    format!("{}.{method}(…)", spell(forms, operand))
}

/// A string literal, on one line.
pub(super) fn string(text: &str) -> String {
    format!("'{}'", format!("{text:.64}").escape_debug())
}
