//! What is particular to a child that is a Secret.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value};
use tributary_client::Kind;

/// The annotation that lists the keys whose values the operator makes up.
pub const GENERATE: &str = "tributary.dev/generate";

/// Whether the values of this kind must never be shown.
pub fn is_secret(kind: &Kind) -> bool {
    kind.group().is_empty() && kind.kind == "Secret"
}

/// Why a wanted Secret is malformed. No message has a value.
#[derive(Debug, thiserror::Error)]
pub(super) enum SecretError {
    #[error("{0} is not a map")]
    NotAMap(&'static str),
    #[error("stringData.{0} is not a string")]
    NotAString(String),
    #[error("data.{0} is not base64; put plain text under stringData")]
    NotBase64(String),
    #[error("key {0} has a value, and is listed in {GENERATE} too")]
    AlsoGenerated(String),
}

/// Moves `stringData` into `data`. The server does so too, but would not record us as the manager of
/// `data`, so a change to it would go unnoticed.
pub(super) fn normalize(secret: &mut Map<String, Value>) -> Result<(), SecretError> {
    let mut take = |field| match secret.remove(field) {
        None | Some(Value::Null) => Ok(Map::new()),
        Some(Value::Object(entries)) => Ok(entries),
        Some(_) => Err(SecretError::NotAMap(field)),
    };
    let (mut data, texts) = (take("data")?, take("stringData")?);
    if let Some((key, _)) = data.iter().find(|(_, value)| decode(value).is_none()) {
        return Err(SecretError::NotBase64(key.clone()));
    }
    for (key, text) in texts {
        let text = text.as_str().ok_or_else(|| SecretError::NotAString(key.clone()))?;
        data.insert(key, STANDARD.encode(text).into());
    }
    if let Some(key) = generated_keys(&secret["metadata"]).find(|key| data.contains_key(*key)) {
        return Err(SecretError::AlsoGenerated(key.to_owned()));
    }
    if !data.is_empty() {
        secret.insert("data".to_owned(), data.into());
    }
    Ok(())
}

pub(super) fn generated_keys(metadata: &Value) -> impl Iterator<Item = &str> {
    let listed = metadata["annotations"][GENERATE].as_str().unwrap_or_default();
    listed.split(',').map(str::trim).filter(|key| !key.is_empty())
}

/// Whether a key that should have a generated value has none.
pub(super) fn lacks_generated_value(secret: &Value) -> bool {
    generated_keys(&secret["metadata"]).any(|key| value_of(secret, key).is_none())
}

/// Gives each generated key the value that it has in `live`, or else a new one.
pub(super) fn fill(secret: &mut Value, live: Option<&Value>, mut generate: impl FnMut() -> String) {
    let keys: Vec<_> = generated_keys(&secret["metadata"]).map(str::to_owned).collect();
    for key in keys {
        let kept = live.and_then(|live| value_of(live, &key)).map(str::to_owned);
        secret["data"][key] = kept.unwrap_or_else(|| STANDARD.encode(generate())).into();
    }
}

/// Takes a Secret's values out of a message, such as one from an admission webhook.
pub(super) fn redact(mut message: String, secret: &Value) -> String {
    for value in secret["data"].as_object().into_iter().flat_map(Map::values) {
        let plain = String::from_utf8_lossy(&decode(value).unwrap_or_default()).into_owned();
        let mut words: Vec<_> = plain.split_whitespace().chain(value.as_str()).collect();
        // A shorter word would be found in ordinary text, which shows what it is.
        words.retain(|word| word.len() >= 4);
        for word in words.into_iter().rev() {
            message = message.replace(word, "REDACTED");
        }
    }
    message
}

fn value_of<'a>(secret: &'a Value, key: &str) -> Option<&'a str> {
    secret["data"][key].as_str().filter(|value| !value.is_empty())
}

/// The server ignores line breaks in base64.
fn decode(value: &Value) -> Option<Vec<u8>> {
    STANDARD.decode(value.as_str()?.replace(['\r', '\n'], "")).ok()
}
