//! Comparisons that CEL allows, but that no object can change. Kubernetes' type checker refuses them.

use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};

/// Refuses to compare a path that has a `?` with a literal, since an optional equals none.
pub(crate) fn check(call: &CallExpr) -> Result<(), String> {
    let [left, right] = &call.args[..] else { return Ok(()) };
    let (left, right) = (&left.expr, &right.expr);
    let (operator, right_is_plain) = match (&*call.func_name, right) {
        (operators::EQUALS, _) => ("==", is_plain(right)),
        (operators::NOT_EQUALS, _) => ("!=", is_plain(right)),
        (operators::IN, Expr::List(list)) => {
            ("in", list.elements.iter().any(|element| is_plain(&element.expr)))
        }
        (operators::IN, _) => ("in", is_plain(right)),
        _ => return Ok(()),
    };
    let sides = [(left, right_is_plain), (right, is_plain(left))];
    match sides.into_iter().filter(|(_, other)| *other).find_map(|(it, _)| optional_path(it)) {
        Some(path) => Err(format!(
            "`{path:.200}` is an optional, which `{operator}` never matches with a plain value; \
             put `.orValue(DEFAULT)` after it"
        )),
        None => Ok(()),
    }
}

fn is_plain(expr: &Expr) -> bool {
    match expr {
        Expr::Literal(literal) => !matches!(literal, LiteralValue::Null),
        other => matches!(other, Expr::List(_) | Expr::Map(_)),
    }
}

/// The text of a path, if it has a `?`.
fn optional_path(mut expr: &Expr) -> Option<String> {
    let (mut steps, mut is_optional) = (Vec::new(), false);
    loop {
        let (operand, step) = match expr {
            Expr::Select(select) if !select.test => {
                (&select.operand.expr, format!(".{}", select.field))
            }
            Expr::Call(call) => {
                let [operand, key] = &call.args[..] else { break };
                let step = match (&*call.func_name, &key.expr) {
                    (operators::OPT_SELECT, Expr::Literal(LiteralValue::String(field))) => {
                        format!(".?{}", field.inner())
                    }
                    (operators::OPT_INDEX, _) => "[?…]".into(),
                    (operators::INDEX, _) => "[…]".into(),
                    _ => break,
                };
                is_optional |= call.func_name != operators::INDEX;
                (&operand.expr, step)
            }
            _ => break,
        };
        steps.push(step);
        expr = operand;
    }
    steps.push(if let Expr::Ident(name) = expr { name.clone() } else { "(…)".into() });
    is_optional.then(|| steps.into_iter().rev().collect())
}
