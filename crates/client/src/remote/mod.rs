//! A real API server, through kube's client.
//!
//! It sends raw requests. The typed calls would build a tree of values for each object, hide the
//! versions of lists and bookmarks, wait for ever, and log a list that fails to parse.

mod discovery;
mod write;

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use http::header::{self, HeaderValue};
use http_body_util::BodyExt;
use kube::client::Body;
use kube::core::params::{DeleteParams, GetParams, ListParams, PatchParams, WatchParams};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::time::{Instant, sleep, timeout_at};
use tributary_json::Malformed;
use tributary_network::HandshakeError;

use crate::api_server::{ApiServer, Collection, Endpoint, FIELD_MANAGER, Page, Resource};
use crate::connection::{ConnectError, connect};
use crate::discovery::Discovery;
use crate::error::{ApiError, Status};
use crate::key::Key;
use crate::kind::Kind;
use crate::object_write::ObjectWrite;
use crate::outage::OutageDetector;
use crate::schema::Schema;
use crate::version::Version;

/// Above a full page of the largest objects that etcd stores.
const MAX_RESPONSE: usize = 1 << 30;
/// The room that is made for each object. Growing a buffer copies it, and unused room is not touched.
const USUAL_OBJECT: usize = 16 << 10;
/// How long a kind's schema is waited for. A server publishes that of a new CRD within a second.
const SCHEMA_DELAY: Duration = Duration::from_secs(3);

/// An aggregated API that cannot send only the metadata sends whole objects.
const METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

type Request = http::Request<Vec<u8>>;

/// Timeouts for requests and watches.
#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// The wait for a response, and for each further part of it.
    pub request: Duration,
    /// How long the server is asked to keep a watch open. One that it has not closed a `request`
    /// later is taken for dead.
    pub watch: Duration,
}

/// An API server across a network.
pub struct Remote {
    client: kube::Client,
    timeouts: Timeouts,
    outages: OutageDetector,
    discovered: Mutex<Option<discovery::Discovered>>,
}

impl Remote {
    /// Makes a client that neither retries nor compresses, whatever `config` says.
    pub fn new(mut config: kube::Config, timeouts: Timeouts) -> Result<Self, ConnectError> {
        set_user_agent(&mut config);
        config.read_timeout = None;
        Ok(Self {
            client: connect(config)?,
            timeouts,
            outages: OutageDetector::default(),
            discovered: Mutex::default(),
        })
    }

    /// The server's Kubernetes version.
    pub async fn version(&self) -> Result<String, ApiError> {
        // Anyone may ask for the version, but only a known user for this.
        self.read("/api".to_owned()).await?;
        let body = self.read("/version".to_owned()).await?;
        let answer: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        let version = answer["gitVersion"].as_str().filter(|version| version.len() <= 128);
        Ok(version.ok_or(Malformed::new("it is not a Kubernetes version"))?.to_owned())
    }

    /// Reads a path that names no object, such as those of discovery.
    pub async fn read(&self, path: String) -> Result<Bytes, ApiError> {
        self.fetch(http::Request::get(path).body(Vec::new()).map_err(transport)?).await
    }

    /// Deletes an object.
    pub async fn delete(&self, resource: &Resource, key: &Key) -> Result<(), ApiError> {
        let request =
            requests(resource, key.namespace()).delete(key.name(), &DeleteParams::default());
        self.fetch(request.map_err(transport)?).await.map(drop)
    }

    /// A refusal counts as ready, because a gateway may not offer this path to its users.
    async fn is_ready(&self) -> bool {
        !self.read("/readyz".to_owned()).await.is_err_and(|error| error.may_be_outage())
    }

    async fn send(&self, mut request: Request) -> Result<http::Response<Body>, ApiError> {
        let accept = request.headers_mut().entry(header::ACCEPT);
        accept.or_insert(HeaderValue::from_static("application/json"));
        let sent = self.client.send(request.map(Body::from));
        let response = before(self.deadline(), sent).await?.map_err(transport)?;
        if response.status().is_success() {
            return Ok(response);
        }
        let code = response.status().as_u16();
        let retry_after = response.headers().get(header::RETRY_AFTER);
        let retry_after = retry_after.and_then(|value| value.to_str().ok()?.parse().ok());
        let body = self.collect(response.into_body(), 0).await.unwrap_or_default();
        Err(ApiError::Status(Status::from_body(code, &body, retry_after)))
    }

    async fn fetch(&self, request: Request) -> Result<Bytes, ApiError> {
        self.collect(self.send(request).await?.into_body(), USUAL_OBJECT).await
    }

    async fn fetch_if_found(&self, path: String) -> Result<Option<Bytes>, ApiError> {
        match self.read(path).await {
            Err(error) if error.code() == Some(404) => Ok(None),
            result => result.map(Some),
        }
    }

    async fn collect(&self, mut body: Body, room: usize) -> Result<Bytes, ApiError> {
        let mut bytes = Vec::with_capacity(room);
        while let Some(chunk) = next_chunk(&mut body, self.deadline()).await? {
            if bytes.len() + chunk.len() > MAX_RESPONSE {
                return Err(Malformed::new("it is larger than 1 GiB").into());
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes.into())
    }

    fn deadline(&self) -> Instant {
        Instant::now() + self.timeouts.request
    }
}

#[async_trait]
impl ApiServer for Remote {
    async fn discover(&self, kind: &Kind) -> Result<Option<Resource>, ApiError> {
        self.discover_one(kind).await
    }

    async fn discover_all(&self) -> Result<Arc<Discovery>, ApiError> {
        self.discover_everything().await
    }

    /// Any user may read the OpenAPI documents, where reading a CRD needs a role.
    async fn schema(&self, kind: &Kind) -> Result<Option<Schema>, ApiError> {
        let deadline = Instant::now() + SCHEMA_DELAY;
        loop {
            let document =
                self.fetch_if_found(format!("/openapi/v3{}", group_url(&kind.api_version))).await?;
            let schema = document.and_then(|document| Schema::find(&document, kind));
            if schema.is_some() || Instant::now() >= deadline {
                return Ok(schema);
            }
            sleep(SCHEMA_DELAY / 12).await;
        }
    }

    async fn list(&self, collection: &Collection, page: Page<'_>) -> Result<Bytes, ApiError> {
        let request = accepting(list_request(collection, page)?, collection, METADATA_LIST);
        let body = self.send(request).await?.into_body();
        self.collect(body, page.limit as usize * USUAL_OBJECT).await
    }

    async fn watch(
        &self,
        collection: &Collection,
        after: &Version,
    ) -> Result<BoxStream<'static, Result<Bytes, ApiError>>, ApiError> {
        let Timeouts { request, watch } = self.timeouts;
        let params = WatchParams {
            label_selector: label_selector(collection),
            timeout: Some(watch.as_secs().clamp(1, u32::MAX.into()) as u32),
            ..WatchParams::default()
        };
        let requests = requests(&collection.resource, collection.namespace.as_deref());
        let watching = requests.watch(&params, &after.to_string()).map_err(transport)?;
        let body = self.send(accepting(watching, collection, METADATA)).await?.into_body();
        let closes = Instant::now() + watch;
        let chunks = stream::try_unfold(body, move |mut body| async move {
            let chunk = next_chunk(&mut body, closes.max(Instant::now()) + request).await?;
            Ok(chunk.map(|chunk| (chunk, body)))
        });
        Ok(chunks.boxed())
    }

    async fn get(&self, resource: &Resource, key: &Key) -> Result<Bytes, ApiError> {
        self.fetch(get_request(resource, key)?).await
    }

    async fn patch(
        &self,
        resource: &Resource,
        key: &Key,
        endpoint: Endpoint,
        patch: String,
    ) -> Result<Bytes, ApiError> {
        let params =
            PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..Default::default() };
        let (requests, empty) = (requests(resource, key.namespace()), kube::api::Patch::Merge(()));
        let request = match endpoint {
            Endpoint::Object => requests.patch(key.name(), &params, &empty),
            Endpoint::Status => requests.patch_subresource("status", key.name(), &params, &empty),
        };
        // A `test` must carry the server's own bytes, so kube is not left to serialize the patch.
        let mut request = request.map_err(transport)?.map(|_| patch.into_bytes());
        let json_patch = HeaderValue::from_static("application/json-patch+json");
        request.headers_mut().insert(header::CONTENT_TYPE, json_patch);
        self.fetch(request).await
    }

    async fn write(
        &self,
        resource: &Resource,
        key: &Key,
        write: ObjectWrite,
    ) -> Result<Bytes, ApiError> {
        self.fetch(write::request(resource, key, write)?).await
    }

    async fn wait_until_ready(&self) -> bool {
        self.outages.wait_until_ready(|| self.is_ready()).await
    }
}

async fn next_chunk(body: &mut Body, deadline: Instant) -> Result<Option<Bytes>, ApiError> {
    let frame = before(deadline, body.frame()).await?.transpose().map_err(transport)?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

async fn before<T>(deadline: Instant, future: impl Future<Output = T>) -> Result<T, ApiError> {
    let timed_out = |_| ApiError::Transport("timed out: the server went silent".to_owned());
    timeout_at(deadline, future).await.map_err(timed_out)
}

/// Makes a client identify itself, for audit logs and for `managedFields`.
pub fn set_user_agent(config: &mut kube::Config) {
    const AGENT: &str = concat!("tributary/", env!("CARGO_PKG_VERSION"));
    config.headers.retain(|(name, _)| name != header::USER_AGENT);
    config.headers.push((header::USER_AGENT, HeaderValue::from_static(AGENT)));
}

/// A server's URL that the client would panic on, or that a log would leak.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum InvalidServerUrl {
    /// It has a user name or password.
    #[error("its server's URL holds credentials; give them under `users`")]
    Credentials,
    /// It is not an HTTP URL.
    #[error("its server's URL must start with https://")]
    Scheme,
}

/// Checks a server's URL before a client is made for it.
pub fn check_server(config: &kube::Config) -> Result<(), InvalidServerUrl> {
    let url = &config.cluster_url;
    match (url.scheme_str(), url.authority()) {
        (_, Some(host)) if host.as_str().contains('@') => Err(InvalidServerUrl::Credentials),
        (Some("http" | "https"), Some(_)) => Ok(()),
        _ => Err(InvalidServerUrl::Scheme),
    }
}

/// The whole chain of a client's error, since the outer ones say little.
pub fn error_chain(error: &(dyn Error + 'static)) -> String {
    if let Some(error) = HandshakeError::find(error, "the kubeconfig's certificate-authority-data")
    {
        return error.to_string();
    }
    let mut message = String::new();
    for cause in std::iter::successors(Some(error), |&cause| cause.source()) {
        // It may quote the output of a program that prints credentials.
        if cause.is::<kube::client::AuthError>() {
            return "the kubeconfig's credentials cannot be obtained".to_owned();
        }
        let cause = cause.to_string();
        if !message.contains(&cause) {
            message = if message.is_empty() { cause } else { format!("{message}: {cause}") };
        }
    }
    message
}

fn transport(error: impl Error + 'static) -> ApiError {
    ApiError::Transport(error_chain(&error))
}

fn encoded(text: &str) -> impl std::fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED)
}

fn group_url(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", encoded(group), encoded(version)),
        None => format!("/api/{}", encoded(api_version)),
    }
}

fn requests(resource: &Resource, namespace: Option<&str>) -> kube::core::Request {
    let scope = namespace.map(|namespace| format!("/namespaces/{}", encoded(namespace)));
    let (group, plural) = (group_url(&resource.kind.api_version), encoded(&resource.plural));
    kube::core::Request::new(format!("{group}{}/{plural}", scope.unwrap_or_default()))
}

fn get_request(resource: &Resource, key: &Key) -> Result<Request, ApiError> {
    requests(resource, key.namespace()).get(key.name(), &GetParams::default()).map_err(transport)
}

fn list_request(collection: &Collection, page: Page) -> Result<Request, ApiError> {
    let params = ListParams {
        label_selector: label_selector(collection),
        limit: Some(page.limit),
        continue_token: page.after.map(str::to_owned),
        ..ListParams::default()
    };
    requests(&collection.resource, collection.namespace.as_deref()).list(&params).map_err(transport)
}

fn accepting(mut request: Request, collection: &Collection, metadata: &'static str) -> Request {
    if collection.metadata_only {
        request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(metadata));
    }
    request
}

fn label_selector(collection: &Collection) -> Option<String> {
    (!collection.selector.is_empty()).then(|| collection.selector.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_output_of_a_credential_program_is_never_repeated() {
        let failed = kube::client::AuthError::AuthExec("token: hush".to_owned());
        let error = kube::Error::Service(Box::new(failed));
        assert!(error.to_string().contains("hush") && !error_chain(&error).contains("hush"));
    }

    #[test]
    fn a_refusal_that_echoes_credentials_is_repeated_without_them() {
        let status = Status::from_body(502, b"<p>Authorization:Bearer hush\n failed", None);
        assert_eq!(status.message, "<p>Authorization:Bearer REDACTED failed");
    }

    #[test]
    fn names_tokens_and_selectors_stay_text_in_urls() {
        let resource = Resource::namespaced(Kind::new("a.io/v1", "Role"), "roles");
        assert_eq!(
            get_request(&resource, &Key::new("team", "system:a?c#d")).unwrap().uri(),
            "/apis/a.io/v1/namespaces/team/roles/system:a%3Fc%23d"
        );
        assert!(get_request(&resource, &Key::new("team", "../a")).is_err());
        let selector = "env in (a,b)".parse().unwrap();
        let collection = Collection {
            resource: resource.into(),
            namespace: None,
            selector,
            metadata_only: false,
        };
        let page = Page { limit: 5, after: Some("x&watch=true") };
        assert_eq!(
            list_request(&collection, page).unwrap().uri(),
            "/apis/a.io/v1/roles?&labelSelector=env+in+%28a%2Cb%29&limit=5&continue=x%26watch%3Dtrue"
        );
    }
}
