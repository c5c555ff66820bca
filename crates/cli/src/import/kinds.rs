//! The kinds that a script is for, and the name of its rule.

use tributary_sandbox::digest;
use wildmatch::WildMatch;

const MAX_NAME: usize = 253;
const MAX_GROUP: usize = 253;
const MAX_KIND: usize = 63;
const HASH_DIGITS: usize = 8;
const WILDCARDS: [char; 2] = ['*', '?'];

/// A HealthRule's `group` and `kind`.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Kinds {
    pub(super) group: String,
    pub(super) kind: String,
}

/// Why one of Argo CD's keys gives no rule.
#[derive(Debug, PartialEq)]
pub(super) enum BadKey {
    /// Argo CD matches no kind with it either.
    Unused(&'static str),
    /// Argo CD would use it, but a HealthRule cannot say the same.
    Unsupported(&'static str),
}

impl Kinds {
    /// Reads a key that Argo CD compares with `GROUP/KIND`, or with `KIND` for the core group.
    pub(super) fn from_key(key: &str) -> Result<Self, BadKey> {
        if key.contains(['{', '[', '\\']) {
            return Err(BadKey::Unsupported(
                "a HealthRule has no wildcards but * and ?; write an entry for each alternative",
            ));
        }
        let (group, kind) = match key.split_once('/') {
            None if key == "*" => ("*", "*"),
            None if key.contains('*') => {
                return Err(BadKey::Unsupported("write a key with a wildcard as GROUP/KIND"));
            }
            None => ("", key),
            Some(("", _)) => return Err(BadKey::Unused("a core kind is written without a group")),
            // A core kind has no slash in Argo CD, so this group is never empty.
            Some(("*", kind)) => ("?*", kind),
            Some(parts) => parts,
        };
        let in_group = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.' | '*' | '?');
        let in_kind = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '*' | '?');
        if group.len() > MAX_GROUP || !group.chars().all(in_group) {
            return Err(BadKey::Unused("its group is not the name of an API group"));
        }
        if !(1..=MAX_KIND).contains(&kind.len()) || !kind.chars().all(in_kind) {
            return Err(BadKey::Unused("it does not name a group and a kind, with no version"));
        }
        Ok(Self { group: group.to_owned(), kind: kind.to_owned() })
    }

    /// Whether these include all the kinds of `other`.
    pub(super) fn cover(&self, other: &Self) -> bool {
        WildMatch::new(&self.group).matches(&other.group)
            && WildMatch::new(&self.kind).matches(&other.kind)
    }

    /// Returns `argocd.KIND.GROUP`. Where that is no valid name or is taken, it returns the nearest
    /// one with a hash of the kinds, which no other kinds can have.
    pub(super) fn rule_name(&self, is_taken: impl Fn(&str) -> bool) -> String {
        let Self { group, kind } = self;
        let dot = if group.is_empty() { "" } else { "." };
        let plain = format!("argocd.{}{dot}{group}", kind.to_lowercase());
        let worded = plain.replace("?*", "*").replace(WILDCARDS, "any");
        let labels = worded.split('.').map(|label| label.trim_matches('-'));
        let mut name = labels.filter(|label| !label.is_empty()).collect::<Vec<_>>().join(".");
        if name == plain && name.len() <= MAX_NAME && !is_taken(&name) {
            return name;
        }
        name.truncate(MAX_NAME - HASH_DIGITS - 1);
        let digest = digest(format!("{group}/{kind}").as_bytes());
        format!("{}-{}", name.trim_end_matches(['.', '-']), &digest[digest.len() - HASH_DIGITS..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(key: &str) -> Kinds {
        Kinds::from_key(key).unwrap()
    }

    #[test]
    fn a_key_covers_the_kinds_that_it_matches_in_argo_cd() {
        for (key, other, expected) in [
            ("Service", "Service", true),
            ("Service", "serving.knative.dev/Service", false),
            ("*/Service", "serving.knative.dev/Service", true),
            ("*/Service", "Service", false),
            ("*/*", "*.crossplane.io/*", true),
            ("*", "Service", true),
            ("*.crossplane.io/*", "s3.aws.crossplane.io/Bucket", true),
            ("*.aws.crossplane.io/*", "*.crossplane.io/*", false),
        ] {
            assert_eq!(kinds(key).cover(&kinds(other)), expected, "{key} and {other}");
        }
    }

    #[test]
    fn a_key_that_gives_no_rule_says_whether_argo_cd_uses_it() {
        for key in ["", "/Pod", "apps/", "apps/v1/Deployment", "Apps/Deployment", "a.io.Widget"] {
            assert!(matches!(Kinds::from_key(key), Err(BadKey::Unused(_))), "{key}");
        }
        for key in ["a.io/{A,B}", "[ab].io/*", "*Set"] {
            assert!(matches!(Kinds::from_key(key), Err(BadKey::Unsupported(_))), "{key}");
        }
    }

    #[test]
    fn a_name_has_a_hash_only_where_the_plain_one_would_not_do() {
        let name = |key: &str| kinds(key).rule_name(|_| false);
        assert_eq!(name("cert-manager.io/Certificate"), "argocd.certificate.cert-manager.io");
        assert_eq!(name("Pod"), "argocd.pod");
        assert_eq!(name("any.a.io/Any"), "argocd.any.any.a.io");
        assert!(name("*.a.io/*").starts_with("argocd.any.any.a.io-"));
        assert_ne!(name("*.a.io/*"), name("*.a.io/Any"));
        assert!(name(&format!("{}io/Widget", "a.".repeat(125))).len() <= MAX_NAME);
        assert!(kinds("POD").rule_name(|name| name == "argocd.pod").starts_with("argocd.pod-"));
    }
}
