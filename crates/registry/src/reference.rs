//! References to artifacts, such as `registry.example/team/my-plugin:1.2`.

use std::fmt;
use std::str::FromStr;

use crate::{Digest, InvalidDigest};

const SYNTAX: &str = "write HOST/REPOSITORY:TAG or HOST/REPOSITORY@sha256:HEX, such as \
                    registry.example/team/my-plugin:1.2";

/// A registry's host, a repository, and a tag, a digest or both. The default tag is `latest`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    parsed: oci_spec::distribution::Reference,
    digest: Option<Digest>,
}

/// Why a text is not a [`Reference`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum InvalidReference {
    #[error("{0:?} names no registry; {SYNTAX}")]
    NoRegistry(String),
    #[error("{0:?} is not a reference; {SYNTAX}, with the repository in lower case")]
    Malformed(String),
    #[error(transparent)]
    Digest(#[from] InvalidDigest),
}

impl Reference {
    /// The manifest's digest, if the reference pins one. Any tag is then ignored.
    pub fn digest(&self) -> Option<Digest> {
        self.digest
    }

    /// Formats the reference with a manifest's digest appended.
    pub fn pinned(&self, manifest: Digest) -> String {
        let tag = self.parsed.tag().map(|tag| format!(":{tag}")).unwrap_or_default();
        format!("{}/{}{tag}@{manifest}", self.parsed.registry(), self.repository())
    }

    /// The reference of another manifest in the same repository.
    pub(crate) fn at(&self, manifest: Digest) -> Self {
        Self { parsed: self.parsed.clone_with_digest(manifest.to_string()), digest: Some(manifest) }
    }

    /// The host and port that requests go to.
    pub(crate) fn host(&self) -> &str {
        self.parsed.resolve_registry()
    }

    /// The names under which a Docker config may list this registry's credentials.
    pub(crate) fn host_names(&self) -> [&str; 2] {
        [self.host(), self.parsed.registry()]
    }

    pub(crate) fn repository(&self) -> &str {
        self.parsed.repository()
    }

    /// The manifest's path below the repository.
    pub(crate) fn manifest_path(&self) -> String {
        match self.digest {
            Some(digest) => format!("manifests/{digest}"),
            None => format!("manifests/{}", self.parsed.tag().unwrap_or("latest")),
        }
    }
}

impl FromStr for Reference {
    type Err = InvalidReference;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // A host is required. Docker defaults to a public registry, where anyone may own the name.
        let is_host = |first: &str| first.contains(['.', ':']) || first == "localhost";
        if !text.split_once('/').is_some_and(|(first, _)| is_host(first)) {
            return Err(InvalidReference::NoRegistry(text.to_owned()));
        }
        let parsed =
            text.parse::<oci_spec::distribution::Reference>().ok().filter(|_| text.is_ascii());
        let parsed = parsed.ok_or_else(|| InvalidReference::Malformed(text.to_owned()))?;
        Ok(Self { digest: parsed.digest().map(str::parse).transpose()?, parsed })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.parsed.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_overrides_a_tag_and_the_default_tag_is_latest() {
        let digest = Digest::of(b"manifest");
        let path = |text: &str| text.parse::<Reference>().unwrap().manifest_path();
        assert_eq!(path("localhost/a"), "manifests/latest");
        assert_eq!(path("registry.example:5000/a/b:1.2"), "manifests/1.2");
        assert_eq!(path(&format!("registry.example/a:1@{digest}")), format!("manifests/{digest}"));
    }

    #[test]
    fn a_reference_without_a_host_or_with_invalid_parts_is_rejected() {
        let sha512 = format!("registry.example/a@sha512:{}", "0".repeat(128));
        for (text, cause) in [
            ("", "names no registry"),
            ("my-plugin:1.2", "names no registry"),
            ("team/my-plugin", "names no registry"),
            ("https://registry.example/a", "not a reference"),
            ("registry.example/Team/a", "lower case"),
            ("registry.example/a/../b", "not a reference"),
            ("registry.example/a:1?b", "not a reference"),
            ("registry.example/a:один", "not a reference"),
            (&sha512, "not a SHA-256"),
        ] {
            let message = text.parse::<Reference>().unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
