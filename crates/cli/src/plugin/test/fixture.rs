//! Holds the objects of a case as clusters would, and reconciles its parent.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::bail;
use jiff::Timestamp;
use serde_json::Value;
use tributary_client::{Key, Kind};
use tributary_manifests::Document;
use tributary_reconcile::{Failure, HealthRules, Plan, Question, Reconcile, Rules};
use tributary_runtime::DryRun;
use tributary_sandbox::Answer;

use super::case::{AggregateInput, MemberInput};
use crate::documents::{self, apply_writes};
use crate::offline::{Members, OfflineCluster, Snapshot, check_member_name};
use crate::prometheus::{KnownAnswers, parse_answers};

pub(super) struct Fixture {
    cluster: OfflineCluster,
    members: Members,
    answers: BTreeMap<Question, Answer>,
    parent: Document,
    kind: Kind,
    key: Key,
    now: Timestamp,
}

/// A dry run, and the parent as its writes would leave it.
pub(super) struct Reconciled {
    pub(super) parent: Value,
    pub(super) run: DryRun,
}

impl Fixture {
    /// The input's parent must be of the kind that the rules name.
    pub(super) fn new(
        input: &AggregateInput,
        crds: &[Document],
        rules: &Rules,
    ) -> anyhow::Result<Self> {
        let (parent, kind) = (input.parent.clone(), rules.parent_kind().clone());
        let objects = crds.iter().chain(&input.objects).chain([&parent]).cloned().collect();
        let cluster = OfflineCluster::from_files(objects, &[rules], None)?;
        cluster.note_guessed_scope(rules, "give the parent one or add its CRD to the folder");
        let namespace = documents::namespace(&parent).unwrap_or("default");
        let key =
            documents::key(&cluster.resource(&kind)?, namespace, parent.name().unwrap_or_default());

        let mut members = Members::default();
        for MemberInput { name, entry, objects, is_stale } in &input.clusters {
            check_member_name(name).map_err(|cause| entry.error_at("", cause))?;
            let member = members.entry(name);
            member.labels =
                documents::labels(&entry.value).map_err(|cause| entry.error_at("labels", cause))?;
            member.objects = objects.clone().map(|objects| cluster.member(objects)).transpose()?;
            member.is_stale = *is_stale;
        }
        let answers = parse_answers(&input.answers, &[rules], input.now)?;
        Ok(Self { cluster, members, answers, parent, kind, key, now: input.now })
    }

    /// Reconciles the parent and changes nothing. It also returns the queries that had no answer.
    pub(super) fn reconcile(
        &self,
        plan: &Arc<Plan>,
        health_rules: &HealthRules,
    ) -> anyhow::Result<(Result<Reconciled, Failure>, Vec<Question>)> {
        let answers = KnownAnswers::new(self.answers.clone());
        let (cluster, members, is_parent) =
            (&self.cluster, &self.members, |key: &Key| *key == self.key);
        let snapshot =
            Snapshot::new((plan, health_rules), cluster, members, answers.clone(), is_parent)?;
        self.check_parent(&snapshot)?;
        let reconciled = match snapshot.dry_run(&self.key, &[], self.now) {
            Ok(run) => {
                let mut parent = self.parent.value.clone();
                apply_writes(&mut parent, &run)?;
                Ok(Reconciled { parent, run })
            }
            Err(failure) => Err(failure),
        };
        Ok((reconciled, answers.take_pending()))
    }

    /// Stores the parent's new status, so that the next reconcile sees it.
    pub(super) fn apply(&mut self, reconciled: &Reconciled) -> anyhow::Result<()> {
        self.parent = self.parent.with_value(&reconciled.parent);
        self.cluster.parent_mut(&self.kind, &self.key)?.apply_writes(&reconciled.run)
    }

    fn check_parent(&self, snapshot: &Snapshot) -> anyhow::Result<()> {
        let parents = snapshot.reconciler.parents().all();
        let cause = match parents.iter().find(|entry| *entry.key() == self.key) {
            Some(entry) if !entry.is_omitted() => return Ok(()),
            Some(_) => "a transform leaves this parent out, so it is never computed".to_owned(),
            None => {
                let resource = snapshot.reconciler.rules().resource_kind();
                format!("the {resource}'s namespaces and selector do not admit this parent")
            }
        };
        bail!(self.parent.error_at("", cause))
    }
}
