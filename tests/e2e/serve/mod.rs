//! `tributary serve` on a real API server.
//!
//! No test sleeps to show that something did not happen. It makes a later change that takes the
//! same path, waits for the result of that, and then looks.

mod builtins;
mod caching;
mod kinds;
mod large_parents;
mod lifecycle;
mod matching;
mod plugins;
mod reads;
mod reporting;
mod validation;
mod writing;
