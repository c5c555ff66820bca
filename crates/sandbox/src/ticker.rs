//! The alarm that makes running guests check their deadlines.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use wasmtime::Engine;

/// How often it rings while a call is overdue.
const TICK: Duration = Duration::from_millis(10);

/// Advances the engine's epoch while any call is past its deadline. Calls that end in time wake
/// its thread about once in a timeout, however many they are.
pub(crate) struct Ticker(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Of the calls under way.
    deadlines: Vec<Instant>,
    /// When the thread will wake by itself.
    alarm: Option<Instant>,
    stopped: bool,
}

/// Keeps one call's deadline with the ticker.
pub(crate) struct Ticking<'a>(&'a Shared, Instant);

impl Ticker {
    pub(crate) fn start(engine: Engine) -> std::io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let seen = shared.clone();
        thread::Builder::new().name("plugin-deadlines".into()).spawn(move || seen.run(&engine))?;
        Ok(Self(shared))
    }

    pub(crate) fn until(&self, deadline: Instant) -> Ticking<'_> {
        let mut state = self.0.state.lock();
        state.deadlines.push(deadline);
        if state.alarm.is_none_or(|alarm| deadline < alarm) {
            state.alarm = Some(deadline);
            self.0.changed.notify_one();
        }
        Ticking(&self.0, deadline)
    }
}

impl Shared {
    fn run(&self, engine: &Engine) {
        let mut state = self.state.lock();
        while !state.stopped {
            let now = Instant::now();
            let pending = state.alarm.filter(|&alarm| alarm > now);
            state.alarm = pending.or_else(|| match *state.deadlines.iter().min()? {
                deadline if deadline > now => Some(deadline),
                _ => {
                    engine.increment_epoch();
                    Some(now + TICK)
                }
            });
            match state.alarm {
                Some(alarm) => _ = self.changed.wait_until(&mut state, alarm),
                None => self.changed.wait(&mut state),
            }
        }
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        let deadlines = &mut self.0.state.lock().deadlines;
        if let Some(at) = deadlines.iter().position(|&deadline| deadline == self.1) {
            deadlines.swap_remove(at);
        }
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.0.state.lock().stopped = true;
        self.0.changed.notify_one();
    }
}
