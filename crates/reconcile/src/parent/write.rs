//! Decides whether a parent needs a write, and checks what the server stored after one.

use jiff::Timestamp;
use tributary_client::{Endpoint, Resource};
use tributary_json::Pointer;

use super::patch::{Patch, PatchError};
use super::snapshot::Parent;
use crate::failure::{Failure, Reason, Warning};
use crate::rules::Rules;
use crate::status::json::{has_no_scalars, hash};
use crate::status::{OwnedValues, conditions};

/// The most paths that a warning lists.
const MAX_LISTED: usize = 5;

/// One request that brings a parent closer to what it should hold.
#[derive(Clone, Debug)]
pub struct Write {
    /// The JSON Patch.
    pub patch: String,
    /// Whether the write itself raises the parent's generation.
    pub raises_generation: bool,
    /// A hash that is equal for two writes of the same values, whenever they are made.
    pub intent: blake3::Hash,
    endpoint: Endpoint,
    sent: OwnedValues,
}

impl Parent {
    /// The order in which to write. An annotation can raise the generation, which the conditions
    /// then observe.
    pub const ENDPOINTS: [Endpoint; 2] = [Endpoint::Object, Endpoint::Status];

    /// Plans the write to one endpoint, or `None` if the parent holds that part already.
    pub fn plan_write(
        &self,
        wanted: &OwnedValues,
        resource: &Resource,
        endpoint: Endpoint,
        now: Timestamp,
    ) -> Result<Option<Write>, Failure> {
        if !self.plan.rules.writes_to(resource, endpoint) {
            return Ok(None);
        }
        let ownership = self.ownership();
        // Without a status subresource each write raises the generation, so `observedGeneration`
        // could never catch up.
        let generation = self.generation().filter(|_| resource.status_subresource);
        let mut stored = self.part(&self.owned, resource, endpoint);
        let mut sent = self.part(wanted, resource, endpoint);
        let intent = hash(&(&sent, generation));
        let before: Vec<_> = stored
            .all_conditions(ownership)
            .into_iter()
            .map(|condition| condition.clone())
            .collect();
        for condition in sent.all_conditions(ownership) {
            conditions::stamp(condition, &before, generation, now);
            if resource.kind.is_built_in() {
                conditions::adopt_equivalent(condition, &before);
            }
        }
        if sent.same(&stored) {
            return Ok(None);
        }
        let patch = self
            .patch(&sent, resource, endpoint)
            .map_err(|error| Failure::new(Reason::InvalidParent, error.to_string()))?;
        // Alone among the built-in kinds, a Deployment counts its annotations as part of its spec.
        let is_deployment = resource.kind.group() == "apps" && resource.kind.kind == "Deployment";
        let status_counts = !resource.status_subresource && ownership.reaches_status();
        let raises_generation = endpoint == Endpoint::Object && (is_deployment || status_counts);
        Ok(Some(Write { patch, raises_generation, intent, endpoint, sent }))
    }

    /// The hash of the parent's owned values that are written through this endpoint.
    pub fn owned_hash(&self, resource: &Resource, endpoint: Endpoint) -> blake3::Hash {
        hash(&self.part(&self.owned, resource, endpoint))
    }

    /// Describes each value that a write sends and this parent does not hold. Zero values,
    /// `lastTransitionTime` and `observedGeneration` are ignored.
    pub fn alterations(&self, write: &Write, resource: &Resource) -> Vec<String> {
        let kept = self.part(&self.owned, resource, write.endpoint);
        write.sent.clone().differences(kept, self.ownership())
    }

    /// Returns a warning if the server pruned or changed a part of the write. This parent must be
    /// the server's response to it.
    pub fn altered(&self, write: &Write, resource: &Resource) -> Option<Warning> {
        let kept = self.part(&self.owned, resource, write.endpoint);
        let is_severe = kept.values().flatten().all(has_no_scalars);
        let mut alterations = self.alterations(write, resource);
        alterations.truncate(MAX_LISTED);
        let lost = if is_severe { "nothing is stored: " } else { "" };
        let message =
            format!("{lost}{} by the API server; check the kind's schema", alterations.join(", "));
        let cause = Failure::new(Reason::ResultAltered, message);
        (!alterations.is_empty()).then_some(Warning { cause, is_severe })
    }

    fn patch(
        &self,
        sent: &OwnedValues,
        resource: &Resource,
        endpoint: Endpoint,
    ) -> Result<String, PatchError> {
        let mut patch = Patch::new(self);
        for (field, value) in self.ownership().fields.iter().zip(&sent.fields) {
            match value {
                _ if endpoint_of(field.is_annotation(), resource) != endpoint => {}
                Some(value) => patch.set(&field.to, value)?,
                None => patch.remove(&field.to)?,
            }
        }
        if !sent.conditions.is_empty() && endpoint_of(false, resource) == endpoint {
            patch.set_conditions(&sent.conditions)?;
        }
        Ok(patch.finish())
    }

    /// The values that go through one endpoint, with the others absent.
    fn part(&self, owned: &OwnedValues, resource: &Resource, endpoint: Endpoint) -> OwnedValues {
        let keep = |value: &Option<_>, is_annotation| {
            value.as_ref().filter(|_| endpoint_of(is_annotation, resource) == endpoint).cloned()
        };
        let fields = owned.fields.iter().zip(&self.ownership().fields);
        OwnedValues {
            fields: fields.map(|(value, field)| keep(value, field.is_annotation())).collect(),
            conditions: owned.conditions.iter().map(|value| keep(value, false)).collect(),
        }
    }
}

impl Rules {
    /// The pointer of each owned value. A condition appears under its type.
    pub fn owned_paths(&self) -> Vec<Pointer> {
        self.ownership.paths().map(|path| path.pointer()).collect()
    }

    /// Whether a parent of this resource is ever written through this endpoint.
    pub fn writes_to(&self, resource: &Resource, endpoint: Endpoint) -> bool {
        let fields = self.ownership.fields.iter().map(|field| field.is_annotation());
        let mut parts = fields.chain(self.ownership.conditions.iter().map(|_| false));
        parts.any(|is_annotation| endpoint_of(is_annotation, resource) == endpoint)
    }
}

fn endpoint_of(is_annotation: bool, resource: &Resource) -> Endpoint {
    if resource.status_subresource && !is_annotation { Endpoint::Status } else { Endpoint::Object }
}
