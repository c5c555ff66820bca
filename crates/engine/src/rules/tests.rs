//! Specs that cannot work.
