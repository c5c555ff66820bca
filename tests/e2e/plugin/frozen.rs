//! What users built and wrote for earlier releases still works.

use tributary_sandbox::digest;
use tributary_testkit::cargo;

use crate::support::{Eval, assert_mentions};

#[test]
fn a_plugin_and_cases_from_contract_1_0_0_still_pass() {
    let folder = cargo::workspace().join("tests/fixtures/contract-1.0.0");
    for (file, pinned) in [
        ("plugin.wasm", "3cb50a6f380c61456ea98fd63b93322dcf17bd7c480cc7f26662c3b2442a9632"),
        ("manifest.yaml", "2087b0e09a1c189f96f1be780fd9b3f5aade76d8f8292a0a5bd23e2f32a5a05f"),
        ("tests/cases.yaml", "3bb723306b548b7e15f6a8329421b27680362e0582e308d67e92c002afc6324f"),
    ] {
        let found = digest(&std::fs::read(folder.join(file)).unwrap());
        assert_eq!(found, format!("sha256:{pinned}"), "{file} must never change");
    }
    let outcome = Eval::empty().tributary(["plugin", "test", "--strict", folder.to_str().unwrap()]);
    let levels = ["log debug: one", "log info: two", "log warn: three", "log error: four"];
    assert_mentions(&outcome.stdout, &levels);
    assert_mentions(&outcome.stdout, &["9 passed, 0 failed\n"]);
    outcome.succeeds();
}
