//! A parent as the cache holds it, and the patches that change its owned part.

mod deletion;
mod null_elements;
mod patch;
mod snapshot;
mod transitions;
mod write;

pub(crate) use deletion::{ALLOW_DELETIONS, DeletionSlots};
pub use snapshot::Parent;
pub use transitions::SETTLING;
pub use write::Write;
