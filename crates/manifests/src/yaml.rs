//! Writes YAML in the style that kubectl prints.

use std::io;

use serde_json::Value;
use serde_saphyr::{SerializeError, SerializerOptions};

use crate::json::Json;

/// A value could not be written as YAML.
#[derive(Debug, thiserror::Error)]
#[error("cannot write YAML")]
pub struct WriteError(#[source] SerializeError);

/// Writes several documents, with `---` between them.
pub fn documents<'a>(values: impl IntoIterator<Item = &'a Value>) -> Result<String, WriteError> {
    Ok(values.into_iter().map(to_string).collect::<Result<Vec<_>, _>>()?.join("---\n"))
}

/// Writes `value` as one document in block style, with no line folded. kubectl and
/// [`crate::read()`] read back the same value, in which `1.0` and `1` are one number.
pub fn to_string(value: &Value) -> Result<String, WriteError> {
    with_quoting(value, starts_with_tab)
}

/// Writes `value` like [`to_string`], but puts a string of several lines on one line, in quotes.
pub fn with_quoted_lines(value: &Value) -> Result<String, WriteError> {
    with_quoting(value, |text| text.contains(['\n', '\t']))
}

/// Writes the value that JSON text stands for as [`to_string`] would, and holds none of the result.
pub fn write(mut out: &mut dyn io::Write, json: &[u8]) -> io::Result<()> {
    let value = Json::quoting(json, starts_with_tab);
    serde_saphyr::to_io_writer_with_options(&mut out, &value, options()).map_err(
        |error| match error {
            SerializeError::IO { error } => error,
            other => io::Error::other(WriteError(other)),
        },
    )
}

fn with_quoting(value: &Value, needs_quotes: fn(&str) -> bool) -> Result<String, WriteError> {
    let json = value.to_string();
    serde_saphyr::to_string_with_options(&Json::quoting(json.as_bytes(), needs_quotes), options())
        .map_err(WriteError)
}

/// serde-saphyr would write such a string as a block that starts with a tab, which kubectl rejects.
fn starts_with_tab(text: &str) -> bool {
    text.trim_start_matches('\n').starts_with('\t')
}

fn options() -> SerializerOptions {
    serde_saphyr::ser_options! {
        compact_list_indent: true,
        folded_wrap_chars: usize::MAX,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::tests::value_of;

    #[test]
    fn the_style_is_kubectls() {
        let long = "word ".repeat(40) + "end";
        let value =
            json!({"a": [{"b": [1, "yes"], "c": {}}], "d": "one\ntwo\n", "e": long, "f": []});
        let expected = format!(
            "a:\n- b:\n  - 1\n  - \"yes\"\n  c: {{}}\nd: |\n  one\n  two\ne: {long}\nf: []\n"
        );
        assert_eq!(to_string(&value).unwrap(), expected);
    }

    #[test]
    fn text_that_looks_like_something_else_stays_text() {
        let long = "k".repeat(2000);
        let words =
            "yes n Off 0777 0o17 0b-1 1e3 1_000 .5_0 .inf null ~ << --- ... - # a: 2001-01-01";
        let others =
            ["", " a", "a ", "\0\u{1b}\u{85}", "\n", " a\nb", "a\n\n", "\ta\n", "a\r\n", &long];
        for text in words.split(' ').chain(others) {
            let value = json!({text: [text, {text: text}]});
            assert_eq!(value_of(&to_string(&value).unwrap()).unwrap(), value);
        }
    }

    #[test]
    fn no_block_starts_with_a_tab() {
        assert_eq!(to_string(&json!(["\n\ta\n"])).unwrap(), "- \"\\n\\ta\\n\"\n");
    }

    fn text() -> impl Strategy<Value = String> {
        prop_oneof![
            "[-+._0-9boxeE]{0,6}",
            "[ \t\na#:-]{0,8}",
            "[ -~\n\r\u{85}\u{a0}\u{2028}\u{feff}]{0,6}",
            prop::collection::vec(any::<char>(), 0..6)
                .prop_map(|chars| chars.into_iter().collect()),
        ]
    }

    fn value() -> impl Strategy<Value = Value> {
        let is_not_an_integer = |number: &f64| number.fract() != 0.0 || number.abs() > 1e19;
        let leaf = prop_oneof![
            1 => any::<Option<bool>>().prop_map(Value::from),
            1 => any::<i64>().prop_map(Value::from),
            1 => any::<u64>().prop_map(Value::from),
            1 => any::<f64>().prop_filter("read as an integer", is_not_an_integer).prop_map(Value::from),
            8 => text().prop_map(Value::from),
        ];
        leaf.prop_recursive(5, 40, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text(), inner), 0..4)
                    .prop_map(|fields| fields.into_iter().collect()),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_value_is_read_back_exactly(value in value()) {
            let value = json!({"a": value});
            let text = to_string(&value).unwrap();
            prop_assert_eq!(value_of(&text).unwrap(), value, "{}", text);
        }
    }
}
