//! `tributary plugin watch`: builds and tests a plugin whenever one of its files is saved.
//!
//! The files are polled by path. Unlike file notifications, that works on a network volume or in a
//! container's mount, and however an editor replaces a file.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::bail;
use tributary_project::{Profile, Project};
use walkdir::{DirEntry, WalkDir};

use super::{build, test};
use crate::console::{self, say};
use crate::error::BadInput;

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// The extensions of manifests, cases and components.
const TEST_INPUTS: [&str; 5] = ["yaml", "yml", "json", "wasm", "gz"];

const EXAMPLES: &str = "\
It makes quick builds, so run `tributary plugin build` before you ship the plugin.

Examples:
  tributary plugin watch my-plugin
  tributary plugin watch my-plugin --run 'no Pods'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    test: test::Options,
}

pub(crate) fn run(Args { test }: Args) -> anyhow::Result<()> {
    console::start_log();
    let is_project = match Project::open(&test.dir) {
        Ok(_) => true,
        // Its plugins are built in, or another toolchain builds them.
        Err(tributary_project::Error::NoProject(_)) if test.dir.join("tests").is_dir() => false,
        Err(error) => bail!(BadInput(error.to_string())),
    };
    let mut watcher = Watcher { test, is_project, built_from: None };
    let mut files = watcher.scan();
    loop {
        if let Err(error) = watcher.build_and_test(&files) {
            say!("error: {error:#}");
        }
        say!("Waiting for a change. Press Ctrl-C to stop.\n");
        files = watcher.wait_for_change(&files);
    }
}

struct Watcher {
    test: test::Options,
    is_project: bool,
    /// The sources of the last build, unless it failed.
    built_from: Option<Vec<Stamp>>,
}

#[derive(PartialEq)]
struct Files {
    sources: Vec<Stamp>,
    test_inputs: Vec<Stamp>,
}

#[derive(Clone, PartialEq)]
struct Stamp {
    path: PathBuf,
    size: u64,
    modified: Option<SystemTime>,
}

impl Watcher {
    fn build_and_test(&mut self, files: &Files) -> anyhow::Result<()> {
        let is_built = self.built_from.as_ref() == Some(&files.sources) && self.output().exists();
        if self.is_project && !is_built {
            self.built_from = None;
            build::build(&self.test.dir, Profile::Quick)?;
            self.built_from = Some(files.sources.clone());
        }
        test::check(&self.test)
    }

    /// Returns once the files differ from `seen` and have stopped changing, because an editor may
    /// take several steps to save one. `seen` is from before the build, so no save is missed.
    fn wait_for_change(&self, seen: &Files) -> Files {
        let mut previous = self.scan();
        loop {
            thread::sleep(POLL_INTERVAL);
            let current = self.scan();
            if current == previous && current != *seen {
                return current;
            }
            previous = current;
        }
    }

    fn scan(&self) -> Files {
        let dir = &self.test.dir;
        let sources = Project::open(dir).map(|project| project.source_files()).unwrap_or_default();
        let inputs = test_inputs(dir, 1).chain(test_inputs(&dir.join("tests"), usize::MAX));
        let inputs = inputs.filter(|path| !self.is_project || *path != self.output());
        Files {
            sources: sources.into_iter().filter_map(Stamp::of).collect(),
            test_inputs: inputs.filter_map(Stamp::of).collect(),
        }
    }

    fn output(&self) -> PathBuf {
        self.test.dir.join("plugin.wasm")
    }
}

impl Stamp {
    fn of(path: PathBuf) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self { path, size: metadata.len(), modified: metadata.modified().ok() })
    }
}

/// Lists the files that `plugin test` may read, down to `depth` levels below `dir`.
fn test_inputs(dir: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let is_visible = |entry: &DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    let walk = WalkDir::new(dir).min_depth(1).max_depth(depth).follow_links(true);
    let entries = walk.sort_by_file_name().into_iter().filter_entry(is_visible).flatten();
    entries.map(DirEntry::into_path).filter(|path| {
        let extension = path.extension().unwrap_or_default();
        TEST_INPUTS.iter().any(|known| extension.eq_ignore_ascii_case(known))
    })
}
