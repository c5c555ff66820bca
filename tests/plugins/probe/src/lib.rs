//! A plugin for the host's tests, which does what its configuration and its objects ask.
//!
//! As an aggregator it reports what it was shown, and as a transform it leaves a marker. The fields
//! of `Probe` switch on more, `aggregate` lists what a parent's spec can ask for, and `misbehave`
//! has the ways to go wrong.

mod aggregate;
mod misbehave;
mod transform;

use serde::Deserialize;
use tributary_sdk::{Needs, Result, export_aggregate, export_transform};

use crate::misbehave::Misbehaviour;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Probe {
    /// What `check` asks for, of every subject. The default is whole objects.
    fields: Option<Vec<String>>,
    /// Fails `check` with this text.
    reject: Option<String>,
    /// Applies to every call but `check`, unless the object asks for another.
    misbehave: Option<Misbehaviour>,

    /// Adds `parent` and `children`, the JSON text of each object as it was shown, and `now`.
    echo: bool,
    /// Adds `tag`.
    tag: Option<String>,
    /// Adds `calls`, one more than the parent's, so that the result never settles.
    unstable: bool,
    /// Adds `global`, a count of the calls that this instance has had.
    global: bool,

    /// What the transform appends to `markers`. The default is `x`.
    marker: Option<String>,
    /// Makes the transform rewrite the metadata that the host relies on.
    forge: bool,
    /// Makes the transform try the `cache` import, and put the refusal in `readError`.
    read: bool,
}

impl Probe {
    fn needs(&self) -> Result<Needs> {
        match &self.reject {
            Some(text) => Err(text.as_str().into()),
            None => Ok(self.fields.as_ref().map_or_else(Needs::everything, Needs::fields)),
        }
    }
}

export_aggregate!(Probe);
export_transform!(Probe);
