//! Gzipped components, in the commands that read one.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use tributary_sandbox::digest;

use crate::support::{Eval, Guest, Make, gzip, gzip_bomb, plugin};

#[test]
fn eval_unpacks_a_file_or_a_config_map_and_pins_the_unpacked_digest() {
    let (make, component) = (Make::default(), Guest::tagging("one"));
    let tagged =
        json!({"plugin": {"name": "mine"}, "status": {"fields": ["tag"], "conditions": null}});
    let objects = [make.aggregation("main", tagged), make.parent("shop", json!({}))];
    let pinned = json!({"sha256": digest(&component)});
    let from_file = Eval::empty().objects(objects.clone()).plugin("mine", gzip(&component), pinned);
    assert_eq!(from_file.run().status("shop")["tag"], "one");

    let data = json!({"binaryData": {"plugin.wasm": BASE64_STANDARD.encode(gzip(&component))}});
    let source = json!({"source": {"file": null, "configMap": {"name": "code"}}});
    let from_config_map = Eval::empty()
        .objects(objects)
        .objects([make.object("v1", "ConfigMap", "code", data), plugin("mine", source)]);
    assert_eq!(from_config_map.run().status("shop")["tag"], "one");
}

#[test]
fn inspect_shows_the_unpacked_component_or_why_there_is_none() {
    let component = Guest::default().build();
    let packed = gzip(&component);
    let here = Eval::empty()
        .file("plain", &component)
        .file("packed", &packed)
        .file("cut", &packed[..packed.len() - 1])
        .file("twice", gzip(&packed))
        .file("bomb", gzip_bomb());
    let inspect = |file| here.tributary(["plugin", "inspect", file]);
    assert_eq!(inspect("packed").succeeds(), inspect("plain"));
    inspect("cut").exits(2, &["corrupt or cut short"]);
    inspect("twice").exits(2, &["compressed with gzip"]);
    inspect("bomb").exits(2, &["unpacks to more than the limit of 64 MiB"]);
}
