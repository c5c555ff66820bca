//! Works out what to cache of one kind, from the plugins that will read it.

use std::sync::Arc;

use tributary_cache::{Projection, STATUSLESS, Transform, WatchSpec};
use tributary_client::{Kind, Resource};
use tributary_json::{Capture, Pointer, TooManyBranches};
use tributary_sandbox::{Export, Subject};

use crate::check::{Checks, PlanError};
use crate::children::{HEALTH, RecordTransform};
use crate::failure::{At, Reason};
use crate::health_rule::HealthRule;
use crate::plugin::ConfiguredPlugin;
use crate::rules::Scope;

type Transforms = Vec<Arc<dyn Transform>>;

/// All that decides how the parents or one source are cached, except for their kind.
#[derive(Clone)]
pub(crate) struct WatchTemplate {
    pub(crate) scope: Scope<()>,
    /// The source's name, or `None` for the parents.
    pub(crate) source: Option<String>,
    pub(crate) captures: Vec<Capture>,
    pub(crate) transforms: Vec<ConfiguredPlugin>,
    /// A step of the host's own, in place of any plugin.
    pub(crate) host_transform: Option<Arc<dyn Transform>>,
    pub(crate) aggregator: Option<ConfiguredPlugin>,
    /// The interface through which the aggregator is called.
    pub(crate) export: Export,
}

impl WatchTemplate {
    /// A template that caches the scope's `fields`, and that no plugin is asked about.
    pub(crate) fn new(scope: Scope<()>, captures: Vec<Capture>) -> Self {
        Self {
            scope,
            source: None,
            captures,
            transforms: Vec::new(),
            host_transform: None,
            aggregator: None,
            export: Export::Aggregate,
        }
    }

    /// Where in the chain of plugins `health` first judges an object, if it does.
    pub(crate) fn judged_at(&self) -> Option<usize> {
        self.source.as_ref()?;
        self.transforms.iter().chain(&self.aggregator).position(|plugin| plugin.is_health)
    }

    /// Calls each plugin's `check` for the kind. It blocks.
    pub(crate) fn for_kind(
        &self,
        kind: &Kind,
        rule: Option<&HealthRule>,
        checks: &mut Checks,
    ) -> Result<WatchSpec, PlanError> {
        let (fields, transforms) = self.plan(kind, rule, checks)?;
        Ok(self.watch_spec(self.projection(kind, fields, transforms)?))
    }

    /// [`for_kind`](Self::for_kind) for one of the many kinds of a dynamic source. It spares the
    /// server whatever discovery shows to be needless.
    pub(crate) fn for_resource(
        &self,
        resource: &Resource,
        rule: Option<&HealthRule>,
        checks: &mut Checks,
    ) -> Result<WatchSpec, PlanError> {
        let kind = &resource.kind;
        let (mut fields, transforms) = self.plan(kind, rule, checks)?;
        if resource.status_subresource {
            fields.retain(|field| *field != Pointer::to([STATUSLESS]));
        }
        // `health` asks for this field in case an object has been judged already.
        if kind.is_built_in() {
            fields.retain(|field| *field != Pointer::to(["health"]));
        }
        Ok(self.watch_spec(self.projection(kind, fields, transforms)?.by_metadata_if_possible()))
    }

    /// [`for_kind`](Self::for_kind) for a kind of a Controller's children. They are cached as records.
    pub(crate) fn for_children(
        &self,
        (parent, kind): (&Kind, &Kind),
        health: &ConfiguredPlugin,
        rule: Option<&HealthRule>,
        checks: &mut Checks,
    ) -> Result<WatchSpec, PlanError> {
        let (mut shown, _) = self.plan(kind, None, checks)?;
        shown.extend(self.scope.fields.as_ref().map(|_| Pointer::to([HEALTH])));
        let subject = self.subject(kind);
        let (judge, judged): (Arc<dyn Transform>, _) = match rule {
            Some(rule) => rule.transform(&subject, false),
            None => (Arc::new(health.clone()), checks.run(health, Export::Transform, &subject)?),
        };
        let mut fields = vec![Pointer::default()];
        fields.extend(judged.iter().find(|field| **field == Pointer::to([STATUSLESS])).cloned());
        let transform = RecordTransform::new(parent, shown, (judge, judged), rule.is_some());
        let projection = transform.and_then(|transform| {
            let captures = self.captures.clone();
            Projection::with_managed_fields(kind.clone(), fields, captures, Arc::new(transform))
        });
        Ok(self.watch_spec(self.valid(projection)?))
    }

    /// A spec that runs no plugin, and shows only these fields.
    pub(crate) fn showing(
        &self,
        kind: &Kind,
        fields: Vec<Pointer>,
    ) -> Result<WatchSpec, PlanError> {
        Ok(self.watch_spec(self.projection(kind, fields, Vec::new())?))
    }

    pub(crate) fn subject(&self, kind: &Kind) -> Subject {
        let Kind { api_version, kind } = kind.clone();
        Subject { source: self.source.clone(), api_version, kind }
    }

    fn plan(
        &self,
        kind: &Kind,
        rule: Option<&HealthRule>,
        checks: &mut Checks,
    ) -> Result<(Vec<Pointer>, Transforms), PlanError> {
        let subject = self.subject(kind);
        let mut needs = Vec::new();
        let mut transforms: Vec<_> = self.host_transform.iter().cloned().collect();
        for transform in &self.transforms {
            needs.push(checks.run(transform, Export::Transform, &subject)?);
            transforms.push(Arc::new(transform.clone()));
        }
        if let Some(aggregator) = &self.aggregator {
            needs.push(checks.run(aggregator, self.export, &subject)?);
        }
        let mut fields = self.scope.fields.clone();
        if let Some((rule, at)) = rule.zip(self.judged_at()) {
            let transform;
            (transform, needs[at]) = rule.transform(&subject, at > 0);
            // The rule takes the place of `health` as a transform, or comes before the aggregator.
            transforms.splice(at..transforms.len().min(at + 1), [transform]);
            if let (Some(fields), 0) = (&mut fields, at) {
                fields.extend(needs[0].clone());
            }
        }
        // The host adds this field itself, so any of a source's plugins may ask for it, whatever
        // `fields` says.
        let statusless = Pointer::to([STATUSLESS]);
        let is_asked = self.source.is_some() && needs.iter().any(|list| list.contains(&statusless));
        let mut fields = fields.or(needs.into_iter().next()).unwrap_or_default();
        fields.retain(|field| *field != statusless);
        fields.extend(is_asked.then_some(statusless));
        Ok((fields, transforms))
    }

    fn projection(
        &self,
        kind: &Kind,
        fields: Vec<Pointer>,
        transforms: Transforms,
    ) -> Result<Projection, PlanError> {
        self.valid(Projection::new(kind.clone(), fields, self.captures.clone(), transforms))
    }

    fn valid(
        &self,
        projection: Result<Projection, TooManyBranches>,
    ) -> Result<Projection, PlanError> {
        projection
            .at(format!("{}.fields", self.scope.path))
            .map_err(|invalid| PlanError { reason: Reason::InvalidSpec, invalid })
    }

    fn watch_spec(&self, projection: Projection) -> WatchSpec {
        WatchSpec {
            projection: Arc::new(projection),
            namespaces: self.scope.namespaces.clone(),
            selector: self.scope.selector.clone(),
        }
    }
}
