//! Builds a project's sources into a component, with each language's toolchain.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::tool::Tool;
use crate::{Error, Language, Project, component, javascript, python, sdk};

const RUST_TARGET: &str = "wasm32-unknown-unknown";

/// Cargo's quick profile is defined on the command line, so that no `Cargo.toml` needs to have it.
/// It has a target folder of its own, and so never invalidates a release build.
const RUST_QUICK_PROFILE: [&str; 6] = [
    "--profile=tributary-quick",
    "--config=profile.tributary-quick.inherits='release'",
    "--config=profile.tributary-quick.lto='off'",
    "--config=profile.tributary-quick.opt-level=1",
    "--config=profile.tributary-quick.codegen-units=256",
    "--config=profile.tributary-quick.incremental=true",
];

/// What a build is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// A small and fast component, to ship.
    Release,
    /// A short build, to test an edit.
    Quick,
}

impl Project {
    /// Runs the language's toolchain and returns the component. The toolchain's output goes to
    /// standard error. The caller must check that the component is a valid plugin.
    pub fn build(&self, profile: Profile) -> Result<Vec<u8>, Error> {
        sdk::refresh(self)?;
        run_toolchain(self, profile)
    }
}

fn run_toolchain(project: &Project, profile: Profile) -> Result<Vec<u8>, Error> {
    let scratch = tempfile::tempdir().map_err(Error::io("write to", &std::env::temp_dir()))?;
    let out = scratch.path().join("plugin.wasm");
    match project.language {
        Language::Rust => rust(project, profile),
        Language::Go => go(project, &out),
        Language::Python => {
            python::build(project, &out)?;
            read(&out)
        }
        Language::JavaScript | Language::TypeScript => {
            javascript::build(project, &out)?;
            read(&out)
        }
        Language::C => c(project, &out),
    }
}

fn rust(project: &Project, profile: Profile) -> Result<Vec<u8>, Error> {
    let find = |name| {
        let install = "curl -sSf https://sh.rustup.rs | sh -s -- --target wasm32-unknown-unknown";
        Tool::find(project, &[name]).map_err(|_| Error::Missing { what: name, install })
    };
    let (mut cargo, mut rustc) = (find("cargo")?, find("rustc")?);
    rustc.command.args(["--print", "target-libdir", "--target", RUST_TARGET]);
    let libraries = Path::new(rustc.output()?.trim_end()).read_dir();
    if !libraries.is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::Missing { what: "Rust's wasm target", install: Language::Rust.setup() });
    }

    cargo.command.args(["build", "--lib", "--target", RUST_TARGET]);
    match profile {
        Profile::Release => cargo.command.arg("--release"),
        Profile::Quick => cargo.command.args(RUST_QUICK_PROFILE),
    };
    cargo.command.arg("--message-format=json-render-diagnostics");
    // Only cargo knows where its target folder is. It builds the project's own library last.
    let messages = cargo.output()?;
    let messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let library =
        messages.rev().find(|message| message["reason"] == "compiler-artifact").unwrap_or_default();
    let mut files = library["filenames"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let module = files.find(|file| file.ends_with(".wasm")).ok_or(Error::NoModule)?;
    component::encode(&read(Path::new(module))?)
}

fn go(project: &Project, out: &Path) -> Result<Vec<u8>, Error> {
    let mut go = Tool::find(project, &["go"])?;
    go.command
        .args(["build", "-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-o"])
        .arg(out);
    // A go.work above the project would refuse a module that it does not list.
    go.command.envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("GOWORK", "off")]);
    go.run()?;
    let mut module = read(out)?;
    component::embed_world(&mut module, project)?;
    component::encode(&module)
}

fn c(project: &Project, out: &Path) -> Result<Vec<u8>, Error> {
    // The PyPI package installs Zig as `python-zig`.
    let mut zig = Tool::find(project, &["zig", "python-zig"])?;
    zig.command.args(["cc", "-target", "wasm32-wasi", "-mexec-model=reactor", "-O2"]);
    zig.command.args(["-Wall", "-Wextra", "-UNDEBUG", "-Wl,-z,stack-size=262144"]);
    zig.command.args(["-I", sdk::FOLDER, ".tributary/bindings_component_type.o"]);
    for folder in [".", sdk::FOLDER] {
        zig.command.args(c_sources(project, folder)?);
    }
    zig.command.arg("-o").arg(out);
    zig.run()?;
    component::encode(&read(out)?)
}

/// The paths start with `folder`, so that no file name can be mistaken for a flag.
fn c_sources(project: &Project, folder: &str) -> Result<Vec<PathBuf>, Error> {
    let dir = project.dir.join(folder);
    let names =
        dir.read_dir().map_err(Error::io("read", &dir))?.flatten().map(|entry| entry.file_name());
    let mut sources: Vec<_> = names
        .filter(|name| !name.as_encoded_bytes().starts_with(b"."))
        .map(|name| Path::new(folder).join(name))
        .filter(|path| path.extension() == Some("c".as_ref()))
        .collect();
    sources.sort();
    Ok(sources)
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(Error::io("read", path))
}
