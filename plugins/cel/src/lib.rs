//! The built-in `cel` plugin: a status, or what to cache, from expressions in the config.
//!
//! The `cel` crate parses, and supplies the values, the operators and most functions. `syntax`
//! guards its parser. `lower` checks the names in the tree, and hands paths and macros over to
//! `forms`, which keep maps in order and know which object an error is about. A `program` is the
//! result for one config. `check` gives it to `review`, which refuses it or warns about it, and to
//! `needs`, which finds the fields that it reads. A call runs it on `object`s, with the functions
//! in `library`, and `output` makes JSON of the values. For a large parent, `pieces` splits the
//! program so that a change to one child repeats only a part of the work.
//!
//! The `template` plugin uses the same language, through [`embedded`].

// Without their exports, nothing calls the aggregator and the transform.
#![cfg_attr(not(feature = "export"), allow(dead_code))]

mod aggregator;
pub mod embedded;
mod failure;
mod forms;
mod globals;
mod library;
mod lower;
mod needs;
mod object;
mod output;
mod pieces;
mod place;
mod program;
mod review;
mod syntax;
mod transformer;

#[cfg(feature = "export")]
mod export {
    tributary_sdk::export_aggregate!(crate::aggregator::Aggregator);
    tributary_sdk::export_pieces!(crate::aggregator::Aggregator);
    tributary_sdk::export_transform!(crate::transformer::Transformer);
}

#[cfg(test)]
mod tests;
