//! A plugin for the host's tests, which adds up its children's values in pieces.

use serde::Deserialize;
use serde_json::{Value, json};
use tributary_sdk::{Aggregate, Input, Needs, Output, Pieces, Result};

#[derive(Deserialize)]
struct Sum {
    fault: Option<Fault>,
}

#[derive(Deserialize)]
enum Fault {
    /// `merge` returns only the first partial result.
    WrongMerge,
    /// `summarize` reads only the first child, where `aggregate` reads all.
    WrongSummary,
    /// `merge` returns an error.
    FailingMerge,
}

impl Pieces for Sum {
    type Partial = i64;

    fn check_pieces(&self) -> Result<Needs> {
        Ok(Needs::fields(["/spec/factor"]))
    }

    fn summarize(&self, piece: &Input) -> Result<i64> {
        sum(piece, if matches!(self.fault, Some(Fault::WrongSummary)) { 1 } else { usize::MAX })
    }

    fn merge(&self, sums: Vec<i64>) -> Result<i64> {
        match self.fault {
            Some(Fault::WrongMerge) => Ok(sums[0]),
            Some(Fault::FailingMerge) => Err("as told".into()),
            _ => Ok(sums.into_iter().sum()),
        }
    }

    fn finish(&self, _: &Input, sum: i64) -> Result<Output> {
        Output::status(&json!({"sum": sum}))
    }
}

impl Aggregate for Sum {
    fn aggregate(&self, input: &Input) -> Result<Output> {
        self.finish(input, sum(input, usize::MAX)?)
    }
}

fn sum(input: &Input, count: usize) -> Result<i64> {
    let factor = input.parent::<Value>()?["spec"]["factor"].as_i64().unwrap_or(1);
    let children = input.children::<Value>()?.into_iter().take(count);
    Ok(factor * children.filter_map(|one| one["spec"]["value"].as_i64()).sum::<i64>())
}

tributary_sdk::export_aggregate!(Sum);
tributary_sdk::export_pieces!(Sum);
