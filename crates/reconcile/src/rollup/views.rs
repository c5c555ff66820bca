//! The caches that all Rollups share.

use std::sync::{Arc, LazyLock};

use tributary_api::InventoryFormat;
use tributary_cache::Entry;
use tributary_client::{Kind, Selector};
use tributary_json::{Capture, Pointer};

use super::rules;
use crate::captures::Captures;
use crate::dynamic::{DynamicView, controller_capture};
use crate::inventory::{Inventory, InventorySlots, Releases};
use crate::plugin::{ConfiguredPlugin, Resolve, ResolveError};
use crate::rules::Scope;
use crate::watch_template::WatchTemplate;

/// The name of a Rollup's only source.
pub(super) const SOURCE: &str = "children";
/// The slot of [`controller_capture`] in the view of the children.
pub(super) const CONTROLLER_SLOT: usize = 0;

/// The formats that an object is searched for, in this order, and the captures that they need.
static FORMATS: LazyLock<([InventorySlots; 3], Vec<Capture>)> = LazyLock::new(|| {
    let mut captures = Captures::default();
    let formats = [InventoryFormat::Flux, InventoryFormat::ArgoCD, InventoryFormat::Crossplane];
    (formats.map(|format| InventorySlots::new(format, None, &mut captures)), captures.0)
});

/// The views that Rollups read. Each watches nothing until a Rollup needs it.
pub struct RollupViews {
    /// What `health` reads of the children. It also tells other plugins which children there are.
    pub(super) children: Arc<DynamicView>,
    /// Whole objects for the other plugins. There are views for each namespace and none for each
    /// config, so that what a tenant can have cached is bounded by its own objects.
    pub(super) whole: Arc<DynamicView>,
    /// The inventories of the objects that `inventoryOf` names.
    pub(super) owners: Arc<DynamicView>,
    pub(super) releases: Arc<DynamicView>,
}

impl RollupViews {
    /// Views with one watch for each kind, whatever the number of namespaces.
    /// `resolve` is asked for `health`, and may block.
    pub fn cluster_wide(resolve: Resolve) -> Result<Self, ResolveError> {
        Self::new(resolve, Selector::default(), false)
    }

    /// Views for a user who may not read the whole cluster. They read only the namespaces that are
    /// needed, and there only the children that fit `selector`.
    pub fn per_namespace(resolve: Resolve, selector: Selector) -> Result<Self, ResolveError> {
        Self::new(resolve, selector, true)
    }

    /// Every view. Each must be filled.
    pub fn all(&self) -> [&Arc<DynamicView>; 4] {
        [&self.children, &self.whole, &self.owners, &self.releases]
    }

    fn new(
        resolve: Resolve,
        selector: Selector,
        is_per_namespace: bool,
    ) -> Result<Self, ResolveError> {
        let default = rules::plugin(None)?;
        let children = WatchTemplate {
            source: Some(SOURCE.to_owned()),
            aggregator: Some(ConfiguredPlugin::new(&default, resolve(&default)?)),
            ..WatchTemplate::new(Scope { selector, ..Scope::default() }, vec![controller_capture()])
        };
        let whole = Scope { fields: Some(vec![Pointer::default()]), ..Scope::default() };
        let owners = WatchTemplate::new(Scope::default(), FORMATS.1.clone());
        Ok(Self {
            children: DynamicView::new(children, vec![SOURCE.to_owned()], is_per_namespace),
            whole: DynamicView::new(WatchTemplate::new(whole, Vec::new()), Vec::new(), true),
            owners: DynamicView::new(owners, Vec::new(), is_per_namespace),
            releases: Releases::view(Default::default(), is_per_namespace),
        })
    }
}

/// Reads the inventory of an entry of the owners' view, if it has one in any known format.
pub(super) fn inventory_of(kind: &Kind, owner: &Entry) -> Option<Inventory> {
    let slots = FORMATS.0.iter().find(|slots| match slots.format {
        // Other kinds have a `status.resources` that means something else.
        InventoryFormat::ArgoCD => kind.group() == "argoproj.io" && kind.kind == "Application",
        _ => !slots.texts(owner).is_empty(),
    });
    slots.map(|slots| slots.read_local(kind, owner))
}
