//! Computes the report from the views that a Rollup would read.

use std::sync::Arc;

use anyhow::anyhow;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use tributary_cache::Phase;
use tributary_client::{ApiServer, Discovery, Key, Kind, Selector};
use tributary_reconcile::{
    Child, Children, DynamicView, Failure, HealthRules, Placeholder, PlaceholderState, Reason,
    Resolver, RollupEvaluator, RollupViews, Selection, Unreadable,
};
use tributary_runtime::list_dynamic;

use super::own::{Owned, OwnedViews};
use super::report::{Node, Report, Verdict};
use super::subject::Subject;

/// A search that could not cover one of these may have missed the application itself.
const WORKLOADS: [&str; 4] = ["DaemonSet.apps", "Deployment.apps", "Job.batch", "StatefulSet.apps"];

pub(super) struct Inspector<'a> {
    subject: &'a Subject,
    /// Stands for the Rollup.
    key: Key,
    views: RollupViews,
    evaluator: RollupEvaluator,
    owned: OwnedViews,
}

/// Why there is no report.
#[derive(Debug, thiserror::Error)]
pub(super) enum InspectError {
    /// It may pass, as when a kind is still being listed.
    #[error(transparent)]
    Failed(#[from] Failure),
    #[error("{0}")]
    NoAccess(String),
}

impl<'a> Inspector<'a> {
    pub(super) fn new(
        subject: &'a Subject,
        discovery: Arc<Discovery>,
        resolve: Resolver,
    ) -> anyhow::Result<Self> {
        let selector = match &subject.rules.selection {
            Selection::Labels(selector) => selector.clone(),
            _ => Selector::default(),
        };
        let views = |selector| {
            RollupViews::per_namespace(&*resolve, selector).map_err(|error| anyhow!(error))
        };
        let owned = OwnedViews::new(views(Selector::default())?, resolve.clone());
        let views = views(selector)?;
        let evaluator =
            RollupEvaluator::new(&views, &subject.namespace, subject.audience.clone(), resolve);
        let inspector =
            Self { subject, key: Key::new(&subject.namespace, "status"), views, evaluator, owned };
        for view in inspector.views() {
            view.set_discovery(Ok(discovery.clone()));
        }
        Ok(inspector)
    }

    pub(super) fn subject(&self) -> &'a Subject {
        self.subject
    }

    /// The views that must be filled. Each asks only for what the last report needed.
    pub(super) fn views(&self) -> Vec<Arc<DynamicView>> {
        self.views.all().into_iter().chain(self.owned.views().all()).cloned().collect()
    }

    /// Lists all that the report needs, once.
    pub(super) async fn list(
        &mut self,
        server: &dyn ApiServer,
        health_rules: &HealthRules,
    ) -> Result<Report, InspectError> {
        loop {
            let (report, mut has_listed) = (self.report(), false);
            for view in self.views() {
                has_listed |= list_dynamic(&view, server, health_rules, None).await;
            }
            if !has_listed {
                return report;
            }
        }
    }

    /// Computes the report from what the views hold now.
    pub(super) fn report(&mut self) -> Result<Report, InspectError> {
        let mut children = self.evaluator.children(&self.key, &self.subject.rules)?;
        self.check_access(&children)?;
        self.add_unsearched(&mut children);
        let status = self.evaluate(&children)?;

        let mut judged = Vec::new();
        for child in &children.objects {
            judged.push((child, self.judge(child)?));
        }
        let unhealthy = judged.iter().filter(|(_, node)| node.health != Verdict::Healthy);
        let owned = self.owned.find(unhealthy.map(|(child, _)| *child), &self.subject.namespace);
        let mut nodes = Vec::new();
        for (child, mut node) in judged {
            if node.health != Verdict::Healthy {
                node.owned = owned.unhealthy_below(child, &|child| self.judge(child))?;
            }
            nodes.push(node);
        }
        for placeholder in &children.placeholders {
            nodes.push(self.judge_placeholder(placeholder)?);
        }
        nodes.sort_by_cached_key(|node| (node.health, node.kind.kind.clone(), node.key.clone()));

        let Owned { unreadable, is_partial, .. } = owned;
        let summary = match &status["total"] {
            total if *total == 0 => "no objects found".to_owned(),
            total => format!("{} of {total} healthy", status["healthy"]),
        };
        Ok(Report {
            health: verdict(&status),
            summary,
            status,
            children: nodes,
            skipped: children.skipped,
            unfollowed: unreadable,
            is_partial,
        })
    }

    /// Why a kind that is still waited for cannot be listed or watched.
    pub(super) fn watch_error(&self) -> Option<Arc<str>> {
        let kinds = self.views.all().into_iter().flat_map(|view| view.kinds().into_values());
        kinds.filter(|kind| kind.unreadable.is_none()).find_map(|kind| {
            match kind.view.as_ref()?.phase() {
                Phase::Failing(cause) => Some(cause),
                _ => None,
            }
        })
    }

    /// Fails if every list that was tried has failed, since a verdict would then rest on nothing.
    fn check_access(&self, children: &Children) -> Result<(), InspectError> {
        let kinds: Vec<_> =
            self.views.all().into_iter().flat_map(|view| view.kinds().into_values()).collect();
        let is_missing = |one: &Placeholder| {
            one.state == PlaceholderState::Missing && !one.key.name().is_empty()
        };
        if kinds.iter().any(|kind| kind.unreadable.is_none())
            || children.placeholders.iter().any(is_missing)
        {
            return Ok(());
        }
        let causes = kinds.iter().filter_map(|kind| match kind.unreadable.as_ref()? {
            Unreadable::Forbidden(cause) | Unreadable::Failing(cause) => Some((kind, cause)),
            Unreadable::NotWatchable => None,
        });
        let Some((_, cause)) = causes.min_by_key(|(kind, _)| kind.resource.plural != "pods") else {
            return Ok(());
        };
        Err(InspectError::NoAccess(match &self.subject.rules.selection {
            Selection::HelmRelease(name) => format!(
                "Helm keeps a release in a Secret: {cause}; without that right, \
                 use -l app.kubernetes.io/instance={name}, or -f with the release's manifest"
            ),
            _ if kinds.len() == 1 => cause.to_string(),
            _ => format!("none of the {} kinds can be read; for one, {cause}", kinds.len()),
        }))
    }

    /// Makes the verdict Unknown if a search had to skip a workload, or a kind that was asked for.
    fn add_unsearched(&self, children: &mut Children) {
        for skipped in &children.skipped {
            let matters = self.subject.names_its_kinds || WORKLOADS.contains(&&*skipped.name);
            if matters && skipped.reason == "Forbidden" {
                let kind = skipped.name.split('.').next().unwrap_or_default();
                children.placeholders.push(Placeholder {
                    kind: Kind::new("", kind),
                    key: Key::new("", ""),
                    state: PlaceholderState::Unknown,
                    message: "you may not list this kind; name those that count with --kinds"
                        .into(),
                });
            }
        }
    }

    fn judge(&self, child: &Child) -> Result<Node, Failure> {
        let alone = Children { objects: vec![child.clone()], ..Children::default() };
        let assumption = "assumed, since no rule reads its status";
        self.node(&alone, &child.resource.kind, child.entry.key(), assumption)
    }

    fn judge_placeholder(&self, placeholder: &Placeholder) -> Result<Node, Failure> {
        let alone = Children { placeholders: vec![placeholder.clone()], ..Children::default() };
        let assumption = "assumed to exist, since it cannot be read";
        self.node(&alone, &placeholder.kind, &placeholder.key, assumption)
    }

    /// A status names only the worst children, so each child's own verdict takes a call of its own.
    fn node(
        &self,
        alone: &Children,
        kind: &Kind,
        key: &Key,
        assumption: &str,
    ) -> Result<Node, Failure> {
        let status = self.evaluate(alone)?;
        let assumption = status.get("assumed").map(|_| assumption);
        let message = status["unhealthy"][0]["message"].as_str().or(assumption);
        Ok(Node {
            kind: kind.clone(),
            key: key.clone(),
            health: verdict(&status),
            message: message.unwrap_or_default().to_owned(),
            details: Vec::new(),
            owned: Vec::new(),
        })
    }

    fn evaluate(&self, children: &Children) -> Result<Value, Failure> {
        let (rollup, rules) = ((&self.key, "{}".to_owned()), &self.subject.rules);
        let evaluation = self.evaluator.evaluate(rollup, rules, children, Timestamp::now())?;
        evaluation
            .status
            .ok_or_else(|| Failure::new(Reason::InvalidResult, "health gave no status"))
    }
}

fn verdict(status: &Value) -> Verdict {
    Verdict::deserialize(&status["health"]).unwrap_or(Verdict::Unknown)
}
