//! The `aggregate` export: a parent and its children in, a status out.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Group, Needs, Object, Result, Subject};

/// Computes a parent's status from its children. `self` is the plugin's configuration.
///
/// Export it with [`export_aggregate!`](crate::export_aggregate).
pub trait Aggregate {
    /// Validates the configuration and says what the plugin reads of `subject`. Called for the
    /// parent and for each source, before any object is seen.
    ///
    /// The default accepts every configuration that deserializes, and asks for whole objects.
    fn check(&self, subject: &Subject) -> Result<Needs> {
        let _ = subject;
        Ok(Needs::everything())
    }

    /// Computes the status. On an error the parent keeps the one it has, and the call is retried.
    fn aggregate(&self, input: &Input) -> Result<Output>;
}

/// One parent and its children.
#[derive(Clone, Debug)]
pub struct Input {
    pub(crate) parent: String,
    pub(crate) groups: Vec<Group>,
    pub(crate) now: String,
}

impl Input {
    /// Parses the parent, which carries the owned part of the status that it has now.
    pub fn parent<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        Object::new(&self.parent).parse().map_err(|error| format!("parent {error}").into())
    }

    /// Parses the children of every group, however fresh, in the order of [`Input::groups`].
    pub fn children<'a, T: Deserialize<'a>>(&'a self) -> Result<Vec<T>> {
        concatenate(self.groups.iter())
    }

    /// Parses the children of one source, from every cluster and however fresh.
    pub fn children_of<'a, T: Deserialize<'a>>(&'a self, source: &str) -> Result<Vec<T>> {
        objects_of(&self.groups, source)
    }

    /// One group for each source and cluster, empty ones too, in source order, then by cluster.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// The time of this call: RFC 3339, UTC, whole seconds.
    pub fn now(&self) -> &str {
        &self.now
    }
}

pub(crate) fn objects_of<'a, T: Deserialize<'a>>(
    groups: &'a [Group],
    source: &str,
) -> Result<Vec<T>> {
    concatenate(groups.iter().filter(|group| group.source == source))
}

fn concatenate<'a, T: Deserialize<'a>>(
    mut groups: impl Iterator<Item = &'a Group>,
) -> Result<Vec<T>> {
    let mut all = groups.next().map_or(Ok(Vec::new()), Group::objects)?;
    for group in groups {
        all.append(&mut group.objects()?);
    }
    Ok(all)
}

/// What an aggregator asks the host to do.
#[derive(Clone, Debug)]
pub struct Output {
    pub(crate) status: Option<String>,
    pub(crate) requeue_after: Option<Duration>,
}

impl Output {
    /// Sets the status, which must serialize as a JSON object. The host writes the parts of it
    /// that the Aggregation owns, and removes an owned field that it lacks.
    pub fn status(status: &impl Serialize) -> Result<Self> {
        let status = serde_json::to_string(status)
            .map_err(|error| format!("the status cannot be written as JSON: {error}"))?;
        Ok(Self { status: Some(status), requeue_after: None })
    }

    /// Leaves the parent as it is.
    pub fn unchanged() -> Self {
        Self { status: None, requeue_after: None }
    }

    /// Asks for another call after `delay` (at least 100 ms), even if nothing changes.
    #[must_use]
    pub fn requeue_after(self, delay: Duration) -> Self {
        Self { requeue_after: Some(delay), ..self }
    }
}
