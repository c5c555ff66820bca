//! The versioned store: the one place that decides whether a state of an object is new.
//!
//! Watch events and the responses to writes race. Both pass through one lock, and their versions
//! settle the order, so that between relists no reader sees an object go backwards.

mod changes;
mod contents;
mod handle;
mod lease;
mod list_changes;
mod reader;
mod retry;
mod state;

pub use self::changes::Position;
pub(crate) use self::contents::Slot;
pub use self::handle::Store;
pub(crate) use self::lease::IndexLease;
pub use self::reader::Reader;
pub use self::state::ListEpoch;
pub(crate) use self::state::ListId;
