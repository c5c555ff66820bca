//! Keeps the committed components in step with their sources.
//!
//! They are built with one pinned toolchain, so that everybody gets the same bytes. That takes
//! minutes, so the usual check uses `digests.json`, which records the digest of each component and
//! a digest of its sources. `--rebuild` compares the bytes instead.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tributary_testkit::tools::{PINNED_RUST, WASM_TARGET, WasmToolchain};
use tributary_testkit::{build_component, cargo};
use walkdir::{DirEntry, WalkDir};

use crate::generated_files::{Files, unix_lines};
use crate::workspace;

/// The packages named `PREFIX` + `NAME`, whose components are committed.
struct ComponentSet {
    prefix: &'static str,
    /// Where the component of `NAME` goes.
    path: fn(&str) -> String,
    digests: &'static str,
}

const COMPONENT_SETS: [ComponentSet; 2] = [
    ComponentSet {
        prefix: "tributary-plugin-",
        path: |name| format!("plugins/built/{name}.wasm"),
        digests: "plugins/built/digests.json",
    },
    ComponentSet {
        prefix: "tributary-example-",
        path: |name| format!("deploy/examples/{name}/{name}.wasm"),
        digests: "deploy/examples/digests.json",
    },
];

pub(crate) fn generate(files: &mut Files, rebuild: bool) -> Result<()> {
    let guests = workspace::guests()?.into_iter().collect();
    COMPONENT_SETS.iter().try_for_each(|set| generate_set(set, &guests, files, rebuild))
}

fn generate_set(
    set: &ComponentSet,
    guests: &BTreeSet<String>,
    files: &mut Files,
    rebuild: bool,
) -> Result<()> {
    let root = cargo::workspace();
    // If the file is missing or unreadable, every component counts as out of date.
    let recorded = fs::read(root.join(set.digests)).unwrap_or_default();
    let recorded: Value = serde_json::from_slice(&recorded).unwrap_or_default();

    let mut digests = json!({});
    for package in guests {
        let Some(name) = package.strip_prefix(set.prefix) else { continue };
        let path = (set.path)(name);
        let sources = source_digest(package)?;
        let record = || {
            let component = fs::read(root.join(&path)).unwrap_or_default();
            json!({"component": hex::encode(Sha256::digest(component)), "sources": sources})
        };
        let build = || build_component(package, &WasmToolchain::pinned()?);
        if rebuild {
            files.bytes(&path, build()?)?;
        } else if recorded[name] != record() {
            files.replace(&path, build)?;
        }
        digests[name] = record();
    }
    files.text(set.digests, &format!("{digests:#}\n"))
}

fn source_digest(package: &str) -> Result<String> {
    let root = cargo::workspace();
    let mut sources = Sources::default();
    sources.add("rust", PINNED_RUST.as_bytes());
    sources.add("wit", &fs::read(root.join("wit/plugin.wit"))?);

    let manifest: toml::Table = fs::read_to_string(root.join("Cargo.toml"))?.parse()?;
    // `plugin` inherits from `release`.
    for name in ["plugin", "release"] {
        let profile = manifest.get("profile").and_then(|profiles| profiles.get(name));
        sources.add(name, profile.map(ToString::to_string).unwrap_or_default().as_bytes());
    }

    // Cargo.lock is not used, because it also lists dependencies that only tests and host crates
    // enable.
    let tree = cargo::stdout(
        cargo::command("tree")
            .args(["--locked", "--package", package, "--target", WASM_TARGET, "--color=never"])
            .args(["--edges=normal,build", "--prefix=none", "--no-dedupe", "--format={p}|{f}"]),
    )?;
    let local = format!(" ({}/", root.display());
    for line in tree.lines().collect::<BTreeSet<_>>() {
        let (id, features) = line.rsplit_once('|').context("cannot read `cargo tree`")?;
        match id.split_once(&local) {
            Some((id, folder)) => {
                sources.add(id, features.as_bytes());
                sources.add_package(&root.join(folder.trim_end_matches(')')))?;
            }
            None => sources.add(id, features.as_bytes()),
        }
    }
    Ok(sources.digest())
}

/// A digest of named texts, the same in every checkout.
#[derive(Default)]
struct Sources(Sha256);

impl Sources {
    fn add(&mut self, name: &str, text: &[u8]) {
        for part in [name.as_bytes(), &unix_lines(text)] {
            self.0.update((part.len() as u64).to_le_bytes());
            self.0.update(part);
        }
    }

    fn add_package(&mut self, dir: &Path) -> Result<()> {
        for entry in WalkDir::new(dir).sort_by_file_name().into_iter().filter_entry(is_source) {
            let entry = entry?;
            if entry.path().is_file() {
                let name = entry.path().strip_prefix(dir)?.to_string_lossy();
                self.add(&name, &fs::read(entry.path())?);
            }
        }
        Ok(())
    }

    fn digest(self) -> String {
        hex::encode(self.0.finalize())
    }
}

/// Every file is a source, except for hidden files and those that are never built into a library.
fn is_source(entry: &DirEntry) -> bool {
    const UNBUILT: [&str; 5] = ["README.md", "benches", "examples", "target", "tests"];
    let name = entry.file_name().to_string_lossy();
    match entry.depth() {
        0 => true,
        1 if UNBUILT.contains(&&*name) => false,
        2 if matches!(&*name, "tests" | "tests.rs") => false,
        _ => !name.starts_with('.'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(files: &[(&str, &str)]) -> String {
        let dir = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let mut sources = Sources::default();
        sources.add_package(dir.path()).unwrap();
        sources.digest()
    }

    #[test]
    fn a_digest_ignores_the_checkout_its_line_endings_and_its_tests() {
        assert_eq!(
            digest(&[("src/lib.rs", "a\nb\n")]),
            digest(&[
                ("src/lib.rs", "a\r\nb\r\n"),
                ("tests/it.rs", ""),
                ("src/tests.rs", ""),
                ("src/tests/mod.rs", ""),
                ("src/.lib.rs.swp", "")
            ]),
        );
    }

    #[test]
    fn a_digest_changes_with_any_edit_rename_or_new_file() {
        let digests = BTreeSet::from([
            digest(&[("src/lib.rs", "a")]),
            digest(&[("src/lib.rs", "b")]),
            digest(&[("src/mod.rs", "a")]),
            digest(&[("src/lib.rs", "a"), ("build.rs", "")]),
        ]);
        assert_eq!(digests.len(), 4);
    }
}
