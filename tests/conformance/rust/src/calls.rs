//! Runs the rows of `tests/values.yaml`: an operation, its arguments, and a place for the result.

use serde::Deserialize;
use serde_json::{Value, json};
use tributary_sdk::{Condition, ConditionStatus, Conditions};
use tributary_sdk::{Input, Quantity, Result, parse_duration};

pub(crate) fn run(input: &Input) -> Result<Value> {
    let children: Vec<Value> = input.children()?;
    let mut rows = Vec::<Vec<Value>>::deserialize(&children[0]["spec"]["value"])?;
    for row in &mut rows {
        row.pop();
        let result = call(row[0].as_str().unwrap_or_default(), &row[1..], input.now());
        row.push(result.unwrap_or_else(|error| error.to_string().into()));
    }
    Ok(rows.into())
}

fn call(operation: &str, args: &[Value], now: &str) -> Result<Value> {
    let text = |at: usize| args[at].as_str().unwrap_or_default();
    Ok(match operation {
        "quantity" => json!(quantity(&args[0])?),
        "add" => json!(quantity(&args[0])?.checked_add(quantity(&args[1])?)?),
        "subtract" => json!(quantity(&args[0])?.checked_sub(quantity(&args[1])?)?),
        "sum" => json!(Quantity::sum(
            args.iter().map(quantity).collect::<Result<Vec<_>>>()?
        )?),
        "compare" => json!(quantity(&args[0])?.cmp(&quantity(&args[1])?) as i8),
        "float" => json!(quantity(&args[0])?.to_f64()),
        "microseconds" => json!(parse_duration(text(0))?.as_micros()),
        "get" => json!(conditions(&args[0])?.get(text(1))),
        "isTrue" => json!(conditions(&args[0])?.is_true(text(1))),
        "create" => json!(create(&args[0]).with_message(text(1))),
        "stamp" => json!(create(&args[0]).stamped(conditions(&args[1])?.get("Ready"), now)),
        _ => panic!("there is no operation {operation}"),
    })
}

fn quantity(value: &Value) -> Result<Quantity> {
    Quantity::deserialize(value).map_err(|error| {
        // serde names the type that it found before it says what was expected.
        let message = error.to_string();
        message[message.find("expected a quantity").unwrap_or(0)..].into()
    })
}

fn conditions(list: &Value) -> Result<Conditions<'_>> {
    Conditions::deserialize(list).map_err(|_| "wrong type".into())
}

fn create(holds: &Value) -> Condition<'static> {
    let status = holds.as_bool().map_or(ConditionStatus::Unknown, Into::into);
    Condition::new("Ready", status, "Counted")
}
