//! Reads the discovery documents of a real server.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use http::header;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIGroupList, APIResourceList};
use kube::core::discovery::v2::{ACCEPT_AGGREGATED_DISCOVERY_V2, APIGroupDiscovery};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;
use tributary_json::Malformed;

use super::{Remote, USUAL_OBJECT, encoded, group_url, transport};
use crate::api_server::Resource;
use crate::discovery::Discovery;
use crate::error::{ApiError, WrongVersion};
use crate::kind::Kind;
use crate::verbs::Verbs;

/// A server before 1.27 has no aggregated document and takes one request for each API version, so
/// its answer is used for this long.
const UNAGGREGATED_LIFETIME: Duration = Duration::from_secs(30);
const MAX_CONCURRENT_READS: usize = 8;

/// The last result of [`Remote::discover_everything`].
#[derive(Clone)]
pub(super) struct Discovered {
    discovery: Arc<Discovery>,
    /// The tag of the aggregated document.
    etag: Option<header::HeaderValue>,
    at: Instant,
}

#[derive(Deserialize)]
#[serde(tag = "kind")]
enum Groups {
    APIGroupDiscoveryList {
        #[serde(default)]
        items: Vec<APIGroupDiscovery>,
    },
    APIGroupList {},
}

impl Remote {
    pub(super) async fn discover_one(&self, kind: &Kind) -> Result<Option<Resource>, ApiError> {
        if let Some(resource) = self.find(kind).await? {
            return Ok(Some(resource));
        }
        let mut served = Vec::new();
        for api_version in self.api_versions(kind.group()).await? {
            let other = Kind { api_version, kind: kind.kind.clone() };
            match self.find(&other).await? {
                // It has been installed just now.
                Some(resource) if other == *kind => return Ok(Some(resource)),
                Some(_) => served.push(other.api_version),
                None => {}
            }
        }
        if served.is_empty() {
            return Ok(None);
        }
        Err(ApiError::WrongVersion(WrongVersion { kind: kind.clone(), served }))
    }

    /// While nothing changes, this costs one request with an empty response.
    pub(super) async fn discover_everything(&self) -> Result<Arc<Discovery>, ApiError> {
        let known = self.discovered.lock().clone();
        let mut request =
            http::Request::get("/apis").header(header::ACCEPT, ACCEPT_AGGREGATED_DISCOVERY_V2);
        if let Some(etag) = known.as_ref().and_then(|known| known.etag.as_ref()) {
            request = request.header(header::IF_NONE_MATCH, etag);
        }
        let response = self.send(request.body(Vec::new()).map_err(transport)?).await;
        let (head, body) = match (response, &known) {
            (Err(error), Some(known)) if error.code() == Some(304) => {
                return Ok(known.discovery.clone());
            }
            (response, _) => response?.into_parts(),
        };
        let body = self.collect(body, USUAL_OBJECT).await?;
        let mut discovery = Discovery::default();
        match (parse(&body, "a list of API groups")?, known) {
            (Groups::APIGroupDiscoveryList { items }, _) => {
                items.into_iter().for_each(|group| add_aggregated(&mut discovery, group));
            }
            (_, Some(known)) if known.at.elapsed() < UNAGGREGATED_LIFETIME => {
                return Ok(known.discovery);
            }
            _ => self.add_each(&mut discovery, parse(&body, "a list of API groups")?).await,
        }
        self.resources_in("v1").await?.into_iter().for_each(|resource| discovery.add(resource));

        let (discovery, etag) = (Arc::new(discovery), head.headers.get(header::ETAG).cloned());
        let discovered = Discovered { discovery: discovery.clone(), etag, at: Instant::now() };
        *self.discovered.lock() = Some(discovered);
        Ok(discovery)
    }

    async fn add_each(&self, discovery: &mut Discovery, list: APIGroupList) {
        let mut versions = Vec::new();
        for mut group in list.groups {
            group.versions.sort_by_key(|version| Some(version) != group.preferred_version.as_ref());
            versions.extend(group.versions.into_iter().map(|version| version.group_version));
        }
        let read = |version: String| async { (self.resources_in(&version).await, version) };
        let mut answers = stream::iter(versions).map(read).buffered(MAX_CONCURRENT_READS);
        while let Some((answer, version)) = answers.next().await {
            match answer {
                Ok(resources) => resources.into_iter().for_each(|resource| discovery.add(resource)),
                Err(error) => {
                    let group = Kind::new(version, "").group().to_owned();
                    discovery.failed_groups.insert(group, error.to_string());
                }
            }
        }
    }

    /// Looks for a kind in exactly this version.
    async fn find(&self, kind: &Kind) -> Result<Option<Resource>, ApiError> {
        let resources = self.resources_in(&kind.api_version).await?;
        Ok(resources.into_iter().find(|resource| resource.kind == *kind))
    }

    async fn resources_in(&self, api_version: &str) -> Result<Vec<Resource>, ApiError> {
        let Some(body) = self.fetch_if_found(group_url(api_version)).await? else {
            return Ok(Vec::new());
        };
        let APIResourceList { resources, .. } = parse(&body, "a list of API resources")?;
        let whole = resources.iter().filter(|one| !one.name.contains('/'));
        let whole = whole.map(|found| Resource {
            kind: Kind::new(api_version, &found.kind),
            plural: found.name.clone(),
            namespaced: found.namespaced,
            status_subresource: resources
                .iter()
                .any(|one| one.name.strip_suffix("/status") == Some(&found.name)),
            statusless: false,
            verbs: Verbs::from_discovery(&found.verbs),
        });
        Ok(whole.collect())
    }

    /// The versions in which a group is served, the preferred one first.
    async fn api_versions(&self, group: &str) -> Result<Vec<String>, ApiError> {
        if group.is_empty() {
            return Ok(vec!["v1".to_owned()]);
        }
        let Some(body) = self.fetch_if_found(format!("/apis/{}", encoded(group))).await? else {
            return Ok(Vec::new());
        };
        let APIGroup { versions, .. } = parse(&body, "an API group")?;
        Ok(versions.into_iter().map(|version| version.group_version).collect())
    }
}

/// The group's preferred version comes first.
fn add_aggregated(discovery: &mut Discovery, group: APIGroupDiscovery) {
    let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
    for served in group.versions {
        let api_version = format!("{name}/{}", served.version.unwrap_or_default());
        if served.freshness.as_deref() == Some("Stale") {
            let cause = format!("the server of {api_version} does not answer");
            discovery.failed_groups.insert(name.clone(), cause);
        }
        for found in served.resources {
            // A resource that has only subresources names no kind.
            let kind =
                found.response_kind.and_then(|kind| kind.kind).filter(|kind| !kind.is_empty());
            let Some((kind, plural)) = kind.zip(found.resource) else { continue };
            let mut subresources = found.subresources.iter().flat_map(|one| &one.subresource);
            discovery.add(Resource {
                kind: Kind::new(&api_version, kind),
                plural,
                namespaced: found.scope.as_deref() == Some("Namespaced"),
                status_subresource: subresources.any(|name| name == "status"),
                statusless: false,
                verbs: Verbs::from_discovery(&found.verbs),
            });
        }
    }
}

fn parse<T: DeserializeOwned>(body: &[u8], what: &str) -> Result<T, Malformed> {
    serde_json::from_slice(body).map_err(|_| Malformed::new(format!("it is not {what}")))
}
