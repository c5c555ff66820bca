//! Creates a project from the templates.

use std::fs;
use std::path::Path;

use include_dir::{Dir, include_dir};

use crate::files::Files;
use crate::{Error, Kind, Language, Project, name, sdk};

/// The templates are in folders named `LANGUAGE/KIND`, where either part may be `common`.
static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// Writes a working project into `dir`, which may already exist. Nothing is written if one of the
/// project's files exists, or if `dir` holds another plugin.
pub fn create(dir: &Path, language: Language, kind: Kind) -> Result<(), Error> {
    fs::create_dir_all(dir).map_err(Error::io("create", dir))?;
    // `.` and `..` have no name of their own.
    let full = dir.canonicalize().map_err(Error::io("open", dir))?;
    let name = name::resource(&full.file_name().unwrap_or_default().to_string_lossy());
    let files = render(&name, language, kind);

    let others = Project::detect_languages(dir).into_iter().map(|(_, file)| dir.join(file));
    let ours = files.paths().chain([Path::new(sdk::FOLDER)]).map(|path| dir.join(path));
    // A path is also taken if its parent is a file instead of a folder.
    let is_taken =
        |path: &Path| path.symlink_metadata().is_ok() || path.parent().is_some_and(Path::is_file);
    if let Some(taken) = others.chain(ours).find(|path| is_taken(path)) {
        let taken = taken.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(dir);
        return Err(Error::Exists(taken.to_owned()));
    }
    files.write(dir)?;
    sdk::refresh(&Project::open(dir)?)
}

fn render(name: &str, language: Language, kind: Kind) -> Files {
    let values = [
        ("name", name),
        ("package", &name::package(name)),
        ("source", &language.source(kind)),
        ("resource", if kind == Kind::Reconcile { "Controller" } else { "Aggregation" }),
        ("setup", language.setup()),
    ];
    let mut files = Files::default();
    for language in ["common", language.name()] {
        for kind in ["common", kind.name()] {
            files.add_folder(&TEMPLATES, &format!("{language}/{kind}"), &values);
        }
    }
    files
}
