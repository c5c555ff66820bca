//! Properties of the parsers and indexes, and promises that take a whole store to show.

mod indexes;
mod patience;
mod projection;
mod races;
mod reference;
mod rig;
mod script;
mod selectors;
mod transforms;
mod views;
mod watches;
mod wire;
