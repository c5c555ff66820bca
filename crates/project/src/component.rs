//! What wasm-tools and wit-bindgen would do, so that nobody has to install them.

use anyhow::{Context, Result};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasm_encoder::{Module, RawSection};
use wasmparser::{Parser, Payload};
use wit_bindgen_core::wit_parser::{Resolve, WorldId};
use wit_component::{ComponentEncoder, StringEncoding};

use crate::files::Files;

pub(crate) const WIT: &str = include_str!("../wit/plugin.wit");

/// Wraps a core module that names its world. Any WASI 0.1 imports are adapted to WASI 0.2.
pub(crate) fn encode(module: &[u8]) -> Result<Vec<u8>> {
    ComponentEncoder::default()
        .validate(true)
        .module(&without_dwarf(module)?)?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
        .encode()
}

/// The sandbox reads only functions' names, and the C library's DWARF outweighs a whole plugin.
fn without_dwarf(module: &[u8]) -> Result<Vec<u8>> {
    let mut stripped = Module::new();
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        let is_dwarf =
            matches!(&payload, Payload::CustomSection(it) if it.name().starts_with(".debug"));
        if let Some((id, range)) = payload.as_section().filter(|_| !is_dwarf) {
            let data = module.get(range.start.try_into()?..range.end.try_into()?);
            stripped.section(&RawSection { id, data: data.context("the module is cut short")? });
        }
    }
    Ok(stripped.finish())
}

/// Makes a core module name its world, where its toolchain cannot.
pub(crate) fn embed(module: &mut Vec<u8>, world: &str) -> Result<()> {
    let (resolve, world) = resolve(world)?;
    wit_component::embed_component_metadata(module, &resolve, world, StringEncoding::UTF8)
}

/// Adds `bindings.h`, `bindings.c` and an object file that names the world.
pub(crate) fn add_c_bindings(world: &str, files: &mut Files) -> Result<()> {
    let (mut resolve, world) = resolve(world)?;
    let options =
        wit_bindgen_c::Opts { rename_world: Some("bindings".into()), ..Default::default() };
    let mut generated = wit_bindgen_core::Files::default();
    options.build().generate(&mut resolve, world, &mut generated)?;
    generated.iter().for_each(|(name, content)| files.add(name, content));
    Ok(())
}

fn resolve(world: &str) -> Result<(Resolve, WorldId)> {
    let mut resolve = Resolve::default();
    let package = resolve.push_str("plugin.wit", WIT)?;
    let world = resolve.select_world(&[package], Some(world))?;
    Ok((resolve, world))
}
