//! Tests the reconciler over fixed stores and native plugins: objects go in, and a patch comes out.

mod checks;
mod cleanup;
mod compound_keys;
mod conditions;
mod dynamic_fixture;
mod fixture;
mod helm;
mod inventories;
mod joins;
mod matching;
mod members;
mod parent_input;
mod patches;
mod reads;
mod specs;
mod writes;
