use super::*;

/// Every subset of `answers`, as they might have come in.
fn subsets<T: Clone>(answers: &[T]) -> impl Iterator<Item = Vec<T>> {
    (0..1 << answers.len()).map(|mask| {
        let chosen = answers.iter().enumerate().filter(|(at, _)| mask >> at & 1 == 1);
        chosen.map(|(_, answer)| answer.clone()).collect()
    })
}

/// Each combination of answers to the three expressions of [`two_risks`].
fn outcomes() -> impl Iterator<Item = [(&'static str, Answer); 3]> {
    let answer = |at: usize| [yes, no, failure][at % 3]();
    (0..27).map(move |at| [("A", answer(at)), ("B", answer(at / 3)), ("C", answer(at / 9))])
}

fn two_risks() -> Value {
    parent(&[risk("A"), risk_with("B", json!([promql("B"), promql("C")]))])
}

/// What is left by a schema that has no conditions under a risk.
fn pruned(mut parent: Value) -> Value {
    for risk in parent["status"]["conditionalUpdates"][0]["risks"].as_array_mut().unwrap() {
        risk.as_object_mut().unwrap().remove("conditions");
    }
    parent
}

#[test]
fn the_transition_time_moves_only_with_the_status() {
    let first = step(&parent(&[risk("A"), risk("B")]), &[("A", yes()), ("B", no())], EARLIER);
    let times = |parent: &Value| {
        let risks = &parent["status"]["conditionalUpdates"][0]["risks"];
        [recommended(parent), &risks[0]["conditions"][0], &risks[1]["conditions"][0]]
            .map(|condition| condition["lastTransitionTime"].clone())
    };

    let other_reason = step(&first, &[("A", yes()), ("B", yes())], LATER);
    assert_eq!(verdict(&other_reason), "False MultipleReasons");
    assert_eq!(times(&other_reason), [EARLIER, EARLIER, LATER]);
    assert_eq!(times(&step(&first, &[("A", no()), ("B", no())], LATER)), [LATER, LATER, EARLIER]);
}

#[test]
fn a_restart_changes_nothing_in_whatever_order_the_answers_return() {
    for answers in outcomes() {
        let settled = step(&two_risks(), &answers, EARLIER);
        for some in subsets(&answers) {
            assert_eq!(step(&settled, &some, LATER), settled);
        }
    }
}

#[test]
fn a_restart_changes_nothing_where_the_schema_drops_the_risks_conditions() {
    for answers in outcomes() {
        let settled = pruned(step(&two_risks(), &answers, EARLIER));
        for some in subsets(&answers) {
            let (status, _) = call(&Risks::default(), &settled, &some, LATER);
            assert_eq!(pruned(json!({"status": status}))["status"], settled["status"]);
        }
    }
}

#[test]
fn a_risk_that_is_found_to_apply_does_not_wait_for_the_others() {
    let settled = step(&two_risks(), &[("A", no()), ("B", no())], EARLIER);
    for settled in [pruned(settled.clone()), settled] {
        let (status, _) = call(&Risks::default(), &settled, &[("A", yes())], LATER);
        assert_eq!(verdict(&json!({"status": status})), "False A");
    }
}

#[test]
fn an_edited_rule_loses_its_verdict_and_an_edited_message_does_not() {
    let settled = step(&parent(&[risk("A")]), &[("A", no())], EARLIER);
    let edit = |key: &str, value: Value| {
        let mut parent = settled.clone();
        parent["spec"]["conditionalUpdates"][0]["risks"][0][key] = value;
        parent
    };
    assert_eq!(
        recommended(&step(&edit("message", json!("New.")), &[], LATER)),
        recommended(&settled)
    );
    let edited = edit("matchingRules", json!([promql("Other")]));
    for edited in [pruned(edited.clone()), edited] {
        assert_eq!(verdict(&step(&edited, &[], LATER)), "Unknown EvaluationPending");
    }
}

#[test]
fn a_new_risk_leaves_the_verdicts_on_the_others() {
    for (answer, expected) in [(yes(), "False A"), (no(), "Unknown EvaluationPending")] {
        let mut grown = step(&parent(&[risk("A")]), &[("A", answer)], EARLIER);
        grown["spec"] = parent(&[risk("New"), risk("A")])["spec"].take();
        assert_eq!(verdict(&step(&grown, &[], LATER)), expected);
    }
}

#[test]
fn a_new_release_shares_the_verdict_on_a_known_risk_but_not_its_time() {
    let mut parent = step(&parent(&[risk("A")]), &[("A", yes())], EARLIER);
    let updates = parent["spec"]["conditionalUpdates"].as_array_mut().unwrap();
    updates.push(update("2.0.0", &[risk("A")]));
    let parent = step(&parent, &[], LATER);
    assert_eq!(verdict(&parent), "False A");
    let time = |at: usize| &parent["status"]["conditionalUpdates"][at]["conditions"][0]["lastTransitionTime"];
    assert_eq!([time(0), time(1)], [LATER, EARLIER]);
}

#[test]
fn verdicts_are_recalled_from_an_annotation() {
    let plugin = plugin(json!({"stored": "/metadata/annotations/example.com~1updates"}));
    let mut parent = parent(&[risk("A")]);
    let (status, _) = call(&plugin, &parent, &[("A", no())], EARLIER);
    let text = status["conditionalUpdates"].to_string();
    parent["metadata"] = json!({"annotations": {"example.com/updates": text}});
    assert_eq!(call(&plugin, &parent, &[], LATER).0, status);
}

#[test]
fn a_stored_status_that_cannot_be_read_is_replaced() {
    let fresh = step(&parent(&[risk("A")]), &[], LATER);
    for odd in [json!(null), json!(7), json!("{"), json!([null, 1]), json!({"a": []})] {
        let mut odd_risk = risk("A");
        odd_risk["conditions"] = odd.clone();
        let entry =
            |risks| json!([{"release": release("1.0.0"), "risks": risks, "conditions": odd}]);
        for stored in [odd.clone(), entry(odd.clone()), entry(json!([odd_risk]))] {
            let mut parent = fresh.clone();
            parent["status"]["conditionalUpdates"] = stored;
            assert_eq!(step(&parent, &[], LATER), fresh, "{odd}");
        }
    }
}
