//! What one reduction comes to for some of the children.

use std::cmp::Ordering;

use cel::common::types::{CelBool, CelInt, CelList};
use cel::common::value::Val;
use cel::{Context, Value};
use serde::{Deserialize, Serialize};

use super::cause::{Cause, Reduced};
use super::extreme::Extreme;
use super::plan::{Operation, Reduction};
use super::sum::Sum;
use crate::forms::{Comprehension, truth};

/// Each says how it is merged, so `merge` needs no plan.
#[derive(Serialize, Deserialize)]
pub(crate) enum Partial {
    /// The reduction has no value, whatever the other children are.
    Failed(Cause),
    Count(i64),
    Sum(Sum),
    /// `None` for an empty list.
    Min(Option<Extreme>),
    Max(Option<Extreme>),
    Search(Search),
}

/// How far `all` or `exists` has come in its search for an element that decides. The greater of two
/// outweighs the other.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Search {
    Undecided,
    /// The predicate failed for an element.
    Failing,
    Decided,
}

impl Partial {
    /// For the piece that `context` holds.
    pub(super) fn of(reduction: &Reduction, context: &Context<'static, 'static>) -> Self {
        Self::reduce(reduction, context).unwrap_or_else(Self::Failed)
    }

    /// For these children and the ones that follow them.
    pub(super) fn merge(self, later: Self) -> Self {
        let merged = match (self, later) {
            (Self::Failed(cause), _) | (_, Self::Failed(cause)) => Err(cause),
            (Self::Count(a), Self::Count(b)) => {
                a.checked_add(b).map(Self::Count).ok_or(Cause::Overflow)
            }
            (Self::Sum(a), Self::Sum(b)) => a.merge(b).map(Self::Sum),
            (Self::Min(a), Self::Min(b)) => Extreme::merge(a, b, Ordering::Less).map(Self::Min),
            (Self::Max(a), Self::Max(b)) => Extreme::merge(a, b, Ordering::Greater).map(Self::Max),
            (Self::Search(a), Self::Search(b)) => Ok(Self::Search(a.max(b))),
            _ => Err(Cause::OtherConfig),
        };
        merged.unwrap_or_else(Self::Failed)
    }

    /// The reduction's value, once this stands for all the children.
    pub(super) fn value(self, operation: &Operation) -> Reduced<Box<dyn Val>> {
        let holds = match (self, operation) {
            (Self::Failed(cause), _) => return Err(cause),
            (Self::Search(Search::Failing), _) => return Err(Cause::Error),
            (Self::Count(count), Operation::Size) => return Ok(Box::new(CelInt::from(count))),
            (Self::Sum(sum), Operation::Sum) => return sum.value(),
            (Self::Min(min), Operation::Min) => {
                return min.ok_or(Cause::Error)?.value(Ordering::Less);
            }
            (Self::Max(max), Operation::Max) => {
                return max.ok_or(Cause::Error)?.value(Ordering::Greater);
            }
            (Self::Count(count), Operation::IsEmpty) => count == 0,
            (Self::Count(count), Operation::IsNotEmpty) => count != 0,
            (Self::Count(count), Operation::ExistsOne(_)) => count == 1,
            (Self::Search(search), Operation::All(_)) => search == Search::Undecided,
            (Self::Search(search), Operation::Exists(_)) => search == Search::Decided,
            _ => return Err(Cause::OtherConfig),
        };
        Ok(Box::new(CelBool::from(holds)))
    }

    fn reduce(reduction: &Reduction, context: &Context<'static, 'static>) -> Reduced<Self> {
        let list = Value::resolve_val(reduction.list, context)?;
        let elements = list.downcast_ref::<CelList>().ok_or(Cause::Error)?.inner();
        let search = |of: &Comprehension, decisive: bool| {
            Self::Search(match of.run(&*list, context).and_then(|value| truth(&*value)) {
                Ok(holds) if holds == decisive => Search::Decided,
                Ok(_) => Search::Undecided,
                Err(_) => Search::Failing,
            })
        };
        Ok(match reduction.operation {
            Operation::Size | Operation::IsEmpty | Operation::IsNotEmpty => {
                Self::Count(elements.len() as i64)
            }
            Operation::Sum => Self::Sum(Sum::of(elements)?),
            Operation::Min => Self::Min(Extreme::of(elements, Ordering::Less)?),
            Operation::Max => Self::Max(Extreme::of(elements, Ordering::Greater)?),
            Operation::All(of) => search(of, false),
            Operation::Exists(of) => search(of, true),
            Operation::ExistsOne(of) => Self::Count(of.count(&*list, context)?),
        })
    }
}
