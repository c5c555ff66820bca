//! Property tests of the parsers and indexes, and tests that need a running store.

mod budget;
mod fixture;
mod growth;
mod indexes;
mod projection;
mod races;
mod reference;
mod selectors;
mod server;
mod sharing;
mod staleness;
mod transforms;
mod views;
mod watches;
mod wire;
