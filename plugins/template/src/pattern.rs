//! JSON values with `${CEL}` in their strings.
//!
//! Only the config's own strings are searched for expressions. What an expression gives is never
//! read again, neither as YAML nor as a pattern.

use serde_json::{Map, Value};
use tributary_plugin_cel::embedded::{Compiler, Expression, Scope, Text};
use tributary_sdk::log;

pub(crate) enum Pattern<'a> {
    /// A number, a bool or null.
    Fixed(&'a Value),
    /// A string that is one expression, whose value keeps its type.
    Whole(Expression),
    Text(Vec<Part<'a>>),
    List(Vec<Pattern<'a>>),
    Map {
        place: String,
        members: Vec<Member<'a>>,
    },
}

pub(crate) enum Part<'a> {
    Fixed(&'a str),
    Computed(Expression),
}

pub(crate) struct Member<'a> {
    key: Vec<Part<'a>>,
    value: Pattern<'a>,
}

/// A value, or `None` where an empty optional leaves it out.
type Filled<T = Value> = Result<Option<T>, String>;

impl<'a> Pattern<'a> {
    fn of(value: &'a Value, place: &str, compiler: &mut Compiler<'a>) -> Result<Self, String> {
        Ok(match value {
            Value::String(text) => {
                let parts = parts(text, place, compiler)?;
                match parts[..] {
                    [Part::Computed(expression)] => Self::Whole(expression),
                    _ => Self::Text(parts),
                }
            }
            Value::Array(elements) => {
                let of = |(at, element)| Self::of(element, &format!("{place}[{at}]"), compiler);
                Self::List(elements.iter().enumerate().map(of).collect::<Result<_, _>>()?)
            }
            Value::Object(members) => Self::of_map(members, place, compiler)?,
            fixed => Self::Fixed(fixed),
        })
    }

    pub(crate) fn of_map(
        map: &'a Map<String, Value>,
        place: &str,
        compiler: &mut Compiler<'a>,
    ) -> Result<Self, String> {
        let mut members = Vec::with_capacity(map.len());
        for (key, value) in map {
            let place = [place, key].join(".");
            let key = parts(key, &place, compiler)?;
            members.push(Member { key, value: Self::of(value, &place, compiler)? });
        }
        Ok(Self::Map { place: place.into(), members })
    }

    pub(crate) fn fill(&self, scope: &Scope) -> Filled {
        Ok(match self {
            Self::Fixed(value) => Some((*value).clone()),
            Self::Whole(expression) => scope.json(*expression)?,
            Self::Text(parts) => join(parts, scope)?.map(Value::String),
            Self::List(elements) => {
                let present = elements.iter().filter_map(|element| element.fill(scope).transpose());
                Some(present.collect::<Result<_, _>>()?)
            }
            Self::Map { place, members } => {
                let mut map = Map::new();
                for member in members {
                    let Some(key) = join(&member.key, scope)? else { continue };
                    let Some(value) = member.value.fill(scope)? else { continue };
                    if map.insert(key, value).is_some() {
                        return Err(format!("{place}: two keys are the same"));
                    }
                }
                Some(map.into())
            }
        })
    }

    /// Leaves out each member and element that cannot be computed. An element is all or nothing,
    /// because half of one could mislead.
    pub(crate) fn fill_what_can_be(&self, scope: &Scope) -> Option<Value> {
        match self {
            Self::List(elements) => {
                Some(elements.iter().filter_map(|element| or_omit(element.fill(scope))).collect())
            }
            Self::Map { .. } => {
                let fill =
                    |(key, value): (String, &Self)| Some((key, value.fill_what_can_be(scope)?));
                Some(self.members(scope).filter_map(fill).collect())
            }
            other => or_omit(other.fill(scope)),
        }
    }

    /// The members of a map whose keys can be computed.
    pub(crate) fn members(&self, scope: &Scope) -> impl Iterator<Item = (String, &Self)> {
        let members = if let Self::Map { members, .. } = self { &members[..] } else { &[] };
        members.iter().filter_map(|Member { key, value }| Some((or_omit(join(key, scope))?, value)))
    }

    /// Fills in only the value that these keys lead to, and whatever it cannot be told apart from.
    pub(crate) fn fill_at(&self, keys: &[&str], scope: &Scope) -> Filled {
        if let (Self::Map { members, .. }, [key, rest @ ..]) = (self, keys) {
            if let Some(member) = members.iter().find(|member| member.fixed_key() == Some(key)) {
                return member.value.fill_at(rest, scope);
            }
            if members.iter().all(|member| member.fixed_key().is_some()) {
                return Ok(None);
            }
        }
        let whole = self.fill(scope)?;
        Ok(whole.and_then(|whole| keys.iter().try_fold(&whole, Value::get).cloned()))
    }

    /// Whether there is an expression in any member of a map but this one.
    pub(crate) fn computes_beside(&self, key: &str) -> bool {
        let Self::Map { members, .. } = self else { return self.computes() };
        members.iter().any(|member| member.fixed_key() != Some(key) && member.computes())
    }

    fn computes(&self) -> bool {
        match self {
            Self::Fixed(_) => false,
            Self::Whole(_) => true,
            Self::Text(parts) => parts.iter().any(|part| matches!(part, Part::Computed(_))),
            Self::List(elements) => elements.iter().any(Self::computes),
            Self::Map { members, .. } => members.iter().any(Member::computes),
        }
    }
}

impl Member<'_> {
    fn fixed_key(&self) -> Option<&str> {
        if let [Part::Fixed(key)] = self.key[..] { Some(key) } else { None }
    }

    fn computes(&self) -> bool {
        self.fixed_key().is_none() || self.value.computes()
    }
}

/// Cuts a string at its expressions. `$${` stands for `${`.
fn parts<'a>(
    mut text: &'a str,
    place: &str,
    compiler: &mut Compiler<'a>,
) -> Result<Vec<Part<'a>>, String> {
    let mut parts = Vec::new();
    while let Some(start) = text.find("${") {
        let (before, after) = (&text[..start], &text[start + 2..]);
        parts.extend((!before.is_empty()).then_some(Part::Fixed(before)));
        if before.ends_with('$') {
            parts.push(Part::Fixed("{"));
            text = after;
            continue;
        }
        let Some((expression, rest)) = Text::split_at_brace(after) else {
            return Err(format!("{place}: a `${{` has no `}}`; write `$${{` for the text itself"));
        };
        parts.push(Part::Computed(compiler.value(place, expression)?));
        text = rest;
    }
    parts.extend((!text.is_empty()).then_some(Part::Fixed(text)));
    Ok(parts)
}

fn join(parts: &[Part], scope: &Scope) -> Filled<String> {
    let mut text = String::new();
    for part in parts {
        match part {
            Part::Fixed(fixed) => text.push_str(fixed),
            Part::Computed(expression) => match scope.text(*expression)? {
                Some(computed) => text.push_str(&computed),
                None => return Ok(None),
            },
        }
    }
    Ok(Some(text))
}

fn or_omit<T>(filled: Filled<T>) -> Option<T> {
    filled.inspect_err(|cause| log::debug(format_args!("left out: {cause}"))).ok().flatten()
}
