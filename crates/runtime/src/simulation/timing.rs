//! Tests of timing. Each runs a fixed sequence of changes against the same model.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};
use tributary_client::Status;
use tributary_reconcile::PieceSizes;

use super::object::{Id, Kind, get_or_insert, remove};
use super::operator::Operator;
use super::recorder::Case;
use super::scenario::Scenario;
use super::state::Simulation;
use crate::Report;

const PARENT: Id = Id { kind: Kind::Parent, namespace: "a", name: "x" };
const CHILD: Id = Id { kind: Kind::Child, ..PARENT };

/// One parent with one child, whose value is the parent's `status.peak`.
struct Fixture {
    sim: Simulation,
    operator: Operator,
}

impl Fixture {
    /// Waits until the first status is written, and then clears the recorded times.
    async fn new(scenario: Scenario) -> Self {
        let sim = Simulation::new(scenario, false);
        sim.lock().model.create(PARENT, "", 0);
        sim.lock().model.create(CHILD, PARENT.name, 2);
        let fixture = Self { operator: Operator::start(&sim), sim };
        fixture.wait(20_000).await;
        assert_eq!(fixture.status()["peak"], 2);
        fixture.sim.lock().recorder.records.clear();
        fixture
    }

    async fn wait(&self, millis: u64) {
        sleep(Duration::from_millis(millis)).await;
        assert_eq!(self.sim.lock().recorder.violation, None);
    }

    fn set(&self, id: Id, pointer: &str, value: impl Into<Value>) {
        self.sim.lock().model.update(id, |json| *get_or_insert(json, pointer) = value.into());
    }

    fn unset(&self, id: Id, pointer: &str) {
        self.sim.lock().model.update(id, |json| drop(remove(json, pointer)));
    }

    fn refuse(&self, code: u16, retry_after: u64) {
        let retry_after = Duration::from_secs(retry_after);
        self.sim.lock().refusal = Some(Status { code, retry_after, ..Status::default() });
    }

    fn status(&self) -> Value {
        self.sim.lock().model.get(PARENT).unwrap().json["status"].clone()
    }

    /// The status and the reason of `Ready`, which the plugin makes true for an even value.
    fn ready(&self) -> String {
        let ready = &self.status()["conditions"][0];
        let words = ["status", "reason"].map(|key| ready[key].as_str().unwrap_or_default());
        words.join(" ").trim().to_owned()
    }

    fn report(&self) -> Report {
        self.operator.report().unwrap()
    }

    fn count(&self, case: Case) -> usize {
        self.sim.lock().recorder.times(case).len()
    }

    /// The milliseconds between consecutive occurrences of this case.
    fn gaps(&self, case: Case) -> Vec<u128> {
        let times = self.sim.lock().recorder.times(case);
        times.windows(2).map(|pair| (pair[1] - pair[0]).as_millis()).collect()
    }

    fn warning_events(&mut self) -> Vec<String> {
        let warning_events = std::iter::from_fn(|| self.operator.warning_events.try_recv().ok());
        warning_events.map(|event| event.reason).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn the_first_change_is_written_at_once_and_later_ones_are_merged() {
    let fixture = Fixture::new(Scenario::PLAIN).await;
    for value in 3..=9 {
        fixture.set(CHILD, "/spec/value", value);
        fixture.wait(100).await;
        assert_eq!(fixture.status()["peak"], 3);
    }
    fixture.wait(5000).await;
    assert_eq!(fixture.status()["peak"], 9);
    assert_eq!(fixture.gaps(Case::Sent), [1000]);
}

#[tokio::test(start_paused = true)]
async fn min_interval_holds_back_everything_but_the_loss_of_a_true() {
    let fixture = Fixture::new(Scenario { min_interval: "10s", ..Scenario::PLAIN }).await;
    for (value, peak, ready) in [(4, 4, "True"), (6, 4, "True"), (7, 7, "False"), (8, 7, "False")] {
        fixture.set(CHILD, "/spec/value", value);
        fixture.wait(100).await;
        assert_eq!((&fixture.status()["peak"], &*fixture.ready()), (&peak.into(), ready));
    }
    fixture.wait(20_000).await;
    assert_eq!((&fixture.status()["peak"], &*fixture.ready()), (&8.into(), "True"));
    assert_eq!(fixture.gaps(Case::Sent), [200, 10_000]);
}

#[tokio::test(start_paused = true)]
async fn a_result_that_waits_for_min_interval_is_not_computed_again() {
    let fixture = Fixture::new(Scenario { min_interval: "10s", ..Scenario::PLAIN }).await;
    for value in [4, 6, 8] {
        fixture.set(CHILD, "/spec/value", value);
        fixture.wait(100).await;
    }
    fixture.wait(20_000).await;
    assert_eq!((&fixture.status()["peak"], fixture.count(Case::Computed)), (&8.into(), 3));
}

/// Changes a field of the child that leaves the status as it is, every 50 ms for `seconds`.
async fn churn(fixture: &Fixture, seconds: u64) {
    for round in 0..seconds * 20 {
        fixture.set(CHILD, "/spec/round", round);
        fixture.wait(50).await;
    }
}

#[tokio::test(start_paused = true)]
async fn min_interval_bounds_the_calls_of_a_plugin_that_stays_whole() {
    let fixture = Fixture::new(Scenario { min_interval: "3s", ..Scenario::PLAIN }).await;
    fixture.set(CHILD, "/spec/value", 3);
    fixture.wait(20_000).await;
    fixture.sim.lock().recorder.records.clear();
    churn(&fixture, 7).await;
    fixture.wait(20_000).await;
    assert_eq!(fixture.gaps(Case::Computed), [50, 50, 50, 3000, 3000, 3000]);
    assert_eq!(fixture.count(Case::Sent), 0);
}

#[tokio::test(start_paused = true)]
async fn a_true_is_taken_back_within_a_second_however_busy_the_children_are() {
    let fixture = Fixture::new(Scenario { min_interval: "1h", ..Scenario::PLAIN }).await;
    churn(&fixture, 3).await;
    assert_eq!(fixture.gaps(Case::Computed), [50, 50, 50, 1000, 1000]);
    fixture.set(CHILD, "/spec/value", 3);
    fixture.wait(1000).await;
    assert_eq!(fixture.ready(), "False");
}

#[tokio::test(start_paused = true)]
async fn a_plugin_that_works_in_pieces_sees_every_change_at_once() {
    let scenario = Scenario { pieces: Some(PieceSizes::SMALLEST), ..Scenario::PLAIN };
    let fixture = Fixture::new(scenario).await;
    churn(&fixture, 1).await;
    assert_eq!(fixture.gaps(Case::Computed), [50; 19]);
}

#[tokio::test(start_paused = true)]
async fn min_interval_does_not_hold_back_unknown_and_keeps_no_failure_that_has_ended() {
    let scenario = Scenario { min_interval: "15s", unknown_after: Some("1s"), ..Scenario::PLAIN };
    let fixture = Fixture::new(scenario).await;
    fixture.set(CHILD, "/spec/value", 4);
    fixture.wait(100).await;
    fixture.set(PARENT, "/spec/mode", "broken");
    fixture.wait(100).await;
    fixture.unset(PARENT, "/spec/mode");
    fixture.wait(5000).await;
    assert_eq!((&*fixture.ready(), fixture.report().failing), ("True", 0));

    fixture.set(PARENT, "/spec/mode", "broken");
    fixture.wait(3001).await;
    assert_eq!(fixture.ready(), "Unknown PluginFailed");
}

#[tokio::test(start_paused = true)]
async fn a_condition_turns_true_only_after_an_unbroken_settle_for() {
    let fixture = Fixture::new(Scenario { settle_for: "5s", ..Scenario::PLAIN }).await;
    for (value, millis, ready) in [
        (3, 2000, "False"),
        (4, 4000, "False Settling"),
        (5, 1, "False"),
        (6, 4999, "False Settling"),
        (6, 2, "True"),
        (7, 1, "False"),
    ] {
        fixture.set(CHILD, "/spec/value", value);
        fixture.wait(millis).await;
        assert_eq!(fixture.ready(), ready, "after the value {value}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_restart_neither_withdraws_a_true_nor_writes_one_early() {
    let mut fixture = Fixture::new(Scenario { settle_for: "5s", ..Scenario::PLAIN }).await;
    fixture.operator = Operator::start(&fixture.sim);
    fixture.wait(20_000).await;
    assert_eq!((&*fixture.ready(), fixture.count(Case::Sent)), ("True", 0));

    fixture.sim.lock().model.delete(PARENT);
    fixture.sim.lock().model.create(PARENT, "", 0);
    fixture.wait(4000).await;
    fixture.operator = Operator::start(&fixture.sim);
    fixture.wait(4000).await;
    assert_eq!(fixture.ready(), "Unknown Settling");
    fixture.wait(1100).await;
    assert_eq!(fixture.ready(), "True");
}

#[tokio::test(start_paused = true)]
async fn by_default_a_failing_plugin_loses_its_true_in_seconds_and_an_outage_does_not() {
    let fixture = Fixture::new(Scenario::PLAIN).await;
    fixture.refuse(403, 0);
    fixture.set(CHILD, "/spec/value", 4);
    fixture.wait(60_000).await;
    assert_eq!(fixture.count(Case::SentUnknown), 0);

    fixture.sim.lock().refusal = None;
    fixture.wait(60_000).await;
    fixture.set(PARENT, "/spec/mode", "broken");
    fixture.wait(9999).await;
    assert_eq!(fixture.ready(), "True");
    fixture.wait(2002).await;
    assert_eq!(fixture.ready(), "Unknown PluginFailed");
}

#[tokio::test(start_paused = true)]
async fn a_frozen_watch_costs_no_live_read_and_no_wrong_status() {
    let fixture = Fixture::new(Scenario::PLAIN).await;
    fixture.sim.lock().freeze(Kind::Parent, Duration::from_secs(60));
    for value in [3, 2, 0, 2] {
        fixture.set(CHILD, "/spec/value", value);
        fixture.wait(2000).await;
        assert_eq!(fixture.status()["peak"].as_u64(), Some(value).filter(|value| *value > 0));
    }
    fixture.wait(120_000).await;
    assert_eq!(
        [Case::Computed, Case::Sent, Case::ReadLive].map(|case| fixture.count(case)),
        [4, 4, 0]
    );
}

#[tokio::test(start_paused = true)]
async fn a_wiped_annotation_is_restored_when_a_status_write_is_the_first_to_show_it() {
    let fixture = Fixture::new(Scenario { annotation: true, ..Scenario::PLAIN }).await;
    fixture.sim.lock().freeze(Kind::Parent, Duration::from_secs(3));
    fixture.unset(PARENT, "/metadata/annotations");
    // This changes the status, and not the annotation.
    fixture.sim.lock().model.create(Id { name: "y", ..CHILD }, PARENT.name, 0);
    fixture.wait(5000).await;
    let parent = fixture.sim.lock().model.get(PARENT).unwrap();
    assert_eq!(
        parent.json["metadata"]["annotations"]["summary"],
        fixture.status()["members"]["stamp"]
    );
    assert_eq!(fixture.gaps(Case::Sent), [1000]);
}

#[tokio::test(start_paused = true)]
async fn backoff_grows_to_a_minute_and_the_retry_carries_the_newest_result() {
    let fixture = Fixture::new(Scenario { unknown_after: Some("1h"), ..Scenario::PLAIN }).await;
    fixture.refuse(403, 0);
    fixture.set(CHILD, "/spec/value", 3);
    fixture.wait(400_000).await;
    let gaps = fixture.gaps(Case::Sent);
    assert!(gaps[0] <= 250 && gaps[..9].is_sorted(), "{gaps:?}");
    assert!(gaps[8..].iter().all(|gap| (45_000..=60_000).contains(gap)), "{gaps:?}");
    assert!(fixture.report().errors[0].1.message.contains("403"));

    fixture.sim.lock().refusal = None;
    fixture.set(CHILD, "/spec/value", 4);
    fixture.wait(2001).await;
    assert_eq!((&fixture.status()["peak"], fixture.report().failing), (&4.into(), 0));
}

#[tokio::test(start_paused = true)]
async fn a_status_is_right_two_seconds_after_an_outage_of_any_length() {
    for (seconds, compacts) in [(5, true), (20, true), (20, false), (33, true), (240, true)] {
        let fixture = Fixture::new(Scenario::PLAIN).await;
        fixture.sim.lock().begin_outage(Duration::from_millis(seconds * 1000 + 100));
        fixture.set(CHILD, "/spec/value", 3);
        if compacts {
            fixture.sim.lock().compact(Kind::Child);
        }
        fixture.wait(seconds * 1000 + 100).await;
        assert_eq!(fixture.status()["peak"], 2);
        // Each of the two informers keeps to its backoff, and they share the probes.
        let (retries, probes) = (fixture.count(Case::RequestLost), fixture.count(Case::Probed));
        assert!(retries as u64 <= 2 * (8 + seconds / 22), "{retries} retries in {seconds} s");
        assert!(probes as u64 <= 2 * seconds + 1, "{probes} probes in {seconds} s");

        fixture.wait(2000).await;
        assert_eq!(fixture.status()["peak"], 3, "after {seconds} s");
        let probes = fixture.count(Case::Probed);
        fixture.wait(60_000).await;
        assert_eq!(fixture.count(Case::Probed), probes);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_write_is_retried_as_soon_as_an_outage_ends_that_left_the_watches_open() {
    for (id, pointer, value, ready) in [
        (CHILD, "/spec/value", Value::from(3), "False"),
        (PARENT, "/spec/mode", Value::from("broken"), "Unknown PluginFailed"),
    ] {
        let fixture = Fixture::new(Scenario::PLAIN).await;
        fixture.sim.lock().down_until = Instant::now() + Duration::from_secs(100);
        fixture.set(id, pointer, value);
        fixture.wait(99_999).await;
        assert_eq!(fixture.ready(), "True");
        fixture.wait(2600).await;
        assert_eq!(fixture.ready(), ready);
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_keeps_failing_on_a_ready_server_keeps_its_backoff() {
    let fixture = Fixture::new(Scenario { unknown_after: Some("1h"), ..Scenario::PLAIN }).await;
    fixture.refuse(500, 0);
    fixture.set(CHILD, "/spec/value", 3);
    fixture.wait(400_000).await;
    let (sent, probes) = (fixture.count(Case::Sent), fixture.count(Case::Probed));
    assert!(sent <= 17 && probes <= sent, "{sent} patches and {probes} probes");
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_obeyed_whatever_changes_meanwhile() {
    let fixture = Fixture::new(Scenario { unknown_after: Some("3s"), ..Scenario::PLAIN }).await;
    fixture.refuse(429, 7);
    for value in 3..30 {
        fixture.set(CHILD, "/spec/value", value);
        fixture.wait(1000).await;
    }
    assert_eq!(fixture.gaps(Case::Sent), [7000; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_429_holds_back_another_parent_whose_result_is_computed_only_after_the_pause() {
    let fixture = Fixture::new(Scenario::PLAIN).await;
    let (other, its_child) = (Id { name: "y", ..PARENT }, Id { name: "y", ..CHILD });
    fixture.refuse(429, 7);
    fixture.set(CHILD, "/spec/value", 3);
    fixture.wait(10).await;
    fixture.sim.lock().refusal = None;
    fixture.sim.lock().model.create(other, "", 0);
    fixture.sim.lock().model.create(its_child, other.name, 4);
    fixture.wait(6000).await;
    assert_eq!([Case::Computed, Case::Sent].map(|case| fixture.count(case)), [1, 1]);

    fixture.set(its_child, "/spec/value", 5);
    fixture.wait(5000).await;
    assert_eq!(fixture.sim.lock().model.get(other).unwrap().json["status"]["peak"], 5);
    assert_eq!(fixture.gaps(Case::Sent), [7000, 100]);
}

#[tokio::test(start_paused = true)]
async fn a_recreated_parent_inherits_no_interval_backoff_or_event_limit() {
    let mut fixture = Fixture::new(Scenario { min_interval: "10s", ..Scenario::PLAIN }).await;
    let recreate = |fixture: &Fixture| {
        let mut state = fixture.sim.lock();
        state.model.delete(PARENT);
        state.model.create(PARENT, "", 0);
    };
    fixture.set(CHILD, "/spec/value", 3);
    fixture.wait(10).await;
    fixture.refuse(500, 300);
    for _ in 0..2 {
        recreate(&fixture);
        fixture.wait(10).await;
        assert_eq!(fixture.warning_events(), ["WriteFailed"]);
    }
    fixture.sim.lock().refusal = None;
    recreate(&fixture);
    fixture.wait(10).await;
    assert_eq!(fixture.gaps(Case::Sent), [10; 3]);
    assert_eq!((&fixture.status()["peak"], fixture.report().failing), (&3.into(), 0));
}

#[tokio::test(start_paused = true)]
async fn a_parent_is_requeued_for_as_long_as_its_plugin_asks() {
    let fixture = Fixture::new(Scenario::PLAIN).await;
    fixture.set(CHILD, "/spec/value", 3);
    fixture.wait(2000).await;
    fixture.sim.lock().recorder.records.clear();
    fixture.set(PARENT, "/spec/requeue", 5000);
    fixture.wait(16_000).await;
    fixture.set(PARENT, "/spec/requeue", 0);
    fixture.wait(1250).await;
    fixture.unset(PARENT, "/spec/requeue");
    fixture.wait(600_000).await;
    // Unless a condition is `True`, a write delays the next call by `minInterval`. A requeue never
    // takes less than 100 ms.
    assert_eq!(fixture.gaps(Case::Computed), [5000, 5000, 5000, 1000, 1000, 100, 100, 50]);
    assert_eq!(fixture.count(Case::Sent), 3);
}

#[tokio::test(start_paused = true)]
async fn conditions_turn_unknown_on_time_and_come_back() {
    let fixture = Fixture::new(Scenario { unknown_after: Some("30s"), ..Scenario::PLAIN }).await;
    let before = fixture.status();
    fixture.set(PARENT, "/spec/mode", "broken");
    fixture.wait(29_999).await;
    assert_eq!(fixture.status(), before);
    fixture.wait(2002).await;
    let (status, ready) = (fixture.status(), &fixture.status()["conditions"][0]);
    assert_eq!((&ready["status"], &ready["reason"]), (&"Unknown".into(), &"PluginFailed".into()));
    assert_eq!(status["members"], before["members"]);
    fixture.wait(600_000).await;
    assert_eq!(fixture.count(Case::Sent), 1);

    fixture.unset(PARENT, "/spec/mode");
    fixture.wait(2001).await;
    let ready = &fixture.status()["conditions"][0];
    assert_eq!(ready["status"], "True");
    assert_ne!(ready["lastTransitionTime"], before["conditions"][0]["lastTransitionTime"]);
}

#[tokio::test(start_paused = true)]
async fn a_controller_that_takes_over_the_same_plan_goes_on_counting_towards_unknown() {
    let mut fixture =
        Fixture::new(Scenario { unknown_after: Some("30s"), ..Scenario::PLAIN }).await;
    fixture.set(PARENT, "/spec/mode", "broken");
    for _ in 0..4 {
        fixture.wait(7000).await;
        fixture.operator.swapped.notify_one();
    }
    fixture.wait(4100).await;
    assert_eq!(fixture.count(Case::Started), 4);
    assert_eq!(fixture.status()["conditions"][0]["status"], "Unknown");
    assert_eq!(fixture.warning_events(), ["PluginFailed"]);
}

#[tokio::test(start_paused = true)]
async fn a_source_error_that_ends_before_unknown_after_writes_nothing() {
    let fixture = Fixture::new(Scenario { unknown_after: Some("30s"), ..Scenario::PLAIN }).await;
    for kind in [Kind::Child, Kind::Parent, Kind::Child] {
        fixture.sim.lock().compact(kind);
        fixture.wait(20_000).await;
    }
    assert_eq!([Case::VersionExpired, Case::Sent].map(|case| fixture.count(case)), [3, 0]);
}

#[tokio::test(start_paused = true)]
async fn the_backoff_from_another_writer_grows_and_resets_when_it_stops() {
    let mut fixture = Fixture::new(Scenario::PLAIN).await;
    for _ in 0..800 {
        fixture.set(PARENT, "/status/peak", 9);
        fixture.wait(100).await;
    }
    let seconds: Vec<_> = fixture.gaps(Case::Sent).into_iter().map(|gap| gap / 1000).collect();
    assert_eq!(seconds, [1, 6, 11, 21]);
    assert!(fixture.report().contested.unwrap().1.message.contains("/status/peak"));
    assert_eq!(fixture.warning_events(), ["Contested"]);

    fixture.wait(200_000).await;
    assert_eq!(fixture.status()["peak"], 2);
    assert!(fixture.report().contested.is_none());
    fixture.set(PARENT, "/status/peak", 9);
    fixture.wait(1).await;
    assert_eq!(fixture.status()["peak"], 2);
}

#[tokio::test(start_paused = true)]
async fn a_parent_gets_one_warning_event_for_each_reason_in_five_minutes() {
    let mut fixture = Fixture::new(Scenario { unknown_after: Some("1h"), ..Scenario::PLAIN }).await;
    fixture.refuse(403, 0);
    for _ in 0..29 {
        fixture.set(PARENT, "/spec/mode", "broken");
        fixture.wait(5000).await;
        fixture.unset(PARENT, "/spec/mode");
        fixture.wait(5000).await;
    }
    assert_eq!(fixture.warning_events(), ["PluginFailed", "WriteFailed"]);
    fixture.wait(100_000).await;
    assert_eq!(fixture.warning_events(), ["WriteFailed"]);
}

#[tokio::test(start_paused = true)]
async fn a_pruned_field_costs_one_write_and_one_more_after_a_relist() {
    let fixture = Fixture::new(Scenario::PLAIN).await;
    fixture.sim.lock().model.scenario.prunes = true;
    fixture.set(CHILD, "/spec/value", 3);
    fixture.set(PARENT, "/spec/requeue", 5000);
    fixture.wait(3000).await;
    let sent = fixture.count(Case::Sent);
    fixture.wait(60_000).await;
    assert_eq!(fixture.count(Case::Sent), sent);
    assert!(fixture.report().warnings[0].1.cause.message.contains("/status/peak was pruned"));

    fixture.sim.lock().model.scenario.prunes = false;
    fixture.sim.lock().compact(Kind::Parent);
    fixture.wait(60_000).await;
    assert_eq!((&fixture.status()["peak"], fixture.count(Case::Sent)), (&3.into(), sent + 1));
    assert_eq!(fixture.report().warnings, []);
}

#[tokio::test(start_paused = true)]
async fn the_warning_of_a_pruned_field_outlasts_a_relist_until_the_write_is_repeated() {
    let fixture = Fixture::new(Scenario { min_interval: "10s", ..Scenario::PLAIN }).await;
    fixture.sim.lock().model.scenario.prunes = true;
    fixture.set(CHILD, "/spec/value", 3);
    fixture.wait(100).await;
    fixture.sim.lock().compact(Kind::Parent);
    for sent in [1, 2] {
        fixture.wait(8000).await;
        assert_eq!((fixture.count(Case::Sent), fixture.report().warnings.len()), (sent, 1));
    }
}
