//! The scripts that Argo CD bundles, in `resource_customizations/GROUP/KIND/health.lua`.

use std::fmt::Display;
use std::path::Path;

use walkdir::WalkDir;

use super::kinds::{BadKey, Kinds};
use super::{Script, Scripts, warn_unused};
use crate::console::escape;
use crate::error::BadInput;

const FOLDER: &str = "resource_customizations";
const SCRIPT: &str = "health.lua";
/// How far a script is below the folder.
const DEPTH: usize = 3;

/// Whether a path is for [`read`], and not a manifest.
pub(super) fn is_catalogue(path: &Path) -> bool {
    path != Path::new("-") && (path.is_dir() || path.ends_with(SCRIPT))
}

/// Reads a checkout, its folder of scripts, or any part of that.
pub(super) fn read(path: &Path) -> anyhow::Result<Scripts> {
    let start = if path.join(FOLDER).is_dir() { path.join(FOLDER) } else { path.to_owned() };
    let absolute = start.canonicalize().map_err(|error| bad_input(&start, error))?;
    // The folders above the start say which kinds are meant, unless it is a copy by another name.
    let root = absolute.ancestors().take(DEPTH + 1).find(|folder| folder.ends_with(FOLDER));
    let above = absolute.strip_prefix(root.unwrap_or(&absolute))?;

    let (mut scripts, mut has_any) = (Scripts::new(), false);
    let depth = DEPTH - above.iter().count();
    for entry in WalkDir::new(&start).max_depth(depth).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| bad_input(&start, error))?;
        if entry.file_name() != SCRIPT {
            continue;
        }
        has_any = true;
        let file = entry.path();
        let parts = above.iter().chain(file.strip_prefix(&start)?);
        let mut folders: Vec<_> = parts.map(|part| part.to_string_lossy()).collect();
        folders.pop();
        // Only a core kind has no folder for its group, and that cannot be told from a part of a copy.
        if root.is_none() && folders.len() < 2 {
            let cause = format!("its kind is unknown; it must be in {FOLDER}/GROUP/KIND");
            return Err(bad_input(file, cause).into());
        }
        let (lua, origin) = (tributary_manifests::read_text(file)?, file.display().to_string());
        match Kinds::from_key(&folders.join("/").replace('_', "*")) {
            Ok(_) if lua.trim().is_empty() => {}
            Ok(kinds) => drop(scripts.insert(kinds, Script { lua, origin })),
            Err(BadKey::Unused(why)) => warn_unused(&origin, why),
            Err(BadKey::Unsupported(why)) => return Err(bad_input(file, why).into()),
        }
    }
    if !has_any {
        let cause = format!("it has no GROUP/KIND/{SCRIPT}; to import a ConfigMap, name its file");
        return Err(bad_input(&start, cause).into());
    }
    Ok(scripts)
}

fn bad_input(path: &Path, cause: impl Display) -> BadInput {
    BadInput(escape(&format!("{}: {cause}", path.display())))
}
