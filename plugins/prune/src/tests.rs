use serde_json::{Value, json};
use tributary_sdk::testing;

use crate::Prune;

fn prune(config: Value, object: &str) -> String {
    let plugin: Prune = testing::configure(&config.to_string()).unwrap();
    testing::transform_text(&plugin, object).unwrap().unwrap()
}

fn refusal(config: Value) -> String {
    testing::configure::<Prune>(&config.to_string()).err().unwrap().to_string()
}

#[test]
fn what_is_not_selected_keeps_its_bytes_and_its_order() {
    let kept = r#""z":{},"y":[],"x":null,"w":"","big":9007199254740993,"least":-9223372036854775808,"huge":1e999,"million":1000000,"tenth":0.1,"one":1.0,"k\u00e9y":"\"\\\n\u003c\ud83d\ude00 日本語""#;
    let object = format!(r#"{{{kept},"gone":1,"inner":{{"gone":2,{kept}}}}}"#);
    assert_eq!(prune(json!({}), &object), object);
    assert_eq!(prune(json!({"drop": null, "redact": []}), &object), object);
    assert_eq!(
        prune(json!({"drop": ["/gone", "/*/gone", "/*/*/gone"]}), &object),
        format!(r#"{{{kept},"inner":{{{kept}}}}}"#)
    );
}

#[test]
fn a_star_selects_every_key_and_every_element() {
    let object = r#"{"data":{"a":"1","b":{"c":2}},"list":[{"env":1,"name":"x"},7,{"env":2}]}"#;
    assert_eq!(
        prune(json!({"redact": ["/data/*"], "drop": ["/list/*/env"]}), object),
        r#"{"data":{"a":"REDACTED","b":"REDACTED"},"list":[{"name":"x"},7,{}]}"#
    );
    assert_eq!(prune(json!({"drop": ["/*/*"]}), object), r#"{"data":{},"list":[]}"#);
}

#[test]
fn indexes_refer_to_the_original_array() {
    let config = json!({"drop": ["/a/0", "/a/1"], "redact": ["/a/2"]});
    assert_eq!(prune(config, r#"{"a":[0,1,2,3]}"#), r#"{"a":["REDACTED",3]}"#);
}

#[test]
fn a_pointer_that_selects_nothing_changes_nothing() {
    let object = r#"{"a":[0,1],"b":"text","c":null}"#;
    let pointers = json!(["/x", "/x/y", "/a/2", "/a/01", "/a/-", "/b/0", "/c/*"]);
    assert_eq!(prune(json!({"drop": pointers}), object), object);
    assert_eq!(prune(json!({"redact": pointers}), object), object);
}

#[test]
fn dropping_wins_over_redacting_the_same_value() {
    let config = json!({"redact": ["/a", "/b"], "drop": ["/a", "/b/c"]});
    assert_eq!(prune(config, r#"{"a":1,"b":{"c":1,"d":2}}"#), r#"{"b":"REDACTED"}"#);
}

#[test]
fn keys_match_however_they_are_escaped() {
    let config = json!({"drop": ["/a~1b", "/~01", "/<é>", "/"]});
    let object = r#"{"a/b":1,"~1":2,"/":3,"\u003c\u00e9\u003e":4,"":5}"#;
    assert_eq!(prune(config, object), r#"{"/":3}"#);
}

#[test]
fn white_space_hides_nothing_from_a_pointer() {
    let object = "\n { \"a\" : { \"b\" : [ 1 , 2 ] } } ";
    assert_eq!(prune(json!({"redact": ["/a/b/1"]}), object), r#"{"a":{"b":[1,"REDACTED"]}}"#);
}

#[test]
fn a_wrong_configuration_is_refused_with_its_place_and_the_remedy() {
    for (config, expected) in [
        (json!({"drop": ["/ok", "spec"]}), r#"drop[1]: "spec" must start with a slash"#),
        (json!({"drop": [""]}), r#"drop[0]: "" must start with a slash"#),
        (json!({"redact": ["/a~b"]}), r#"redact[0]: "/a~b" has a stray `~`"#),
        (json!({"redact": ["/a~"]}), "write ~0"),
        (json!({"drop": "/spec"}), "drop: invalid type"),
        (json!({"dorp": []}), "unknown field `dorp`, expected `drop` or `redact`"),
    ] {
        let refusal = refusal(config);
        assert!(refusal.contains(expected), "{refusal}");
    }
}
