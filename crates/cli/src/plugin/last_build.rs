//! Records a project's last build, to tell later whether its component is stale.
//!
//! The record compares contents, so a file's time never matters. It is kept in `.tributary`, which
//! git ignores. A component that was built elsewhere has no record, and is never called stale.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tributary_project::Project;
use tributary_sandbox::digest;

use super::file;
use crate::console::say;
use crate::sandbox::read_component_file;

#[derive(Serialize, Deserialize)]
pub(super) struct LastBuild {
    /// The digest of the `plugin.wasm` that this record describes.
    component: String,
    /// The digest of the sources that it was built from, if it was built here.
    built_from: Option<String>,
    /// The digest of the sources that have failed to build since.
    failed_on: Option<String>,
}

impl LastBuild {
    pub(super) fn succeeded(component: String, sources: String) -> Self {
        Self { component, built_from: Some(sources), failed_on: None }
    }

    /// The record after a failed build, which has left `component` in place.
    pub(super) fn failed(previous: Option<Self>, component: String, sources: String) -> Self {
        let previous = previous.filter(|previous| previous.component == component);
        let built_from = previous.and_then(|previous| previous.built_from);
        Self { component, built_from, failed_on: Some(sources) }
    }

    pub(super) fn read(dir: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(record_path(dir)).ok()?).ok()
    }

    /// The record serves only a warning, so a failure to write it does not fail the build.
    pub(super) fn write(&self, dir: &Path) {
        let path = record_path(dir);
        let json = serde_json::to_vec(self).map_err(Into::into);
        if let Err(error) = json.and_then(|json| file::replace(&path, &json)) {
            say!("warning: cannot write {}: {error}", path.display());
        }
    }
}

fn record_path(dir: &Path) -> PathBuf {
    dir.join(tributary_project::SDK_FOLDER).join("last-build.json")
}

/// Warns if the component in this file is not what the project around it would build now.
pub(super) fn warn_if_stale(component: &Path) {
    let dir = file::folder(component);
    if let Some(cause) = why_stale(component, dir) {
        say!("warning: {} is stale, because {cause}", component.display());
    }
}

fn why_stale(component: &Path, dir: &Path) -> Option<String> {
    let record = LastBuild::read(dir)?;
    let build = format!("run `tributary plugin build` in {}", dir.canonicalize().ok()?.display());
    if digest(&read_component_file(component).ok()?) != record.component {
        let is_packed_copy = component.ends_with("plugin.wasm.gz");
        return is_packed_copy
            .then(|| format!("it is not the last build; {build}, and compress plugin.wasm again"));
    }
    let sources = Some(Project::open(dir).ok()?.source_digest());
    if record.failed_on == sources {
        Some(format!("the last build failed; fix the error and {build}"))
    } else if record.built_from != sources {
        Some(format!("its sources have changed; {build}"))
    } else {
        None
    }
}
