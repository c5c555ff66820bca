//! The SDK as a plugin's author uses it.

mod condition;
mod duration;
mod pieces;
mod plugin;
mod quantity;
mod reconcile;
