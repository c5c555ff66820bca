//! Generated configs and children give the same output in pieces as they do whole.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use tributary_sdk::testing::{self, Case};
use tributary_sdk::{Group, Pieces};

use super::{in_pieces, plugin};

const SIZES: [usize; 3] = [1, 3, 100];

/// What each hole in a template can become: `$L` a list of children, `$P` a predicate and `$N` a
/// number for the child `p`, `$B` a bool and `$I` an int. The first of each ends the recursion.
fn templates(hole: &str) -> &'static str {
    match hole {
        "L" => {
            "sources.pods; variables.list; sources['my-pods']; sources.other; $L.filter(p, $P); \
             sources.?pods.orValue([]); $L.filter(p, $P); $L.map(p, $P, p); \
             $L.map(p, p.?l.orValue([])).flatten(); $L.map(parent, {'n': parent.?n.orValue(5)})"
        }
        "P" => {
            "p.?n.orValue(0) > 0; has(p.n); $N < $N; $N == $N; !($P); ($P || $P); ($P && $P); \
             p.?l.orValue([]).exists(p, $P)"
        }
        "N" => "p.?n.orValue(1); p.n; parent.spec.n; variables.limit; 6 / $N; ($P ? $N : 2)",
        "B" => {
            "sources.pods.all(p, p.n != 2); $L.all(p, $P); $L.exists(p, $P); $L.exists_one(p, $P); \
             $L == []; $I < $I; ($B || $B); ($B && $B); has(sources.other); \
             groups.exists(g, g.cluster == 'b' && $B)"
        }
        _ => {
            "size(sources.pods); $L.size(); $L.map(p, $N).sum(); $L.map(p, $N).min(); \
             $L.map(p, $N).max(); variables.number; ($B ? $I : $I); ($I - $I); \
             cel.bind(p, $I, p + $I)"
        }
    }
}

fn expand(template: &str, choices: &mut impl Iterator<Item = usize>, depth: usize) -> String {
    let mut parts = template.split('$');
    let mut text = parts.next().unwrap().to_owned();
    for (hole, rest) in parts.map(|part| part.split_at(1)) {
        let templates: Vec<&str> = templates(hole).split("; ").collect();
        let choice = if depth == 0 { 0 } else { choices.next().unwrap_or(0) };
        let chosen = templates[choice % templates.len()];
        text.extend([&expand(chosen, choices, depth.saturating_sub(1)), rest]);
    }
    text
}

fn expression(template: &'static str) -> impl Strategy<Value = String> {
    vec(0..2520_usize, 12).prop_map(|choices| expand(template, &mut choices.into_iter(), 3))
}

/// The expression is in one of the places that take one.
fn config() -> impl Strategy<Value = Value> {
    let result = prop_oneof![
        expression("[$I, $B]").prop_map(|text| json!({"status": {"x": text}})),
        expression("$B").prop_map(|text| json!({"conditions": [{"type": "A", "status": text}]})),
        expression("duration(string($I) + 's')").prop_map(|text| json!({"requeueAfter": text})),
    ];
    (result, expression("$L"), expression("$I")).prop_map(|(mut config, list, number)| {
        let list = list.replace("variables.list", "sources.pods");
        let number = number.replace("variables.number", "0");
        config["variables"] = json!({"limit": "parent.spec.m", "list": list, "number": number});
        config
    })
}

fn child() -> impl Strategy<Value = Value> {
    let numbered = || (-1..4).prop_map(|n| json!({"n": n}));
    prop_oneof![
        6 => numbered(),
        3 => (-1..4, vec(numbered(), 0..3)).prop_map(|(n, list)| json!({"n": n, "l": list})),
        1 => Just(json!({})),
    ]
}

fn group(source: &str, cluster: &str, children: Vec<Value>) -> Group {
    let mut group = testing::group(source, children);
    group.cluster = cluster.into();
    group
}

/// `pods` is in two clusters, and `other` is in none.
fn case() -> impl Strategy<Value = (Value, [Vec<Value>; 3])> {
    let parent = (0..3, 0..3).prop_map(|(n, m)| json!({"spec": {"n": n, "m": m}}));
    (parent, [vec(child(), 1..4), vec(child(), 0..4), vec(child(), 0..3)])
}

/// Sets of values whose sums and orders have edge cases, as CEL. With `true`, pieces can compute
/// every reduction of them that has a value.
const FAMILIES: [(bool, &str); 15] = [
    (true, "0; 1; -7; 1u; 1.0; 0.0; null; [1]; true; false"),
    (true, "1; 1.0; 1u; 2.0; 2; -3.0"),
    (true, "duration('1s'); duration('-1.5s'); duration('1000ms'); duration('0')"),
    (true, "quantity('1.5Ki'); quantity('512'); quantity('0.5Ki'); quantity('0Gi'); 512; 0"),
    (true, "quantity('5e2'); quantity('1e3'); quantity('0'); quantity('1k'); quantity('5e-1')"),
    (true, "timestamp(0); timestamp('1969-12-31T23:59:59.5Z'); timestamp('2016-12-31T23:59:60Z')"),
    (true, "semver('1.10.0'); semver('1.9.0'); semver('1.9.0-rc.1'); semver('1.9.0+a')"),
    (true, "'2026-01-01T13:00:00+02:00'; '2026-01-01T11:00:00Z'; '2026-01-01T12:00:00Z'; ''"),
    (true, "'9'; '10'; '1.0'; '5m'; '1Gi'; '900Mi'; '1h'; '0'"),
    (true, "'v1.9'; '1.10.0'; '1.9.0'; '90s'; '2m'; '1h'; 'a'; b'a'; b''"),
    (false, "9223372036854775807; -9223372036854775807; 1; -1; quantity('1')"),
    (false, "0.1; 0.2; 1e16; -1e16; 1.0; -0.0; 0.0; 1.0 / 0.0; 0.0 / 0.0"),
    (false, "9007199254740993; 9007199254740992; 9007199254740992.0; 18446744073709551615u; 1u"),
    (false, "duration('2562047h'); duration('-2562047h'); duration('1h')"),
    (false, "quantity('1Ki'); quantity('-1Ki'); quantity('1024'); -1024; quantity('99e27')"),
];

/// A few values of one family, and whether that is one which pieces must compute.
fn values() -> impl Strategy<Value = (bool, Vec<&'static str>)> {
    select(&FAMILIES[..]).prop_flat_map(|(is_supported, family)| {
        (Just(is_supported), vec(select(family.split("; ").collect::<Vec<_>>()), 1..4))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_supported_config_has_the_same_output_in_pieces_and_is_never_declined(
        config in config(),
        (parent, [a, b, mine]) in case(),
    ) {
        let case = Case::new(parent)
            .group(group("pods", "a", a))
            .group(group("pods", "b", b))
            .group(group("my-pods", "a", mine))
            .cache(|_, _| Ok(Vec::new()));
        let plugin = plugin(&config);
        prop_assert_eq!(plugin.check_pieces().err().map(|error| error.to_string()), None);
        let whole = case.run(&plugin).ok();
        for size in SIZES {
            prop_assert_eq!(&in_pieces(&case, &plugin, size).ok(), &whole, "in pieces of {}", size);
        }
    }

    #[test]
    fn a_sum_or_an_extreme_of_any_values_is_the_same_in_pieces_or_is_declined(
        (is_supported, values) in values(),
        indexes in vec(0..6_usize, 1..7),
        operation in select(&["sum", "min", "max"][..]),
    ) {
        // Text shows the sign of a zero, and doubling shows a notation that a quantity's text hides.
        let shown = "[string(variables.x), type(variables.x) == type(quantity('1')) \
            ? variables.x + variables.x : type(variables.x) == int]";
        let reduction = format!("sources.s.map(c, [{}][c.at]).{operation}()", values.join(", "));
        let plugin = plugin(&json!({"variables": {"x": reduction}, "status": {"x": shown}}));
        let children = indexes.iter().map(|index| json!({"at": index % values.len()}));
        let case = Case::new(json!({})).children("s", children);

        let whole = case.run(&plugin).ok();
        for size in SIZES {
            let outcome = in_pieces(&case, &plugin, size);
            if outcome.is_ok() || is_supported {
                prop_assert_eq!(outcome.as_ref().ok(), whole.as_ref(), "{:?}", outcome);
            }
        }
    }
}
