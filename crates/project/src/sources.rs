//! Finds the files that a project's component is built from.
//!
//! These are the files with the language's extensions, the toolchain's settings, and any other file
//! that the code names, as `include_str!` does. So notes, logs and editors' backups are no sources.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::{Language, Project};

impl Project {
    /// Returns the project's sources and unit tests, in a fixed order. A file that cannot be read is
    /// left for the toolchain to report.
    pub fn source_files(&self) -> Vec<PathBuf> {
        let walk = WalkDir::new(&self.dir).min_depth(1).follow_links(true).sort_by_file_name();
        let entries = walk.into_iter().filter_entry(|entry| !self.is_skipped(entry)).flatten();
        let files = entries.filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path);
        let (extensions, settings) = source_names(self.language);
        let (mut sources, others): (Vec<_>, Vec<_>) = files.partition(|path| {
            path.extension().is_some_and(|found| extensions.iter().any(|known| found == *known))
        });

        let code = sources.iter().filter(|path| !self.is_test(path));
        let code: Vec<_> = code.filter_map(|path| fs::read_to_string(path).ok()).collect();
        let named: HashSet<_> = code
            .iter()
            .flat_map(|code| named_files(code))
            .chain(settings.iter().copied())
            .collect();
        sources.extend(others.into_iter().filter(|path| named.contains(file_name(path))));
        sources
    }

    /// Returns a digest of the sources' names and contents, without the unit tests. It does not
    /// depend on the files' times, or on where the project is.
    pub fn source_digest(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for path in self.source_files().iter().filter(|path| !self.is_test(path)) {
            hasher.update(self.relative(path).as_os_str().as_encoded_bytes());
            hasher.update(blake3::hash(&fs::read(path).unwrap_or_default()).as_bytes());
        }
        hasher.finalize().to_string()
    }

    /// Whether an entry is hidden, or holds dependencies or a build's output.
    fn is_skipped(&self, entry: &DirEntry) -> bool {
        match file_name(entry.path()) {
            "node_modules" | "__pycache__" | "plugin.wasm" => true,
            "target" if self.language == Language::Rust && entry.depth() == 1 => true,
            "vendor" if self.language == Language::Go && entry.depth() == 1 => true,
            name if name.starts_with('.') => true,
            _ => {
                entry.file_type().is_dir()
                    && ["CACHEDIR.TAG", "pyvenv.cfg"]
                        .iter()
                        .any(|tag| entry.path().join(tag).exists())
            }
        }
    }

    fn is_test(&self, path: &Path) -> bool {
        let name = file_name(path);
        self.relative(path).starts_with("tests")
            || match self.language {
                Language::Go => name.ends_with("_test.go"),
                Language::Python => name.starts_with("test_") || name.ends_with("_test.py"),
                Language::JavaScript | Language::TypeScript => name.contains(".test."),
                Language::Rust | Language::C => false,
            }
    }

    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.dir).unwrap_or(path)
    }
}

/// Returns the extensions of a language's code, and the names of its toolchain's settings.
fn source_names(language: Language) -> (&'static [&'static str], &'static [&'static str]) {
    match language {
        // `Cargo.lock` is left out, because the build itself writes it.
        Language::Rust => (&["rs"], &["Cargo.toml"]),
        Language::Go => (&["go"], &["go.mod", "go.sum"]),
        Language::Python => (&["py"], &[]),
        Language::JavaScript | Language::TypeScript => (
            &["js", "mjs", "cjs", "ts", "mts", "cts"],
            &["package.json", "package-lock.json", "tsconfig.json"],
        ),
        Language::C => (&["c", "h"], &[]),
    }
}

/// Returns whatever could be a file's name in this code: the last segment of each quoted text, and
/// of each argument of a `go:embed`.
fn named_files(code: &str) -> impl Iterator<Item = &str> {
    let embedded = code.lines().filter_map(|line| line.strip_prefix("//go:embed "));
    let paths = code.split(['"', '\'']).chain(embedded.flat_map(str::split_whitespace));
    paths.filter_map(|path| path.rsplit('/').next()).filter(|name| name.contains('.'))
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_that_goes_into_the_component_changes_the_digest() {
        let go = "//go:embed data/rules.txt\n// See `manifest.yaml`.";
        for (main, code, sources, others) in [
            (
                "aggregate.go",
                go,
                ["go.mod", "sub/more.go", "data/rules.txt"],
                ["more_test.go", "vendor/a/a.go", "manifest.yaml", "aggregate.go~"],
            ),
            (
                "Cargo.toml",
                "",
                ["src/lib.rs", "src/target/mod.rs", "build.rs"],
                ["Cargo.lock", "target/out.rs", "tests/native.rs", "src/.#lib.rs"],
            ),
            (
                "transform.ts",
                "import limits from './limits.json'; // Builds \"plugin.wasm\".",
                ["limits.json", "package.json", "lib/a.mjs"],
                ["node_modules/a/a.js", "transform.test.ts", "plugin.wasm", "README.md"],
            ),
        ] {
            let dir = tempfile::tempdir().unwrap();
            let write = |file: &str, content: &str| {
                let path = dir.path().join(file);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, content).unwrap();
                Project::open(dir.path()).unwrap().source_digest()
            };
            let mut digest = write(main, code);
            for file in others {
                assert_eq!(write(file, "new"), digest, "{file}");
            }
            for file in sources {
                let before = std::mem::replace(&mut digest, write(file, "new"));
                assert_ne!(digest, before, "{file}");
            }
        }
    }
}
