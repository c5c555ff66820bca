//! Reads a manifest's signatures from its repository.

use std::collections::BTreeSet;

use bytes::Bytes;
use reqwest::header::LINK;
use reqwest::{Response, StatusCode, Url};
use serde::Deserialize;

use super::layout::{Annotations, SIGNATURE_PREDICATE};
use super::{Policy, Signature, Signed};
use crate::content::{self, MAX_MANIFEST_SIZE};
use crate::session::Session;
use crate::text::sanitize;
use crate::{Digest, Error};

/// The most manifests and signatures that are read for one plugin.
const MAX_READS: usize = 200;
const MAX_SIGNATURE_SIZE: u64 = 1 << 20;
/// How many distinct reasons an error gives.
const MAX_REASONS: usize = 3;

const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
const SIMPLE_SIGNING_TYPE: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const PREDICATE_TYPE: &str = "dev.sigstore.bundle.predicateType";

/// A manifest or an index.
#[derive(Default, Deserialize)]
struct Manifest {
    layers: Option<Vec<Descriptor>>,
    manifests: Option<Vec<Descriptor>>,
    annotations: Option<Annotations>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    media_type: String,
    digest: String,
    annotations: Option<Annotations>,
}

struct Search<'a> {
    session: &'a mut Session,
    policy: &'a Policy,
    subject: Digest,
    reads: usize,
    /// Why each signature so far was not accepted.
    reasons: BTreeSet<String>,
}

/// Returns the manifest with the first of its signatures that the policy accepts.
pub(crate) async fn find(
    session: &mut Session,
    manifest: &Bytes,
    policy: &Policy,
) -> Result<Signed, Error> {
    let subject = Digest::of(manifest);
    let mut search = Search { session, policy, subject, reads: 0, reasons: BTreeSet::new() };
    let signature = match search.under_tag().await? {
        None => search.among_referrers().await?,
        found => found,
    };
    let Some(signature) = signature else {
        let reasons: Vec<_> = search.reasons.into_iter().take(MAX_REASONS).collect();
        return Err(Error::Unverified(if reasons.is_empty() {
            format!("{subject} is not signed")
        } else {
            format!("{subject} has no trusted signature: {}", reasons.join("; "))
        }));
    };
    Ok(Signed { manifest: manifest.to_vec(), signature })
}

impl Search<'_> {
    async fn under_tag(&mut self) -> Result<Option<Signature>, Error> {
        let manifest = self.manifest(&format!("sha256-{}.sig", self.subject.hex())).await?;
        self.among_layers(manifest).await
    }

    /// An index's own `artifactType` cannot narrow the search, because cosign writes a wrong one.
    async fn among_referrers(&mut self) -> Result<Option<Signature>, Error> {
        for referrer in self.referrers().await? {
            if let Ok(digest) = referrer.digest.parse::<Digest>()
                && !is_attestation(referrer.annotations.as_ref())
            {
                let manifest = self.manifest(&digest.to_string()).await?;
                if let Some(signature) = self.among_layers(manifest).await? {
                    return Ok(Some(signature));
                }
            }
        }
        Ok(None)
    }

    /// Where a registry lacks the referrers API, its clients keep the index under a tag. Such
    /// registries answer that API with various errors.
    async fn referrers(&mut self) -> Result<Vec<Descriptor>, Error> {
        let path = format!("referrers/{}", self.subject);
        let mut page = match self.session.send_checked(content::request(self.session, &path)).await
        {
            Err(Error::Refused(_)) => {
                let index = self.manifest(&format!("sha256-{}", self.subject.hex())).await?;
                return Ok(index.manifests.unwrap_or_default());
            }
            response => response?,
        };
        let mut referrers = Vec::new();
        loop {
            let next = next_page(&page);
            referrers.extend(self.read(page).await?.manifests.unwrap_or_default());
            let Some(url) = next.filter(|_| referrers.len() <= MAX_READS) else {
                return Ok(referrers);
            };
            let mut request = content::request(self.session, &path);
            request.url_mut().set_query(url.query());
            page = self.session.send_checked(request).await?;
        }
    }

    async fn among_layers(&mut self, manifest: Manifest) -> Result<Option<Signature>, Error> {
        if is_attestation(manifest.annotations.as_ref()) {
            return Ok(None);
        }
        for layer in manifest.layers.unwrap_or_default() {
            let is_bundle = layer.media_type.starts_with(BUNDLE_TYPE);
            if !is_bundle && layer.media_type != SIMPLE_SIGNING_TYPE {
                continue;
            }
            let reason = match self.blob(&layer.digest).await {
                Ok(text) => {
                    let annotations = layer.annotations.unwrap_or_default();
                    let signature = if is_bundle {
                        Signature::Bundle(text)
                    } else {
                        Signature::SimpleSigning { payload: text, annotations }
                    };
                    match self.policy.check(&signature, self.subject) {
                        Ok(()) => return Ok(Some(signature)),
                        Err(refusal) => refusal.to_string(),
                    }
                }
                // One damaged signature must not hide a good one.
                Err(Error::Refused(cause)) => cause,
                Err(error) => return Err(error),
            };
            self.reasons.insert(sanitize(&reason));
        }
        Ok(None)
    }

    /// A manifest that does not exist counts as empty.
    async fn manifest(&mut self, name: &str) -> Result<Manifest, Error> {
        let request = content::request(self.session, &format!("manifests/{name}"));
        let response = self.session.send(request).await?;
        if response.status() == StatusCode::NOT_FOUND {
            self.count_read()?;
            return Ok(Manifest::default());
        }
        let response = self.session.check(response).await?;
        self.read(response).await
    }

    /// What is not a manifest holds no signature, and so counts as empty too.
    async fn read(&mut self, response: Response) -> Result<Manifest, Error> {
        self.count_read()?;
        let body = self.session.read(response, "a signature's manifest", MAX_MANIFEST_SIZE).await?;
        Ok(serde_json::from_slice(&body).unwrap_or_default())
    }

    async fn blob(&mut self, digest: &str) -> Result<String, Error> {
        self.count_read()?;
        let digest = digest.parse().map_err(Error::refused)?;
        let bytes = content::blob(self.session, "a signature", digest, MAX_SIGNATURE_SIZE).await?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn count_read(&mut self) -> Result<(), Error> {
        self.reads += 1;
        if self.reads > MAX_READS {
            return Err(Error::Unverified(format!(
                "{} has no trusted signature within the limit of {MAX_READS} manifests and signatures",
                self.subject
            )));
        }
        Ok(())
    }
}

/// This only saves downloads. What decides is the type inside the signed statement.
fn is_attestation(annotations: Option<&Annotations>) -> bool {
    let predicate = annotations.and_then(|annotations| annotations.get(PREDICATE_TYPE));
    predicate.is_some_and(|predicate| predicate != SIGNATURE_PREDICATE)
}

/// Reads the header `Link: <URL>; rel="next"`.
fn next_page(response: &Response) -> Option<Url> {
    let link = response.headers().get(LINK)?.to_str().ok()?;
    response.url().join(link.strip_prefix('<')?.split_once('>')?.0).ok()
}
