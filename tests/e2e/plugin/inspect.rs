//! `tributary plugin inspect` and `list`.

use tributary_sandbox::digest;
use tributary_testkit::cargo;

use crate::support::{Eval, Guest, assert_mentions};

#[test]
fn a_file_a_folder_and_a_built_in_are_inspected() {
    let bytes = Guest { no_transform: true, ..Guest::default() }.build();
    let eval = Eval::empty().file("mine/plugin.wasm", &bytes).file("unbuilt/a.c", "");
    let inspect = |what| eval.tributary(["plugin", "inspect", what]);
    let expected = format!(
        "contract: 1.0.0\ndigest: {}\nexports:\n- tributary:plugin/aggregate@1.0.0\nimports: []\nsize: {}\n",
        digest(&bytes),
        bytes.len()
    );
    assert_eq!(inspect("mine").succeeds().stdout.replace('"', ""), expected);
    assert_eq!(inspect("mine/plugin.wasm"), inspect("mine"));
    assert_mentions(&inspect("prune").succeeds().stdout, &["plugin/transform@1", "plugin/log@1"]);
    inspect("prnue").exits(2, &["did you mean `prune`?"]);
    inspect("unbuilt").exits(2, &["unbuilt/plugin.wasm: no such file", "plugin build"]);
}

#[test]
fn the_contract_is_the_newest_version_that_a_component_exports() {
    let exports = r#"(instance $none)
        (export "tributary:plugin/later@1.10.0" (instance $none))
        (export "tributary:plugin/sooner@1.9.0" (instance $none))"#;
    let eval =
        Eval::empty().file("mixed.wasm", Guest { component: exports, ..Guest::default() }.build());
    let inspect = |what| eval.tributary(["plugin", "inspect", what]).succeeds().stdout;
    assert_mentions(&inspect("mixed.wasm").replace('"', ""), &["contract: 1.10.0\n"]);
    let released = cargo::workspace().join("tests/fixtures/contract-1.0.0");
    assert_mentions(&inspect(released.to_str().unwrap()).replace('"', ""), &["contract: 1.0.0\n"]);
}

#[test]
fn a_component_that_does_not_fit_is_shown_with_the_reason() {
    let import = r#"(import "wasi:http/outgoing-handler@0.2.0" (instance (export "f" (func))))"#;
    let bytes = Guest { component: import, ..Guest::default() }.build();
    let eval = Eval::empty()
        .file("http.wasm", &bytes)
        .file("cut.wasm", &bytes[..bytes.len() / 2])
        .file("empty.wasm", wat::parse_str("(component)").unwrap())
        .file("core.wasm", wat::parse_str("(module)").unwrap());
    let inspect =
        |file, cause| eval.tributary(["plugin", "inspect", file]).exits(2, &[file, cause]);
    assert_mentions(&inspect("http.wasm", "without HTTP").stdout, &["wasi:http/outgoing-handler"]);
    assert_mentions(&inspect("empty.wasm", "exports neither").stdout, &["contract: null"]);
    inspect("cut.wasm", "is not valid");
    inspect("core.wasm", "core WebAssembly module");
}

#[test]
fn every_built_in_is_listed_with_its_exports_and_its_job() {
    let listed = Eval::empty().tributary(["plugin", "list"]).succeeds().stdout;
    let rows: Vec<_> =
        listed.lines().map(|line| line.split_whitespace().collect::<Vec<_>>()).collect();
    assert!(rows.iter().skip(1).map(|row| row[0]).eq(tributary_builtins::names()), "{listed}");
    assert!(rows.iter().any(|row| row.starts_with(&["prune", "transform", "Drops"])), "{listed}");
    assert!(rows.iter().any(|row| row.starts_with(&["health", "aggregate,transform"])), "{listed}");
    assert!(rows.iter().any(|row| row.starts_with(&["template", "reconcile"])), "{listed}");
}
