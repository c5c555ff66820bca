//! Kubernetes' list functions, and those for sets and for lists of optionals.

use std::cmp::Ordering;

use cel::ExecutionError;
use cel::common::types::{CelList, CelOptional, DYN_TYPE, Kind, LIST_TYPE};
use cel::common::value::{CowVal, Val};

use super::arithmetic::plus;
use super::{Answer, Args, Library, arg, boolean, integer};
use crate::failure::{Evaluated, failure, unexpected};
use crate::forms::option;
use crate::object::list;

pub(super) fn add(library: &mut Library) {
    let (one, two) = (&[&LIST_TYPE], &[&LIST_TYPE, &LIST_TYPE]);
    library.method("sum", one, sum);
    library.method("min", one, |args| extreme(args, Ordering::Less));
    library.method("max", one, |args| extreme(args, Ordering::Greater));
    library.method("isSorted", one, is_sorted);
    library.method("indexOf", &[&LIST_TYPE, &DYN_TYPE], |args| {
        index(elements(&args, 0)?.iter().position(|it| it.equals(&*args[1])))
    });
    library.method("lastIndexOf", &[&LIST_TYPE, &DYN_TYPE], |args| {
        index(elements(&args, 0)?.iter().rposition(|it| it.equals(&*args[1])))
    });
    library.method("first", one, |args| {
        Ok(CowVal::owned(CelOptional::from(elements(&args, 0)?.first().cloned())))
    });
    library.method("last", one, |args| {
        Ok(CowVal::owned(CelOptional::from(elements(&args, 0)?.last().cloned())))
    });
    library.method("unwrapOpt", one, unwrap);
    library.function("optional.unwrap", one, unwrap);
    library.function("sets.contains", two, |args| boolean(contains(&args, 0, 1)?));
    library.function("sets.equivalent", two, |args| {
        boolean(contains(&args, 0, 1)? && contains(&args, 1, 0)?)
    });
    library.function("sets.intersects", two, |args| {
        let others = elements(&args, 1)?;
        boolean(elements(&args, 0)?.iter().any(|it| others.contains(it)))
    });
}

fn elements<'a, 'v>(args: &'a [CowVal<'_, 'v>], at: usize) -> Evaluated<&'a [Box<dyn Val + 'v>]> {
    arg::<CelList>(args, at).map(CelList::inner)
}

fn sum<'b, 'v>(args: Args<'b, 'v>) -> Answer<'b, 'v> {
    let mut total: Option<Box<dyn Val + 'v>> = None;
    for term in elements(&args, 0)? {
        let kind = term.get_type().kind();
        let is_amount =
            matches!(kind, Kind::Int | Kind::UInt | Kind::Double | Kind::Duration | Kind::Opaque);
        if !is_amount || term.as_adder().is_none() {
            return Err(unexpected("amounts to add up", &**term));
        }
        total = Some(match total {
            // A quantity takes an int, such as the sum of an empty list, but not the other way round.
            Some(total) if kind == Kind::Opaque && total.get_type().kind() == Kind::Int => {
                plus(&**term, &*total)?.into_owned()
            }
            Some(total) => plus(&*total, &**term)?.into_owned(),
            None => term.clone(),
        });
    }
    total.map_or_else(|| integer(0), |total| Ok(CowVal::Owned(total)))
}

fn extreme<'b, 'v>(args: Args<'b, 'v>, better: Ordering) -> Answer<'b, 'v> {
    let elements = elements(&args, 0)?;
    let mut best = elements.first().ok_or_else(|| failure("an empty list has no min or max"))?;
    for element in elements {
        if compare(&**element, &**best)? == better {
            best = element;
        }
    }
    Ok(CowVal::Owned(best.clone()))
}

fn is_sorted<'b, 'v>(args: Args<'b, 'v>) -> Answer<'b, 'v> {
    for pair in elements(&args, 0)?.windows(2) {
        if compare(&*pair[0], &*pair[1])?.is_gt() {
            return boolean(false);
        }
    }
    boolean(true)
}

/// The items by their keys. Those with equal keys keep their order.
pub(crate) fn sort_by_key<'v, T>(
    mut keyed: Vec<(Box<dyn Val + 'v>, T)>,
) -> Evaluated<impl Iterator<Item = T>> {
    // Keys of one type that each compare with the first have a total order, without which a sort
    // may panic.
    for (key, _) in &keyed {
        let first = &*keyed[0].0;
        if key.get_type() != first.get_type() {
            return Err(unexpected(&format!("keys of type {}", first.get_type().name()), &**key));
        }
        compare(first, &**key)?;
    }
    keyed.sort_by(|(a, _), (b, _)| compare(&**a, &**b).unwrap_or(Ordering::Equal));
    Ok(keyed.into_iter().map(|(_, item)| item))
}

fn compare(a: &dyn Val, b: &dyn Val) -> Evaluated<Ordering> {
    let comparer = a.as_comparer().ok_or_else(|| unexpected("values that have an order", a))?;
    comparer.compare(b).map_err(|error| match error {
        ExecutionError::ValuesNotComparable(..) => {
            let (a, b) = (a.get_type().name(), b.get_type().name());
            failure(format!("this {a} and this {b} have no order"))
        }
        other => other,
    })
}

fn index<'b, 'v>(found: Option<usize>) -> Answer<'b, 'v> {
    integer(found.map_or(-1, |index| index as i64))
}

fn unwrap<'b, 'v>(args: Args<'b, 'v>) -> Answer<'b, 'v> {
    let mut present = Vec::new();
    for element in elements(&args, 0)? {
        present.extend(option(&**element)?.map(|inner| inner.clone_as_boxed()));
    }
    Ok(CowVal::Owned(list(present)))
}

fn contains(args: &[CowVal], outer: usize, inner: usize) -> Evaluated<bool> {
    let outer = elements(args, outer)?;
    Ok(elements(args, inner)?.iter().all(|it| outer.contains(it)))
}
