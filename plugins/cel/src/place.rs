//! Places in a call's input, as the analyses of a program name them.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Step<'a> {
    Field(&'a str),
    /// By a computed key or index.
    Any,
    /// By a comprehension.
    Each,
}

/// The steps to a value in the input. The first is a global's name.
pub(crate) type Place<'a> = Vec<Step<'a>>;

/// How many steps lead to a Kubernetes object: `sources.NAME[i]`, `children.NAME[key]` or
/// `groups[i].objects[j]`.
pub(crate) fn object_depth(place: &[Step]) -> usize {
    match place.first() {
        Some(Step::Field("sources" | "children")) => 3,
        Some(Step::Field("groups")) => 4,
        _ => 1,
    }
}

/// The steps of `place` within the subject's objects, if it can concern them.
pub(crate) fn inside<'p, 'a>(
    place: &'p [Step<'a>],
    source: Option<&str>,
) -> Option<&'p [Step<'a>]> {
    let may_be =
        |at: usize, name: &str| !matches!(place.get(at), Some(Step::Field(key)) if *key != name);
    let concerns = match (place.first()?, source) {
        (Step::Field("sources" | "children"), source) => source.is_some_and(|name| may_be(1, name)),
        (Step::Field("groups"), source) => source.is_some() && may_be(2, "objects"),
        (_, source) => source.is_none(),
    };
    concerns.then(|| place.get(object_depth(place)..).unwrap_or_default())
}
