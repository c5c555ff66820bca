//! Rollups, which are their own parents and say in their specs what their children are.
//!
//! All Rollups read the same [`RollupViews`], so a kind is cached once for the whole cluster. A
//! [`RollupEvaluator`] computes those of one namespace, and shows each only what [`Access`] allows.
//! The operator wraps it in a [`RollupReconciler`], and `tributary status` calls it directly.

mod access;
mod evaluator;
mod reconciler;
mod result;
mod rules;
mod views;

pub use self::access::{Access, Audience};
pub use self::evaluator::RollupEvaluator;
pub use self::reconciler::RollupReconciler;
pub use self::result::Evaluation;
pub use self::rules::{RollupRules, Selection};
pub use self::views::RollupViews;
