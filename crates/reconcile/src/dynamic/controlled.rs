//! Leaves out the matches that another match controls, such as a Deployment's Pods. Their controller
//! stands for them, and knows which of them are meant to work.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use tributary_json::{Capture, Pointer};

use super::children::{Child, Children};

/// A chain of controllers that is longer than this is taken for a circle.
const MAX_OWNER_DEPTH: usize = 16;

/// What [`Children::drop_controlled`] needs of each object.
pub(crate) fn controller_capture() -> Capture {
    Capture::Value(Pointer::to(["metadata", "ownerReferences"]))
}

impl Children {
    /// Moves the objects that another one controls to `controlled`. Their view must have the
    /// [`controller_capture`] in this slot.
    pub(crate) fn drop_controlled(&mut self, slot: usize) {
        let uids: HashSet<_> = self.objects.iter().map(|child| child.entry.uid()).collect();
        let controller = |Child { entry, .. }: &Child| {
            entry.owners().find(|uid| uids.contains(uid))?;
            let owners: Vec<Value> = serde_json::from_str(entry.captured(slot).next()?).ok()?;
            let uid = owners.iter().find(|owner| owner["controller"] == true)?["uid"].as_str()?;
            uids.contains(uid).then(|| (entry.uid().to_owned(), uid.to_owned()))
        };
        let controllers: HashMap<_, _> = self.objects.iter().filter_map(controller).collect();
        // Objects that control each other in a circle all stay, or nothing would stand for them.
        let is_controlled = |child: &mut Child| {
            let above = |uid: &&String| controllers.get(*uid);
            let mut chain = std::iter::successors(controllers.get(child.entry.uid()), above);
            chain.next().is_some() && chain.nth(MAX_OWNER_DEPTH).is_none()
        };
        self.controlled.extend(self.objects.extract_if(.., is_controlled));
    }
}
