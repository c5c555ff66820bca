//! Where an object keeps its inventory, and whether that is about its own cluster.

use serde_json::Value;
use tributary_api::InventoryFormat;
use tributary_cache::Entry;
use tributary_client::Kind;
use tributary_json::{Capture, Pointer};

use super::Inventory;
use crate::captures::Captures;
use crate::dynamic::PlaceholderState;

/// The address and the name by which Argo CD knows the cluster that it runs in.
const ARGO_CD_SERVER: &str = "https://kubernetes.default.svc";
const ARGO_CD_CLUSTER: &str = "in-cluster";

/// The capture slots in which owners' entries hold an inventory.
pub(crate) struct InventorySlots {
    pub(crate) format: InventoryFormat,
    /// The first of these that an owner has counts.
    lists: Vec<usize>,
    /// Where an owner says which cluster it applies its objects to.
    destination: Option<usize>,
}

impl InventorySlots {
    /// Without `at`, it reads an object of the format's own project. For Helm, the list's place is
    /// taken by the release's name.
    pub(crate) fn new(
        format: InventoryFormat,
        at: Option<&Pointer>,
        owners: &mut Captures,
    ) -> Self {
        let mut capture = |at: Pointer| owners.add(Capture::Value(at));
        if let Some(at) = at {
            return Self { format, lists: vec![capture(at.clone())], destination: None };
        }
        let (lists, destination): (&[&[&str]], _) = match format {
            InventoryFormat::Flux => (&[&["status", "inventory", "entries"]], Some("kubeConfig")),
            InventoryFormat::ArgoCD => (&[&["status", "resources"]], Some("destination")),
            // Those of a composite resource in v2 and in v1, and that of a claim. In v2 the last two
            // names are free for a composite resource's own fields.
            InventoryFormat::Crossplane => (
                &[
                    &["spec", "crossplane", "resourceRefs"],
                    &["spec", "resourceRefs"],
                    &["spec", "resourceRef"],
                ],
                None,
            ),
            InventoryFormat::References => (&[], None),
            InventoryFormat::Helm => (&[&["metadata", "name"]], None),
        };
        let lists = lists.iter().map(|keys| capture(Pointer::to(keys.iter().copied()))).collect();
        let destination = destination.map(|field| capture(Pointer::to(["spec", field])));
        Self { format, lists, destination }
    }

    /// The JSON texts that an owner has in the place of its list.
    pub(crate) fn texts<'a>(&self, owner: &'a Entry) -> Vec<&'a str> {
        let mut lists = self.lists.iter().map(|slot| owner.captured(*slot).collect::<Vec<_>>());
        lists.find(|texts| !texts.is_empty()).unwrap_or_default()
    }

    /// Reads an owner's inventory, for a lookup in the owner's own cluster.
    pub(crate) fn read_local(&self, kind: &Kind, owner: &Entry) -> Inventory {
        if !self.is_remote(owner) {
            return self.read(kind, owner);
        }
        // Objects of the same names may exist here too, and say nothing of those.
        let (mut none, message) =
            (Inventory::new(Vec::new()), "it applies its objects to another cluster");
        none.add_problem(kind, owner.key(), PlaceholderState::Unknown, message);
        none
    }

    /// Reads an owner's inventory, whichever cluster that is about.
    pub(crate) fn read(&self, kind: &Kind, owner: &Entry) -> Inventory {
        Inventory::parse(self.format, self.texts(owner).into_iter(), kind, owner.key())
    }

    fn is_remote(&self, owner: &Entry) -> bool {
        let text = self.destination.and_then(|slot| owner.captured(slot).next());
        let destination: Value = text.and_then(|text| text.parse().ok()).unwrap_or_default();
        if self.format != InventoryFormat::ArgoCD {
            return !destination.is_null();
        }
        let field = |name| destination[name].as_str().filter(|text| !text.is_empty());
        let is_own = |server: &str| {
            let rest = server.trim_end_matches('/').strip_prefix(ARGO_CD_SERVER);
            rest.is_some_and(|rest| matches!(rest.trim_end_matches(":443"), "" | ".cluster.local"))
        };
        field("server").is_some_and(|server| !is_own(server))
            || field("name").is_some_and(|name| name != ARGO_CD_CLUSTER)
    }
}
