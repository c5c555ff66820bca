use super::*;

fn by_rules(rules: Value) -> String {
    let answers = [("yes", yes()), ("no", no()), ("broken", failure()), ("two", series(&["2"]))];
    verdict(&step(&parent(&[risk_with("Risk", rules)]), &answers, EARLIER))
}

fn by_answer(answer: Answer) -> Value {
    step(&parent(&[risk("A")]), &[("A", answer)], EARLIER)
}

#[test]
fn one_series_of_one_applies_and_one_of_zero_does_not() {
    for one in ["1", "1.0", "1e0"] {
        assert_eq!(verdict(&by_answer(series(&[one]))), "False A");
    }
    for zero in ["0", "-0"] {
        assert_eq!(verdict(&by_answer(series(&[zero]))), "True NotExposedToRisks");
    }
}

#[test]
fn any_other_answer_is_a_failure_that_reveals_nothing_of_it() {
    let empty = by_answer(series(&[]));
    assert_eq!(verdict(&empty), "Unknown EvaluationFailed");
    let vectors = [&["1", "1"][..], &["0", "0"], &["2"], &["0.5"], &["-1"], &["NaN"], &["+Inf"]];
    let others = [
        json!({"resultType": "scalar", "result": [1, "1"]}),
        json!({"resultType": "string", "result": [1, "1"]}),
        json!({"resultType": "matrix", "result": [{"values": [[1, "1"]], "value": [1, "1"]}]}),
        json!({"resultType": "vector", "result": [{"histogram": [1, {}]}]}),
        json!({"resultType": "vector", "result": null}),
        json!(null),
    ];
    let others = others.map(|data| Answer::Ready(data.into()));
    for answer in vectors.map(series).into_iter().chain(others) {
        assert_eq!(by_answer(answer), empty);
    }
}

#[test]
fn the_servers_error_stays_out_of_the_status() {
    let failed = by_answer(failure());
    assert_eq!(verdict(&failed), "Unknown EvaluationFailed");
    assert_eq!(by_answer(Answer::Failed("anything else".into())), failed);
    assert!(!failed.to_string().contains("secret"), "{failed}");
}

#[test]
fn the_first_rule_that_can_be_evaluated_decides() {
    let always = || json!({"type": "Always"});
    assert_eq!(by_rules(json!([always(), promql("no")])), "False Risk");
    assert_eq!(by_rules(json!([promql("no"), always()])), "True NotExposedToRisks");
    for skipped in [
        promql("broken"),
        promql("two"),
        promql(" "),
        json!({"type": "PromQL"}),
        json!({"type": "PromQL", "promql": "no"}),
        json!({"type": "Future", "promql": {"promql": "no"}}),
        json!({}),
        json!(null),
        json!(7),
    ] {
        assert_eq!(by_rules(json!([skipped, promql("yes")])), "False Risk", "{skipped}");
        assert_eq!(by_rules(json!([skipped])), "Unknown EvaluationFailed", "{skipped}");
    }
}

#[test]
fn a_pending_rule_is_waited_for() {
    assert_eq!(by_rules(json!([promql("slow"), promql("no")])), "Unknown EvaluationPending");
    assert_eq!(by_rules(json!([promql("broken"), promql("slow")])), "Unknown EvaluationPending");
}

#[test]
fn a_risk_without_rules_is_never_taken_for_harmless() {
    assert_eq!(by_rules(json!([])), "Unknown EvaluationFailed");
    assert_eq!(by_rules(json!(null)), "Unknown EvaluationFailed");
    assert_eq!(verdict(&step(&parent(&[json!({})]), &[], EARLIER)), "Unknown EvaluationFailed");
}

#[test]
fn a_risk_that_applies_outweighs_a_doubt_and_a_doubt_outweighs_the_rest() {
    for (a, b, expected) in [
        (no(), no(), "True NotExposedToRisks"),
        (no(), Answer::Pending, "Unknown EvaluationPending"),
        (Answer::Pending, failure(), "Unknown EvaluationFailed"),
        (Answer::Pending, yes(), "False B"),
        (yes(), failure(), "False A"),
        (yes(), yes(), "False MultipleReasons"),
    ] {
        let parent = step(&parent(&[risk("A"), risk("B")]), &[("A", a), ("B", b)], EARLIER);
        assert_eq!(verdict(&parent), expected);
        assert_eq!(available(&parent).is_empty(), !expected.starts_with("True"));
    }
    assert_eq!(verdict(&step(&parent(&[]), &[], EARLIER)), "True NotExposedToRisks");
}

#[test]
fn the_message_has_the_text_and_url_of_each_risk_that_decides() {
    let parent = parent(&[risk("A"), risk("B"), risk("C")]);
    assert_eq!(
        recommended(&step(&parent, &[("A", yes()), ("C", yes())], EARLIER))["message"],
        "A applies: Beware of A. https://example.com/A\n\n\
         C applies: Beware of C. https://example.com/C",
    );
    assert_eq!(
        recommended(&step(&parent, &[("A", no()), ("C", no())], EARLIER))["message"],
        "B may apply (its query has not been answered yet): Beware of B. https://example.com/B",
    );
}

#[test]
fn a_name_is_the_reason_only_if_it_is_a_valid_one() {
    let named = |name: &str| {
        verdict(&step(&parent(&[risk_with(name, json!([{"type": "Always"}]))]), &[], EARLIER))
    };
    for valid in ["A", "Disk_2", "a,b:c", &"A".repeat(1024)] {
        assert_eq!(named(valid), format!("False {valid}"));
    }
    for invalid in ["", "4K", "Old Disk", "old-disk", "A:", "Größe", &"A".repeat(1025)] {
        assert_eq!(named(invalid), "False ExposedToRisks", "{invalid}");
    }
}

#[test]
fn a_long_message_is_cut_between_characters() {
    let mut wordy = risk("A");
    wordy["message"] = "語".repeat(40_000).into();
    let parent = step(&parent(&[wordy]), &[("A", yes())], EARLIER);
    let message = recommended(&parent)["message"].as_str().unwrap();
    assert!((32_766..=32_768).contains(&message.len()), "{}", message.len());
}
