//! The built-in `cel`.
