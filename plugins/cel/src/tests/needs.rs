//! Which fields `check` asks for, and that they are enough.

use fastrand::Rng;
use serde_json::{Value, json};
use tributary_pointer::{EVERY, Pointer};
use tributary_sdk::Subject;
use tributary_sdk::testing::Case;

use super::{aggregator, assert_rows, check, only};
use crate::aggregator::Aggregator;

fn pointers(plugin: &Aggregator, source: Option<&str>) -> Option<Vec<String>> {
    let subject =
        source.map_or(Subject::parent("v1", "App"), |name| Subject::source(name, "v1", "Pod"));
    check(plugin, &subject).unwrap().needs.pointers().map(<[_]>::to_vec)
}

/// The pointers for the parent, the source `pods` and any other source.
fn asked(config: &Value) -> String {
    let plugin = aggregator(config).unwrap();
    let describe = |source| match pointers(&plugin, source) {
        None => "all".into(),
        Some(pointers) if pointers.is_empty() => "-".into(),
        Some(pointers) => pointers.join(" "),
    };
    [None, Some("pods"), Some("other")].map(describe).join(" | ")
}

#[test]
fn check_asks_for_what_is_plainly_read() {
    let table = "
        size(sources.pods) + size(groups[0].objects) => - | - | -
        sources.pods.filter(p, p.a) == [] || [] != sources.other => - | /a | -
        groups.all(g, g.freshness == 'current' && g.missing == []) => - | - | -
        parent.spec.a + parent.spec.?b.orValue(0) => /spec/a /spec/b | - | -
        parent.metadata.labels['a/b~c'] => /metadata/labels/a~1b~0c | - | -
        parent.a[parent.b].c + parent.d[0].e => /a/*/c /b /d/*/e | - | -
        sources.pods.filter(p, p.a.b).map(p, p.c) => - | /a/b /c | -
        sources.pods.all(p, p.a.exists(c, c.type == 'R' && c.status)) => - | /a/*/status /a/*/type | -
        sources.pods.all(p, p.?a.b.orValue([]).exists(c, c.type == 'R')) => - | /a/b/*/type | -
        (sources.pods + sources.other).sortBy(p, p.a).reverse().slice(0, 1)[0].b => - | /a /b | /a /b
        sources.pods.filter(p, p.a).first().b.orValue(1) => - | /a /b | -
        sources.pods.first().hasValue() => - | - | -
        sources.pods.transformList(i, p, p.a) => - | /a | -
        groups.map(g, g.objects).flatten().map(o, o.a) => - | /a | /a
        sources[parent.a].map(o, o.b) => /a | /b | /b
        cel.bind(p, sources.pods[0], (p.a ? p.b : parent.c).d) => /c/d | /a /b/d | -
        sources.pods.map(parent, parent.a) => - | /a | -
    ";
    assert_rows(table, |expression| asked(&only(expression)));

    let variables = json!({"up": "sources.pods.filter(p, p.a)", "spec": "parent.spec"});
    let status = json!({"x": "variables.up.map(p, p.b)", "y": "variables.spec.c"});
    assert_eq!(asked(&json!({"variables": variables, "status": status})), "/spec/c | /a /b | -");
}

#[test]
fn check_asks_for_more_where_it_is_not_sure() {
    let table = "
        parent => all | - | -
        sources.pods.filter(p, p.a) => - | all | -
        sources.pods.distinct().size() => - | all | -
        [sources, 1] => - | all | all
        groups[0] => - | all | all
        {'a': parent}.a.b => all | - | -
        has(parent.a) && parent.a.b => /a | - | -
        parent.a == [] || parent.a[0].b => /a | - | -
        size(parent.a) + parent.a.b => /a | - | -
        parent.a.map(k, 1) => /a/* | - | -
        parent.a.exists(k, v, k == 'a' || v.b) => /a | - | -
        parent.?a.or(parent.?b).c => /a /b/c | - | -
        sources.pods.map(p, p.a).exists(a, a.b) => - | /a | -
    ";
    assert_rows(table, |expression| asked(&only(expression)));

    let deep = asked(&only(&format!("parent{}", ".a".repeat(70))));
    assert_eq!(deep, format!("{} | - | -", "/a".repeat(31)));
    let wide = (0..2000).map(|at| (at.to_string(), format!("parent.a{at}")));
    assert_eq!(asked(&json!({"status": wide.collect::<Value>()})), "all | - | -");
}

/// The rules in docs/reference/resources.md: containers on the way stay, and an array keeps its length.
fn project(value: &Value, pointers: &[&[String]]) -> Option<Value> {
    let member = |key: &str, value| {
        let below = pointers.iter().filter(|steps| steps[0] == key || steps[0] == EVERY);
        project(value, &below.map(|steps| &steps[1..]).collect::<Vec<_>>())
    };
    match value {
        _ if pointers.is_empty() => None,
        _ if pointers.iter().any(|steps| steps.is_empty()) => Some(value.clone()),
        Value::Object(members) => Some(
            members.iter().filter_map(|(key, value)| Some((key, member(key, value)?))).collect(),
        ),
        Value::Array(elements) => Some(
            elements.iter().enumerate().map(|(at, value)| member(&at.to_string(), value)).collect(),
        ),
        _ => None,
    }
}

fn shown(object: &Value, pointers: Option<Vec<String>>) -> Value {
    let Some(pointers) = pointers else { return object.clone() };
    let pointers: Vec<_> =
        pointers.into_iter().map(|text| Pointer::try_from(text).unwrap()).collect();
    project(object, &pointers.iter().map(Pointer::segments).collect::<Vec<_>>())
        .unwrap_or(json!({}))
}

/// Mostly, `a` and `b` hold objects, `l` a list of them and `n` a number. Any may be absent or a
/// scalar instead.
fn object(random: &mut Rng, depth: usize) -> Value {
    let mut members = json!({});
    for key in ["a", "b", "l", "n"] {
        members[key] = match (random.u8(..12), key) {
            (0, _) => continue,
            (1, _) => json!(null),
            (2, _) | (_, "n") => json!(random.u8(..3)),
            _ if depth == 0 => continue,
            (_, "l") => (0..random.u8(..3)).map(|_| object(random, depth - 1)).collect(),
            _ => object(random, depth - 1),
        };
    }
    members
}

/// What each hole in a template can become: `$O` an object, `$L` a list of them, `$Q` an optional
/// one, `$B` a bool and `$V` any value. The first of each ends the recursion.
fn templates(hole: &str) -> &'static str {
    match hole {
        "O" => {
            "o; o; parent; $O.a; $O.b; $O['a']; $O[$B ? 'a' : 'b']; $L[0]; ($B ? $O : $O); \
             $Q.orValue($O); $Q.value(); cel.bind(o, $O, $O); dyn($O); {'k': $O}.k; [$O, $O][1]"
        }
        "L" => {
            "sources.pods; groups[0].objects; $O.l; $O.?l.orValue([]); $L.filter(o, $B); \
             ($L + $L); $L.map(o, $O); $L.map(o, $L).flatten(); [?$Q, $O]; $L.reverse(); \
             groups.map(g, g.objects).flatten(); $L.sortBy(o, $O.n); $L.slice(0, 1); \
             $L.distinct(); $L.transformList(i, o, $O)"
        }
        "Q" => "o.?a; $O.?b; $Q.a; $Q.?b; $L.first(); $L[?1]; $Q.or($Q); $Q.optMap(o, $O)",
        "B" => {
            "has(o.n); has($O.a); has($Q.n); $O.n > 0; $Q.hasValue(); $O == $O; ($B || $B); \
             ($B && $B); $L.exists(o, $B); $L.all(o, $B); $O.exists(k, o, k == 'n' || $B); \
             $L == []; 'a' in $O; $O.all(k, k < 'n')"
        }
        _ => "o.n; $B; $B; size($L); size($O); $O.n; $Q.n; $L.map(o, $V); [$V, $V]; $O.map(k, 1)",
    }
}

fn expand(random: &mut Rng, template: &str, depth: usize) -> String {
    let mut pieces = template.split('$');
    let mut text = pieces.next().unwrap().to_owned();
    for (hole, rest) in pieces.map(|piece| piece.split_at(1)) {
        let templates: Vec<&str> = templates(hole).split("; ").collect();
        let chosen = templates[if depth == 0 { 0 } else { random.usize(..templates.len()) }];
        text.extend([&expand(random, chosen, depth.saturating_sub(1)), rest]);
    }
    text
}

#[test]
fn whatever_whole_objects_give_the_fields_asked_for_give_too() {
    let (mut narrowed, random) = (0, &mut Rng::with_seed(0));
    for _ in 0..2000 {
        let depth = random.usize(2..5);
        let expression = expand(random, "sources.pods.map(o, $V)", depth);
        let plugin = aggregator(&only(&expression)).unwrap();
        let (parent, pods) = (object(random, 3), [object(random, 3), object(random, 3)]);
        let Ok(expected) = Case::new(parent.clone()).children("pods", pods.clone()).run(&plugin)
        else {
            continue;
        };

        let fields = pointers(&plugin, Some("pods"));
        narrowed += usize::from(fields.is_some());
        let case = Case::new(shown(&parent, pointers(&plugin, None)))
            .children("pods", pods.iter().map(|pod| shown(pod, fields.clone())));
        let actual = case.run(&plugin).map_err(|error| error.to_string());
        assert_eq!(actual, Ok(expected), "{expression}\n{fields:?}\n{parent}\n{}", json!(pods));
    }
    assert!(narrowed > 500, "only {narrowed} expressions had a value and asked for less");
}
