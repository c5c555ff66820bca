//! Builds a workspace package into a WebAssembly component.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use wit_component::ComponentEncoder;

use crate::cargo;
use crate::tools::WasmToolchain;

/// The validated component of a workspace package, built once for each process.
///
/// # Panics
///
/// If the package does not build.
#[track_caller]
pub fn component(package: &str) -> PathBuf {
    match try_component(package) {
        Ok(path) => path,
        Err(error) => panic!("{error:#}"),
    }
}

/// Like [`component`], but returns an error instead of panicking.
pub fn try_component(package: &str) -> Result<PathBuf> {
    static BUILT: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    if !built.contains_key(package) {
        let path =
            build_file(package).with_context(|| format!("cannot build {package} for wasm"))?;
        built.insert(package.to_owned(), path);
    }
    Ok(built[package].clone())
}

fn build_file(package: &str) -> Result<PathBuf> {
    let component = build_component(package, &WasmToolchain::find_or_install()?)?;
    // Another test process may be reading the previous build, so the file is replaced atomically.
    let dir = cargo::target_dir().join("wasm/components");
    fs::create_dir_all(&dir)?;
    let path = dir.join(format!("{package}.wasm"));
    let draft = NamedTempFile::new_in(&dir)?;
    fs::write(&draft, component)?;
    draft.persist(&path)?;
    Ok(path)
}

/// Builds a package into a validated component. One toolchain gives the same bytes in any checkout.
pub fn build_component(package: &str, toolchain: &WasmToolchain) -> Result<Vec<u8>> {
    let mut build = toolchain.cargo("rustc");
    // `health` and `cel` are ordinary libraries in their manifests, because other crates link them.
    build.args(["--profile", "plugin", "--package", package, "--lib", "--crate-type", "cdylib"]);
    build.env("CARGO_ENCODED_RUSTFLAGS", remap_flags(toolchain.sysroot()).join("\x1f"));
    let artifacts = cargo::artifacts(&mut build)?;
    let module = artifacts
        .iter()
        .flat_map(|artifact| artifact["filenames"].as_array().into_iter().flatten())
        .filter_map(|file| file.as_str())
        .rfind(|file| file.ends_with(".wasm"))
        .context("cargo made no module")?;
    ComponentEncoder::default().validate(true).module(&fs::read(module)?)?.encode()
}

/// Returns flags that keep this machine's source paths out of the component's panic messages.
fn remap_flags(sysroot: &Path) -> Vec<String> {
    let mut prefixes = vec![(cargo::workspace().to_owned(), "/tributary")];
    let home = env::var_os("CARGO_HOME").map(PathBuf::from);
    if let Some(home) = home.or_else(|| Some(env::home_dir()?.join(".cargo"))) {
        // A registry's folder is named after its address, which differs behind a mirror.
        let registries = home.join("registry/src").read_dir().into_iter().flatten().flatten();
        prefixes.extend(registries.map(|registry| (registry.path(), "/crates")));
        prefixes.push((home, "/cargo"));
    }
    prefixes.push((sysroot.to_owned(), "/rust"));
    // rustc uses the last matching prefix, and sorting puts each folder before the folders inside
    // it.
    prefixes.sort();
    prefixes
        .iter()
        .map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display()))
        .collect()
}
