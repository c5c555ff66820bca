//! Tributary's built-in plugins, as WebAssembly components.
//!
//! `cargo xtask generate` builds each plugin from its package under `plugins/` and commits the
//! result beside this crate's manifest. This crate embeds those files, so installing Tributary
//! needs no wasm toolchain.

const COMPONENTS: &[(&str, &[u8])] = &[];

/// The component of the built-in plugin called `name`.
pub fn get(name: &str) -> Option<&'static [u8]> {
    COMPONENTS.iter().find(|(known, _)| *known == name).map(|(_, component)| *component)
}

/// The names of the built-in plugins, in alphabetical order.
pub fn names() -> impl Iterator<Item = &'static str> {
    COMPONENTS.iter().map(|(name, _)| *name)
}
