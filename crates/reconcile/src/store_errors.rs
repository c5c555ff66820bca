//! Turns a store or an entry that cannot be used into a [`Failure`].

use std::fmt::Display;

use tributary_cache::{Content, Entry, Json, Phase, View};
use tributary_client::{Key, Kind};

use crate::failure::{Failure, Reason};

/// Fails unless a store in this phase is current. The message starts with `subject`.
pub(crate) fn check_phase(
    subject: impl Display,
    kind: &Kind,
    phase: &Phase,
) -> Result<(), Failure> {
    let (reason, cause) = match phase {
        Phase::Current => return Ok(()),
        Phase::Syncing => (Reason::Syncing, format!("{kind} is being listed")),
        Phase::Absent => (Reason::KindNotInstalled, format!("{kind} is not installed")),
        Phase::WrongVersion(wrong) => (Reason::InvalidSpec, wrong.to_string()),
        Phase::Failing(cause) => (Reason::WatchFailed, cause.to_string()),
    };
    Err(Failure::new(reason, format!("{subject}: {cause}")))
}

/// Returns why the store of one parent, or of any, is not current.
pub(crate) fn check_parents(parents: &View, kind: &Kind, key: Option<&Key>) -> Option<Failure> {
    let stores = parents.stores(key.and_then(Key::namespace));
    worst(
        stores.iter().filter_map(|store| check_phase("parents", kind, store.read().phase()).err()),
    )
}

/// Returns the first failure, but a list that is under way only if nothing else is wrong.
pub(crate) fn worst(failures: impl IntoIterator<Item = Failure>) -> Option<Failure> {
    failures.into_iter().min_by_key(|failure| failure.reason == Reason::Syncing)
}

/// Returns the JSON that plugins see of an entry, unless a transform failed on it or omitted it.
pub(crate) fn entry_json<'a>(entry: &'a Entry, kind: &Kind) -> Result<Json<'a>, Failure> {
    let error = match entry.content() {
        Content::Shown(json) => return Ok(json),
        Content::Failed(error) => error,
        Content::Omitted => "a transform left it out",
    };
    Err(Failure::new(Reason::TransformFailed, format!("{} {}: {error}", kind.kind, entry.key())))
}
