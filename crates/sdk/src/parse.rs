//! JSON text into a plugin's types, with errors that give the field's path.

use serde::Deserialize;

use crate::Result;

/// Parses a configuration. A field that `T` does not have is an error, at any depth.
pub fn config<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    let mut unknown = Vec::new();
    let mut note = |path: serde_ignored::Path| unknown.push(format!("`{}`", dotted(&path)));
    let mut reader = serde_json::Deserializer::from_str(json);
    let parsed =
        serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&mut reader, &mut note));

    // Unknown fields come first: a misspelt one is the usual cause of a missing one.
    let mut faults = Vec::new();
    if !unknown.is_empty() {
        faults.push(format!("unknown field {}", unknown.join(", ")));
    }
    match parsed {
        Ok(config) if faults.is_empty() => return Ok(config),
        Ok(_) => {}
        Err(error) => match unit() {
            Some(config) if json.trim() == "{}" => return Ok(config),
            Some(_) if size_of::<T>() == 0 => faults.push("this plugin takes none".into()),
            _ => faults.push(explain(&error)),
        },
    }
    Err(format!("invalid config: {}", faults.join("; ")).into())
}

/// The value of a unit struct, which serde reads from no map, not even an empty one.
fn unit<'a, T: Deserialize<'a>>() -> Option<T> {
    T::deserialize(serde::de::value::UnitDeserializer::<serde_json::Error>::new()).ok()
}

/// Parses any other value. Tracking the path is slow, so it is left to a second attempt.
pub(crate) fn value<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, String> {
    serde_json::from_str(json).map_err(|first| {
        let mut reader = serde_json::Deserializer::from_str(json);
        match serde_path_to_error::deserialize::<_, T>(&mut reader) {
            Err(error) => explain(&error),
            Ok(_) => first.to_string(),
        }
    })
}

/// The path and the cause, without a position in text that no user sees.
fn explain(error: &serde_path_to_error::Error<serde_json::Error>) -> String {
    let (path, cause) = (error.path(), error.inner());
    let text = cause.to_string();
    let position = format!(" at line {} column {}", cause.line(), cause.column());
    let text = text.strip_suffix(&position).unwrap_or(&text);
    if path.iter().len() == 0 { text.into() } else { format!("{path}: {text}") }
}

/// Writes a path as `serde_path_to_error` does: `rules[0].name`.
fn dotted(path: &serde_ignored::Path) -> String {
    use serde_ignored::Path;
    match path {
        Path::Root => String::new(),
        Path::Seq { parent, index } => format!("{}[{index}]", dotted(parent)),
        Path::Map { parent, key } => match dotted(parent) {
            parent if parent.is_empty() => key.clone(),
            parent => format!("{parent}.{key}"),
        },
        Path::Some { parent }
        | Path::NewtypeStruct { parent }
        | Path::NewtypeVariant { parent } => dotted(parent),
    }
}
