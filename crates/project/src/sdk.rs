//! Writes a project's `.tributary` folder: the WIT, the language's SDK, and generated glue code.

use std::fs;

use include_dir::{Dir, include_dir};

use crate::files::Files;
use crate::{Error, Kind, Language, Project, component, javascript, python};

/// The name of the folder in a project that holds the SDK. Git ignores it.
pub const FOLDER: &str = ".tributary";
/// The folder that holds the contract, for the toolchains that read it themselves.
pub(crate) const WIT: &str = ".tributary/wit";

/// A folder is replaced only if its `.gitignore` starts with this, which shows that we wrote it.
const GITIGNORE_HEADER: &str = "# Every build restores this folder. Written by tributary";
const VERSION: &str = env!("CARGO_PKG_VERSION");

static SDKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/sdk");

/// Brings the folder up to date. An up-to-date folder is not touched, so build caches stay valid.
pub(crate) fn refresh(project: &Project) -> Result<(), Error> {
    let dir = project.dir.join(FOLDER);
    let files = files(project)?;
    if files.are_in(&dir) {
        return Ok(());
    }
    if dir.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        let gitignore = fs::read(dir.join(".gitignore")).unwrap_or_default();
        if !gitignore.starts_with(GITIGNORE_HEADER.as_bytes()) {
            return Err(Error::Occupied(dir));
        }
        fs::remove_dir_all(&dir).map_err(Error::io("clear", &dir))?;
    }
    files.write(&dir)
}

fn files(project: &Project) -> Result<Files, Error> {
    let language = project.language;
    let mut files = Files::default();
    files.add(".gitignore", format!("{GITIGNORE_HEADER} {VERSION}.\n*\n"));
    files.add("wit/plugin.wit", project.wit());
    let sdk = if language == Language::TypeScript { Language::JavaScript } else { language };
    files.add_folder(&SDKS, sdk.name(), &[("version", VERSION)]);

    match language {
        Language::Rust | Language::Go => {}
        Language::Python => files.add("tributary_main.py", python::main_module(project)),
        Language::JavaScript | Language::TypeScript => {
            files.add("main.ts", javascript::entry_point(project)?);
        }
        Language::C => {
            component::add_c_bindings(project, &mut files)?;
            for kind in Kind::ALL.into_iter().filter(|&kind| !project.exports(kind)) {
                files.remove(format!("export_{}.c", kind.name()));
            }
            if !project.exports_pieces {
                files.remove("export_pieces.c");
            }
            if !project.can_read() {
                files.remove("imports.c");
            }
        }
    }
    Ok(files)
}
