//! Makes components and C bindings, so that authors need neither wasm-tools nor wit-bindgen.

use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasm_encoder::{Module, RawSection};
use wasmparser::{Parser, Payload};
use wit_bindgen_core::wit_parser::{Resolve, WorldId};
use wit_component::{ComponentEncoder, StringEncoding};

use crate::files::Files;
use crate::{Error, Project};

pub(crate) const WIT: &str = include_str!("../wit/plugin.wit");
const PACKAGE: &str = "package tributary:plugin@1.1.0;";

/// Wraps a core module in a component. The module must have its world embedded. Any WASI 0.1
/// imports are adapted to WASI 0.2.
pub(crate) fn encode(module: &[u8]) -> Result<Vec<u8>, Error> {
    ComponentEncoder::default()
        .validate(true)
        .module(&strip_dwarf(module)?)
        .map_err(Error::component)?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)
        .map_err(Error::component)?
        .encode()
        .map_err(Error::component)
}

/// The sandbox reads only function names, and the C library's DWARF is larger than a whole plugin.
fn strip_dwarf(module: &[u8]) -> Result<Vec<u8>, Error> {
    let mut stripped = Module::new();
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload.map_err(Error::component)?;
        if matches!(&payload, Payload::CustomSection(section) if section.name().starts_with(".debug"))
        {
            continue;
        }
        if let Some((id, range)) = payload.as_section() {
            let data = module.get(range);
            let data = data.ok_or_else(|| Error::component("the module is cut short"))?;
            stripped.section(&RawSection { id, data });
        }
    }
    Ok(stripped.finish())
}

/// Embeds the project's world in a core module, for toolchains that cannot do so themselves.
pub(crate) fn embed_world(module: &mut Vec<u8>, project: &Project) -> Result<(), Error> {
    // `go mod vendor` keeps the SDK of an earlier release. The encoder accepts an import of any
    // compatible version, but an export only of the world's own.
    let wit = match exported_version(module) {
        Some("1.0.0") => project.wit().replacen(PACKAGE, "package tributary:plugin@1.0.0;", 1),
        _ => project.wit(),
    };
    let (resolve, world) = resolve(&wit, project.world())?;
    wit_component::embed_component_metadata(module, &resolve, world, StringEncoding::UTF8)
        .map_err(Error::component)
}

/// Returns the version of the contract that a core module's exports are named for.
fn exported_version(module: &[u8]) -> Option<&str> {
    let exports = Parser::new(0).parse_all(module).find_map(|payload| match payload {
        Ok(Payload::ExportSection(exports)) => Some(exports),
        _ => None,
    })?;
    exports
        .into_iter()
        .map_while(Result::ok)
        .find_map(|export| export.name.strip_prefix("tributary:plugin/")?.split(['@', '#']).nth(1))
}

/// Adds `bindings.h`, `bindings.c` and an object file that embeds the world.
pub(crate) fn add_c_bindings(project: &Project, files: &mut Files) -> Result<(), Error> {
    let (mut resolve, world) = resolve(&project.wit(), project.world())?;
    let options =
        wit_bindgen_c::Opts { rename_world: Some("bindings".into()), ..Default::default() };
    let mut generated = wit_bindgen_core::Files::default();
    options.build().generate(&mut resolve, world, &mut generated).map_err(Error::component)?;
    generated.iter().for_each(|(name, content)| files.add(name, content));
    Ok(())
}

fn resolve(wit: &str, world: &str) -> Result<(Resolve, WorldId), Error> {
    let mut resolve = Resolve::default();
    let package = resolve.push_str("plugin.wit", wit).map_err(Error::component)?;
    let world = resolve.select_world(&[package], Some(world)).map_err(Error::component)?;
    Ok((resolve, world))
}
