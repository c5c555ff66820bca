//! The built-in `lua`.
