//! One schedule: a sequence of changes and faults, followed by a rest in which nothing may change.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};

use super::children::{garbage_collector, rest_checks};
use super::object::{Id, Kind, get_or_insert, remove};
use super::operator::Operator;
use super::random::{one_in, pick, sleep_up_to};
use super::recorder::{Case, Recorder};
use super::scenario::{Fields, Scenario, Versions};
use super::state::{Simulation, State};
use super::status_checks;

/// This outlasts any backoff that a schedule can build up.
const TO_SETTLE: Duration = Duration::from_secs(240);
/// This is longer than the longest retry delay and than `unknownAfter`.
const TO_STAY_QUIET: Duration = Duration::from_secs(65);

pub(super) async fn run(scenario: Scenario, traced: bool) -> Recorder {
    let sim = Simulation::new(scenario, traced);
    if scenario.policy.is_some() {
        tokio::spawn(garbage_collector::run(sim.clone()));
    }
    let operator = run_steps(&sim).await;
    if sim.lock().recorder.violation.is_none() {
        check_rest(&sim, operator).await;
    }
    let mut state = sim.lock();
    state.store_checker = None;
    std::mem::take(&mut state.recorder)
}

async fn run_steps(sim: &Simulation) -> Operator {
    let scenario = sim.lock().scenario;
    // One parent is never created, so that some children have none. A race needs several changes to
    // one parent, so the first parent is picked more often than the others.
    let ids = scenario.kinds().iter().flat_map(|kind| kind.ids());
    let ids = ids.filter(|id| id.kind != Kind::Parent || id.name != "z");
    let two_namespaces = scenario.lists_namespaces || scenario.cross_namespace || one_in(4);
    let ids: Vec<_> = ids.filter(|id| two_namespaces || id.namespace == "a").collect();
    for &id in &ids {
        if id == ids[0] || one_in(2) {
            sim.lock().change(id);
        }
    }

    let mut operator = Operator::start(sim);
    let steps = fastrand::u32(4..16);
    let backup = fastrand::u32(..steps - 1);
    let restore = fastrand::u32(backup + 1..steps);
    for step in 0..steps {
        let id = wait(sim).await.unwrap_or_else(|| if one_in(3) { ids[0] } else { pick(&ids) });
        sim.lock().check_stores(&[Kind::Parent]);
        sim.lock().check_writes();
        if scenario.policy.is_some() {
            let report = operator.report();
            sim.lock().read_warnings(report);
        }
        let restores = scenario.versions == Versions::Restored;
        match fastrand::u8(..48) {
            _ if restores && step == backup => sim.lock().back_up(),
            _ if restores && step == restore => sim.lock().restore(),
            0 => operator = restart(sim, operator).await,
            1 if scenario.policy.is_none() => {
                sim.lock().swap();
                operator.swapped.notify_one();
            }
            2..=4 => sim.lock().freeze(id.kind, Duration::from_millis(fastrand::u64(..3000))),
            5 => sim.lock().cut(id.kind),
            6 | 7 => sim.lock().compact(id.kind),
            13 => sim.lock().begin_outage(Duration::from_millis(fastrand::u64(..8000))),
            40 | 41 if scenario.neighbours => operator.open_neighbour(),
            42 if !operator.neighbours.is_empty() => {
                operator.neighbours.remove(0);
                sim.record(Case::NeighbourClosed, "");
            }
            43..=47 | 8..=12 if scenario.rival => sim.lock().change_claim(ids[0]),
            _ => sim.lock().change(id),
        }
    }
    operator
}

/// Waits before a step. Most races need a write in flight, so this often waits until one is sent,
/// and then returns that write's object.
async fn wait(sim: &Simulation) -> Option<Id> {
    let lag = sim.lock().scenario.lag;
    match fastrand::u8(..8) {
        0 | 1 => {}
        2..=4 => sleep_up_to(pick(&[lag / 4, lag * 2, 1200])).await,
        _ => {
            let (sender, receiver) = oneshot::channel();
            sim.lock().write_waiter = Some(sender);
            let id = timeout(Duration::from_millis(1000 + lag * 3), receiver).await.ok()?.ok()?;
            if one_in(2) {
                sleep_up_to(lag).await;
            }
            return Some(id);
        }
    }
    None
}

async fn restart(sim: &Simulation, operator: Operator) -> Operator {
    drop(operator);
    sim.record(Case::Restarted, "");
    // The old process's patches may still be in flight.
    sim.lock().changed_externally.extend(Kind::Parent.ids());
    sleep_up_to(500).await;
    Operator::start(sim)
}

/// Stops the faults, and checks that the operator converges and stays quiet (guarantees 5 and 7).
async fn check_rest(sim: &Simulation, operator: Operator) {
    sim.lock().scenario.fault_percent = 0;
    sim.record(Case::FaultsStopped, "");
    // A store may not detect a restore until its watch ends. Until then, the controller backs off
    // as if another writer were overwriting its fields.
    let is_restored = sim.lock().model.restored;
    sleep(if is_restored { TO_SETTLE * 4 } else { TO_SETTLE }).await;
    sim.lock().check_at_rest(&operator);

    let activity = || {
        let state = sim.lock();
        (state.model.version, state.needless_requests())
    };
    let (version, requests) = activity();
    sleep(TO_STAY_QUIET).await;
    if activity() != (version, requests) {
        sim.lock().recorder.fail("quiet: it sent a request although nothing changed");
    }
    // Starting the operator is the slowest part of a schedule, so only some schedules restart it.
    if !one_in(4) {
        return;
    }
    sim.record(Case::RestartedAtRest, "");
    sim.lock().scenario.lag = 0;
    let operator = restart(sim, operator).await;
    sleep(TO_STAY_QUIET / 2).await;
    // What the server has altered is sent once more, because the new process does not know of that.
    let (version_now, requests_now) = activity();
    let mut state = sim.lock();
    let Scenario { prunes, policy, .. } = state.scenario;
    let is_altered = prunes || policy.is_some_and(|policy| policy.strips_annotation);
    if version_now != version || requests_now != requests && !is_altered {
        state.recorder.fail("quiet: a restart made it send a request");
    }
    state.check_at_rest(&operator);
}

impl State {
    /// How many requests there have been of the kinds that must end at rest. A child that the server
    /// refuses is retried for ever. With opaque versions, each retry of a failure reads the parent.
    fn needless_requests(&self) -> usize {
        let Self { scenario, recorder, .. } = self;
        let has = |case| recorder.cases.contains(&case);
        let kinds: &[_] = if scenario.policy.is_none() || has(Case::RefusedAtRest) {
            &[Case::Sent]
        } else if scenario.versions == Versions::Opaque && has(Case::UnknownAtRest) {
            &[Case::Sent, Case::ChildSent]
        } else {
            &[Case::Sent, Case::ChildSent, Case::ReadLive]
        };
        kinds.iter().map(|kind| recorder.times(*kind).len()).sum()
    }

    fn check_at_rest(&mut self, operator: &Operator) {
        self.check_stores(&Kind::ALL);
        self.check_writes();
        if let Some(checker) = &self.store_checker {
            checker.check_at_rest(&self.model, &mut self.recorder);
        }
        for neighbour in &operator.neighbours {
            self.recorder.check(neighbour.check_at_rest(&self.model));
        }
        let failing = match self.scenario.policy {
            Some(_) => rest_checks::check_parents(&self.model, &mut self.recorder),
            None => status_checks::check_parents(&self.model, &mut self.recorder, self.revision),
        };
        let report = operator.report();
        if !report.as_ref().is_some_and(|report| report.started && report.failing == failing) {
            self.recorder.fail(format!("{failing} parents fail, but it reports {report:?}"));
        }
    }

    /// Makes a random change to an object, as a user or another controller would.
    fn change(&mut self, id: Id) {
        if self.scenario.policy.is_some() {
            return self.change_around_controller(id);
        }
        let (name, value) = (pick(&["x", "x", "y", "z"]), fastrand::u64(..3));
        let Some(old) = self.model.get(id) else {
            self.model.create(id, name, value);
            return self.record_change(Case::Created, id);
        };
        let mut json = old.json.clone();
        let case = match fastrand::u8(..if id.kind == Kind::Parent { 22 } else { 16 }) {
            0 | 1 => {
                self.model.delete(id);
                return self.record_change(Case::Deleted, id);
            }
            2 | 3 => {
                self.model.delete(id);
                self.model.create(id, name, value);
                return self.record_change(Case::Recreated, id);
            }
            _ if !self.scenario.selects(&old) && one_in(2) => {
                json["metadata"]["labels"]["managed"] = "yes".into();
                // The parent counts as new, so the controller forgets any write that its store
                // lacks.
                self.changed_externally.insert(id);
                Case::Reselected
            }
            4 | 5 => {
                json["metadata"]["labels"]["managed"] = "no".into();
                Case::Deselected
            }
            6 => {
                json["metadata"]["annotations"]["note"] = value.into();
                Case::Touched
            }
            7 => {
                json["spec"]["selector"]["of"] = name.into();
                Case::Moved
            }
            8 | 9 if id.kind != Kind::Parent => {
                self.model.attach(id, &mut json, name);
                Case::Moved
            }
            10 => {
                json["spec"]["mode"] = pick(&["broken", "hidden"]).into();
                Case::Edited
            }
            ..16 => {
                json["spec"]["value"] = value.into();
                remove(&mut json, "/spec/mode");
                Case::Edited
            }
            _ => self.write_as_another(id, &mut json, value),
        };
        self.model.update(id, |stored| *stored = json);
        self.record_change(case, id);
    }

    fn write_as_another(&mut self, id: Id, parent: &mut Value, value: u64) -> Case {
        let choice = fastrand::u8(..6);
        if choice < 2 || self.scenario.fields == Fields::WholeStatus {
            self.changed_externally.insert(id);
        }
        match choice {
            0 => {
                remove(
                    parent,
                    pick(&["/status", "/status", "/status/in", "/metadata/annotations"]),
                );
                Case::Wiped
            }
            1 => {
                *get_or_insert(parent, pick(&["/status/peak", "/status/members/junk"])) = 9.into();
                Case::Overwritten
            }
            2 | 3 => {
                *get_or_insert(parent, pick(&["/status/theirs", "/status/in/theirs"])) =
                    value.into();
                Case::ForeignField
            }
            _ => {
                let list = &mut parent["status"]["conditions"];
                let mut conditions = list.as_array().cloned().unwrap_or_default();
                conditions.retain(|condition| condition["type"] != "Theirs");
                let message = format!("{value} < 3 && true");
                let theirs = json!({"type": "Theirs", "status": "True", "message": message});
                conditions.extend((value > 0).then_some(theirs));
                fastrand::shuffle(&mut conditions);
                *list = conditions.into();
                Case::ForeignCondition
            }
        }
    }

    /// Hands a parent to the rival, or takes it back.
    fn change_claim(&mut self, id: Id) {
        let Some(parent) = self.model.get(id) else { return };
        let label = if self.scenario.belongs_to_rival(&parent) { "no" } else { "yes" };
        self.model.update(id, |parent| parent["metadata"]["labels"]["rival"] = label.into());
        self.changed_externally.insert(id);
        self.record_change(Case::ClaimChanged, id);
    }

    pub(super) fn record_change(&mut self, case: Case, id: Id) {
        let object = self.model.get(id);
        let text = object.as_ref().map_or("", |object| &object.text);
        self.recorder.record(case, format_args!("{id} at {} {text}", self.model.version));
    }

    fn swap(&mut self) {
        self.revision += 1;
        self.recorder.record(Case::Swapped, self.revision);
        // The new controller knows the old one's last writes only if its stores have them.
        self.changed_externally.extend(Kind::Parent.ids());
    }

    pub(super) fn freeze(&mut self, kind: Kind, time: Duration) {
        self.frozen_until[kind as usize] = Instant::now() + time;
        self.recorder.record(Case::Frozen, format_args!("{kind:?} for {time:?}"));
    }

    fn cut(&mut self, kind: Kind) {
        self.cuts[kind as usize] += 1;
        self.model.changed.notify_waiters();
        self.recorder.record(Case::Cut, kind.name());
    }

    /// Cuts every watch, and lets no request through for this long.
    pub(super) fn begin_outage(&mut self, time: Duration) {
        self.down_until = Instant::now() + time;
        self.recorder.record(Case::Outage, format_args!("for {time:?}"));
        Kind::ALL.into_iter().for_each(|kind| self.cut(kind));
    }

    /// Forces a relist of one kind.
    pub(super) fn compact(&mut self, kind: Kind) {
        self.model.version += 1;
        self.model.compacted = self.model.version;
        self.recorder.record(Case::Compacted, self.model.version);
        self.cut(kind);
    }

    fn back_up(&mut self) {
        self.recorder.record(Case::BackedUp, self.model.version);
        self.model.back_up();
    }

    fn restore(&mut self) {
        self.model.restore();
        self.recorder.record(Case::Restored, self.model.version);
        Kind::ALL.into_iter().for_each(|kind| self.cut(kind));
    }
}
