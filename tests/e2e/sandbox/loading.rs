//! Loading a file as a plugin.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::TempDir;

use super::{guest, scenario};
use crate::support::{Eval, Guest};

#[test]
fn a_file_that_cannot_be_a_plugin_gets_a_message_that_says_what_to_do() {
    let importing = |name: &str| {
        let component = format!(r#"(import "{name}" (instance (export "call" (func))))"#);
        Guest { component: &component, ..Guest::default() }.build()
    };
    let whole = Guest::default().build();
    let hollow =
        r#"(component (instance $i) (export "tributary:plugin/aggregate@1.0.0" (instance $i)))"#;
    let cases: [(Vec<u8>, &[&str]); 8] = [
        (wat::parse_str(hollow).unwrap(), &["aggregate", "check", "plugin.wit"]),
        (Vec::new(), &["empty"]),
        (b"fn main() {}".into(), &["not a WebAssembly component"]),
        (whole[..whole.len() / 2].into(), &["component"]),
        (
            wat::parse_str("(module)").unwrap(),
            &["core WebAssembly module", "wasm-tools component new"],
        ),
        (
            wat::parse_str("(component)").unwrap(),
            &["tributary:plugin/aggregate", "tributary:plugin/transform"],
        ),
        (importing("example:shop/till"), &["example:shop/till"]),
        (importing("wasi:http/outgoing-handler@0.2.0"), &["wasi:http", "without that import"]),
    ];
    for (bytes, advice) in cases {
        guest(bytes, json!({})).run().exits(2, &["guest"]).exits(2, advice);
    }
}

#[test]
fn a_plugin_must_have_the_export_that_it_is_used_for() {
    let transform = Guest { no_aggregate: true, ..Guest::default() }.build();
    guest(transform, json!({})).run().exits(2, &["guest", "aggregate"]);

    Eval::new()
        .plugin("guest", Guest { no_transform: true, ..Guest::default() }.build(), json!({}))
        .objects(scenario(json!({}), json!({"sources": [{"transforms": [{"name": "guest"}]}]})))
        .run()
        .exits(2, &["guest", "transform", "spec.sources[0].transforms[0]"]);
}

#[test]
fn a_rejected_config_is_reported_before_any_object_is_seen() {
    let pruning =
        |config| json!({"sources": [{"transforms": [{"builtin": "prune", "config": config}]}]});
    for (overrides, advice) in [
        (json!({"plugin": {"config": {"reject": "no, thanks"}}}), ["spec.plugin", "no, thanks"]),
        (pruning(json!({"drop": ["spec.size"]})), ["spec.sources[0].transforms[0]", "spec.size"]),
        (pruning(json!({"dorp": []})), ["dorp", "drop"]),
    ] {
        let outcome = Eval::new().objects(scenario(json!({}), overrides)).run().exits(2, &advice);
        assert_eq!(outcome.calls("shop"), 0);
    }
}

#[test]
fn sha256_admits_only_the_component_that_it_names() {
    // This is the digest of the smallest valid component, which passes the digest check and is then
    // refused for having no exports.
    const SHA256: &str = "24eaf3439a60c96764c4f2c92a0a81b52bd4fe5d5b91f090184a0f6486b1bf29";
    let run = |bytes: &[u8], sha256: &str| {
        Eval::empty()
            .plugin("guest", bytes, json!({"sha256": sha256}))
            .objects(scenario(json!({}), json!({"plugin": {"name": "guest"}})))
            .run()
    };
    let smallest = b"\0asm\x0d\0\x01\0";
    for sha256 in [SHA256.to_uppercase(), format!("sha256:{SHA256}")] {
        run(smallest, &sha256).exits(2, &["export"]);
    }
    run(smallest, &"0".repeat(64)).exits(2, &["sha256", SHA256]);
    run(&Guest::tagging("other"), SHA256).exits(2, &["sha256", SHA256]);
}

#[test]
fn a_damaged_compile_cache_is_compiled_again() {
    let cache = TempDir::new().unwrap();
    let eval = guest(Guest::tagging("sound"), json!({})).cache_dir(cache.path());
    let expected = eval.run().succeeds().stdout;
    let [file] = &files_below(cache.path())[..] else { panic!("one component is cached") };
    let sound = fs::read(file).unwrap();

    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    for damaged in [&flipped, &sound[..sound.len() / 2], &[]] {
        fs::write(file, damaged).unwrap();
        assert_eq!(eval.run().exits(0, &["is damaged"]).stdout, expected);
        assert_eq!(eval.run().succeeds().stderr, "", "the file was not repaired");
    }

    // Code is not loaded from a folder that others can write to, nor put there.
    std::fs::write(file, b"planted").unwrap();
    let open_to_all = std::os::unix::fs::PermissionsExt::from_mode(0o777);
    std::fs::set_permissions(file.parent().unwrap(), open_to_all).unwrap();
    let outcome = eval.run();
    assert!(outcome.stderr.contains("others can write"), "{}", outcome.stderr);
    assert_eq!(outcome.succeeds().stdout, expected);
    assert_eq!(std::fs::read(file).unwrap(), b"planted");

    // A cache that cannot be written costs only time.
    assert_eq!(eval.cache_dir(&file.join("below-a-file")).run().succeeds().stdout, expected);
}

#[test]
fn a_precompiled_built_in_is_not_compiled_again() {
    let (cache, precompiled) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let spec = json!({"plugin": {"builtin": "progress"}});
    let eval = Eval::empty().objects(scenario(json!({}), spec));
    let expected = eval.run().succeeds().stdout;

    let folder = precompiled.path().join("new");
    eval.tributary(["plugin", "precompile", folder.to_str().unwrap(), "progress"]).succeeds();
    let eval = eval.cache_dir(cache.path()).env("TRIBUTARY_PRECOMPILED_DIR", &folder);
    assert_eq!(eval.run().succeeds().stdout, expected);
    assert_eq!(files_below(cache.path()), [] as [PathBuf; 0]);

    let [file] = &files_below(&folder)[..] else { panic!("one component is precompiled") };
    fs::write(file, "the code of another version").unwrap();
    assert_eq!(eval.run().exits(0, &["cannot use", ".cwasm"]).stdout, expected);

    let below_a_file = file.join("folder");
    eval.tributary(["plugin", "precompile", below_a_file.to_str().unwrap()])
        .exits(2, &["cannot compile", "folder"]);
}

fn files_below(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_below(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}
