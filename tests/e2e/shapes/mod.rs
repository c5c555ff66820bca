//! The shapes that real clusters have: each job of the cookbook, run from its example's own files,
//! and what happens when a status cannot be kept true.

mod certificate_expiry;
mod contested;
mod cookbook;
mod example;
mod grandchildren;
mod ingress_annotation;
mod listed_components;
mod node_daemons;
mod optional_kind;
mod tenant_quota;
mod two_levels;
mod unknown;
mod validation;
