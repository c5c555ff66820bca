//! The SDK as a plugin's author uses it.

mod condition;
mod plugin;
mod quantity;
