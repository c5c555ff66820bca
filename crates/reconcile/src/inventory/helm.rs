//! Finds the latest revision of a Helm release, and what that lists.

use std::collections::BTreeSet;
use std::sync::Arc;

use tributary_cache::{Entry, IndexBy, Query, Subscription};
use tributary_client::{GroupKind, Key, Kind, Resource};
use tributary_json::Pointer;
use tributary_sandbox::Freshness;

use super::helm_secret::{Revision, Unpack};
use super::{Inventory, Reference};
use crate::dynamic::{
    DynamicEvent, DynamicReader, DynamicView, KindFilter, PlaceholderState, Reach, Viewer,
};
use crate::failure::Failure;
use crate::reconcile::{Requeue, Trigger};
use crate::rules::Scope;
use crate::watch_template::WatchTemplate;

/// Helm stores a new revision before it marks the last as superseded, so the latest is among these.
/// Only `install --replace` does it the other way round, and only to a revision that is uninstalled.
const SELECTOR: &str = "owner=helm,status!=superseded";
/// The labels that hold a Secret's release and revision.
const NAME: &str = "name";
const VERSION: &str = "version";

/// Reads releases for some parents.
pub(crate) struct Releases(Arc<DynamicReader>);

impl Releases {
    /// A view of the releases in these namespaces, or in all.
    pub(crate) fn view(namespaces: BTreeSet<String>, is_per_namespace: bool) -> Arc<DynamicView> {
        let scope = Scope {
            namespaces,
            selector: SELECTOR.parse().expect("the selector is valid"),
            fields: Some(vec![Pointer::to(["data", "release"])]),
            ..Scope::default()
        };
        let host_transform = Some(Arc::new(Unpack) as _);
        let template = WatchTemplate { host_transform, ..WatchTemplate::new(scope, Vec::new()) };
        DynamicView::new(template, Vec::new(), is_per_namespace)
    }

    pub(crate) fn new(view: Arc<DynamicView>) -> Self {
        Self(Arc::new(DynamicReader::new(view)))
    }

    pub(crate) fn dynamic_view(&self) -> &Arc<DynamicView> {
        &self.0.view
    }

    /// The releases that have been looked up.
    pub(crate) fn looked_up(&self) -> Vec<Key> {
        self.0.looked_up().into_iter().map(|(_, release)| release).collect()
    }

    pub(crate) fn forget(&self, parent: &Key) {
        self.0.forget(parent);
    }

    pub(crate) fn subscribe(&self, requeue: &Requeue) -> Subscription {
        let (reader, requeue) = (self.0.clone(), requeue.clone());
        self.0.view.subscribe(move |event| {
            let parents = match event {
                DynamicEvent::Kinds => reader.parents(),
                DynamicEvent::Object(kind, secret) => {
                    let name = secret.labels().get(NAME).unwrap_or_default();
                    reader.readers(
                        kind,
                        &Key::new(secret.key().namespace().unwrap_or_default(), name),
                    )
                }
            };
            requeue(parents, Trigger::Inputs);
        })
    }

    /// The inventory of the release with this name in the parent's namespace.
    pub(crate) fn inventory(&self, viewer: &Viewer, name: &str) -> Result<Inventory, Failure> {
        let release = Key::new(viewer.parent.namespace().unwrap_or_default(), name);
        let mut inventory = Inventory::new(Vec::new());
        let secrets = Resource::namespaced(Kind::new("v1", "Secret"), "secrets");
        if let Some(why) = viewer.denial(&secrets)? {
            self.forget(viewer.parent);
            let message = format!("Helm keeps it in a Secret, and {why}");
            inventory.add_problem(&release_kind(), &release, PlaceholderState::Unknown, message);
            return Ok(inventory);
        }

        let (kind, by_name) = (GroupKind::new("", "Secret"), IndexBy::Label(NAME.to_owned()));
        let query = Query::Terms(&by_name, vec![name.to_owned()]);
        let viewer = Viewer { reach: Reach::Namespace, ..*viewer };
        let kinds = Arc::new(KindFilter::only(&kind));
        let (found, _) = self.0.search(&viewer, &kinds, &[query], vec![(kind, release.clone())])?;
        inventory.freshness = found.freshness;
        let revision = |secret: &&Entry| secret.labels().get(VERSION)?.parse::<u64>().ok();
        let latest = found.objects.iter().map(|secret| &secret.entry).max_by_key(revision);
        let problem = match (found.skipped.first(), latest) {
            (Some(skipped), _) => Some((PlaceholderState::Unknown, skipped.message.clone())),
            (None, Some(secret)) => add_revision(&mut inventory, secret),
            (None, None) if found.freshness == Freshness::Unknown => None,
            (None, None) => Some((PlaceholderState::Missing, "it is not installed".to_owned())),
        };
        if let Some((state, message)) = problem {
            inventory.add_problem(&release_kind(), &release, state, message);
        }
        Ok(inventory)
    }
}

/// No server has this kind. It names a release in messages.
fn release_kind() -> Kind {
    Kind::new("helm.sh/v3", "Release")
}

/// Adds the objects of a revision, and returns what is the matter with it.
fn add_revision(inventory: &mut Inventory, secret: &Entry) -> Option<(PlaceholderState, String)> {
    let damaged = |cause: &str| {
        Some((
            PlaceholderState::Unknown,
            format!("Secret {} is damaged: {cause}", secret.key().name()),
        ))
    };
    let revision = secret.json().and_then(|json| serde_json::from_str(&json.to_string()).ok());
    let (status, description, objects) = match revision {
        Some(Revision::Read { status, description, objects }) => (status, description, objects),
        Some(Revision::Damaged(cause)) => return damaged(&cause),
        None => return damaged("it cannot be unpacked"),
    };
    if status == "uninstalled" {
        return Some((PlaceholderState::Missing, "it has been uninstalled".to_owned()));
    }
    let mut malformed = None;
    for [api_version, kind, namespace, name] in &objects {
        match Reference::parse(api_version, kind, namespace, name) {
            Ok(reference) => inventory.references.push(reference.or_in(secret.key().namespace())),
            Err(cause) => {
                malformed = Some(format!("an object of its manifest is malformed: {cause}"))
            }
        }
    }
    let number = secret.labels().get(VERSION).unwrap_or_default();
    let state = match &*status {
        "deployed" => return malformed.map(|message| (PlaceholderState::Unknown, message)),
        "failed" => {
            return Some((
                PlaceholderState::Degraded,
                format!("revision {number} failed: {description}"),
            ));
        }
        "pending-install" | "pending-upgrade" | "pending-rollback" | "uninstalling" => {
            PlaceholderState::Progressing
        }
        _ => PlaceholderState::Unknown,
    };
    Some((state, format!("revision {number} is {status}")))
}
