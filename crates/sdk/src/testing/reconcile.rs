//! Runs a controller.

use std::time::Duration;

use serde_json::Value;

use super::{Case, group, parse};
use crate::reconcile::Intent;
use crate::{Child, Group, Reconcile, ReconcileInput, Result, host};

/// What a controller returned.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reconciled {
    /// The wanted children, in the plugin's order.
    pub children: Vec<WantedChild>,
    /// The held children, in the plugin's order.
    pub held: Vec<HeldChild>,
    /// The plugin's own status, without what the host adds.
    pub status: Option<Value>,
    /// Whether it said that the parent may go.
    pub finalized: bool,
    /// When it asked to be called again.
    pub requeue_after: Option<Duration>,
}

/// A child that a controller wants.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WantedChild {
    /// The object, as the plugin gave it.
    pub object: Value,
    /// Why it is wanted.
    pub reason: Option<String>,
}

/// A child that a controller holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeldChild {
    /// Such as `v1` or `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Its namespace, if the plugin gave one.
    pub namespace: Option<String>,
    /// Its name, or `None` if the whole kind is held.
    pub name: Option<String>,
    /// What it waits for.
    pub reason: String,
}

/// The group for one entry of a Controller's `children`, with the children that exist.
pub fn child_group(
    name: &str,
    api_version: &str,
    kind: &str,
    objects: impl IntoIterator<Item = Value>,
) -> Group {
    let labels = [("apiVersion".into(), api_version.into()), ("kind".into(), kind.into())];
    Group { cluster_labels: labels.into(), ..group(name, objects) }
}

impl Case {
    /// Adds a group of one of a Controller's `sources`. Make it with [`group`].
    pub fn source(mut self, group: Group) -> Self {
        self.sources.push(group);
        self
    }

    /// Tells a controller that the parent is being deleted.
    pub fn finalizing(mut self) -> Self {
        self.finalizing = true;
        self
    }

    /// Calls the controller. Add a [`child_group`] for each entry of the Controller's `children`,
    /// even one that has no objects yet.
    pub fn reconcile(&self, plugin: &impl Reconcile) -> Result<Reconciled> {
        let input = ReconcileInput {
            family: self.input.clone(),
            sources: self.sources.clone(),
            finalizing: self.finalizing,
        };
        let output = host::with(self.imports.clone(), || plugin.reconcile(&input))?;
        let (mut children, mut held) = (Vec::new(), Vec::new());
        for Child { intent, reason } in output.children {
            match intent {
                Intent::Want(object) => {
                    children.push(WantedChild { object: parse_child(&object)?, reason });
                }
                Intent::Hold { api_version, kind, namespace, name } => {
                    let reason = reason.unwrap_or_default();
                    held.push(HeldChild { api_version, kind, namespace, name, reason });
                }
            }
        }
        Ok(Reconciled {
            children,
            held,
            status: parse(output.parent.status)?,
            finalized: output.finalized,
            requeue_after: output.parent.requeue_after,
        })
    }
}

/// Refuses a child without an identity, as the host would.
fn parse_child(text: &str) -> Result<Value> {
    let object: Value = serde_json::from_str(text)?;
    let lacks = |pointer: &&str| !object.pointer(pointer).is_some_and(Value::is_string);
    match ["/apiVersion", "/kind", "/metadata/name"].into_iter().find(lacks) {
        Some(pointer) => Err(format!("a wanted child needs a string at {pointer}").into()),
        None => Ok(object),
    }
}
