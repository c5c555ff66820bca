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
//! use tributary_project::{Kind, Language, Profile, Project};
//!
//! let dir = Path::new("ready-pods");
//! tributary_project::create(dir, Language::Rust, Kind::Aggregate)?;
//! let component = Project::open(dir)?.build(Profile::Release)?;
//! std::fs::write(dir.join("plugin.wasm"), component)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod component;
mod create;
mod error;
mod files;
mod imports;
mod javascript;
mod language;
mod name;
mod project;
mod python;
mod sdk;
mod sources;
mod tool;
mod toolchain;

pub use create::create;
pub use error::Error;
pub use language::{Kind, Language};
pub use name::resource as resource_name;
pub use project::Project;
pub use sdk::FOLDER as SDK_FOLDER;
pub use toolchain::Profile;
