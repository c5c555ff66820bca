use std::borrow::Cow;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tributary_sdk::cache::{self, Filter};
use tributary_sdk::prometheus::{self, Answer};
use tributary_sdk::testing::{self, Case};
use tributary_sdk::{
    Aggregate, Input, Needs, Object, Output, Result, Subject, Transform, export_aggregate,
    export_transform,
};

#[derive(Debug, Deserialize)]
struct Total<'a> {
    #[serde(borrow)]
    source: Cow<'a, str>,
    #[serde(default)]
    weights: Vec<Weight>,
}

#[derive(Debug, Deserialize)]
struct Weight {
    factor: i64,
}

#[derive(Deserialize)]
struct Counter {
    spec: Spec,
}

#[derive(Deserialize)]
struct Spec {
    value: i64,
}

impl Aggregate for Total<'_> {
    fn aggregate(&self, input: &Input) -> Result<Output> {
        let counters = input.children_of::<Counter>(&self.source)?;
        let sum: i64 = counters.iter().map(|counter| counter.spec.value).sum();
        let factor: i64 = self.weights.iter().map(|weight| weight.factor).product();
        let output = Output::status(&json!({"total": sum * factor, "at": input.now()}))?;
        Ok(output.requeue_after(Duration::from_secs(5)))
    }
}

export_aggregate!(Total<'_>);

#[derive(Debug, Deserialize)]
struct Lookup;

impl Aggregate for Lookup {
    fn aggregate(&self, _: &Input) -> Result<Output> {
        let groups = cache::read("settings", Filter::default().namespace("ns").name("main"))?;
        let Answer::Ready(data) = prometheus::query("metrics", "up") else {
            return Ok(Output::unchanged());
        };
        Output::status(
            &json!({"found": groups[0].objects::<Object>()?, "up": data.parse::<Value>()?}),
        )
    }
}

impl Transform for Lookup {
    fn transform(&self, object: Object<'_>) -> Result<Option<impl Serialize>> {
        Ok((object.parse::<Counter>()?.spec.value > 0).then_some(object))
    }
}

export_transform!(Lookup);

fn counter(name: &str, value: Value) -> Value {
    json!({"kind": "Counter", "metadata": {"namespace": "ns", "name": name}, "spec": {"value": value}})
}

#[test]
fn an_aggregator_borrows_its_configuration_and_reads_one_source() {
    let plugin: Total =
        testing::configure(r#"{"source": "a", "weights": [{"factor": 10}]}"#).unwrap();
    assert!(matches!(plugin.source, Cow::Borrowed(_)));
    assert_eq!(plugin.check(&Subject::parent("v1", "Pod")).unwrap(), Needs::everything());

    let case = Case::new(json!({}))
        .children("a", [counter("x", json!(1)), counter("y", json!(2))])
        .children("b", [json!({})])
        .children("a", [counter("z", json!(4))])
        .now("2026-01-01T00:00:00Z");
    let outcome = case.run(&plugin).unwrap();
    assert_eq!(outcome.status, Some(json!({"total": 70, "at": "2026-01-01T00:00:00Z"})));
    assert_eq!(outcome.requeue_after, Some(Duration::from_secs(5)));
}

#[test]
fn a_wrong_or_unknown_configuration_field_is_named_by_its_path() {
    for (config, expected) in [
        (r#"{}"#, "missing field `source`"),
        (r#"{"sorce": "a"}"#, "unknown field `sorce`; missing field `source`"),
        (r#"{"source": "a", "weights": [{"factor": 1, "x": 2}]}"#, "unknown field `weights[0].x`"),
        (
            r#"{"source": "a", "weights": [{"factor": "2"}]}"#,
            r#"weights[0].factor: invalid type: string "2", expected i64"#,
        ),
    ] {
        let error = testing::configure::<Total>(config).unwrap_err();
        assert_eq!(error.to_string(), format!("invalid config: {expected}"));
    }
}

#[test]
fn a_unit_struct_takes_an_empty_configuration_and_no_other() {
    assert!(testing::configure::<Lookup>("{}").is_ok());
    let error = testing::configure::<Lookup>(r#"{"a": 1}"#).unwrap_err();
    assert_eq!(error.to_string(), "invalid config: this plugin takes none");
}

#[test]
fn a_child_that_does_not_parse_is_named_with_the_field() {
    let case =
        Case::new(json!({})).children("a", [counter("x", json!(1)), counter("y", json!(true))]);
    let error = case.run(&Total { source: "a".into(), weights: Vec::new() }).unwrap_err();
    assert_eq!(
        error.to_string(),
        "source a in cluster local: Counter ns/y: spec.value: invalid type: boolean `true`, expected i64"
    );
}

#[test]
fn a_case_answers_the_imports_for_its_own_call_only() {
    let case = Case::new(json!({})).cache(|source, filter| {
        Ok(vec![testing::group(source, [json!({"asked": [filter.namespace, filter.name]})])])
    });
    assert_eq!(case.run(&Lookup).unwrap().status, None);

    let case =
        case.prometheus(|endpoint, expression| Answer::Ready(json!([endpoint, expression]).into()));
    assert_eq!(
        case.run(&Lookup).unwrap().status,
        Some(json!({"found": [{"asked": ["ns", "main"]}], "up": ["metrics", "up"]}))
    );
    assert!(cache::read("settings", Filter::default()).is_err());
}

#[test]
fn a_transform_passes_an_object_through_unchanged_or_leaves_it_out() {
    let object = r#"{"spec":{"value":9007199254740993},"a":1.0,"b":"\u003c"}"#;
    assert_eq!(testing::transform_text(&Lookup, object).unwrap().unwrap(), object);
    assert_eq!(testing::transform(&Lookup, &counter("x", json!(0))).unwrap(), None);
}
