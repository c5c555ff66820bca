//! The SDK as a plugin's author uses it.

mod condition;
mod pieces;
mod plugin;
mod quantity;
