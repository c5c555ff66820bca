//! Writes a project's `.tributary` folder: the WIT, the language's SDK, and generated glue code.

use std::fs;

use include_dir::{Dir, include_dir};

use crate::files::Files;
use crate::{Error, Kind, Language, Project, component};

pub(crate) const FOLDER: &str = ".tributary";

/// A folder is replaced only if its `.gitignore` starts with this, which shows that we wrote it.
const GITIGNORE_HEADER: &str = "# Every build restores this folder. Written by tributary";
const VERSION: &str = env!("CARGO_PKG_VERSION");

const PYTHON_PIECES: &str = "from tributary._pieces import Pieces\n";
const SCRIPT_PIECES: &str = "import { piecesExport } from \"./exports.ts\";\n\
    export const pieces = piecesExport(aggregateSource.pieces);\n";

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
    files.add("wit/plugin.wit", component::WIT);
    let sdk = if language == Language::TypeScript { Language::JavaScript } else { language };
    files.add_folder(&SDKS, sdk.name(), &[("version", VERSION)]);

    let (exported, others): (Vec<_>, Vec<_>) =
        Kind::ALL.into_iter().partition(|&kind| project.exports(kind));
    match language {
        Language::Rust | Language::Go => {}
        Language::Python => {
            let exports = exported.into_iter().map(python_export);
            let pieces = project.exports_pieces.then(|| PYTHON_PIECES.to_owned());
            files.add("tributary_main.py", exports.chain(pieces).collect::<String>());
        }
        Language::JavaScript | Language::TypeScript => {
            let exports = exported.into_iter().map(|kind| script_export(language, kind));
            let pieces = project.exports_pieces.then(|| SCRIPT_PIECES.to_owned());
            files.add("main.ts", exports.chain(pieces).collect::<String>());
        }
        Language::C => {
            component::add_c_bindings(project.world(), &mut files)?;
            others.iter().for_each(|kind| files.remove(format!("export_{}.c", kind.name())));
            if !project.exports_pieces {
                files.remove("export_pieces.c");
            }
        }
    }
    Ok(files)
}

fn python_export(kind: Kind) -> String {
    let class = match kind {
        Kind::Aggregate => "Aggregate",
        Kind::Transform => "Transform",
    };
    format!("from tributary._{} import {class}\n", kind.name())
}

fn script_export(language: Language, kind: Kind) -> String {
    let (source, kind) = (language.source(kind), kind.name());
    format!(
        "import * as {kind}Source from \"../{source}\";\n\
         import {{ {kind}Export }} from \"./exports.ts\";\n\
         export const {kind} = {kind}Export({kind}Source);\n"
    )
}
