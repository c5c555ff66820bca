//! A small blocking Kubernetes client, on plain JSON. It shares no code with the operator's.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, http};

use crate::crypto;
use crate::wait::try_wait_for;

const JSON: &str = "application/json";
const JSON_PATCH: &str = "application/json-patch+json";
const MERGE_PATCH: &str = "application/merge-patch+json";
const LONG_AGO: &str = "2020-01-01T00:00:00Z";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed request.
#[derive(Debug, thiserror::Error)]
#[error("{request}: {message}{}", code.map(|code| format!(" ({code})")).unwrap_or_default())]
pub struct Error {
    /// The HTTP status, if the server answered. A kind that is not served counts as 404.
    pub code: Option<u16>,
    /// The server's message, or why there was no answer.
    pub message: String,
    request: String,
}

/// A connection to one API server as one user. It never retries.
#[derive(Clone)]
pub struct Client {
    agent: Agent,
    url: String,
    token: String,
    /// Discovery results, keyed by `apiVersion` and kind.
    discovered: Arc<Mutex<HashMap<(String, String), Served>>>,
}

#[derive(Clone)]
struct Served {
    plural: String,
    namespaced: bool,
}

impl Client {
    pub(crate) fn new(url: &str, certificate: &str, token: &str) -> anyhow::Result<Self> {
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(crypto::provider())
            .root_certs(RootCerts::new_with_certs(&[Certificate::from_pem(
                certificate.as_bytes(),
            )?]))
            .build();
        let agent = Agent::config_builder()
            .tls_config(tls)
            .proxy(None)
            .http_status_as_error(false)
            .max_idle_connections(32)
            .max_idle_connections_per_host(32)
            .timeout_connect(Some(Duration::from_secs(20)))
            .timeout_global(Some(Duration::from_secs(90)))
            .build()
            .into();
        Ok(Self { agent, url: url.into(), token: token.into(), discovered: Arc::default() })
    }

    /// The same client, for another address.
    pub(crate) fn with_url(&self, url: String) -> Self {
        Self { url, ..self.clone() }
    }

    /// The objects of one kind. `namespace` is ignored for a cluster-scoped kind, and an empty one
    /// lists across all namespaces.
    pub fn resource(&self, api_version: &str, kind: &str, namespace: &str) -> Resource {
        Resource {
            client: self.clone(),
            api_version: api_version.into(),
            kind: kind.into(),
            namespace: namespace.into(),
        }
    }

    /// The resource that holds `object`, in `default` if it names no namespace.
    pub fn resource_of(&self, object: &Value) -> Resource {
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
        self.resource(text(&object["apiVersion"]), text(&object["kind"]), namespace)
    }

    /// Creates an object, and fails if it exists.
    pub fn create(&self, object: &Value) -> Result<Value> {
        self.request("POST", &self.resource_of(object).collection()?, Some((JSON, object)))
    }

    /// Creates or updates an object by a forced server-side apply.
    pub fn apply(&self, object: &Value) -> Result<Value> {
        let name = text(&object["metadata"]["name"]);
        let query = "?fieldManager=testkit&force=true";
        self.resource_of(object).patch(name, query, "application/apply-patch+yaml", object)
    }

    /// Applies each document in order, waiting for each CRD to be served before going on.
    pub fn apply_yaml(&self, yaml: &str) -> anyhow::Result<Vec<Value>> {
        let apply = |object: &Value| match text(&object["kind"]) {
            "CustomResourceDefinition" => self.install_crd(object),
            _ => Ok(self.apply(object)?),
        };
        parse_yaml(yaml)?.iter().map(apply).collect()
    }

    /// Applies a CRD, and waits until each of its served versions is in discovery and can be listed.
    pub fn install_crd(&self, crd: &Value) -> anyhow::Result<Value> {
        let applied = self.apply(crd)?;
        let spec = &applied["spec"];
        let kind = text(&spec["names"]["kind"]);
        try_wait_for(&format!("{kind} to be established"), || self.backdate_crd(&applied))?;
        for version in items(&spec["versions"]).filter(|version| version["served"] == true) {
            let api_version = format!("{}/{}", text(&spec["group"]), text(&version["name"]));
            self.discovered().remove(&(api_version.clone(), kind.to_owned()));
            let resource = self.resource(&api_version, kind, "");
            try_wait_for(&format!("{kind} to be served"), || Ok(resource.list()?))?;
        }
        Ok(applied)
    }

    /// Moves the time at which a CRD was established into the past. For five seconds after that
    /// time, the API server delays every create by two seconds, so that other servers can catch up.
    fn backdate_crd(&self, crd: &Value) -> anyhow::Result<()> {
        let (crds, name) = (self.resource_of(crd), text(&crd["metadata"]["name"]));
        let current = crds.get(name)?;
        let index = items(&current["status"]["conditions"])
            .position(|condition| {
                condition["type"] == "Established" && condition["status"] == "True"
            })
            .context("it is not established")?;
        let condition = format!("/status/conditions/{index}");
        let patch = json!([
            {"op": "test", "path": format!("{condition}/type"), "value": "Established"},
            {"op": "replace", "path": format!("{condition}/lastTransitionTime"), "value": LONG_AGO},
        ]);
        crds.patch(name, "/status", JSON_PATCH, &patch)?;
        Ok(())
    }

    /// Sends any request. `path` may carry a query, and `body` is a content type and a value. An
    /// answer that is not JSON, such as that of `/metrics`, comes back as a string.
    pub fn request(&self, method: &str, path: &str, body: Option<(&str, &Value)>) -> Result<Value> {
        let error = |code, message| Error { code, message, request: format!("{method} {path}") };
        let (code, answer) =
            self.send(method, path, body).map_err(|cause| error(None, cause.to_string()))?;
        let answer = serde_json::from_str(&answer).unwrap_or(Value::String(answer));
        if code.is_success() {
            return Ok(answer);
        }
        let message = answer["message"].as_str().or(answer.as_str());
        let message = message.map_or_else(|| answer.to_string(), |text| text.trim().to_owned());
        Err(error(Some(code.as_u16()), message))
    }

    fn send(
        &self,
        method: &str,
        path: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<(http::StatusCode, String), ureq::Error> {
        let request = self.begin(method, path);
        let mut response = match body {
            Some((content_type, body)) => self
                .agent
                .run(request.header("content-type", content_type).body(body.to_string())?)?,
            None => self.agent.run(request.body(())?)?,
        };
        Ok((response.status(), response.body_mut().with_config().read_to_string()?))
    }

    /// Sends a request, with a JSON Patch as its body if `patch` is not empty. Yields the lines of
    /// a successful response as they arrive, unparsed.
    pub fn lines(
        &self,
        method: &str,
        path: &str,
        patch: &str,
    ) -> anyhow::Result<impl Iterator<Item = std::io::Result<String>> + Send + use<>> {
        let header = [("content-type".to_owned(), JSON_PATCH.to_owned())];
        let (head, mut body) = self.stream(method, path, header.iter(), patch)?.into_parts();
        ensure!(head.status.is_success(), "{method} {path}: {}", body.read_to_string()?);
        Ok(BufReader::new(body.into_reader()).lines())
    }

    /// Returns once the response's headers have arrived. The body has no timeout, because it may be
    /// a watch.
    pub(crate) fn stream<'a>(
        &self,
        method: &str,
        path: &str,
        headers: impl Iterator<Item = &'a (String, String)>,
        body: &str,
    ) -> Result<http::Response<ureq::Body>, ureq::Error> {
        fn run(
            agent: &Agent,
            request: http::Request<impl ureq::AsSendBody>,
        ) -> Result<http::Response<ureq::Body>, ureq::Error> {
            agent.run(agent.configure_request(request).timeout_global(None).build())
        }
        let request = self.begin(method, path);
        let request = headers.fold(request, |request, (name, value)| request.header(name, value));
        match body {
            "" => run(&self.agent, request.body(())?),
            body => run(&self.agent, request.body(body)?),
        }
    }

    fn begin(&self, method: &str, path: &str) -> http::request::Builder {
        http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("authorization", format!("Bearer {}", self.token))
    }

    fn discovered(&self) -> MutexGuard<'_, HashMap<(String, String), Served>> {
        self.discovered.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn discover(&self, api_version: &str, kind: &str) -> Result<Served> {
        let key = (api_version.to_owned(), kind.to_owned());
        if let Some(served) = self.discovered().get(&key) {
            return Ok(served.clone());
        }
        let path = group_path(api_version);
        let group = self.request("GET", &path, None)?;
        let found = items(&group["resources"])
            .find(|found| found["kind"] == kind && !text(&found["name"]).contains('/'))
            .ok_or_else(|| Error {
                code: Some(404),
                message: format!("the kind {kind:?} is not served"),
                request: format!("GET {path}"),
            })?;
        let served =
            Served { plural: text(&found["name"]).into(), namespaced: found["namespaced"] == true };
        self.discovered().insert(key, served.clone());
        Ok(served)
    }
}

/// The objects of one kind in one namespace. Its path is found by discovery at first use.
#[derive(Clone)]
pub struct Resource {
    client: Client,
    api_version: String,
    kind: String,
    namespace: String,
}

impl Resource {
    /// Reads an object.
    pub fn get(&self, name: &str) -> Result<Value> {
        self.client.request("GET", &self.object(name)?, None)
    }

    /// Reads every object, each with its `apiVersion` and `kind`.
    pub fn list(&self) -> Result<Vec<Value>> {
        let list = self.client.request("GET", &self.collection()?, None)?;
        let mut objects: Vec<_> = items(&list["items"]).cloned().collect();
        for object in &mut objects {
            object["apiVersion"] = json!(self.api_version);
            object["kind"] = json!(self.kind);
        }
        Ok(objects)
    }

    /// Deletes an object with no grace period, because no kubelet runs to finish deleting a Pod.
    pub fn delete(&self, name: &str) -> Result<Value> {
        let options = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
        self.client.request("DELETE", &self.object(name)?, Some((JSON, &options)))
    }

    /// Sends a JSON merge patch.
    pub fn merge_patch(&self, name: &str, patch: &Value) -> Result<Value> {
        self.patch(name, "", MERGE_PATCH, patch)
    }

    /// Sends a JSON Patch: a list of operations.
    pub fn json_patch(&self, name: &str, operations: &Value) -> Result<Value> {
        self.patch(name, "", JSON_PATCH, operations)
    }

    /// Merges `status` into an object's status, through the status subresource.
    pub fn patch_status(&self, name: &str, status: &Value) -> Result<Value> {
        self.patch(name, "/status", MERGE_PATCH, &json!({"status": status}))
    }

    fn patch(&self, name: &str, suffix: &str, content_type: &str, patch: &Value) -> Result<Value> {
        self.client.request("PATCH", &(self.object(name)? + suffix), Some((content_type, patch)))
    }

    fn collection(&self) -> Result<String> {
        let Served { plural, namespaced } = self.client.discover(&self.api_version, &self.kind)?;
        let group = group_path(&self.api_version);
        Ok(if namespaced && !self.namespace.is_empty() {
            format!("{group}/namespaces/{}/{plural}", utf8_percent_encode(&self.namespace, ESCAPED))
        } else {
            format!("{group}/{plural}")
        })
    }

    fn object(&self, name: &str) -> Result<String> {
        let collection = self.collection()?;
        if name.is_empty() {
            // Without a name the path would be the collection's, and a delete would remove every
            // object.
            return Err(Error { code: None, message: "no name given".into(), request: collection });
        }
        Ok(format!("{collection}/{}", utf8_percent_encode(name, ESCAPED)))
    }
}

/// The objects in a YAML stream, without its empty documents.
pub fn parse_yaml(yaml: &str) -> anyhow::Result<Vec<Value>> {
    let mut objects: Vec<Value> = serde_saphyr::from_multiple(yaml).context("invalid YAML")?;
    objects.retain(|object| !object.is_null());
    for object in &objects {
        let typed = object["apiVersion"].is_string() && object["kind"].is_string();
        ensure!(typed, "a document lacks apiVersion or kind: {object}");
    }
    Ok(objects)
}

fn group_path(api_version: &str) -> String {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    format!("/{root}/{api_version}")
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
