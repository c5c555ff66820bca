//! A kind as `anyKind.include`, a Rollup's `kinds` and `--kinds` name it.

use std::fmt;
use std::str::FromStr;

use anyhow::ensure;
use tributary_client::Kind;
use tributary_reconcile::check_namespace;

/// A kind in one API group or in any, whatever its case.
#[derive(Clone)]
pub(super) struct KindName {
    pub(super) kind: String,
    pub(super) group: Option<String>,
}

impl KindName {
    pub(super) fn matches(&self, kind: &Kind) -> bool {
        self.kind.eq_ignore_ascii_case(&kind.kind)
            && self.group.as_ref().is_none_or(|group| group == kind.group())
    }
}

impl FromStr for KindName {
    type Err = anyhow::Error;

    /// Each part has the syntax of a namespace's name, which keeps `*` out of a rule.
    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (kind, group) = text.split_once('.').map_or((text, None), |(k, g)| (k, Some(g)));
        let lower = kind.to_ascii_lowercase();
        let mut parts = group.into_iter().flat_map(|group| group.split('.')).chain([&*lower]);
        let is_valid = parts.all(|part| check_namespace(part).is_ok());
        ensure!(is_valid, "expected a kind such as Deployment or Widget.example.com");
        Ok(Self { kind: kind.to_owned(), group: group.map(str::to_owned) })
    }
}

impl fmt::Display for KindName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.group {
            Some(group) => write!(f, "{}.{group}", self.kind),
            None => f.write_str(&self.kind),
        }
    }
}
