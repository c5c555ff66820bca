//! The macros that go over a list, or over a map in the order of its keys.

use std::collections::HashMap;

use cel::common::ast::Expr;
use cel::common::types::{CelBool, CelInt, CelList, CelMap, CelMapKey};
use cel::common::value::{CowVal, Val};
use cel::{Context, IdedExpr};

use super::{evaluate, truth};
use crate::failure::{Evaluated, blame, failure, unexpected};
use crate::library;
use crate::object::list;
use crate::output::in_order;

#[derive(Clone)]
pub(crate) struct Comprehension {
    pub(crate) fold: Fold,
    /// The first of two variables: a list's index or a map's key.
    pub(crate) key: Option<String>,
    /// The element. As the only variable, it is a map's key.
    pub(crate) item: String,
    pub(crate) filter: Option<IdedExpr>,
    pub(crate) body: IdedExpr,
}

/// What becomes of the body's values.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fold {
    All,
    Exists,
    ExistsOne,
    /// `map`, `filter` and `transformList`.
    List,
    /// `transformMap`.
    Map,
    /// `transformMapEntry`.
    Entries,
    SortBy,
}

/// One element of a list or entry of a map.
struct Round<'b, 'v> {
    key: Position<'b, 'v>,
    item: &'b (dyn Val + 'v),
}

enum Position<'b, 'v> {
    Index(CelInt),
    Key(&'b (dyn Val + 'v)),
}

impl<'v> Round<'_, 'v> {
    fn key(&self) -> Box<dyn Val + 'v> {
        match self.key {
            Position::Index(index) => Box::new(index),
            Position::Key(key) => key.clone_as_boxed(),
        }
    }
}

impl Comprehension {
    /// The macro, as an expression calls it.
    pub(crate) fn name(&self) -> &'static str {
        let keeps_item = matches!(&self.body.expr, Expr::Ident(name) if *name == self.item);
        match self.fold {
            Fold::All => "all",
            Fold::Exists => "exists",
            Fold::ExistsOne => "existsOne",
            Fold::List if self.key.is_some() => "transformList",
            Fold::List if self.filter.is_some() && keeps_item => "filter",
            Fold::List => "map",
            Fold::Map => "transformMap",
            Fold::Entries => "transformMapEntry",
            Fold::SortBy => "sortBy",
        }
    }

    pub(crate) fn run<'v>(
        &self,
        range: &(dyn Val + 'v),
        context: &Context<'_, 'v>,
    ) -> Evaluated<Box<dyn Val + 'v>> {
        let rounds = self.rounds(range)?;
        let results = self.results(&rounds, range, context);
        Ok(match self.fold {
            Fold::All | Fold::Exists => {
                // As with `&&` and `||`, an element that decides outweighs any error.
                let (decisive, mut failed) = (self.fold == Fold::Exists, None);
                for result in results {
                    match result.and_then(|(_, value)| truth(&*value)) {
                        Ok(holds) if holds == decisive => {
                            return Ok(Box::new(CelBool::from(holds)));
                        }
                        Ok(_) => {}
                        Err(error) => failed = failed.or(Some(error)),
                    }
                }
                Box::new(CelBool::from(failed.map_or(Ok(!decisive), Err)?))
            }
            Fold::ExistsOne => Box::new(CelBool::from(count(results)? == 1)),
            Fold::List => list(results.map(|result| Ok(result?.1)).collect::<Evaluated<Vec<_>>>()?),
            Fold::Map => {
                let mut map = HashMap::new();
                for result in results {
                    let (round, value) = result?;
                    map.insert(CelMapKey::try_from(round.key())?, value);
                }
                Box::new(CelMap::from(map))
            }
            Fold::Entries => {
                let mut map = HashMap::new();
                for result in results {
                    let (round, entries) = result?;
                    merge(&mut map, &*entries).map_err(|error| blame(error, round.item))?;
                }
                Box::new(CelMap::from(map))
            }
            Fold::SortBy => {
                let keyed = results.map(|result| result.map(|(round, key)| (key, round.item)));
                let sorted = library::sort_by_key(keyed.collect::<Evaluated<_>>()?)?;
                list(sorted.map(|item| item.clone_as_boxed()))
            }
        })
    }

    /// For `existsOne`, the number of elements for which the body is true.
    pub(crate) fn count<'v>(
        &self,
        range: &(dyn Val + 'v),
        context: &Context<'_, 'v>,
    ) -> Evaluated<i64> {
        count(self.results(&self.rounds(range)?, range, context))
    }

    /// The body's value in each round that the filter lets through.
    fn results<'r, 'b, 'v>(
        &self,
        rounds: &'r [Round<'b, 'v>],
        range: &(dyn Val + 'v),
        context: &Context<'_, 'v>,
    ) -> impl Iterator<Item = Evaluated<(&'r Round<'b, 'v>, Box<dyn Val + 'v>)>> {
        let mut scope = context.new_inner_scope();
        rounds.iter().filter_map(move |round| {
            let result = self.play(round, &mut scope);
            let result = result.map_err(|error| blame(blame(error, round.item), range));
            result.transpose().map(|result| result.map(|value| (round, value)))
        })
    }

    fn rounds<'b, 'v>(&self, range: &'b (dyn Val + 'v)) -> Evaluated<Vec<Round<'b, 'v>>> {
        if let Some(list) = range.downcast_ref::<CelList>() {
            let round = |(index, item)| Round { key: Position::Index(CelInt::from(index)), item };
            return Ok((0_i64..).zip(list.inner().iter().map(|item| &**item)).map(round).collect());
        }
        let map = range.downcast_ref::<CelMap>().filter(|_| self.fold != Fold::SortBy);
        let map = map.ok_or_else(|| unexpected("a list to go over", range))?;
        let round = |(key, value)| Round {
            key: Position::Key(key),
            item: if self.key.is_some() { value } else { key },
        };
        Ok(in_order(map).into_iter().map(round).collect())
    }

    /// The body's value, unless the filter leaves the round out.
    fn play<'v>(
        &self,
        round: &Round<'_, 'v>,
        scope: &mut Context<'_, 'v>,
    ) -> Evaluated<Option<Box<dyn Val + 'v>>> {
        if let Some(name) = &self.key {
            scope.add_variable_as_val(name, round.key());
        }
        scope.add_variable_as_val(&self.item, round.item.clone_as_boxed());
        if let Some(filter) = &self.filter
            && !truth(&*evaluate(filter, scope)?)?
        {
            return Ok(None);
        }
        let value = evaluate(&self.body, scope)?;
        if let Fold::All | Fold::Exists | Fold::ExistsOne = self.fold {
            // Here the error is still blamed on this round's object.
            truth(&*value)?;
        }
        Ok(Some(value))
    }
}

fn count<'v, T>(
    results: impl Iterator<Item = Evaluated<(T, Box<dyn Val + 'v>)>>,
) -> Evaluated<i64> {
    results.map(|result| truth(&*result?.1).map(i64::from)).sum()
}

fn merge<'v>(
    map: &mut HashMap<CelMapKey<'v>, Box<dyn Val + 'v>>,
    entries: &(dyn Val + 'v),
) -> Evaluated<()> {
    let entries = entries.downcast_ref::<CelMap>().ok_or_else(|| unexpected("a map", entries))?;
    for (key, value) in in_order(entries) {
        if map.insert(CowVal::Borrowed(key).try_into()?, value.clone_as_boxed()).is_some() {
            return Err(failure(format!("the key `{:.64}` comes twice", library::to_string(key)?)));
        }
    }
    Ok(())
}
