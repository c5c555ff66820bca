//! Creates and builds Tributary plugin projects in every supported language.
//!
//! [`create`] writes the author's files from `templates/`. It writes the WIT and the language's
//! SDK, from `sdk/`, into the project's `.tributary` folder, which git ignores and every build
//! refreshes. [`Project::build`] runs the language's own toolchain, and wraps the result in a
//! component if the toolchain produces a core module.
//!
//! `templates/` and `sdk/` are embedded, so an installed binary needs no checkout. `wit` and
//! `sdk/rust/src` are symbolic links, which `cargo package` follows.
//!
//! This crate is part of the `tributary` binary, and is not offered as an API.
//!
//! ```no_run
//! use std::path::Path;
//! use tributary_project::{Kind, Language, Project};
//!
//! let dir = Path::new("ready-pods");
//! tributary_project::create(dir, Language::Rust, Kind::Aggregate)?;
//! let component = Project::open(dir)?.build()?;
//! std::fs::write(dir.join("plugin.wasm"), component)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod component;
mod create;
mod error;
mod files;
mod language;
mod name;
mod pieces;
mod project;
mod sdk;
mod tool;
mod toolchain;

pub use create::create;
pub use error::Error;
pub use language::{Kind, Language};
pub use project::Project;
