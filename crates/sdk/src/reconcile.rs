//! The `reconcile` export: a parent and what exists in, the wanted children out.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::aggregate::objects_of;
use crate::cache::{self, Filter};
use crate::{Group, Input, Needs, Output, Result, Subject};

/// Computes the children that a parent should have, for a Controller. The host creates, updates and
/// deletes them to match. `self` is the plugin's configuration.
///
/// Export it with [`export_reconcile!`](crate::export_reconcile).
///
/// ```
/// use serde::Deserialize;
/// use serde_json::{Value, json};
/// use tributary_sdk::{Child, Reconcile, ReconcileInput, ReconcileOutput, Result, export_reconcile};
///
/// #[derive(Deserialize)]
/// struct Greeter {
///     greeting: String,
/// }
///
/// impl Reconcile for Greeter {
///     fn reconcile(&self, input: &ReconcileInput) -> Result<ReconcileOutput> {
///         let parent: Value = input.parent()?;
///         let config = Child::want(&json!({
///             "apiVersion": "v1",
///             "kind": "ConfigMap",
///             "metadata": {"name": parent["metadata"]["name"]},
///             "data": {"greeting": self.greeting},
///         }))?;
///         Ok(ReconcileOutput::children([config.because("every parent has a greeting")]))
///     }
/// }
///
/// export_reconcile!(Greeter);
/// ```
pub trait Reconcile {
    /// Validates the configuration and says what the plugin reads of `subject`. Called for the
    /// parent, for each entry of the Controller's `children` and for each source, before any object
    /// is seen. An entry of `children` is a subject whose `source` is the entry's name.
    ///
    /// The default accepts every configuration that deserializes, and asks for whole objects.
    fn check(&self, subject: &Subject) -> Result<Needs> {
        let _ = subject;
        Ok(Needs::everything())
    }

    /// Computes the children. On an error no child is touched, the parent keeps its status, and the
    /// call is retried.
    fn reconcile(&self, input: &ReconcileInput) -> Result<ReconcileOutput>;
}

/// One parent, the children that it has now, and the Controller's sources.
#[derive(Clone, Debug)]
pub struct ReconcileInput {
    pub(crate) family: Input,
    pub(crate) sources: Vec<Group>,
    pub(crate) finalizing: bool,
}

impl ReconcileInput {
    /// Parses the parent, with the status that it has now.
    pub fn parent<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        self.family.parent()
    }

    /// Parses the existing children of the entry of the Controller's `children` that is called
    /// `name`. It fails if there is no such entry.
    ///
    /// Each child has its verdict, as `{status, message}`, in the field `tributary.dev/health`,
    /// unless [`Reconcile::check`] asked for other fields only.
    pub fn children_of<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Result<Vec<T>> {
        match self.child_groups().iter().find(|group| group.source == name) {
            Some(group) => group.objects(),
            None => Err(format!("the Controller's children have no entry called {name:?}").into()),
        }
    }

    /// One group for each entry of the Controller's `children`, empty ones too. A group's `source`
    /// is the entry's name, and its `cluster_labels` are the entry's `apiVersion` and `kind`.
    pub fn child_groups(&self) -> &[Group] {
        self.family.groups()
    }

    /// Parses the objects of one source, from every cluster and however fresh. It fails if the
    /// Controller has no such source.
    pub fn source<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Result<Vec<T>> {
        // A source has no group if it selects no cluster. Only the host can tell that from a
        // misspelt name, and a read of the empty name asks it for nothing more.
        if !self.sources.iter().any(|group| group.source == name) {
            cache::read(name, Filter::default().name(""))
                .map_err(|cause| format!("cannot read source {name:?}: {cause}"))?;
        }
        objects_of(&self.sources, name)
    }

    /// One group for each source and cluster, empty ones too, in source order, then by cluster.
    pub fn source_groups(&self) -> &[Group] {
        &self.sources
    }

    /// The time of this call: RFC 3339, UTC, whole seconds.
    pub fn now(&self) -> &str {
        self.family.now()
    }

    /// Whether the parent is being deleted, and waits for an output that is
    /// [`finalized`](ReconcileOutput::finalized).
    pub fn finalizing(&self) -> bool {
        self.finalizing
    }
}

/// A child that should exist, or one that is to stay as it is.
#[derive(Clone, Debug)]
#[must_use = "a child that is not in the output is deleted"]
pub struct Child {
    pub(crate) intent: Intent,
    pub(crate) reason: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Intent {
    /// The object as JSON text.
    Want(String),
    Hold {
        api_version: String,
        kind: String,
        namespace: Option<String>,
        name: Option<String>,
    },
}

impl Child {
    /// A child that should exist. It must serialize as a JSON object with `apiVersion`, `kind`,
    /// `metadata.name` and the fields that the plugin sets.
    pub fn want(object: &impl Serialize) -> Result<Self> {
        let object = serde_json::to_string(object)
            .map_err(|error| format!("a child cannot be written as JSON: {error}"))?;
        Ok(Self { intent: Intent::Want(object), reason: None })
    }

    /// A child that cannot be computed yet, and what it waits for. It is neither created, changed
    /// nor deleted. Use [`hold_in`](Self::hold_in) for a namespaced child of a cluster-scoped parent.
    pub fn hold(api_version: &str, kind: &str, name: &str, reason: impl Into<String>) -> Self {
        Self::held(api_version, kind, None, Some(name)).because(reason)
    }

    /// Holds a child that is in `namespace`.
    pub fn hold_in(
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
        reason: impl Into<String>,
    ) -> Self {
        Self::held(api_version, kind, Some(namespace), Some(name)).because(reason)
    }

    /// Stands for children whose names are not known yet. No child of the kind is deleted then.
    pub fn hold_kind(api_version: &str, kind: &str, reason: impl Into<String>) -> Self {
        Self::held(api_version, kind, None, None).because(reason)
    }

    /// Sets the reason that `tributary explain` gives for this child.
    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }

    fn held(api_version: &str, kind: &str, namespace: Option<&str>, name: Option<&str>) -> Self {
        let intent = Intent::Hold {
            api_version: api_version.into(),
            kind: kind.into(),
            namespace: namespace.map(Into::into),
            name: name.map(Into::into),
        };
        Self { intent, reason: None }
    }
}

/// What a controller asks the host to do.
///
/// An output without children deletes them all, so there is no default, and the only way to build
/// one is to list them. To leave everything as it is, return an error.
#[derive(Clone, Debug)]
#[must_use]
pub struct ReconcileOutput {
    pub(crate) children: Vec<Child>,
    pub(crate) parent: Output,
    pub(crate) finalized: bool,
}

impl ReconcileOutput {
    /// Lists every wanted and held child. Any other child of the parent is deleted.
    pub fn children(children: impl IntoIterator<Item = Child>) -> Self {
        let children = children.into_iter().collect();
        Self { children, parent: Output::unchanged(), finalized: false }
    }

    /// Sets the status, which must serialize as a JSON object. The host adds the health of the
    /// children, so a `Ready` condition needs no status from the plugin.
    pub fn status(mut self, status: &impl Serialize) -> Result<Self> {
        self.parent.status = Output::status(status)?.status;
        Ok(self)
    }

    /// Says whether the parent may go. It is read only while the input is
    /// [`finalizing`](ReconcileInput::finalizing), and the default is `false`.
    pub fn finalized(self, finalized: bool) -> Self {
        Self { finalized, ..self }
    }

    /// Asks for another call after `delay` (at least 100 ms), even if nothing changes.
    pub fn requeue_after(self, delay: Duration) -> Self {
        Self { parent: self.parent.requeue_after(delay), ..self }
    }
}
