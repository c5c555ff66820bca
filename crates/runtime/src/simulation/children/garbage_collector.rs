//! Kubernetes' garbage collector, which takes one step at a time and lags between them.

use super::writes::{FOREGROUND, ORPHAN, set_finalizer};
use crate::simulation::object::{Kind, Object, owners};
use crate::simulation::recorder::Case;
use crate::simulation::state::{Simulation, State};

/// Runs until the schedule ends.
pub(in crate::simulation) async fn run(sim: Simulation) {
    let changed = sim.lock().model.changed.clone();
    loop {
        sim.lag().await;
        if !sim.lock().collect_garbage() {
            changed.notified().await;
        }
    }
}

impl State {
    /// Tells whether there was anything to do.
    fn collect_garbage(&mut self) -> bool {
        let Self { model, recorder, .. } = self;
        let [parents, children] = [Kind::Parent, Kind::Child].map(|kind| model.all(kind));
        let owns = |parent: &Object, child: &Object| {
            owners(&child.json).any(|owner| owner["uid"] == parent.uid())
        };
        for child in children.iter().filter(|child| owners(&child.json).next().is_some()) {
            let alive: Vec<_> = parents.iter().filter(|parent| owns(parent, child)).collect();
            let is_garbage = alive.iter().all(|owner| owner.has_finalizer(FOREGROUND));
            let leaving = alive.iter().find(|owner| collector_finalizer(owner).is_some());
            if is_garbage && !child.is_terminating() {
                model.request_deletion(child.id, None);
                let case =
                    leaving.map_or(Case::CollectedInBackground, |_| Case::CollectedInForeground);
                recorder.record(case, child);
                return true;
            }
            if let Some(leaving) = leaving.filter(|_| !is_garbage) {
                let others = owners(&child.json).filter(|owner| owner["uid"] != leaving.uid());
                let others = others.cloned().collect();
                model.update(child.id, |json| json["metadata"]["ownerReferences"] = others);
                recorder.record(Case::ChildOrphaned, child);
                return true;
            }
        }
        for parent in &parents {
            if let Some(name) = collector_finalizer(parent)
                && !children.iter().any(|child| owns(parent, child))
            {
                model.update(parent.id, |json| set_finalizer(json, name, false));
                recorder.record(Case::CollectorFinished, parent);
                return true;
            }
        }
        false
    }
}

/// The finalizer that a parent has while the collector works on its children.
pub(super) fn collector_finalizer(parent: &Object) -> Option<&'static str> {
    [FOREGROUND, ORPHAN].into_iter().find(|name| parent.has_finalizer(name))
}
