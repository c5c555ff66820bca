//! `+`, `-`, `*`, `/` and `%`. In the interpreter's own errors a quantity or a version is a null.

use cel::ExecutionError::UnsupportedBinaryOperator;
use cel::common::ast::operators;
use cel::common::types::{DYN_TYPE, Kind};
use cel::common::value::{CowVal, Val};

use super::{Answer, Library, as_text, reading};
use crate::failure::{failure, unsupported};

/// Each is called by its name with an `@` in front.
pub(super) const OPERATORS: [&str; 5] = [
    operators::ADD,
    operators::SUBSTRACT,
    operators::MULTIPLY,
    operators::DIVIDE,
    operators::MODULO,
];
pub(crate) const PLUS: &str = "@_+_";

pub(super) fn add(library: &mut Library) {
    let two = &[&DYN_TYPE, &DYN_TYPE];
    library.function(PLUS, two, |args| plus(&*args[0], &*args[1]));
    library.function("@_-_", two, |args| {
        let (a, b) = (&*args[0], &*args[1]);
        outcome(a, '-', b, a.as_subtractor().map(|a| a.sub(b)))
    });
    library.function("@_*_", two, |args| {
        let (a, b) = (&*args[0], &*args[1]);
        outcome(a, '*', b, a.as_multiplier().map(|a| a.mul(b)))
    });
    library.function("@_/_", two, |args| {
        let (a, b) = (&*args[0], &*args[1]);
        outcome(a, '/', b, a.as_divider().map(|a| a.div(b)))
    });
    library.function("@_%_", two, |args| {
        let (a, b) = (&*args[0], &*args[1]);
        outcome(a, '%', b, a.as_modder().map(|a| a.modulo(b)))
    });
}

pub(crate) fn plus<'b, 'v>(a: &(dyn Val + 'v), b: &(dyn Val + 'v)) -> Answer<'b, 'v> {
    // The interpreter would add its keys to a list, in any order.
    if b.get_type().kind() == Kind::Map {
        return Err(failure("`+` does not take a map"));
    }
    if let Some((a, b)) = as_text(a).zip(as_text(b)) {
        reading::check_join(a, b)?;
    }
    outcome(a, '+', b, a.as_adder().map(|a| a.add(b)))
}

/// `result` is `None` if the type of `a` lacks the operator.
fn outcome<'b, 'v>(
    a: &dyn Val,
    operator: char,
    b: &dyn Val,
    result: Option<Answer<'_, 'v>>,
) -> Answer<'b, 'v> {
    match result {
        None | Some(Err(UnsupportedBinaryOperator(..))) => {
            Err(unsupported(&operator.to_string(), &[a.get_type().name(), b.get_type().name()]))
        }
        Some(result) => Ok(CowVal::Owned(result?.into_owned())),
    }
}
