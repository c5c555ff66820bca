//! Tributary's built-in plugins, as WebAssembly components.
//!
//! `cargo xtask generate` builds each plugin from its package under `plugins/` and commits the
//! result beside this crate's manifest. This crate embeds those files, so installing Tributary
//! needs no wasm toolchain.

// A `const` would be copied into every crate that inlines one of the functions below.
static COMPONENTS: &[(&str, &[u8])] = &[
    ("cel", include_bytes!("../cel.wasm")),
    ("health", include_bytes!("../health.wasm")),
    ("lua", include_bytes!("../lua.wasm")),
    ("progress", include_bytes!("../progress.wasm")),
    ("prune", include_bytes!("../prune.wasm")),
    ("risks", include_bytes!("../risks.wasm")),
    ("template", include_bytes!("../template.wasm")),
    ("workload", include_bytes!("../workload.wasm")),
];

/// What the built-in plugin called `name` does, in one line.
pub fn description(name: &str) -> Option<&'static str> {
    Some(match name {
        "cel" => "Computes a status or an object from CEL expressions",
        "health" => "Judges any objects, and names what keeps their parent from being ready",
        "lua" => "Runs Lua scripts, such as those written for Argo CD and Karmada",
        "progress" => "Adds up tasks' N/M into the parent's N/M",
        "prune" => "Drops or redacts fields by pointer",
        "risks" => "Turns PromQL risk rules into recommended updates",
        "template" => "Fills CEL expressions into the children that a parent should have",
        "workload" => "Merges one workload's copies in many clusters into one status",
        _ => return None,
    })
}

/// The component of the built-in plugin called `name`.
pub fn get(name: &str) -> Option<&'static [u8]> {
    COMPONENTS.iter().find(|(known, _)| *known == name).map(|(_, component)| *component)
}

/// The SHA-256 of that component, as `sha256:HEX`. It was computed when the component was built.
pub fn digest(name: &str) -> Option<String> {
    let digests: serde_json::Value = include_str!("../digests.json").parse().ok()?;
    Some(format!("sha256:{}", digests[name]["component"].as_str()?))
}

/// The names of the built-in plugins, in alphabetical order.
pub fn names() -> impl Iterator<Item = &'static str> {
    COMPONENTS.iter().map(|(name, _)| *name)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn every_built_component_is_embedded_under_its_own_name() {
        let mut built = Vec::new();
        for entry in fs::read_dir(env!("CARGO_MANIFEST_DIR")).unwrap() {
            let entry = entry.unwrap();
            if let Some(name) = entry.file_name().to_str().unwrap().strip_suffix(".wasm") {
                assert!(get(name) == Some(&fs::read(entry.path()).unwrap()), "{name}");
                assert!(description(name).is_some(), "{name}");
                built.push(name.to_owned());
            }
        }
        built.sort();
        assert_eq!(names().collect::<Vec<_>>(), built);
        assert_eq!(get("no-such-plugin"), None);
    }
}
