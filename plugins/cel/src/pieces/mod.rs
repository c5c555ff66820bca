//! `cel` as an aggregator in pieces.
//!
//! `plan` takes the reductions of the sources out of a program. `summarize` evaluates those for one
//! piece, `merge` combines the `partial` results without any CEL, and `finish` runs the rest of the
//! program with each reduction's value in its place.
//!
//! A reduction has no value if it fails, and also if its value could depend on where the cuts fall.
//! Either way the rest sees an error in its place. CEL passes over an error only where no value
//! would change the result, so an output that comes about all the same is the right one. Otherwise
//! `finish` fails, and the host computes the parent whole.

mod cause;
mod extreme;
mod partial;
mod plan;
mod sum;

use std::collections::BTreeMap;

use cel::common::types::{CelList, CelMap};
use cel::common::value::Val;
use tributary_pointer::{EVERY, Pointer};
use tributary_sdk::{Input, Needs, Output, Pieces, Result};

use self::cause::Cause;
use self::partial::Partial;
use self::plan::{Plan, Reduction};
use crate::aggregator::Aggregator;
use crate::globals::Globals;
use crate::needs;
use crate::object::string;

impl Pieces for Aggregator {
    /// One for each of the plan's reductions.
    type Partial = Vec<Partial>;

    fn check_pieces(&self) -> Result<Needs> {
        let program = self.compile()?;
        let plan = Plan::new(&program)?;
        if let Some(place) = needs::first_to_read_group_objects(&plan.rest) {
            let cause = "it uses a group's objects, or a whole group, where only the objects in \
                sources.NAME can be computed in pieces";
            return Err(format!("{place}: {cause}").into());
        }
        Ok(needs::of(&plan.piece, None))
    }

    fn summarize(&self, piece: &Input) -> Result<Vec<Partial>> {
        let program = self.compile()?;
        let plan = Plan::new(&program)?;
        let run = plan.piece.start(Globals::of_piece(piece, &program)?.into_values());
        Ok(plan.reductions.iter().map(|reduction| Partial::of(reduction, run.context())).collect())
    }

    fn merge(&self, partials: Vec<Vec<Partial>>) -> Result<Vec<Partial>> {
        let mut partials = partials.into_iter();
        let mut merged = partials.next().unwrap_or_default();
        for later in partials {
            check_count(&later, merged.len())?;
            let pairs = merged.into_iter().zip(later);
            merged = pairs.map(|(first, later)| first.merge(later)).collect();
        }
        Ok(merged)
    }

    fn finish(&self, input: &Input, partials: Vec<Partial>) -> Result<Output> {
        let program = self.compile()?;
        let plan = Plan::new(&program)?;
        check_count(&partials, plan.reductions.len())?;
        let globals = Globals::of_call(input, &program)?;
        check_parent(globals.parent(), &needs::of(&plan.piece, None))?;

        let (mut values, mut failed) = (Vec::new(), BTreeMap::new());
        for (reduction, partial) in plan.reductions.iter().zip(partials) {
            let Reduction { name, place, source, operation, .. } = reduction;
            let is_there = source.is_optional || globals.has_source(source.name);
            let value = if is_there { partial.value(operation) } else { Err(Cause::Error) };
            match value {
                Ok(value) => values.push((name.as_str(), value)),
                Err(cause) => drop(failed.insert(name, format!("{place}: over {source}, {cause}"))),
            }
        }
        values.extend(globals.into_values());
        self.output(&plan.rest.start_with_failures(values, failed))
    }
}

fn check_count(partials: &[Partial], expected: usize) -> Result<()> {
    if partials.len() != expected {
        return Err(Cause::OtherConfig.to_string().into());
    }
    Ok(())
}

/// Fails if `summarize` took a field of the parent for absent, on which the whole computation may
/// fail: the host drops a scalar that stands where the fields asked for imply a container.
fn check_parent(parent: &dyn Val, needs: &Needs) -> Result<()> {
    for text in needs.pointers().unwrap_or_default() {
        if meets_scalar(parent, Pointer::try_from(text.clone())?.segments()) {
            return Err(format!("the parent has a scalar on the way to {text}").into());
        }
    }
    Ok(())
}

fn meets_scalar(value: &dyn Val, segments: &[String]) -> bool {
    let Some((segment, rest)) = segments.split_first() else { return false };
    if let Some(list) = value.downcast_ref::<CelList>() {
        return list.iter().any(|element| meets_scalar(&**element, rest));
    }
    match value.downcast_ref::<CelMap>().zip(value.as_indexer()) {
        Some((map, _)) if segment == EVERY => {
            map.values().any(|member| meets_scalar(&**member, rest))
        }
        Some((_, map)) => map.get(&*string(segment)).is_ok_and(|next| meets_scalar(&*next, rest)),
        None => true,
    }
}
