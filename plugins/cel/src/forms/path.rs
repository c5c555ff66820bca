//! Selecting fields and elements.
//!
//! The host drops a scalar that stands where the fields asked for imply a container. Each rule here
//! therefore gives the same for such a scalar as for its absence, which `needs` relies on.

use cel::common::types::{CelBool, CelMap, CelNull, CelOptional, CelString};
use cel::common::value::{CowVal, Val};
use cel::{Context, ExecutionError, IdedExpr, Value};

use crate::failure::{Evaluated, blame, failure};
use crate::library;
use crate::object::Object;

#[derive(Clone)]
pub(crate) struct Path {
    /// What errors call the operand: its name, or nothing.
    pub(crate) start: String,
    pub(crate) steps: Vec<Step>,
    /// Whether it stands in `has`.
    pub(crate) is_test: bool,
}

#[derive(Clone)]
pub(crate) struct Step {
    pub(crate) key: Key,
    /// Whether it has a `?`.
    pub(crate) is_optional: bool,
}

#[derive(Clone)]
pub(crate) enum Key {
    /// `.name` or `['name']`.
    Field(CelString<'static>),
    Computed(IdedExpr),
}

impl Path {
    pub(crate) fn follow<'b, 'v>(
        &self,
        start: &'b (dyn Val + 'v),
        context: &Context<'_, 'v>,
    ) -> Evaluated<CowVal<'b, 'v>> {
        let (mut value, mut nearest_object, mut is_optional) = (start, start, false);
        for (at, step) in self.steps.iter().enumerate() {
            if let Some(optional) = value.downcast_ref::<CelOptional>() {
                let Some(inner) = optional.option() else { return Ok(self.absent()) };
                (value, is_optional) = (inner, true);
            }
            let in_object = value.downcast_ref::<Object>().is_some();
            if in_object {
                nearest_object = value;
            }
            let fail = |cause: String| blame(failure(cause), nearest_object);
            let Some(container) = value.as_indexer() else {
                if is_optional {
                    return Ok(self.absent());
                }
                let (path, name) = (self.describe(at), value.get_type().name());
                return Err(fail(format!("{path} is of type {name}, which has no members")));
            };

            let key = match &step.key {
                Key::Field(name) => CowVal::Borrowed(name),
                Key::Computed(key) => Value::resolve_val(key, context)?,
            };
            is_optional |= step.is_optional;
            let may_lack = is_optional || (self.is_test && at + 1 == self.steps.len());
            value = match container.get(&*key) {
                // As in Kubernetes, a field that is null is not set.
                Ok(member) if may_lack && in_object && is_null(&*member) => {
                    return Ok(self.absent());
                }
                Ok(CowVal::Borrowed(member)) => member,
                Err(ExecutionError::NoSuchKey(_) | ExecutionError::IndexOutOfBounds(_)) => {
                    if may_lack {
                        return Ok(self.absent());
                    }
                    let is_map = value.downcast_ref::<CelMap>().is_some();
                    let (path, key) = (self.describe(at), library::to_string(&*key)?);
                    let what = if is_map { "key" } else { "index" };
                    return Err(fail(format!("{path} has no {what} `{key:.64}`")));
                }
                _ => {
                    let (path, key) = (self.describe(at), key.get_type().name());
                    let name = value.get_type().name();
                    return Err(fail(format!("{path} is a {name}, which takes no such {key} key")));
                }
            };
        }
        Ok(match (self.is_test, is_optional) {
            (true, _) => CowVal::owned(CelBool::from(true)),
            (false, true) => CowVal::owned(CelOptional::of(value.clone_as_boxed())),
            (false, false) => CowVal::Borrowed(value),
        })
    }

    /// If `error` says that a step of this path found nothing, says so again without any value.
    pub(crate) fn lack_in(&self, error: &str) -> Option<String> {
        self.steps.iter().enumerate().find_map(|(at, step)| {
            let path = self.describe(at);
            let (_, lacking) = error.rsplit_once(&format!(": {path} has no "))?;
            match &step.key {
                Key::Field(name) => {
                    let key = format!("key `{:.64}`", name.inner());
                    (lacking == key).then(|| format!("{path} has no {key}"))
                }
                Key::Computed(_) => Some(format!("{path} has no such member")),
            }
        })
    }

    fn absent<'b, 'v>(&self) -> CowVal<'b, 'v> {
        if self.is_test {
            CowVal::owned(CelBool::from(false))
        } else {
            CowVal::owned(CelOptional::none())
        }
    }

    /// The path up to the step `at`.
    fn describe(&self, at: usize) -> String {
        let mut text = if self.start.is_empty() { "(…)".into() } else { self.start.clone() };
        for step in &self.steps[..at] {
            match &step.key {
                Key::Field(name) => text.extend([".", name.inner()]),
                Key::Computed(_) => text.push_str("[…]"),
            }
        }
        text
    }
}

fn is_null(value: &dyn Val) -> bool {
    value.downcast_ref::<CelNull>().is_some()
}
