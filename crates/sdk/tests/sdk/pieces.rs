use serde::Deserialize;
use serde_json::{Value, json};
use tributary_sdk::cache::{self, Filter};
use tributary_sdk::testing::{self, Case};
use tributary_sdk::{Aggregate, Group, Input, Needs, Output, Pieces, Result, export_pieces};

/// Returns what each call was shown, nested as the calls were.
#[derive(Deserialize)]
struct Trace;

fn shown(input: &Input) -> Result<Value> {
    let group = |group: &Group| Ok(json!([group.source, group.objects::<Value>()?, group.missing]));
    Ok(json!({
        "parent": input.parent::<Value>()?,
        "groups": input.groups().iter().map(group).collect::<Result<Value>>()?,
        "now": input.now(),
        "canRead": cache::read("a", Filter::default()).is_ok(),
    }))
}

impl Aggregate for Trace {
    fn aggregate(&self, input: &Input) -> Result<Output> {
        self.finish(input, self.summarize(input)?)
    }
}

impl Pieces for Trace {
    type Partial = Value;

    fn check_pieces(&self) -> Result<Needs> {
        Ok(Needs::fields(["/spec/*/size"]))
    }

    fn summarize(&self, piece: &Input) -> Result<Value> {
        shown(piece)
    }

    fn merge(&self, partials: Vec<Value>) -> Result<Value> {
        Ok(partials.into())
    }

    fn finish(&self, input: &Input, partial: Value) -> Result<Output> {
        Output::status(&json!({"finish": shown(input)?, "partial": partial}))
    }
}

export_pieces!(Trace);

#[test]
fn each_call_in_pieces_sees_only_what_the_host_would_show_it() {
    let parent = json!({
        "kind": "App", "metadata": {"name": "shop", "generation": 3},
        "spec": {"disk": {"size": 1, "class": "fast"}}, "status": {},
    });
    let mut first = testing::group("a", [1, 2, 3].map(Value::from));
    first.missing = vec!["key".into()];
    let case = Case::new(parent.clone())
        .group(first)
        .children("empty", [])
        .children("b", [4, 5, 6, 7].map(Value::from))
        .now("2026-01-01T00:00:00Z")
        .cache(|_, _| Ok(Vec::new()));

    let piece = |groups: Value| {
        json!({
            "parent": {"kind": "App", "metadata": {"name": "shop"}, "spec": {"disk": {"size": 1}}},
            "groups": groups, "now": "1970-01-01T00:00:00Z", "canRead": false,
        })
    };
    assert_eq!(
        case.run_in_pieces(&Trace, 2).unwrap().status.unwrap(),
        json!({
            "partial": [
                [
                    piece(json!([["a", [1, 2], []]])),
                    piece(json!([["a", [3], []], ["b", [4], []]])),
                    piece(json!([["b", [5, 6], []]])),
                ],
                piece(json!([["b", [7], []]])),
            ],
            "finish": {
                "parent": parent, "now": "2026-01-01T00:00:00Z", "canRead": true,
                "groups": [["a", [], ["key"]], ["empty", [], []], ["b", [], []]],
            },
        })
    );
}

#[test]
fn a_parent_without_children_cannot_be_run_in_pieces() {
    let error = Case::new(json!({})).children("a", []).run_in_pieces(&Trace, 1).unwrap_err();
    assert_eq!(error.to_string(), "a parent with no children is computed whole");
}
