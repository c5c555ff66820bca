//! Which configs are computed in pieces, and why the others are not.

mod properties;

use serde_json::{Value, json};
use tributary_sdk::testing::{Case, Outcome, configure};
use tributary_sdk::{Freshness, Pieces, testing};

use super::{assert_rows, only, pod};
use crate::aggregator::Aggregator;

/// Skips `check`, whose refusals would leave the cases that fail as they run untested.
fn plugin(config: &Value) -> Aggregator {
    configure(&config.to_string()).unwrap()
}

fn in_pieces(case: &Case, plugin: &Aggregator, size: usize) -> Result<Outcome, String> {
    case.run_in_pieces(plugin, size).map_err(|error| error.to_string())
}

/// The status, which must be the same in pieces of any size as it is whole, or else why the pieces
/// have none.
#[track_caller]
fn status(case: &Case, config: &Value) -> Result<Value, String> {
    let plugin = plugin(config);
    let outcome = in_pieces(case, &plugin, 1);
    assert_eq!(in_pieces(case, &plugin, 2), outcome, "{config}");
    let outcome = outcome?;
    assert_eq!(case.run(&plugin).unwrap(), outcome, "{config}");
    Ok(outcome.status.unwrap())
}

fn answer(case: &Case, config: &Value) -> String {
    status(case, config).map_or_else(|cause| cause, |status| status["x"].to_string())
}

fn with_variables(expression: &str) -> Value {
    let variables = json!({
        "all": "sources.pods",
        "big": "variables.all.filter(p, p.n > variables.limit)",
        "count": "size(variables.big)",
        "cutoff": "variables.today - duration('1h')",
        "limit": "parent.spec.limit",
        "names": "sources.pods.map(p, p.metadata.name).join()",
        "none": "sources.pods.filter(p, false).map(p, p.n).min()",
        "today": "now",
    });
    json!({"variables": variables, "status": {"x": expression}})
}

/// Three Pods, a source `other` with no group, and a source `my-pods` that is stale.
fn shop() -> Case {
    let pods = [1, 2, 3].map(|n| pod(&format!("web-{n}"), json!({"n": n, "l": [n, 10]})));
    let mut stale = testing::group("my-pods", [pod("old", json!({"n": 7}))]);
    stale.freshness = Freshness::Stale;
    stale.missing = vec!["gone".into()];
    Case::new(json!({"metadata": {"generation": 2}, "spec": {"limit": 1, "zones": 5}}))
        .children("pods", pods)
        .group(stale)
        .now("2026-01-31T12:00:00Z")
        .cache(|source, _| if source == "other" { Ok(Vec::new()) } else { Err("no".into()) })
}

#[test]
fn the_example_in_the_readme_is_computed_in_pieces() {
    let ready = "sources.pods.filter(p, p.?status.conditions.orValue([])
        .exists(c, c.type == 'Ready' && c.status == 'True')).size()";
    let config = json!({"variables": {"ready": ready}, "conditions": [{
        "type": "Serving",
        "status": "variables.ready > 0",
        "reason": "variables.ready > 0 ? 'PodsReady' : 'NoPodsReady'",
        "message": "'%d of %d Pods are ready'.format([variables.ready, sources.pods.size()])",
    }]});
    let with = |status| json!({"status": {"conditions": [{"type": "Ready", "status": status}]}});
    let pods = [with("True"), with("False"), json!({}), with("True")].map(|rest| pod("web", rest));

    let status = status(&Case::new(json!({})).children("pods", pods), &config).unwrap();
    assert_eq!(status["conditions"][0]["message"], "2 of 4 Pods are ready");
    assert_eq!(plugin(&config).check_pieces().unwrap().pointers(), Some(&[][..]));
}

#[test]
fn reductions_are_computed_in_pieces_however_they_are_written() {
    let table = r#"
        [size(sources.pods), sources['my-pods'].size(), sources.other.size()] => [3,1,0]
        [variables.count, variables.big.map(p, p.n).sum(), size(variables.all)] => [2,5,3]
        [sources.pods == [], [] != variables.big, sources.other == []] => [false,true,true]
        [sources.pods.exists_one(p, p.n > 2), sources.pods.existsOne(p, p.n > 1)] => [true,false]
        sources.pods.map(p, p.n > 1, p.l).flatten().filter(n, n < 10).min() => 2
        dyn(sources.pods).map(p, p.l[?p.n]).unwrapOpt().max() => 10
        sources.pods.map(p, p.l.sum()).max() => 13
        [has(sources.pods), has(sources.other), has(sources.pod), 'my-pods' in sources] => [true,true,false,true]
        [sources.?pods.orValue([]).size(), sources[?'pod'].orValue([]).size()] => [3,0]
        has(sources.pod) ? size(sources.pod) : -1 => -1
        sources.pods.all(now, now.n > 0) && sources.pods.exists(sources, sources.n == 2) => true
        cel.bind(sources, {'pods': [1]}, sources.pods) => [1]
        [1, 2].map(p, p * sources.pods.map(p, p.n).sum()) => [6,12]
        {size(sources.pods): [0, 1, 2][variables.count]} => {"3":2}
        groups.filter(g, g.freshness != 'current').map(g, g.missing).flatten() => ["gone"]
        groups.filter(g, g.cluster != 'local') == [] && variables.cutoff < now => true
        sources.pods.filter(p, p.n == parent.metadata.generation).size() => 1
    "#;
    assert_rows(table, |expression| answer(&shop(), &with_variables(expression)));
}

#[test]
fn a_reduction_that_fails_forces_the_whole_only_if_the_output_needs_it() {
    let table = "
        variables.count > 5 ? variables.none : 0 => 0
        variables.none > 1 || variables.count == 2 => true
        sources.pods.map(p, 0.1).sum() > 1.0 && false => false
        sources.pods.exists(p, 1 / (p.n - 1) == 0) => true
        sources.pods.all(p, 1 / (p.n - 3) == 0) => false
        variables.none => variables.none: over sources.pods, it fails for these objects
        sources.pods.all(p, 1 / (p.n - 3) < 1) => status.x: over sources.pods, it fails for these objects
        sources.pods.filter(p, 1 / (p.n - 3) < 1).exists(p, true) => status.x: over sources.pods, it fails for these objects
        sources.pods.exists_one(p, 1 / (p.n - 3) < 1) => status.x: over sources.pods, it fails for these objects
        size(sources.pod) => status.x: over sources.pod, it fails for these objects
    ";
    assert_rows(table, |expression| answer(&shop(), &with_variables(expression)));
}

#[test]
fn a_value_that_could_depend_on_the_cuts_is_left_to_the_whole() {
    let table = r#"
        sum [1.0, 2.0, -4.0] => -1.0
        sum [0.1, 0.2, 0.3] => a sum of these doubles depends on the order of its terms
        sum [9007199254740992.0, 1.0, 1.0] => a sum of these doubles depends on the order of its terms
        sum [9223372036854775807, 1, -1] => the sum may overflow
        sum [9223372036854775807, 1, quantity('1')] => the sum may overflow
        sum [duration('2562047h'), duration('1h'), duration('-1h')] => the sum may overflow
        sum [quantity('1.5Ki'), 0, quantity('512')] => "2Ki"
        sum [quantity('5e2'), quantity('4e2'), quantity('1e2')] => "1e3"
        sum [quantity('1Ki'), quantity('-1Ki'), quantity('1024')] => a sum of quantities has a negative term
        sum [quantity('1Ki'), -1024, quantity('1024')] => a sum of quantities has a negative term
        min [2, 1.0, 1] => 1.0
        min [9007199254740993, 9007199254740992.0, 9007199254740992] => doubles and integers beyond 2^53 have no single order
        max [quantity('1'), quantity('1024'), quantity('1Ki')] => "1024"
        max ['2026-01-01T13:00:00+02:00', '2026-01-01T12:00:00Z', '2026-01-01T14:00:00+02:00'] => "2026-01-01T12:00:00Z"
        max ['900Mi', '1Gi', '2Gi'] => it fails for these objects
        max ['900Mi', '1Gi', 'none'] => "none"
    "#;
    assert_rows(table, |row| {
        let (operation, values) = row.split_once(' ').unwrap();
        let config = only(&format!("sources.pods.map(p, {values}[p.n - 1]).{operation}()"));
        answer(&shop(), &config).replace("status.x: over sources.pods, ", "")
    });
}

#[test]
fn a_scalar_that_a_piece_would_not_see_is_left_to_the_whole() {
    let config = only("sources.pods.all(p, parent.?spec.zones.orValue([]).all(z, z.n == p.n))");
    assert!(shop().run(&plugin(&config)).is_err());
    assert_eq!(answer(&shop(), &config), "the parent has a scalar on the way to /spec/zones/*/n");
}

#[test]
fn check_asks_for_what_is_read_of_the_parent_for_each_child() {
    let table = "
        size(sources.pods) > parent.spec.replicas + variables.limit =>
        variables.count > parent.spec.replicas => /spec/limit
        sources.pods.all(p, p.n == parent.metadata.generation) => /metadata/generation
        sources.pods.map(parent, parent.n).sum() =>
        sources.pods.exists(p, p == parent) => all
    ";
    assert_rows(table, |expression| {
        let needs = plugin(&with_variables(expression)).check_pieces().unwrap();
        needs.pointers().map_or("all".into(), |pointers| pointers.join(" "))
    });
}

#[test]
fn check_names_the_place_and_the_reason_for_computing_whole() {
    let reason = |expression: &str| {
        plugin(&with_variables(expression)).check_pieces().expect_err(expression).to_string()
    };
    assert_eq!(
        reason("sources.pods.map(p, p.metadata.name)"),
        "status.x: it uses the list of sources.pods itself, where only a count, sum, minimum, \
         maximum, all or exists can be computed in pieces"
    );

    let table = "
        variables.names => variables.names: it uses the list of sources.pods itself
        variables.big[0].n => status.x: it uses the list of sources.pods itself
        sources['my-pods'][0].n => status.x: it uses the list of sources['my-pods'] itself
        has(sources.pods.n) => status.x: it uses the list of sources.pods itself
        size(sources.pods + sources.other) => status.x: it uses the list of sources.pods itself
        sources.pods.map(p, p.n).distinct().size() => status.x: it uses the list of sources.pods itself
        sources.pods.sortBy(p, p.n).size() => status.x: it uses the list of sources.pods itself
        sources.?pods.orValue([1]).size() => status.x: it uses the list of sources.pods itself
        cel.bind(pods, sources.pods, size(pods)) => status.x: it uses the list of sources.pods itself
        size(sources[parent.kind]) => status.x: it uses sources as a map
        sources.all(name, true) => status.x: it uses sources as a map
        sources.pods.all(i, p, i < 5) => status.x: it goes over sources.pods with an index
        sources.pods.transformList(i, p, i).sum() => status.x: it goes over sources.pods with an index
        sources.pods.exists(p, timestamp(p.t) < now) => status.x: it reads now for each object of sources.pods
        sources.pods.map(p, size(groups)).sum() => status.x: it reads groups for each object of sources.pods
        sources.pods.all(p, sources.other.exists(o, o == p)) => status.x: it reads sources for each object of sources.pods
        sources.pods.all(p, p.n < variables.count) => status.x: it reads variables.count, which depends on sources, for each object of sources.pods
        sources.pods.filter(p, p.t < variables.cutoff) == [] => status.x: it reads variables.cutoff, which depends on now, for each object of sources.pods
        [1].map(parent, sources.pods.all(p, p.n == parent)) => status.x: it reads parent, which is bound further out, for each object of sources.pods
        groups.map(g, size(g.objects)) => status.x: it uses a group's objects, or a whole group
        groups[0][parent.kind] => status.x: it uses a group's objects, or a whole group
        groups.filter(g, g.freshness == 'stale') => status.x: it uses a group's objects, or a whole group
        [1].map(.sources, .sources.pods) => status.x: it names a macro's variable `.sources`, with a dot in front
    ";
    assert_rows(table, |expression| reason(expression).split(", where").next().unwrap().into());
}
