//! What users and other controllers do to a Controller's parents, children and sources.

use serde_json::{Value, json};
use tributary_reconcile::Reason;

use super::managed_fields;
use super::outcome::MODES;
use super::policy::{FINALIZER, SOURCE};
use super::request::{Intent, Request};
use super::writes::{FOREGROUND, ORPHAN, normalize, set_finalizer};
use crate::Report;
use crate::simulation::object::{API_VERSION, Id, Kind, Object, remove};
use crate::simulation::random::{one_in, pick};
use crate::simulation::recorder::Case;
use crate::simulation::state::State;

const NAMES: [&str; 3] = ["x", "y", "z"];
const THEIR_FINALIZER: &str = "other.example/hold";

impl State {
    /// Makes a random change to an object.
    pub(in crate::simulation) fn change_around_controller(&mut self, id: Id) {
        let case = match (id.kind, self.model.get(id)) {
            (Kind::Parent, None) => self.create_parent(id),
            (Kind::Parent, Some(old)) => self.change_parent(&old),
            // A name that is taken holds back every deletion, so most names stay free.
            (Kind::Child, None) if !one_in(4) => return,
            (Kind::Child, None) => self.create_foreign_object(id),
            (Kind::Child, Some(old)) => self.change_child(&old),
            (SOURCE, None) => {
                self.model.create(id, pick(&["x", "x", "y"]), 0);
                Case::SourceChanged
            }
            (SOURCE, Some(_)) => {
                self.model.delete(id);
                Case::SourceChanged
            }
        };
        self.record_change(case, id);
    }

    /// Reads the warnings as a user would, and may allow the deletions that one of them holds back.
    pub(in crate::simulation) fn read_warnings(&mut self, report: Option<Report>) {
        for (key, warning) in report.into_iter().flat_map(|report| report.warnings) {
            let id = Id::of(Kind::Parent, &key);
            match warning.cause.reason {
                Reason::Contested => self.recorder.record(Case::Contested, id),
                Reason::DeletionsHeld if self.model.get(id).is_some() && one_in(2) => {
                    let advice = warning.cause.message.rsplit(' ').next().unwrap();
                    let (name, value) = advice.split_once('=').unwrap();
                    self.model
                        .update(id, |json| json["metadata"]["annotations"][name] = value.into());
                    self.record_change(Case::DeletionsAllowed, id);
                }
                _ => {}
            }
        }
    }

    /// Sometimes replaces a child just before a delete reaches it, which is rare by chance.
    pub(super) fn interfere_with(&mut self, request: &Request) {
        if request.intent() == Intent::Delete
            && !self.is_resting()
            && let Some(old) = self.model.get(request.id).filter(|_| one_in(6))
        {
            let case = self.replace_child(&old);
            self.record_change(case, old.id);
        }
    }

    /// Acts as the other controller, if there is one and it wants this child.
    pub(super) fn contest(&mut self, id: Id) {
        if self.scenario.policy.unwrap().is_contested
            && id.name == NAMES[0]
            && !self.is_resting()
            && let Some(old) = self.model.get(id)
        {
            let mut json = old.json.clone();
            remove(&mut json, pick(&["/spec/cpu", "/metadata/annotations"]));
            self.update_as_another(&old, json);
            self.record_change(Case::Wiped, id);
        }
    }

    fn is_resting(&self) -> bool {
        self.recorder.cases.contains(&Case::FaultsStopped)
    }

    /// The first parent wants most names, and the second few, so that they only sometimes collide.
    fn create_parent(&mut self, id: Id) -> Case {
        let wants = || if id.name == "x" { !one_in(4) } else { one_in(8) };
        let parent = json!({
            "metadata": {"namespace": id.namespace, "name": id.name, "labels": {"managed": "yes"}},
            "spec": {
                "value": fastrand::u8(..3),
                "names": {"x": wants(), "y": wants(), "z": wants()},
            },
        });
        self.model.insert(id, parent);
        Case::Created
    }

    fn change_parent(&mut self, old: &Object) -> Case {
        let (id, name, mut json) = (old.id, pick(&NAMES), old.json.clone());
        let spec = &mut json["spec"];
        let mut case = Case::Edited;
        match fastrand::u8(..32) {
            _ if !self.scenario.selects(old) && one_in(2) => {
                json["metadata"]["labels"]["managed"] = "yes".into();
                case = Case::Reselected;
            }
            0..3 => {
                self.model.request_deletion(id, pick(&[None, Some(FOREGROUND), Some(ORPHAN)]));
                return Case::Deleted;
            }
            3 => {
                self.model.delete(id);
                self.create_parent(id);
                return Case::Recreated;
            }
            4 => {
                json["metadata"]["labels"]["managed"] = "no".into();
                case = Case::Deselected;
            }
            5 => {
                set_finalizer(&mut json, pick(&[FINALIZER, THEIR_FINALIZER]), false);
                case = Case::FinalizersChanged;
            }
            6 if !old.is_terminating() => {
                set_finalizer(&mut json, THEIR_FINALIZER, true);
                case = Case::FinalizersChanged;
            }
            7..12 => spec["mode"] = pick(&MODES).into(),
            12 | 13 => spec["hold"] = name.into(),
            // The server refuses one child, and the others may no longer be wanted.
            14 | 15 => {
                spec["invalid"] = name.into();
                spec["names"] = json!({"x": one_in(2), "y": one_in(2), "z": one_in(2)});
                spec["names"][name] = true.into();
            }
            16 => spec["note"] = fastrand::u8(..3).into(),
            choice => {
                if choice < 22 {
                    spec["value"] = fastrand::u8(..3).into();
                } else {
                    spec["names"] = json!({"x": one_in(2), "y": one_in(2), "z": one_in(2)});
                }
                for field in ["/mode", "/hold", "/invalid"] {
                    remove(spec, field);
                }
            }
        }
        self.model.update(id, |stored| *stored = json);
        case
    }

    /// It may name a parent as an owner, or even as its controller.
    fn create_foreign_object(&mut self, id: Id) -> Case {
        let mut json = json!({
            "metadata": {"namespace": id.namespace, "name": id.name, "labels": {"of": "x"}},
            "spec": {"value": fastrand::u8(..3)},
        });
        let parents = self.model.all(Kind::Parent);
        let parent = parents.iter().find(|parent| parent.id.namespace == id.namespace);
        if let Some(parent) = parent.filter(|_| one_in(3)) {
            json["metadata"]["ownerReferences"] = json!([{
                "apiVersion": API_VERSION,
                "kind": Kind::Parent.name(),
                "name": parent.id.name,
                "uid": parent.uid(),
                "controller": one_in(3),
            }]);
        }
        self.insert_as_another(id, json);
        Case::ForeignObject
    }

    fn insert_as_another(&mut self, id: Id, mut json: Value) {
        managed_fields::update(&Value::Null, &mut json);
        normalize(&mut json);
        self.model.insert(id, json);
    }

    fn change_child(&mut self, old: &Object) -> Case {
        let (id, mut json) = (old.id, old.json.clone());
        let is_mutable = !self.scenario.policy.unwrap().is_immutable;
        let mut case = Case::Overwritten;
        match fastrand::u8(..20) {
            _ if old.is_terminating() && one_in(2) => {
                set_finalizer(&mut json, THEIR_FINALIZER, false);
                case = Case::FinalizersChanged;
            }
            0..4 => {
                self.model.request_deletion(id, None);
                return Case::ChildDeletedByAnother;
            }
            4 | 5 => return self.replace_child(old),
            6 => {
                remove(&mut json, "/metadata/ownerReferences");
                case = Case::ChildReleased;
            }
            7 if !old.is_terminating() => {
                set_finalizer(&mut json, THEIR_FINALIZER, true);
                case = Case::FinalizersChanged;
            }
            8 | 9 => {
                json["spec"]["replicas"] = fastrand::u8(..3).into();
                case = Case::ForeignField;
            }
            10..13 => {
                json["status"]["isFailing"] = one_in(2).into();
                case = Case::HealthChanged;
            }
            13 | 14 => {
                remove(&mut json, pick(&["/spec/cpu", "/spec/extra", "/metadata/annotations"]));
                case = Case::Wiped;
            }
            15..18 if is_mutable => json["spec"]["value"] = fastrand::u8(..3).into(),
            _ => json["spec"]["cpu"] = "2".into(),
        }
        self.update_as_another(old, json);
        case
    }

    /// A foreign object takes its place, or a copy from a backup, which still belongs to the parent.
    fn replace_child(&mut self, old: &Object) -> Case {
        self.model.delete(old.id);
        if one_in(2) {
            self.create_foreign_object(old.id);
        } else {
            let mut json = old.json.clone();
            remove(&mut json, "/metadata/deletionTimestamp");
            self.insert_as_another(old.id, json);
        }
        Case::ChildReplaced
    }

    fn update_as_another(&mut self, old: &Object, mut json: Value) {
        managed_fields::update(&old.json, &mut json);
        self.model.update(old.id, |stored| *stored = json);
    }
}
