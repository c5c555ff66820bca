//! JSON Pointers (RFC 6901) in which a `*` segment stands for every element or key.

use serde::Deserialize;

/// A pointer to something inside an object, so it has at least one segment.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pointer(Vec<Segment>);

pub(crate) enum Segment {
    Every,
    /// A key, or an array index in decimal.
    Named(String),
}

impl Pointer {
    pub(crate) fn segments(&self) -> &[Segment] {
        &self.0
    }
}

impl TryFrom<String> for Pointer {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let Some(path) = text.strip_prefix('/') else {
            return Err(format!("{text:?} must start with a slash, as \"/spec/template\" does"));
        };
        if path.split('~').skip(1).any(|rest| !rest.starts_with(['0', '1'])) {
            return Err(format!(
                "{text:?} has a stray `~`: in a key, write ~0 for `~` and ~1 for `/`"
            ));
        }
        let segments = path.split('/').map(|segment| match segment {
            "*" => Segment::Every,
            name => Segment::Named(name.replace("~1", "/").replace("~0", "~")),
        });
        Ok(Self(segments.collect()))
    }
}

impl Segment {
    pub(crate) fn selects(&self, name: &str) -> bool {
        match self {
            Self::Every => true,
            Self::Named(own) => own == name,
        }
    }
}
