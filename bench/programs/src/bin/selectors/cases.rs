//! The joins that are measured. In each, the matches grow no faster than the objects.

use serde_json::{Value, json};

pub(crate) const CHILDREN_PER_PARENT: usize = 10;
/// The middle kind of a join with `via`.
pub(crate) const MIDDLE: &str = "Middle";

/// Makes the object with this number.
pub(crate) type Make = Box<dyn Fn(usize) -> Value>;

pub(crate) struct Case {
    pub(crate) name: String,
    /// How the children match. With `via`, there is one middle object for each parent.
    pub(crate) matching: Value,
    pub(crate) parent: Make,
    pub(crate) middle: Option<(Value, Make)>,
    pub(crate) child: Make,
}

pub(crate) fn all() -> Vec<Case> {
    let mut cases = by_equal_keys();
    cases.extend(by_selector("Selector"));
    cases.extend(by_selector("Lookup"));
    cases
}

/// The parent that a child is meant for.
fn parent_of(child: usize) -> usize {
    child / CHILDREN_PER_PARENT
}

fn metadata(metadata: Value) -> Value {
    json!({"metadata": metadata})
}

fn owned_by(kind: &str, number: usize) -> Value {
    metadata(json!({"ownerReferences": [{"uid": format!("{kind}-{number}")}]}))
}

fn in_namespace(number: usize) -> Value {
    metadata(json!({"namespace": format!("team-{number}")}))
}

fn by_equal_keys() -> Vec<Case> {
    let case = |name: &str, matching, parent: fn(usize) -> Value, child: fn(usize) -> Value| Case {
        name: name.to_owned(),
        matching,
        parent: Box::new(parent),
        middle: None,
        child: Box::new(child),
    };
    let via = |case: Case, matching, middle: fn(usize) -> Value| Case {
        middle: Some((matching, Box::new(middle) as Make)),
        ..case
    };
    let plain = |_: usize| json!({});
    let keys = ["/spec/zone", "/spec/id"].map(|at| json!({"parent": at, "child": at}));
    vec![
        case("`Owner`", json!({"by": "Owner"}), plain, |n| owned_by("Parent", parent_of(n))),
        case("`Label`", json!({"by": "Label", "label": "of"}), plain, |n| {
            metadata(json!({"labels": {"of": format!("object-{}", parent_of(n))}}))
        }),
        case("`Name`", json!({"by": "Name"}), plain, plain),
        case(
            "`Name`, the same in every namespace",
            json!({"by": "Name"}),
            |n| metadata(json!({"namespace": format!("team-{n}"), "name": "same"})),
            |n| metadata(json!({"namespace": format!("team-{n}"), "name": "same"})),
        ),
        case(
            "`Field`, with a list",
            json!({"by": "Field", "child": "/spec/of/*"}),
            plain,
            |n| json!({"spec": {"of": ["shared", format!("object-{}", parent_of(n))]}}),
        ),
        case(
            "`Field`, with `keys` that share a part",
            json!({"by": "Field", "keys": keys}),
            |n| json!({"spec": {"zone": "a", "id": n}}),
            |n| json!({"spec": {"zone": "a", "id": parent_of(n)}}),
        ),
        case("`All`, in many namespaces", json!({"by": "All"}), in_namespace, |n| {
            in_namespace(parent_of(n))
        }),
        via(
            case("`Owner` via `Owner`", json!({"by": "Owner"}), plain, |n| {
                owned_by(MIDDLE, parent_of(n))
            }),
            json!({"by": "Owner"}),
            |n| owned_by("Parent", n),
        ),
        via(
            case("`Selector` via `Owner`", json!({"by": "Selector"}), plain, pod),
            json!({"by": "Owner"}),
            |n| {
                let mut middle = owned_by("Parent", n);
                middle["spec"] = json!({"selector": format!("app=web,tier notin (a,b,own-{n})")});
                middle
            },
        ),
    ]
}

/// All Pods have `app=web`, and each has one label of its own. `tier` and `track` are each `a` for
/// half of them, but never both.
fn pod(number: usize) -> Value {
    let (tier, track) = if number.is_multiple_of(2) { ("a", "b") } else { ("b", "a") };
    metadata(json!({"labels": {
        "app": "web",
        "tier": tier,
        "track": track,
        "instance": format!("i{}", parent_of(number)),
        "pod": format!("p{number}"),
    }}))
}

/// Under `Lookup`, the plugin reads with the selector through the `cache` import.
fn by_selector(by: &'static str) -> Vec<Case> {
    let list = |prefix: &str| (0..20).map(|n| format!("{prefix}{n}")).collect::<Vec<_>>().join(",");
    let wide = format!("app in (web,{}),instance in (iN,{})", list("x"), list("yN-"));
    // `N` stands for the parent's number.
    let selectors = [
        ("equality", "app=web,instance=iN"),
        ("`NotIn` alone", "tier notin (a,b)"),
        ("`NotIn` with a shared label", "app=web,tier notin (a,b)"),
        ("`NotIn` with each parent's own values", "app=web,tier notin (a,b,own-N)"),
        ("`NotIn` that names a Pod", "pod,pod!=pN,app!=web"),
        ("several `NotIn`", "app=web,tier!=a,track!=a"),
        ("`DoesNotExist` alone", "!pod"),
        ("`DoesNotExist` with a shared label", "app=web,!pod"),
        ("`DoesNotExist` with each parent's own key", "app=web,!own-N,!tier"),
        ("`Exists`", "app,pod,instance=iN"),
        ("`Exists` with each parent's own key", "app=web,own-N"),
        ("two wide `In`", wide.as_str()),
        ("two common labels that never meet", "tier=a,track=a"),
    ];
    let prefix = if by == "Lookup" { "A read" } else { "`Selector`" };
    let case = |name: &str, parent: Make, child: Make| Case {
        name: format!("{prefix}: {name}"),
        matching: json!({"by": by}),
        parent,
        middle: None,
        child,
    };
    let selecting = |(name, text): (&str, &str)| {
        let text = text.to_owned();
        let parent =
            move |n: usize| json!({"spec": {"selector": text.replace('N', &n.to_string())}});
        case(name, Box::new(parent), Box::new(pod))
    };
    let mut cases: Vec<_> = selectors.into_iter().map(selecting).collect();
    cases.push(case(
        "the same in many namespaces",
        Box::new(|n| {
            let mut parent = in_namespace(n);
            parent["spec"] = json!({"selector": "app=web,tier!=a"});
            parent
        }),
        Box::new(|n| {
            let mut child = pod(n);
            child["metadata"]["namespace"] = format!("team-{}", parent_of(n)).into();
            child
        }),
    ));
    // This is the worst case for the index, because it can put no two Pods into one group.
    cases.push(case(
        "`NotIn`, where no two Pods have the same common labels",
        Box::new(|n| json!({"spec": {"selector": format!("app=web,tier notin (a,b,own-{n})")}})),
        Box::new(|n| {
            let mut child = pod(n);
            child["metadata"]["labels"]["row"] = (n / 100).to_string().into();
            child["metadata"]["labels"]["column"] = (n % 100).to_string().into();
            child
        }),
    ));
    cases
}
