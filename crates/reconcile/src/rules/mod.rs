//! Validates the spec of an Aggregation or a Controller. Nothing here needs a plugin or a server.

mod aggregation;
mod claim;
mod controller;
mod dynamic_source;
mod placement;
mod plugin_use;
mod scope;
mod served_kind;
mod source;
mod watched;

pub use aggregation::Rules;
pub use claim::Claim;
pub use controller::{ChildRules, ControllerRules};
pub(crate) use dynamic_source::{DynamicSourceRules, Membership};
pub(crate) use placement::Placement;
pub use plugin_use::{PluginName, PluginUse};
pub use scope::{InvalidNamespace, check_namespace, is_subdomain};
pub(crate) use scope::{MAX_FIELDS, Scope, is_api_version, is_kind, is_label, parse_kind};
pub use served_kind::ServedKind;
pub(crate) use source::SourceRules;
pub use watched::{Watched, WatchedKinds};
