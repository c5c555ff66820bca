//! Runs a plugin in an ordinary `#[test]`, with no WebAssembly and no cluster.
//!
//! The plugin sees objects exactly as they are given: they are not sorted, and not cut down to
//! what its `check` asks for.

mod pieces;
mod reconcile;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::cache::Filter;
use crate::host::{self, Imports};
use crate::prometheus::Answer;
use crate::{Aggregate, Freshness, Group, Input, Needs, Result, Transform};

pub use reconcile::{HeldChild, Reconciled, WantedChild, child_group};

/// Builds a plugin from its JSON configuration, as the export macros do.
pub fn configure<'a, P: Deserialize<'a>>(config: &'a str) -> Result<P> {
    crate::parse::config(config)
}

/// What a `check` answered.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Checked {
    /// What the plugin reads.
    pub needs: Needs,
    /// What it logged with [`log::warn`](crate::log::warn).
    pub warnings: Vec<String>,
}

/// Runs a `check` as the host does for an Aggregation that declares these sources.
pub fn check(sources: &[&str], check: impl FnOnce() -> Result<Needs>) -> Result<Checked> {
    let sources: Vec<String> = sources.iter().map(|&source| source.into()).collect();
    let read = move |source: &str, _: &Filter| {
        if sources.iter().any(|declared| declared == source) {
            return Ok(Vec::new());
        }
        Err(format!("there is no source {source:?}; the sources are: {}", sources.join(", "))
            .into())
    };
    let warnings = Rc::new(RefCell::default());
    let imports =
        Imports { cache: Some(Rc::new(read)), prometheus: None, warnings: Some(warnings.clone()) };
    let needs = host::with(imports, check)?;
    Ok(Checked { needs, warnings: warnings.take() })
}

/// Runs a transform on one object.
pub fn transform(plugin: &impl Transform, object: &Value) -> Result<Option<Value>> {
    parse(transform_text(plugin, &object.to_string())?)
}

/// Runs a transform on JSON text, for tests of the exact bytes.
pub fn transform_text(plugin: &impl Transform, object: &str) -> Result<Option<String>> {
    crate::transform::apply(plugin, object)
}

/// A current group in the cluster `local`. Set its fields for any other.
pub fn group(source: &str, objects: impl IntoIterator<Item = Value>) -> Group {
    Group {
        source: source.into(),
        cluster: "local".into(),
        cluster_labels: BTreeMap::new(),
        freshness: Freshness::Current,
        missing: Vec::new(),
        objects: Value::from_iter(objects).to_string(),
    }
}

/// One call of an aggregator or a controller.
#[derive(Clone)]
#[must_use]
pub struct Case {
    input: Input,
    sources: Vec<Group>,
    finalizing: bool,
    imports: Imports,
}

/// What an aggregator returned.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The status, or `None` if the parent is left as it is.
    pub status: Option<Value>,
    /// When it asked to be called again.
    pub requeue_after: Option<Duration>,
}

impl Case {
    /// A parent with no sources, at the Unix epoch.
    pub fn new(parent: Value) -> Self {
        let now = "1970-01-01T00:00:00Z".into();
        let input = Input { parent: parent.to_string(), groups: Vec::new(), now };
        Self { input, sources: Vec::new(), finalizing: false, imports: Imports::default() }
    }

    /// Adds a source's children in the local cluster.
    pub fn children(self, source: &str, objects: impl IntoIterator<Item = Value>) -> Self {
        self.group(group(source, objects))
    }

    /// Adds any group of children, such as a [`child_group`].
    pub fn group(mut self, group: Group) -> Self {
        self.input.groups.push(group);
        self
    }

    /// Sets the time, in RFC 3339.
    pub fn now(mut self, now: &str) -> Self {
        self.input.now = now.into();
        self
    }

    /// Answers [`cache::read`](crate::cache::read), given the source and the filter. Without this,
    /// every read fails.
    pub fn cache(mut self, read: impl Fn(&str, &Filter) -> Result<Vec<Group>> + 'static) -> Self {
        self.imports.cache = Some(Rc::new(read));
        self
    }

    /// Answers [`prometheus::query`](crate::prometheus::query), given the endpoint and the
    /// expression. Without this, every query fails.
    pub fn prometheus(mut self, query: impl Fn(&str, &str) -> Answer + 'static) -> Self {
        self.imports.prometheus = Some(Rc::new(query));
        self
    }

    /// Calls the aggregator.
    pub fn run(&self, plugin: &impl Aggregate) -> Result<Outcome> {
        let output = host::with(self.imports.clone(), || plugin.aggregate(&self.input))?;
        Ok(Outcome { status: parse(output.status)?, requeue_after: output.requeue_after })
    }
}

/// Refuses what the host would refuse.
fn parse(result: Option<String>) -> Result<Option<Value>> {
    match result.as_deref().map(serde_json::from_str::<Value>).transpose()? {
        Some(value) if !value.is_object() => {
            Err(format!("the result must be a JSON object, not {value}").into())
        }
        result => Ok(result),
    }
}
