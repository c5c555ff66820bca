//! Parses a file as JSON or YAML, whichever its text is, and names the usual causes of an error.

mod json;
mod map;
mod scalar;
mod yaml;

use crate::error::{Cause, Error, ParseError};
use crate::packed::Packed;
use crate::text;

/// Parses every document in `bytes`. Errors refer to them as the file `name`.
pub(crate) fn parse(name: &str, bytes: Vec<u8>) -> Result<Packed, Error> {
    let text = text::decode(bytes).map_err(|error| error.in_file(name))?;
    let starts_like_json = text.trim_start().starts_with(['{', '[']);
    let packed = if starts_like_json { json_or_yaml(&text) } else { yaml::parse(&text) };
    let mut packed = packed.map_err(|ParseError { line, cause }| {
        // A parser may report a mistake up to two lines after it.
        let hint = (text.lines().zip(1..=line).skip_while(|(_, number)| number + 2 < line))
            .find_map(|(text, number)| Some(format!(" (line {number} {})", hint(text)?)));
        Error::new(name, Some(line), format!("{cause}{}", hint.unwrap_or_default()))
    })?;
    packed.shrink_to_fit();
    Ok(packed)
}

/// Text that starts like JSON may still be YAML: flow style, or JSON with `#` comments or `---`.
fn json_or_yaml(text: &str) -> Result<Packed, ParseError> {
    let as_json = match json::parse(text) {
        Ok(packed) => return Ok(packed),
        Err(error) => error,
    };
    if text.trim_start_matches(['{', '[', ' ', '\t', '\n']).starts_with(char::is_alphabetic) {
        return yaml::parse(text);
    }
    // Python and JavaScript write these words for numbers, and YAML would read them as strings.
    let line = text.lines().zip(1..=as_json.line).last().unwrap_or_default().0;
    let mut words = line.split([' ', '\t', ':', ',', '-', '[', ']', '}']);
    if words.any(|word| matches!(word, "NaN" | "Infinity")) {
        return Err(Cause::NonFiniteInJson(as_json.cause.into()).at(as_json.line));
    }
    // If both parsers fail, the one that got further has the more useful error.
    yaml::parse(text).map_err(|as_yaml| if as_yaml.line > as_json.line { as_yaml } else { as_json })
}

fn hint(line: &str) -> Option<&'static str> {
    let content = line.trim_start();
    if line.contains('\u{A0}') {
        Some("has a no-break space, U+00A0, which does not count as a space")
    } else if content.starts_with("```") {
        Some("is a Markdown code fence")
    } else if content.starts_with("//") || content.starts_with("/*") {
        Some("is a comment in a style that neither JSON nor YAML has")
    } else {
        None
    }
}
