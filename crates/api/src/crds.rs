//! Generates the CustomResourceDefinitions.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSONSchemaProps,
};
use kube::CustomResourceExt;

use crate::aggregation::Aggregation;
use crate::controller::Controller;
use crate::health_rule::HealthRule;
use crate::member_cluster::MemberCluster;
use crate::plugin::Plugin;
use crate::rollup::Rollup;

/// The definitions that a cluster needs before the operator can run.
pub fn crds() -> Vec<CustomResourceDefinition> {
    vec![
        must_own_something(Aggregation::crd()),
        Plugin::crd(),
        MemberCluster::crd(),
        Rollup::crd(),
        HealthRule::crd(),
        must_own_something(Controller::crd()),
    ]
}

/// Adds the rule that `spec.status` must own a field or a condition. It cannot be a CEL rule,
/// because the items of `fields` have no single type, and the derive macro rejects this `anyOf`.
fn must_own_something(mut crd: CustomResourceDefinition) -> CustomResourceDefinition {
    let non_empty = |list: &str| JSONSchemaProps {
        required: Some(vec![list.to_owned()]),
        properties: Some(
            [(list.to_owned(), JSONSchemaProps { min_items: Some(1), ..Default::default() })]
                .into(),
        ),
        ..Default::default()
    };
    let owned = crd.spec.versions.iter_mut().filter_map(|version| {
        let root = version.schema.as_mut()?.open_api_v3_schema.as_mut()?;
        ["spec", "status"]
            .into_iter()
            .try_fold(root, |schema, key| schema.properties.as_mut()?.get_mut(key))
    });
    owned.for_each(|schema| {
        schema.any_of = Some(vec![non_empty("fields"), non_empty("conditions")])
    });
    crd
}
