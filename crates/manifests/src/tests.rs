//! Tests that read whole files.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::limits::MAX_DEPTH;
use super::*;

const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n";
const POD_JSON: &str = r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}"#;

fn load(bytes: impl Into<Vec<u8>>) -> Result<Vec<Document>, Error> {
    read_bytes("f", &bytes.into())
}

/// Reads one YAML or JSON document, which need not be an object.
pub(crate) fn value_of(text: &str) -> Result<Value, Error> {
    let roots = read_values("text", text)?;
    assert_eq!(roots.len(), 1, "{text}");
    Ok(roots[0].value.clone())
}

fn values(text: &str) -> Vec<Value> {
    load(text).unwrap().iter().map(|document| document.value.clone()).collect()
}

fn origins(text: &str) -> Vec<String> {
    load(text).unwrap().iter().map(Document::origin).collect()
}

#[track_caller]
fn assert_refused(text: &str, start: &str) {
    let error = load(text).unwrap_err().to_string();
    assert!(error.starts_with(start), "{error}");
}

#[test]
fn every_way_to_write_two_objects_gives_the_same_two() {
    let pod = POD_JSON;
    let bare = "{metadata: {name: a}}";
    for text in [
        format!("# top\n---\n---\n{POD}...\n--- # next\n{POD}---\n# end"),
        format!("%YAML 1.1\n---\n{POD}---\nnull\n---\n{POD}"),
        format!("{pod}{pod}"),
        format!("\n{}\n{pod}\n", pod.replace(' ', "\n\t")),
        format!("{pod}\n---\n{pod} # comment"),
        format!("[{pod}, {pod}]"),
        format!("- &pod {pod}\n- *pod"),
        format!("{{apiVersion: v1, kind: List, items: [{pod}, {pod},]}}"),
        format!(
            "apiVersion: v1\nitems:\n- {pod}\n- {{apiVersion: v1, kind: List, items: [{pod}]}}\nkind: List"
        ),
        format!(
            "apiVersion: v1\nkind: PodList\nmetadata: {{resourceVersion: '1'}}\nitems: [{bare}, {pod}]"
        ),
    ] {
        let pod: Value = serde_json::from_str(pod).unwrap();
        assert_eq!(values(&text), [pod.clone(), pod], "{text}");
    }
}

#[test]
fn empty_files_and_lists_hold_nothing() {
    for text in [
        "",
        "# a",
        "---",
        "[]",
        "{apiVersion: v1, kind: List}",
        "{apiVersion: v1, kind: PodList, items: null}",
    ] {
        assert!(values(text).is_empty(), "{text}");
    }
}

#[test]
fn a_kind_that_only_ends_in_list_is_an_object() {
    for rest in
        ["spec: {}", "items: {}", "metadata: {name: a}\nitems: [b]", "metadata: {name: a}\nitems:"]
    {
        let documents = load(format!("apiVersion: x/v1\nkind: AllowList\n{rest}")).unwrap();
        assert_eq!((documents[0].api_version(), documents[0].kind()), ("x/v1", "AllowList"));
    }
}

#[test]
fn an_object_needs_no_name() {
    assert_eq!(
        load("apiVersion: v1\nkind: Pod\nmetadata: {generateName: a-}").unwrap()[0].name(),
        None
    );
}

#[test]
fn json_escapes_and_numbers_are_read_as_kubectl_reads_them() {
    assert_eq!(
        value_of(r#"["\ud83d\ude00\/", 1.0, 1e3, 0.1]"#).unwrap(),
        json!(["😀/", 1, 1000, 0.1])
    );
}

#[test]
fn merges_have_kubectls_precedence() {
    for (text, expected) in [
        ("{<<: {a: 2}, a: 1}", json!({"a": 1})),
        ("{a: 1, <<: {a: 2}}", json!({"a": 2})),
        ("{<<: [{a: 2}, {a: 3, b: 3}]}", json!({"a": 2, "b": 3})),
        ("{<<: {a: 2}, <<: {a: 3}}", json!({"a": 3})),
        ("{'<<': {a: 1}}", json!({"<<": {"a": 1}})),
        (
            "[&x {a: 1}, &z {<<: *x, b: 2}, {<<: *z}]",
            json!([{"a": 1}, {"a": 1, "b": 2}, {"a": 1, "b": 2}]),
        ),
        ("[{&k a: 1}, {*k : *k}]", json!([{"a": 1}, {"a": "a"}])),
    ] {
        assert_eq!(value_of(text).unwrap(), expected, "{text}");
    }
}

#[test]
fn the_last_of_two_equal_keys_wins() {
    assert_eq!(
        values(&format!("{POD}kind: Pod\nspec: {{a: 1}}\nspec: {{b: 2}}"))[0]["spec"],
        json!({"b": 2})
    );
    assert_eq!(value_of(r#"{"a": 1, "a": 2}"#).unwrap(), json!({"a": 2}));
}

#[test]
fn json_is_written_as_its_tree_would_be() {
    let text = "\
apiVersion: v1
kind: PodList
items:
- {z: &z {b: 1, a: -2, b: 0.5}, kind: '', a: [*z, {<<: *z, é: ~, B: no}], b: \"\\n\"}
";
    let merged = r#"{"B":false,"a":-2,"b":0.5,"é":null}"#;
    let rest = r#""apiVersion":"v1","b":"\n","kind":"Pod","z":{"a":-2,"b":0.5}"#;
    let expected = format!(r#"{{"a":[{{"a":-2,"b":0.5}},{merged}],{rest}}}"#);
    let pod = load(text).unwrap().remove(0);
    assert_eq!(String::from_utf8(pod.to_json()).unwrap(), expected);
    assert_eq!(pod.value.to_string(), expected);
}

#[test]
fn values_and_lines_survive_at_every_length() {
    for length in [0, 14, 15, 255, 256, 65_531, 65_532, 65_534, 65_535, 65_536, 200_000] {
        let (text, blank_lines) = ("x".repeat(length), "\n".repeat(length));
        let pod = load(format!("{POD}a: ['{text}']{blank_lines}\nb: {length}")).unwrap().remove(0);
        assert_eq!((&pod.value["a"], &pod.value["b"]), (&json!([text]), &json!(length)));
        assert_eq!(pod.error_at("a[0]", "bad").to_string(), "f:5: a[0]: bad");
        assert_eq!(pod.error_at("b", "bad").to_string(), format!("f:{}: b: bad", length + 6));
    }
}

#[test]
fn a_chain_of_merges_may_have_any_length() {
    let link = |at: usize| format!("- &a{at} {{<<: [*a{0}, *a{0}]}}\n", at - 1);
    let chain: String = (1..10_000).map(link).collect();
    assert_eq!(value_of(&format!("- &a0 {{a: 1}}\n{chain}")).unwrap()[9_999], json!({"a": 1}));
}

#[test]
fn an_object_may_override_the_identity_that_it_merges() {
    let text =
        format!("- &a {POD_JSON}\n- {{<<: *a, apiVersion: v1, kind: Node, metadata: {{name: b}}}}");
    assert_eq!(values(&text)[1]["kind"], "Node");
}

#[test]
fn two_objects_written_as_one_are_refused() {
    assert_refused(
        &POD.repeat(2),
        "f:5: `apiVersion` appears again, so a second object would replace the first; start it with a `---` line",
    );
    let items =
        "apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: a}\n  metadata: {name: b}";
    assert_refused(items, "f:5: `metadata` appears again");
    assert_refused(
        &format!("{POD_JSON}{POD_JSON}").replace("}{", ","),
        "f:1: `apiVersion` appears again",
    );
}

#[test]
fn a_wrong_file_gets_its_line_and_cause() {
    for (rest, start) in [
        ("---\nkind: Pod", "f:6: this object has no apiVersion"),
        (
            "---\nkind: Pod\napiversion: v1",
            "f:7: apiversion: unknown field; did you mean `apiVersion`?",
        ),
        ("---\napiVersion: 1", "f:6: apiVersion: expected a string, found a number"),
        ("---\nhello", "f:6: expected an object with apiVersion and kind, found text"),
        (
            "---\napiVersion: v1\nkind: List\nitems:\n- kind: Pod",
            "f:9: this object has no apiVersion",
        ),
        ("---\napiVersion: v1\nkind: List\nitems: 1", "f:8: items: expected a list"),
        (
            "  namespace: no",
            "f:5: metadata.namespace: expected a string in quotes, found a boolean",
        ),
        ("kind: 'Pod '", "f:5: kind: \"Pod \" cannot contain ' '"),
        ("kind: list", "f:5: kind: unknown value `list`; did you mean `List`?"),
        ("a: b: c", "f:5: not valid YAML"),
        ("a: *b", "f:5: not valid YAML"),
        ("a: &a [*a]", "f:5: this alias is inside its own anchor"),
        ("a: {{ .Values.a }}", "f:5: a key cannot be a map or a list; if this is a template"),
        ("<<: 1", "f:5: `<<` takes a map"),
        ("a: !!int hunter2", "f:5: the value is not a valid !!int"),
    ] {
        assert_refused(&format!("{POD}{rest}"), start);
    }
    assert_refused("{\n\"a\": 1\n\"b\": 2}", "f:3: not valid JSON");
    assert_refused("{\n\"a\": [\n1", "f:3: not valid JSON: it ends too early");
    assert_refused("{\n// note\n\"a\": 1}", "f:2: not valid JSON");
}

#[test]
fn the_usual_causes_of_a_syntax_error_are_named() {
    for (text, cause) in [
        ("a:\u{A0}1\nb: 2", "line 1 has a no-break space"),
        ("```yaml\na: 1\n```", "line 1 is a Markdown code fence"),
        ("// note\n{\n\"a\": 1}", "line 1 is a comment"),
        ("{\"a\": NaN}", "JSON has no NaN"),
    ] {
        let error = load(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn every_object_knows_its_line() {
    assert_eq!(origins(&format!("# a\n{POD}---\n\n{POD}")), ["f:2", "f:8"]);
    let list = format!(
        "{{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [\n{POD_JSON},\n\n{POD_JSON}]}}\n{POD_JSON}"
    );
    assert_eq!(origins(&list), ["f:2", "f:4", "f:5"]);
    assert_eq!(origins(&format!("- &a {POD_JSON}\n- *a")), ["f:1", "f:2"]);
}

#[test]
fn an_error_points_at_the_field_or_its_nearest_ancestor() {
    let yaml = "apiVersion: v1\nkind: Pod\nspec:\n  list:\n  - 1\n  - a: 1\n    b.c/d: 2";
    let json = "{\"apiVersion\": \"v1\",\n\"kind\": \"Pod\",\n\"spec\": {\n\"list\": [\n1,\n{\"a\": 1,\n\"b.c/d\": 2}]}}";
    for text in [yaml, json] {
        let document = load(text).unwrap().remove(0);
        for (path, line) in [
            ("spec.list[0]", 5),
            ("spec.list[1].b.c/d", 7),
            ("spec.list[1].x", 6),
            ("spec.list[2].a", 4),
            ("status", 1),
        ] {
            assert_eq!(
                document.error_at(path, "bad").to_string(),
                format!("f:{line}: {path}: bad")
            );
        }
    }
}

#[test]
fn nesting_is_limited_however_it_is_written() {
    let styles: [fn(usize) -> String; 4] = [
        |depth| "[".repeat(depth) + &"]".repeat(depth),
        |depth| "{a: ".repeat(depth) + &"}".repeat(depth),
        |depth| "- ".repeat(depth) + "a",
        |depth| {
            format!("- &a {}b\n{}*a", "\n  ".to_owned() + &"- ".repeat(50), "- ".repeat(depth - 50))
        },
    ];
    for nested in styles {
        value_of(&nested(MAX_DEPTH)).unwrap();
        for depth in [MAX_DEPTH + 1, 100_000] {
            let error = value_of(&nested(depth)).unwrap_err().to_string();
            assert!(error.contains("limit of 100 levels"), "{error}");
        }
    }
}

#[test]
fn alias_expansion_is_limited() {
    let tenfold = |seed: &str, levels: usize| {
        let level = |at: usize| format!("- &a{} [{}]\n", at + 1, format!("*a{at},").repeat(10));
        value_of(&format!("- &a0 {seed}\n{}", (0..levels).map(level).collect::<String>()))
    };
    tenfold("a", 5).unwrap();
    for result in [tenfold("a", 30), tenfold(&"a".repeat(100_000), 4)] {
        assert!(result.unwrap_err().to_string().contains("aliases expand past the limit"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_input_is_read_or_refused_on_one_line(
        text in r#"(apiVersion: v1\n|kind: List\n|items:|<<: |&a |\*a |!!binary |---\n|- |[-\[\]{}:,"'|>#?!\\ \t\na0._é])*"#,
        bytes in any::<Vec<u8>>(),
    ) {
        for error in [load(text), load(bytes)].into_iter().filter_map(Result::err) {
            let error = error.to_string();
            prop_assert!(error.starts_with("f:") && !error.contains('\n'), "{error}");
        }
    }
}
