//! Fills the views of kinds that are known only at run time: for good with a [`DynamicWatcher`], or
//! once with [`list_dynamic`].

mod kind;
mod snapshot;
mod watcher;

pub use self::snapshot::{MAX_CONCURRENT_LISTS, list_dynamic};
pub use self::watcher::DynamicWatcher;
