//! Children of kinds that are known only at run time.
//!
//! A [`DynamicView`] holds a view for each kind that somebody needs, and the runtime fills it. A
//! `reader` looks up one parent's [`Children`] in it, as far as that parent's `viewer` may see them.
//! It also records what the parent needs, so that those kinds are watched and their events find the
//! parent. `source` applies all this to an Aggregation's sources.

mod children;
mod controlled;
mod extent;
mod filter;
mod reader;
mod source;
mod sources;
mod tracker;
mod view;
mod viewer;

pub use self::children::{Child, Children, Placeholder, PlaceholderState};
pub(crate) use self::controlled::controller_capture;
pub use self::extent::Extent;
pub use self::filter::KindFilter;
pub(crate) use self::filter::KindPattern;
pub(crate) use self::reader::DynamicReader;
pub use self::source::DynamicSource;
pub(crate) use self::source::DynamicSourcePlan;
pub use self::sources::DynamicGroup;
pub(crate) use self::sources::DynamicSources;
pub use self::view::{DynamicEvent, DynamicView, KindView, Unreadable, WatchKey};
pub use self::viewer::GRANT_TO_OPERATOR;
pub(crate) use self::viewer::{Reach, Tenant, Viewer};
