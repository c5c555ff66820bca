//! What is known of a value before there are any objects.

use crate::place::{Place, Step};

/// Past these a value counts as unknown, so that no chain of variables makes the walk slow.
const MAX_PARTS: usize = 64;
const MAX_STEPS: usize = 32;

#[derive(Clone, PartialEq)]
pub(super) enum Shape<'a> {
    Unknown,
    /// Anything but an optional.
    Plain,
    Null,
    Bool,
    Number,
    /// A string, and its text if it is a literal.
    Text(Option<&'a str>),
    /// A value of a type that JSON lacks, by the name of the function that makes one.
    Typed(&'static str),
    /// A part of the input, and so JSON. It `is_set` if it came through a `?`, which drops a null.
    Input {
        place: Place<'a>,
        is_set: bool,
    },
    List(Shapes<'a>),
    /// The values, each with its key if that is a literal string.
    Map(Vec<(Option<&'a str>, Shapes<'a>)>),
    Optional(Shapes<'a>),
}

/// The shapes that one value may have. The elements of `[]` have none.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Shapes<'a>(Vec<Shape<'a>>);

/// What an operator, a macro or a part of the config takes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Anything,
    /// Anything but an optional.
    Plain,
    Optional,
    Bool,
    Text,
    List,
    /// A condition's status.
    Status,
    /// A `requeueAfter`.
    Delay,
}

impl<'a> Shape<'a> {
    pub(super) fn is_optional(&self) -> bool {
        matches!(self, Self::Optional(_))
    }

    /// Whether a value of this shape may be what is wanted.
    pub(super) fn fits(&self, wanted: Wanted) -> bool {
        match (wanted, self) {
            (Wanted::Anything, _) | (_, Self::Unknown) => true,
            (Wanted::Optional, _) => self.is_optional(),
            (Wanted::Plain, _) => !self.is_optional(),
            (_, Self::Plain) => true,
            (Wanted::Delay, _) => {
                matches!(self, Self::Typed("duration") | Self::Null | Self::Optional(_))
            }
            (_, Self::Input { .. }) => true,
            (Wanted::Bool | Wanted::Status, Self::Bool)
            | (Wanted::Text, Self::Text(_))
            | (Wanted::List, Self::List(_)) => true,
            (Wanted::Status, Self::Text(text)) => {
                matches!(text, None | Some("True" | "False" | "Unknown"))
            }
            _ => false,
        }
    }

    /// What a field or an index selects.
    pub(super) fn member(&self, step: Step<'a>) -> Shapes<'a> {
        match self {
            Self::Input { place, .. } if place.len() < MAX_STEPS => {
                Self::Input { place: [place, &[step][..]].concat(), is_set: false }.into()
            }
            Self::List(elements) => elements.clone(),
            Self::Map(entries) => {
                let may_match = |key: Option<&str>| match (key, step) {
                    (Some(key), Step::Field(name)) => key == name,
                    _ => true,
                };
                let values = entries.iter().filter(|(key, _)| may_match(*key));
                values.flat_map(|(_, value)| value.iter().cloned()).collect()
            }
            _ => Self::Unknown.into(),
        }
    }

    /// The type, as a message calls it.
    pub(super) fn name(&self) -> String {
        match self {
            Self::Unknown | Self::Plain => "a plain value".into(),
            Self::Null => "null".into(),
            Self::Bool => "a bool".into(),
            Self::Number => "a number".into(),
            Self::Text(_) => "a string".into(),
            Self::Typed("ip") => "an IP address".into(),
            Self::Typed(name) => format!("a {name}"),
            Self::Input { .. } => "a field's plain value".into(),
            Self::List(_) => "a list".into(),
            Self::Map(_) => "a map".into(),
            Self::Optional(_) => "an optional".into(),
        }
    }

    fn parts(&self) -> usize {
        1 + match self {
            Self::List(inner) | Self::Optional(inner) => inner.parts(),
            Self::Map(entries) => entries.iter().map(|(_, value)| value.parts()).sum(),
            _ => 0,
        }
    }
}

impl<'a> Shapes<'a> {
    pub(super) fn iter(&self) -> impl Iterator<Item = &Shape<'a>> + Clone {
        self.0.iter()
    }

    /// Whether there is a shape, and each passes `test`.
    pub(super) fn are_all(&self, test: impl Fn(&Shape<'a>) -> bool) -> bool {
        !self.0.is_empty() && self.iter().all(test)
    }

    pub(super) fn or(&self, other: &Self) -> Self {
        self.iter().chain(other.iter()).cloned().collect()
    }

    /// Replaces each shape with any number of others.
    pub(super) fn then(&self, next: impl Fn(&Shape<'a>) -> Self) -> Self {
        self.iter().flat_map(|shape| next(shape).0).collect()
    }

    /// A list's elements, or a map's values.
    pub(super) fn members(&self) -> Self {
        self.then(|shape| shape.member(Step::Any))
    }

    /// What an optional holds. Any other value stands for itself.
    pub(super) fn unwrapped(&self) -> Self {
        self.then(|shape| match shape {
            Shape::Optional(inner) => inner.clone(),
            other => other.clone().into(),
        })
    }

    fn parts(&self) -> usize {
        self.iter().map(Shape::parts).sum()
    }
}

impl<'a> From<Shape<'a>> for Shapes<'a> {
    fn from(shape: Shape<'a>) -> Self {
        [shape].into_iter().collect()
    }
}

impl<'a> FromIterator<Shape<'a>> for Shapes<'a> {
    fn from_iter<I: IntoIterator<Item = Shape<'a>>>(all: I) -> Self {
        let mut shapes = Self::default();
        let mut parts = 0;
        for shape in all {
            if !shapes.0.contains(&shape) {
                parts += shape.parts();
                shapes.0.push(shape);
            }
            if parts > MAX_PARTS {
                return Self(vec![Shape::Unknown]);
            }
        }
        shapes
    }
}
