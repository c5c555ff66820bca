//! The operators and functions that put values in order.

use std::cmp::Ordering;

use cel::ExecutionError;
use cel::common::ast::operators;
use cel::common::types::{DYN_TYPE, LIST_TYPE};
use cel::common::value::{CowVal, Val};

use super::lists::elements;
use super::reading::{self, Reading};
use super::{Answer, Args, Library, as_text, boolean};
use crate::failure::{Evaluated, failure, unexpected, unsupported};
use crate::object::list;

pub(super) const OPERATORS: [&str; 4] =
    [operators::LESS, operators::LESS_EQUALS, operators::GREATER, operators::GREATER_EQUALS];

pub(super) fn add(library: &mut Library) {
    let two = &[&DYN_TYPE, &DYN_TYPE];
    library.function("@_<_", two, |args| operator(args, "<", Ordering::is_lt));
    library.function("@_<=_", two, |args| operator(args, "<=", Ordering::is_le));
    library.function("@_>_", two, |args| operator(args, ">", Ordering::is_gt));
    library.function("@_>=_", two, |args| operator(args, ">=", Ordering::is_ge));
    let one = &[&LIST_TYPE];
    library.method("min", one, |args| extreme(args, Ordering::Less));
    library.method("max", one, |args| extreme(args, Ordering::Greater));
    library.method("isSorted", one, is_sorted);
    library.method("@sort", one, sort);
}

fn operator<'b, 'v>(
    args: Args<'b, 'v>,
    symbol: &str,
    holds: fn(Ordering) -> bool,
) -> Answer<'b, 'v> {
    let (a, b) = (&*args[0], &*args[1]);
    if let Some((a, b)) = as_text(a).zip(as_text(b)) {
        return boolean(reading::decide(a, b, holds)?);
    }
    match compare(a, b) {
        Err(_) if a.get_type() != b.get_type() => {
            Err(unsupported(symbol, &[a.get_type().name(), b.get_type().name()]))
        }
        order => boolean(holds(order?)),
    }
}

pub(crate) fn compare(a: &dyn Val, b: &dyn Val) -> Evaluated<Ordering> {
    let comparer = a.as_comparer().ok_or_else(|| unexpected("values that have an order", a))?;
    comparer.compare(b).map_err(|error| match error {
        ExecutionError::ValuesNotComparable(..) => {
            let (a, b) = (a.get_type().name(), b.get_type().name());
            failure(format!("this {a} and this {b} have no order"))
        }
        other => other,
    })
}

/// Values to put in order, by their indexes.
struct Keys<'a, 'v> {
    keys: Vec<&'a (dyn Val + 'v)>,
    /// What they stand for, if all are strings of one kind.
    amounts: Option<(Reading, Vec<Box<dyn Val>>)>,
}

impl<'a, 'v> Keys<'a, 'v> {
    fn new(keys: impl Iterator<Item = &'a Box<dyn Val + 'v>>) -> Self {
        let keys: Vec<_> = keys.map(|key| &**key).collect();
        let texts: Option<Vec<&str>> = keys.iter().map(|&key| as_text(key)).collect();
        Self { amounts: texts.and_then(|texts| Reading::shared(&texts)), keys }
    }

    fn compare(&self, a: usize, b: usize) -> Evaluated<Ordering> {
        match &self.amounts {
            Some((Reading::Time, times)) => compare(&*times[a], &*times[b]),
            _ => compare(self.keys[a], self.keys[b]),
        }
    }

    /// Fails if two strings that were put in this order stand for amounts in the other.
    fn check(&self, lower: usize, higher: usize) -> Evaluated<()> {
        match &self.amounts {
            Some((reading, amounts)) if compare(&*amounts[lower], &*amounts[higher])?.is_gt() => {
                let text = |at: usize| as_text(self.keys[at]).unwrap_or_default();
                Err(reading::misordered(*reading, text(lower), text(higher)))
            }
            _ => Ok(()),
        }
    }

    /// The indexes in the order of their keys. Those with equal keys keep their order.
    fn sorted(&self) -> Evaluated<Vec<usize>> {
        // Keys of one type that each compare with the first have a total order, without which a
        // sort may panic.
        for &key in &self.keys {
            let first = self.keys[0];
            if key.get_type() != first.get_type() {
                return Err(unexpected(&format!("keys of type {}", first.get_type().name()), key));
            }
            compare(first, key)?;
        }
        let mut order: Vec<usize> = (0..self.keys.len()).collect();
        order.sort_by(|&a, &b| self.compare(a, b).unwrap_or(Ordering::Equal));
        order.windows(2).try_for_each(|pair| self.check(pair[0], pair[1]))?;
        Ok(order)
    }
}

fn extreme<'b, 'v>(args: Args<'b, 'v>, better: Ordering) -> Answer<'b, 'v> {
    let elements = elements(&args, 0)?;
    if elements.is_empty() {
        return Err(failure("an empty list has no min or max"));
    }
    let keys = Keys::new(elements.iter());
    let mut best = 0;
    for at in 0..elements.len() {
        if keys.compare(at, best)? == better {
            best = at;
        }
    }
    for at in 0..elements.len() {
        if better.is_lt() { keys.check(best, at)? } else { keys.check(at, best)? }
    }
    Ok(CowVal::Owned(elements[best].clone()))
}

fn is_sorted<'b, 'v>(args: Args<'b, 'v>) -> Answer<'b, 'v> {
    let elements = elements(&args, 0)?;
    let keys = Keys::new(elements.iter());
    for at in 1..elements.len() {
        if keys.compare(at - 1, at)?.is_gt() {
            keys.check(at, at - 1)?;
            return boolean(false);
        }
        keys.check(at - 1, at)?;
    }
    boolean(true)
}

fn sort<'b, 'v>(args: Args<'b, 'v>) -> Answer<'b, 'v> {
    let elements = elements(&args, 0)?;
    let mut keys = Keys::new(elements.iter());
    // A list of strings is often sorted only so that a status stays the same, and any order will do.
    keys.amounts.take_if(|(reading, _)| !matches!(reading, Reading::Time));
    Ok(CowVal::Owned(list(keys.sorted()?.into_iter().map(|at| elements[at].clone()))))
}

/// The items by their keys. Those with equal keys keep their order.
pub(crate) fn sort_by_key<'v, T: Copy>(
    keyed: Vec<(Box<dyn Val + 'v>, T)>,
) -> Evaluated<impl Iterator<Item = T>> {
    let order = Keys::new(keyed.iter().map(|(key, _)| key)).sorted()?;
    Ok(order.into_iter().map(move |at| keyed[at].1))
}
