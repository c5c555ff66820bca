//! Requests manifests and blobs, and checks them against their digests.

use bytes::Bytes;
use reqwest::header::{self, HeaderValue};
use reqwest::{Method, Request};

use crate::blocking::blocking;
use crate::session::Session;
use crate::{Digest, Error};

/// The distribution specification requires clients and registries to accept manifests of this size.
pub(crate) const MAX_MANIFEST_SIZE: u64 = 4 << 20;

/// A plugin is never an index, but accepting one lets the error say that the reference points to one.
const ACCEPT: &str = "application/vnd.oci.image.manifest.v1+json, \
                      application/vnd.docker.distribution.manifest.v2+json, \
                      application/vnd.oci.image.index.v1+json, \
                      application/vnd.docker.distribution.manifest.list.v2+json";

/// A GET of the manifest or the index at a path below the repository.
pub(crate) fn request(session: &Session, path: &str) -> Request {
    let mut request = session.request(Method::GET, path);
    request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(ACCEPT));
    request
}

/// Fetches a blob from the repository. A layer's `urls` are never followed.
pub(crate) async fn blob(
    session: &mut Session,
    what: &str,
    digest: Digest,
    limit: u64,
) -> Result<Bytes, Error> {
    let response =
        session.send_checked(session.request(Method::GET, &format!("blobs/{digest}"))).await?;
    check_digest(what, session.read(response, what, limit).await?, digest).await
}

pub(crate) async fn check_digest(
    what: &str,
    bytes: Bytes,
    expected: Digest,
) -> Result<Bytes, Error> {
    match blocking(move || (Digest::of(&bytes), bytes)).await {
        (found, bytes) if found == expected => Ok(bytes),
        (found, _) => {
            Err(Error::Refused(format!("{what} has the digest {found} instead of {expected}")))
        }
    }
}
