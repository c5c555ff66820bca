//! Makes a correct operator look faulty, to show that the Controller's checks can fail.
//!
//! The proxy alters the operator's requests, or sends further ones to itself, which are then in the
//! record as if they were the operator's.

use clap::ValueEnum;
use serde_json::{Value, json};
use tributary_testkit::proxy::{Answer, Call, Fault, Requests, Verb};
use tributary_testkit::{Client, Error};

use super::{CONFIG_MAPS, POOLS};
use crate::soak::cluster::{Cluster, NAMESPACE, SENTINEL, api_version};

const APPLY: &str = "application/apply-patch+yaml";
/// A query parameter that marks the further requests, so that they cause no more.
const PLANTED: &str = "planted";

#[derive(Clone, Copy, ValueEnum)]
pub(in crate::soak) enum Plant {
    /// Each create is sent twice.
    RepeatCreates,
    /// Applies lose their UID and their resourceVersion.
    StripPreconditions,
    /// An updated child is deleted.
    DeleteWanted,
    /// A child is deleted when its parent turns Unknown.
    DeleteAfterFailure,
    /// A Pool is read whenever the sentinel is.
    ReadAtRest,
    /// Deletes are confirmed, but never reach the server.
    DropDeletes,
}

impl Plant {
    pub(in crate::soak) fn install(self, cluster: &Cluster) -> Fault {
        let requests = match self {
            Self::DeleteAfterFailure => Requests::patch(POOLS),
            Self::ReadAtRest => Requests::get(POOLS).named(SENTINEL),
            Self::DropDeletes => Requests::to(Verb::Delete, CONFIG_MAPS),
            _ => Requests::patch(CONFIG_MAPS),
        };
        let requests = requests.such_that("unmarked", |request| request.query(PLANTED).is_none());
        let (server, proxy) = (cluster.objects.client.clone(), cluster.proxy.client());
        cluster.proxy.handle(requests, move |call| self.handle(call, &server, &proxy))
    }

    fn handle(self, call: Call, server: &Client, proxy: &Client) {
        let request = call.request();
        let (name, target) = (request.name.clone(), request.target.clone());
        let mut body: Value = serde_json::from_str(&request.body).unwrap_or_default();
        let is_create = body["metadata"]["uid"].is_null();
        let delete = |name: &str| {
            let path = format!("/api/v1/namespaces/{NAMESPACE}/{CONFIG_MAPS}/{name}?{PLANTED}=1");
            _ = proxy.request("DELETE", &path, None);
        };
        match self {
            Self::RepeatCreates if is_create => {
                call.pass();
                _ = proxy.request("PATCH", &format!("{target}&{PLANTED}=1"), Some((APPLY, &body)));
            }
            Self::StripPreconditions => {
                if let Some(metadata) = body["metadata"].as_object_mut() {
                    metadata.retain(|key, _| key != "uid" && key != "resourceVersion");
                }
                call.answer(match server.request("PATCH", &target, Some((APPLY, &body))) {
                    // The kit's client does not return the status code of a success.
                    Ok(object) if is_create => {
                        Answer::new(201, "application/json", object.to_string())
                    }
                    Ok(object) => Answer::json(&object),
                    Err(Error { code, message, .. }) => {
                        Answer::refusal(code.unwrap_or(502), &message)
                    }
                });
            }
            Self::DeleteWanted if !is_create => {
                call.pass();
                delete(&name);
            }
            Self::DeleteAfterFailure if request.body.contains(r#""status":"Unknown""#) => {
                call.pass();
                delete(&format!("{name}-a"));
            }
            Self::ReadAtRest => {
                call.pass();
                let path = format!("/apis/{}/namespaces/{NAMESPACE}/{POOLS}/pool-0", api_version());
                _ = proxy.request("GET", &path, None);
            }
            Self::DropDeletes => {
                call.answer(Answer::json(&json!({"kind": "Status", "status": "Success"})));
            }
            _ => call.pass(),
        }
    }
}
