//! The heartbeat on which running guests check their deadlines.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

const TICK: Duration = Duration::from_millis(10);

/// Advances the engine's epoch while any call runs, and sleeps otherwise.
pub(crate) struct Ticker {
    shared: Arc<Shared>,
    thread: Thread,
}

#[derive(Default)]
struct Shared {
    calls: AtomicUsize,
    stopped: AtomicBool,
}

/// Keeps the ticker going.
pub(crate) struct Ticking<'a>(&'a Shared);

impl Ticker {
    pub(crate) fn start(engine: Engine) -> std::io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let seen = shared.clone();
        let thread = thread::Builder::new().name("plugin-deadlines".into()).spawn(move || {
            while !seen.stopped.load(SeqCst) {
                thread::sleep(TICK);
                engine.increment_epoch();
                if seen.calls.load(SeqCst) == 0 {
                    thread::park();
                }
            }
        })?;
        Ok(Self { shared, thread: thread.thread().clone() })
    }

    pub(crate) fn during_call(&self) -> Ticking<'_> {
        self.shared.calls.fetch_add(1, SeqCst);
        self.thread.unpark();
        Ticking(&self.shared)
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.calls.fetch_sub(1, SeqCst);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.shared.stopped.store(true, SeqCst);
        self.thread.unpark();
    }
}
