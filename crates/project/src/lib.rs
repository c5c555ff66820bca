//! Creates and builds Tributary plugin projects in every supported language.
//!
//! [`create`] writes the author's files from `templates/`. The WIT and the language's SDK, from
//! `sdk/`, go into the project's `.tributary` folder, which git ignores and every build refreshes.
//! [`Project::build`] then runs the language's own toolchain, and turns a core module into a
//! component where the toolchain does not. Both folders are embedded, so an installed binary needs
//! no checkout. `wit` and `sdk/rust/src` are symbolic links, which `cargo package` follows.
//!
//! This crate is a part of the `tributary` binary, and has no stable API of its own.

mod component;
mod create;
mod error;
mod files;
mod language;
mod name;
mod project;
mod sdk;
mod tool;
mod toolchain;

pub use create::create;
pub use error::Error;
pub use language::{Kind, Language};
pub use project::Project;
