//! Builds the requests that apply, create and delete objects.

use http::header::HeaderValue;
use kube::core::params::{
    DeleteParams, Patch, PatchParams, PostParams, Preconditions, PropagationPolicy,
};

use super::{Request, requests, transport};
use crate::api_server::{FIELD_MANAGER, Resource};
use crate::error::ApiError;
use crate::key::Key;
use crate::object_write::{ObjectWrite, Operation};

pub(super) fn request(
    resource: &Resource,
    key: &Key,
    ObjectWrite { operation, user, dry_run }: ObjectWrite,
) -> Result<Request, ApiError> {
    let requests = requests(resource, key.namespace());
    let request = match operation {
        Operation::Apply { object, manager } => {
            let params = PatchParams { dry_run, ..PatchParams::apply(manager).force() };
            let empty = requests.patch(key.name(), &params, &Patch::Apply(()));
            empty.map(|request| request.map(|_| object.into_bytes()))
        }
        Operation::Create(object) => {
            let params = PostParams { dry_run, field_manager: Some(FIELD_MANAGER.into()) };
            requests.create(&params, object.into_bytes())
        }
        Operation::Delete { uid, version } => {
            let resource_version = Some(version.to_string()).filter(|text| !text.is_empty());
            let params = DeleteParams {
                dry_run,
                preconditions: Some(Preconditions { uid: Some(uid), resource_version }),
                propagation_policy: Some(PropagationPolicy::Background),
                grace_period_seconds: None,
            };
            requests.delete(key.name(), &params)
        }
    };
    let mut request = request.map_err(transport)?;
    if let Some(user) = user {
        let user = HeaderValue::try_from(user).map_err(transport)?;
        request.headers_mut().insert("impersonate-user", user);
    }
    Ok(request)
}
