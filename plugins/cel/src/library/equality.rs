//! `==`, `!=` and `in`. The interpreter finds any two values of different types unequal. Here that
//! is an error where it can only come from a missing `orValue` or conversion.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, Expr, operators};
use cel::common::types::{CelList, CelMap, CelOptional, DYN_TYPE, Kind};
use cel::common::value::Val;

use super::{Answer, Args, Library, boolean, invoke};
use crate::failure::{Evaluated, failure, unsupported};
use crate::forms::is_optional;
use crate::object::Object;
use crate::output::in_order;

pub(super) const OPERATORS: [&str; 3] = [operators::EQUALS, operators::NOT_EQUALS, operators::IN];
const EQUALS: &str = "@_==_";
const NOT_EQUALS: &str = "@_!=_";
pub(crate) const IN: &str = "@@in";

pub(super) fn add(library: &mut Library) {
    let two = &[&DYN_TYPE, &DYN_TYPE];
    library.function(EQUALS, two, |args| boolean(equals(&*args[0], &*args[1])?));
    library.function(NOT_EQUALS, two, |args| boolean(!equals(&*args[0], &*args[1])?));
    library.function(IN, two, is_in);
}

/// For a call that compares a value with `[]`, that value, and whether the operator is `==`.
pub(crate) fn emptiness_test(call: &CallExpr) -> Option<(&IdedExpr, bool)> {
    match (&*call.func_name, &call.args[..]) {
        (name @ (EQUALS | NOT_EQUALS), [value, empty] | [empty, value]) if is_empty_list(empty) => {
            Some((value, name == EQUALS))
        }
        _ => None,
    }
}

pub(crate) fn is_empty_list(tree: &IdedExpr) -> bool {
    matches!(&tree.expr, Expr::List(list) if list.elements.is_empty())
}

fn is_in<'b, 'v>(args: Args<'b, 'v>) -> Answer<'b, 'v> {
    let (wanted, container) = (&*args[0], &*args[1]);
    if let Some(list) = container.downcast_ref::<CelList>() {
        return boolean(position(list.iter(), wanted)?.is_some());
    }
    match container.as_container().map(|map| map.contains(wanted)) {
        Some(Ok(is_there)) => boolean(is_there),
        _ => Err(unsupported("in", &[wanted.get_type().name(), container.get_type().name()])),
    }
}

/// Where `wanted` first is. A match outweighs an element that cannot be compared with it.
pub(super) fn position<'a, 'v: 'a>(
    elements: impl Iterator<Item = &'a Box<dyn Val + 'v>> + Clone,
    wanted: &dyn Val,
) -> Evaluated<Option<usize>> {
    let found = elements.clone().position(|element| element.equals(wanted));
    if found.is_none() {
        for element in elements {
            check_unequal(&**element, wanted)?;
        }
    }
    Ok(found)
}

fn equals(a: &dyn Val, b: &dyn Val) -> Evaluated<bool> {
    if a.equals(b) {
        return Ok(true);
    }
    check_unequal(a, b).map(|()| false)
}

/// Fails if the two values, or members at the same place in them, are unequal by mistake.
fn check_unequal(a: &dyn Val, b: &dyn Val) -> Evaluated<()> {
    if is_optional(a) != is_optional(b) {
        let plain = if is_optional(a) { b } else { a };
        let fix = if plain.get_type().kind() == Kind::NullType {
            "test it with `.hasValue()`"
        } else {
            "put `.orValue(DEFAULT)` after it"
        };
        let name = plain.get_type().name();
        return Err(failure(format!("an optional never equals a plain {name}; {fix}")));
    }
    if let (Some(a), Some(b)) = (a.downcast_ref::<CelOptional>(), b.downcast_ref::<CelOptional>()) {
        return a.option().zip(b.option()).map_or(Ok(()), |(a, b)| check_unequal(a, b));
    }
    if let (Some(a), Some(b)) = (a.downcast_ref::<CelList>(), b.downcast_ref::<CelList>()) {
        if a.len() != b.len() {
            return Ok(());
        }
        return a.iter().zip(b.iter()).try_for_each(|(a, b)| check_unequal(&**a, &**b));
    }
    // Two objects hold only JSON, so there is no need to parse them.
    if a.downcast_ref::<Object>().is_some() && b.downcast_ref::<Object>().is_some() {
        return Ok(());
    }
    if let (Some(a), Some(_), Some(b)) =
        (a.downcast_ref::<CelMap>(), b.downcast_ref::<CelMap>(), b.as_indexer())
    {
        return in_order(a).into_iter().try_for_each(|(key, value)| {
            b.get(key).map_or(Ok(()), |other| check_unequal(value, &*other))
        });
    }
    check_unconverted(a, b)?;
    check_unconverted(b, a)
}

/// Fails if `raw` would equal `typed` once converted. Any other string or number may be a marker,
/// such as `''` for no time, and is simply unequal.
fn check_unconverted(typed: &dyn Val, raw: &dyn Val) -> Evaluated<()> {
    if !matches!(raw.get_type().kind(), Kind::String | Kind::Int | Kind::Double) {
        return Ok(());
    }
    let conversion = match typed.get_type().name() {
        "google.protobuf.Timestamp" => "@timestamp",
        "google.protobuf.Duration" => "@duration",
        "kubernetes.Quantity" => "quantity",
        "kubernetes.Semver" => "semver",
        "kubernetes.URL" => "url",
        "net.IP" => "ip",
        "net.CIDR" => "cidr",
        _ => return Ok(()),
    };
    if !invoke(conversion, raw).is_ok_and(|converted| converted.equals(typed)) {
        return Ok(());
    }
    let (typed, raw) = (typed.get_type().name(), raw.get_type().name());
    let conversion = conversion.trim_start_matches('@');
    Err(failure(format!(
        "a {typed} never equals a plain {raw}; read the {raw} with `{conversion}(...)`"
    )))
}
