//! The `transform` export: an object in, what to cache out.

use serde::Serialize;

use crate::{Needs, Object, Result, Subject};

/// Rewrites an object on its way into the cache. `self` is the plugin's configuration.
///
/// Export it with [`export_transform!`](crate::export_transform).
pub trait Transform {
    /// Validates the configuration and says what the plugin reads of `subject`, before any object
    /// is seen.
    ///
    /// The default accepts every configuration that deserializes, and asks for whole objects.
    fn check(&self, subject: &Subject) -> Result<Needs> {
        let _ = subject;
        Ok(Needs::everything())
    }

    /// Returns what to cache, which must serialize as a JSON object, or `None` to leave the object
    /// out. `object` has never been through this transform.
    fn transform(&self, object: Object<'_>) -> Result<Option<impl Serialize>>;
}

pub(crate) fn apply(plugin: &impl Transform, object: &str) -> Result<Option<String>> {
    let result = plugin.transform(Object::new(object))?;
    let json = result.as_ref().map(serde_json::to_string).transpose();
    json.map_err(|error| format!("the result cannot be written as JSON: {error}").into())
}
