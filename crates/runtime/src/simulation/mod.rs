//! Runs the real informers, stores, queue, reconciler and executor against a model of the API
//! server, on a paused clock.
//!
//! A seed picks a [`scenario`], which is an Aggregation and its environment, and a [`schedule`] of
//! changes and faults. The [`operator`] calls a native [`plugin`], and reaches the [`model`]
//! through a [`network`] and a [`watch`] that delay and lose messages. In some scenarios the
//! informers also fill the stores of [`neighbours`], and an older [`rival`] Aggregation claims some
//! of the parents. All of these share one [`state`]. The schedules for a Controller use the same
//! parts, and [`children`] has what they add.
//!
//! [`store_checks`] follows every store event and plugin call, [`status_checks`] verifies each
//! write and the final statuses, and [`pacing_checks`] verifies when each write is sent. They
//! report violations to the [`recorder`].
//!
//! A schedule runs on one thread. Both it and the code under test draw random numbers only from
//! that thread's generator, so a seed always gives the same run.

mod aggregate;
mod children;
mod model;
mod neighbours;
mod network;
mod object;
mod operator;
mod pacing_checks;
mod plugin;
mod random;
mod recorder;
mod rival;
mod scenario;
mod schedule;
mod state;
mod status_checks;
mod store_checks;
mod timing;
mod watch;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, panic, thread};

use self::recorder::{Case, Recorder};
use self::scenario::Scenario;

const TRACE_LINES: usize = 60;

/// What a run of schedules tests.
#[derive(Clone, Copy)]
struct Subject {
    scenario: fn() -> Scenario,
    /// The cases that only its schedules have.
    cases: &'static [Case],
    /// How many schedules run by default. A run of at least this many must cover every case.
    schedules: u64,
    /// What `cargo xtask simulate` calls it.
    name: &'static str,
}

const AGGREGATION: Subject = Subject {
    scenario: Scenario::random_aggregation,
    cases: Case::AGGREGATION,
    schedules: 2000,
    name: "aggregation",
};
const CONTROLLER: Subject = Subject {
    scenario: Scenario::random_controller,
    cases: Case::CONTROLLER,
    schedules: 1000,
    name: "controller",
};

#[test]
fn the_guarantees_hold_under_every_schedule() {
    run_many(AGGREGATION);
}

#[test]
fn the_guarantees_of_a_controller_hold_under_every_schedule() {
    run_many(CONTROLLER);
}

fn run_many(subject: Subject) {
    let count = setting("TRIBUTARY_SCHEDULES").unwrap_or(subject.schedules);
    let first = setting("TRIBUTARY_SEED").unwrap_or(0);
    let next = AtomicU64::new(0);
    let work = || {
        let mut covered = BTreeMap::<Case, u64>::new();
        loop {
            let at = next.fetch_add(1, Ordering::Relaxed);
            if at >= count {
                return Ok(covered);
            }
            let seed = first.wrapping_add(at);
            let recorder = run(subject, seed, false);
            if recorder.violation.is_some() {
                next.store(count, Ordering::Relaxed);
                return Err(seed);
            }
            for case in recorder.cases {
                *covered.entry(case).or_default() += 1;
            }
        }
    };
    let outcomes = thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).collect::<Vec<_>>()
    });
    if let Some(&seed) = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).min() {
        panic!("{}", explain(subject, seed));
    }

    println!(
        "{count} schedules from seed {first} kept the guarantees. How many covered each case:"
    );
    for case in Case::SHARED.iter().chain(subject.cases) {
        let covered: u64 = outcomes.iter().flatten().filter_map(|covered| covered.get(case)).sum();
        println!("{covered:>9} {case:?}");
        assert!(covered > 0 || count < subject.schedules, "no schedule covered {case:?}");
    }
}

#[test]
fn a_seed_always_gives_the_same_trace() {
    for subject in [AGGREGATION, CONTROLLER] {
        let trace = move |seed| run(subject, seed, true).trace.unwrap();
        let traces = move || (0..40).map(trace).collect::<Vec<_>>();
        let (here, elsewhere) = (traces(), thread::spawn(traces).join().unwrap());
        for (seed, (here, elsewhere)) in here.iter().zip(&elsewhere).enumerate() {
            assert_eq!(here, elsewhere, "{} seed {seed}", subject.name);
        }
        assert!(here.windows(2).all(|pair| pair[0] != pair[1]));
    }
}

fn setting(name: &str) -> Option<u64> {
    let text = env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")))
}

fn run(subject: Subject, seed: u64, traced: bool) -> Recorder {
    let run_schedule = || {
        fastrand::seed(seed);
        let schedule = async { schedule::run((subject.scenario)(), traced).await };
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_time().start_paused(true).build().unwrap().block_on(schedule)
    };
    panic::catch_unwind(run_schedule).unwrap_or_else(|_| Recorder {
        violation: Some("it panicked, as shown above".to_owned()),
        ..Recorder::default()
    })
}

/// Runs a failed schedule again with tracing, which is too slow to leave on for every schedule.
fn explain(subject: Subject, seed: u64) -> String {
    let recorder = run(subject, seed, true);
    let violation = recorder.violation.unwrap_or("it failed once, and then passed".to_owned());
    let mut trace = recorder.trace.unwrap_or_default();
    // Keep the first line, which is the scenario, and the last lines. A replay of a single schedule
    // shows the whole trace.
    if trace.len() > TRACE_LINES && setting("TRIBUTARY_SCHEDULES") != Some(1) {
        trace.splice(1..=trace.len() - TRACE_LINES, ["...".to_owned()]);
    }
    let replay = format!("cargo xtask simulate {} --seed {seed} --schedules 1", subject.name);
    format!("{}\n\nseed {seed}: {violation}\nreplay: {replay}", trace.join("\n"))
}
