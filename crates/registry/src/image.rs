//! Pushes and pulls one image.

use bytes::Bytes;
use reqwest::header::{self, HeaderValue};
use reqwest::{Method, Request, Response};

use crate::artifact::{self, Artifact, MAX_COMPONENT_SIZE};
use crate::content::{self, MAX_MANIFEST_SIZE, check_digest};
use crate::session::{Session, location};
use crate::{Access, Cache, Digest, Error, Policy, Reference, Signed, signature};

/// A whole push or pull may take this many times `Access::timeout`, so that a server cannot keep it
/// open by sending slowly.
const TOTAL_TIMEOUT_FACTOR: u32 = 20;

/// A plugin in a registry.
pub struct Image {
    /// The registry, the repository, and the tag or digest.
    pub reference: Reference,
    /// The settings for connecting to the registry.
    pub access: Access,
}

/// The result of a pull.
pub struct Pulled {
    /// The manifest's digest, which a reference can use to pin this version.
    pub manifest: Digest,
    /// The component, which has the digest and size that the manifest gives.
    pub component: Bytes,
    /// The signature that the policy accepted, if the pull had one.
    pub signed: Option<Signed>,
}

impl Image {
    /// Fetches the component. With a policy, the registry must first show a signature that the policy
    /// accepts. Without one, no request is sent if the reference has a digest and is cached.
    pub async fn pull(&self, policy: Option<&Policy>, cache: &Cache) -> Result<Pulled, Error> {
        self.with_session("pull", async |session| {
            let manifest = self.manifest(session, cache).await?;
            let signed = match policy {
                Some(policy) => Some(signature::find(session, &manifest, policy).await?),
                None => None,
            };
            let component = component_of(&manifest, session, cache).await?;
            cache.put(manifest.clone()).await;
            Ok(Pulled { manifest: Digest::of(&manifest), component, signed })
        })
        .await
    }

    /// Fetches the component of a signed manifest, whatever the tag points to now. No request is sent
    /// if it is cached, with a signature that the policy accepts.
    pub async fn pull_signed(
        &self,
        manifest: Digest,
        policy: &Policy,
        cache: &Cache,
    ) -> Result<Pulled, Error> {
        let pinned = Self { reference: self.reference.at(manifest), access: self.access.clone() };
        let Some(signed) = cache.get_signed(manifest).await.filter(|signed| policy.accepts(signed))
        else {
            return pinned.pull(Some(policy), cache).await;
        };
        self.with_session("pull", async |session| {
            let component = component_of(&signed.manifest, session, cache).await?;
            Ok(Pulled { manifest, component, signed: Some(signed) })
        })
        .await
    }

    /// Fetches a component of the repository by its own digest, whatever the tag points to now.
    pub async fn pull_component(&self, digest: Digest, cache: &Cache) -> Result<Bytes, Error> {
        self.with_session("pull", async |session| {
            component(session, cache, digest, MAX_COMPONENT_SIZE).await
        })
        .await
    }

    /// Whether the registry confirms that the reference still points to this manifest. This sends
    /// a HEAD request, which registries do not count as a pull.
    pub async fn is_at(&self, manifest: Digest) -> Result<bool, Error> {
        if let Some(pinned) = self.reference.digest() {
            return Ok(pinned == manifest);
        }
        self.with_session("pull", async |session| {
            let mut request = content::request(session, &self.reference.manifest_path());
            *request.method_mut() = Method::HEAD;
            let response = session.send(request).await?;
            Ok(response.status().is_success() && digest_header(&response) == Some(manifest))
        })
        .await
    }

    /// Uploads a component with the names of its imports and exports, and points the tag to it.
    /// Returns the manifest's digest.
    pub async fn push(
        &self,
        component: Vec<u8>,
        imports: Vec<String>,
        exports: Vec<String>,
    ) -> Result<Digest, Error> {
        let Artifact { blobs, manifest } = Artifact::new(component, imports, exports)?;
        let digest = Digest::of(&manifest);
        self.with_session("pull,push", async |session| {
            for blob in blobs {
                upload(session, blob).await?;
            }
            let request = session.request(Method::PUT, &self.reference.manifest_path());
            session.send_checked(with_body(request, artifact::MANIFEST_TYPE, manifest)).await?;
            Ok(digest)
        })
        .await
    }

    async fn with_session<T>(
        &self,
        actions: &str,
        work: impl AsyncFnOnce(&mut Session) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut session = Session::new(&self.reference, &self.access, actions).await?;
        let limit = self.access.timeout * TOTAL_TIMEOUT_FACTOR;
        let timed_out = |_| Error::Unavailable(format!("the transfer did not end in {limit:?}"));
        tokio::time::timeout(limit, work(&mut session)).await.map_err(timed_out)?
    }

    async fn manifest(&self, session: &mut Session, cache: &Cache) -> Result<Bytes, Error> {
        let pinned = self.reference.digest();
        if let Some(pinned) = pinned
            && let Some(manifest) = cache.get(pinned).await
        {
            return Ok(manifest);
        }
        let request = content::request(session, &self.reference.manifest_path());
        let response = session.send_checked(request).await?;
        let expected = pinned.or(digest_header(&response));
        let manifest = session.read(response, "the manifest", MAX_MANIFEST_SIZE).await?;
        match expected {
            Some(expected) => check_digest("the manifest", manifest, expected).await,
            None => Ok(manifest),
        }
    }
}

async fn component_of(
    manifest: &[u8],
    session: &mut Session,
    cache: &Cache,
) -> Result<Bytes, Error> {
    let (digest, size) = artifact::component_layer(manifest)?;
    if size > MAX_COMPONENT_SIZE {
        let cause = format!("its component has {size} bytes, and the limit is 64 MiB");
        return Err(Error::Refused(cause));
    }
    let component = component(session, cache, digest, size).await?;
    if component.len() as u64 != size {
        let cause = format!("its component is not of the manifest's size, {size} bytes");
        return Err(Error::Refused(cause));
    }
    Ok(component)
}

/// Fetches a component from the cache or the repository.
async fn component(
    session: &mut Session,
    cache: &Cache,
    digest: Digest,
    limit: u64,
) -> Result<Bytes, Error> {
    if let Some(bytes) = cache.get(digest).await {
        return Ok(bytes);
    }
    let bytes = content::blob(session, "the component", digest, limit).await?;
    cache.put(bytes.clone()).await;
    Ok(bytes)
}

async fn upload(session: &mut Session, blob: Bytes) -> Result<(), Error> {
    const CONTENT_TYPE: &str = "application/octet-stream";
    let digest = Digest::of(&blob);
    let known = session.send(session.request(Method::HEAD, &format!("blobs/{digest}"))).await?;
    if known.status().is_success() {
        return Ok(());
    }
    let start =
        with_body(session.request(Method::POST, "blobs/uploads/"), CONTENT_TYPE, Bytes::new());
    let mut url = location(&session.send_checked(start).await?)?;
    url.query_pairs_mut().append_pair("digest", &digest.to_string());
    session
        .send_checked(with_body(Request::new(Method::PUT, url), CONTENT_TYPE, blob))
        .await
        .map(drop)
}

fn with_body(mut request: Request, content_type: &'static str, body: Bytes) -> Request {
    request.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    // Some registries require this header even for an empty body.
    request.headers_mut().insert(header::CONTENT_LENGTH, body.len().into());
    *request.body_mut() = Some(body.into());
    request
}

/// The digest that a registry claims for a manifest.
fn digest_header(response: &Response) -> Option<Digest> {
    response.headers().get("docker-content-digest")?.to_str().ok()?.parse().ok()
}
