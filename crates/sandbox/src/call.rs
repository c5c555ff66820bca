//! Calls into a component. Each call creates an instance and drops it afterwards.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use wasmtime::component::{Instance, InstancePre};
use wasmtime::{FrameInfo, Store, Trap, UpdateDeadline, WasmBacktrace};
use wasmtime_wasi::I32Exit;

use crate::bindings::exports::tributary::plugin::{aggregate, reconcile, transform};
use crate::crash_frames::{SourceFrame, own_functions};
use crate::crash_output::CrashOutput;
use crate::host::{Host, Imports};
use crate::limits::{Exceeded, Limits};
use crate::log::{LogLine, one_line};
use crate::memory_pool::{MemoryPool, Reservation};
use crate::ticker::Ticker;
use crate::{Input, Needs, Output, Subject, pieces};

/// An error message from a guest is truncated to this length.
const MAX_ERROR_BYTES: usize = 2048;

/// An interface that a plugin can export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Export {
    /// `tributary:plugin/transform`.
    Transform,
    /// `tributary:plugin/aggregate`.
    Aggregate,
    /// `tributary:plugin/pieces`, which an aggregator may export too.
    Pieces,
    /// `tributary:plugin/reconcile`.
    Reconcile,
}

impl fmt::Display for Export {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Transform => "transform",
            Self::Aggregate => "aggregate",
            Self::Pieces => "pieces",
            Self::Reconcile => "reconcile",
        })
    }
}

/// The result and the log of one call.
#[derive(Debug)]
pub struct Call<T> {
    /// The value that the plugin returned, or why there is none.
    pub result: Result<T, CallError>,
    /// What the plugin logged, even if the call failed.
    pub logs: Vec<LogLine>,
}

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// The plugin returned an error.
    #[error("{0}")]
    Returned(String),
    /// The call exceeded one of its [`Limits`].
    #[error("{0}")]
    Limit(Exceeded),
    /// The plugin crashed.
    #[error("trapped: {cause}")]
    Trapped {
        /// The panic or exception that the guest reported, or else the trap.
        cause: String,
        /// The guest's functions, innermost first.
        backtrace: Vec<String>,
        /// The frames of the plugin's own code, innermost first, each with its line if known.
        own_frames: Vec<String>,
        /// The lines of the call's log that only repeat the cause or list frames.
        runtime_output: Vec<String>,
    },
    /// The component does not export the interface that was called.
    #[error("it does not export `{0}`; build it with that export, or use another plugin here")]
    NoExport(Export),
}

/// A compiled and linked component.
pub struct Component {
    pub(crate) digest: String,
    pub(crate) pre: InstancePre<Host>,
    pub(crate) transform: Option<transform::GuestIndices>,
    pub(crate) aggregate: Option<aggregate::GuestIndices>,
    pub(crate) pieces: Option<pieces::Functions>,
    pub(crate) reconcile: Option<reconcile::GuestIndices>,
    pub(crate) ticker: Arc<Ticker>,
    pub(crate) memory: CallMemory,
}

/// The memory that all running calls share. A call reserves its input first and its instance's memory
/// second, from separate pools, so no two calls can wait for each other.
#[derive(Clone)]
pub(crate) struct CallMemory {
    inputs: Arc<MemoryPool>,
    instances: Arc<MemoryPool>,
}

impl CallMemory {
    pub(crate) fn new(bytes: u64) -> Self {
        Self { inputs: MemoryPool::new(bytes / 4), instances: MemoryPool::new(bytes - bytes / 4) }
    }
}

/// The outer error is a trap. The inner result is what the guest returned, as the WIT defines it.
pub(crate) type Returned<T> = wasmtime::Result<Result<T, String>>;

impl Component {
    /// The component's SHA-256, as `sha256:HEX`.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Which of `transform`, `aggregate` and `reconcile` it exports.
    pub fn exports(&self) -> Vec<Export> {
        let transform = self.transform.as_ref().map(|_| Export::Transform);
        let aggregate = self.aggregate.as_ref().map(|_| Export::Aggregate);
        let reconcile = self.reconcile.as_ref().map(|_| Export::Reconcile);
        [transform, aggregate, reconcile].into_iter().flatten().collect()
    }

    /// Calls an interface's `check`. Only `aggregate` and `reconcile` can use `imports`.
    pub fn check(
        &self,
        limits: &Limits,
        export: Export,
        config: &str,
        subject: &Subject,
        imports: Arc<dyn Imports>,
    ) -> Call<Needs> {
        let imports = matches!(export, Export::Aggregate | Export::Reconcile).then_some(imports);
        let host = self.host(limits, Duration::ZERO, imports);
        let config = &config.to_owned();
        let size = |needs: &Needs| needs.fields.iter().flatten().map(|field| field.len() + 1).sum();
        self.call(limits, host, config.len(), size, |store, instance| match export {
            Export::Transform => {
                self.transformer(store, instance)?.call_check(store, config, subject)
            }
            Export::Aggregate => {
                self.aggregator(store, instance)?.call_check(store, config, subject)
            }
            Export::Pieces => self.check_pieces(store, instance, config),
            Export::Reconcile => {
                self.reconciler(store, instance)?.call_check(store, config, subject)
            }
        })
    }

    /// Calls `transform.apply`, with the clock fixed at the Unix epoch.
    pub fn transform(&self, limits: &Limits, object: &str, config: &str) -> Call<Option<String>> {
        let host = self.host(limits, Duration::ZERO, None);
        let size = |object: &Option<String>| object.as_ref().map_or(0, String::len);
        self.call(limits, host, object.len() + config.len(), size, |store, instance| {
            self.transformer(store, instance)?.call_apply(store, &object.into(), &config.into())
        })
    }

    /// Calls `aggregate.apply`, with the clock fixed at `now`, counted from the Unix epoch.
    pub fn aggregate(
        &self,
        limits: &Limits,
        input: &Input,
        now: Duration,
        imports: Arc<dyn Imports>,
    ) -> Call<Output> {
        let host = self.host(limits, now, Some(imports));
        self.call(limits, host, input_size(input), output_size, |store, instance| {
            self.aggregator(store, instance)?.call_apply(store, input)
        })
    }

    /// Waits until there is room for the host's copy of an input, unless the call could not take it.
    pub fn reserve_input(&self, limits: &Limits, bytes: usize) -> Result<Reservation, CallError> {
        limits.check_input(bytes).map_err(CallError::Limit)?;
        let mut reservation = self.memory.inputs.reservation();
        reservation.grow(bytes as u64);
        Ok(reservation)
    }

    pub(crate) fn host(
        &self,
        limits: &Limits,
        now: Duration,
        imports: Option<Arc<dyn Imports>>,
    ) -> Host {
        Host::new(limits, self.memory.instances.reservation(), now, imports)
    }

    fn transformer(
        &self,
        store: &mut Store<Host>,
        instance: &Instance,
    ) -> wasmtime::Result<transform::Guest> {
        self.transform.as_ref().ok_or(CallError::NoExport(Export::Transform))?.load(store, instance)
    }

    fn aggregator(
        &self,
        store: &mut Store<Host>,
        instance: &Instance,
    ) -> wasmtime::Result<aggregate::Guest> {
        self.aggregate.as_ref().ok_or(CallError::NoExport(Export::Aggregate))?.load(store, instance)
    }

    pub(crate) fn call<T>(
        &self,
        limits: &Limits,
        host: Host,
        input_size: usize,
        output_size: impl FnOnce(&T) -> usize,
        function: impl FnOnce(&mut Store<Host>, &Instance) -> Returned<T>,
    ) -> Call<T> {
        let _deadline = self.ticker.register(host.deadline.earliest);
        let mut store = Store::new(self.pre.engine(), host);
        store.limiter(|host| &mut host.memory);
        // Lists can overlap in the guest's memory, so the size of that memory does not limit how
        // much the guest can make the host copy.
        store.set_hostcall_fuel(limits.memory.try_into().unwrap_or(usize::MAX));
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            store.data().check_deadline().map(|()| UpdateDeadline::Continue(1))
        });

        let returned = limits
            .check_input(input_size)
            .map_err(wasmtime::Error::from)
            .and_then(|()| self.pre.instantiate(&mut store))
            .and_then(|instance| function(&mut store, &instance));
        let (logs, crash_output) = store.data().log.take();
        let result = match returned {
            Ok(Ok(answer)) if output_size(&answer) as u64 <= limits.output => Ok(answer),
            Ok(Ok(_)) => Err(CallError::Limit(Exceeded::Output(limits.output))),
            Ok(Err(text)) => Err(CallError::Returned(truncate(&text))),
            Err(error) => Err(classify(error, &crash_output)),
        };
        Call { result, logs }
    }
}

pub(crate) fn input_size(input: &Input) -> usize {
    let children: usize = input.children.iter().map(|group| group.objects.len()).sum();
    input.parent.len() + children + input.config.len()
}

pub(crate) fn output_size(output: &Output) -> usize {
    output.status.as_ref().map_or(0, String::len)
}

fn classify(error: wasmtime::Error, crash_output: &CrashOutput) -> CallError {
    if let Some(exceeded) = error.downcast_ref::<Exceeded>() {
        return CallError::Limit(*exceeded);
    }
    let error = match error.downcast::<CallError>() {
        Ok(error) => return error,
        Err(error) => error,
    };
    let trap = error.root_cause().to_string();
    let trap = trap.trim_start_matches("wasm trap: ");
    // A language runtime stops in one of these two ways after it reports a panic or an exception.
    let aborted = error.downcast_ref() == Some(&Trap::UnreachableCodeReached)
        || error.downcast_ref::<I32Exit>().is_some();
    let cause = match (crash_output.panic_message(), crash_output.last_line()) {
        (Some(message), _) if aborted => message,
        (Some(line), _) | (None, Some(line)) => format!("{trap}, after: {line}"),
        (None, None) => trap.to_owned(),
    };
    let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    let backtrace: Vec<_> = frames.iter().map(function_name).collect();
    let (printed, runtime_output) = if aborted {
        (crash_output.source_frames(), crash_output.runtime_output())
    } else {
        Default::default()
    };
    let mut cause = truncate(&cause);
    let own_frames = match printed.first() {
        None => own_functions(&backtrace),
        Some(innermost) => {
            // The place comes last, so that the text that a test case expects stays in one piece.
            if !cause.starts_with(&format!("{}: ", innermost.place)) {
                cause = format!("{cause} ({})", truncate(&innermost.place));
            }
            let describe = |SourceFrame { function, place }| format!("{function} ({place})");
            printed.into_iter().map(|frame| truncate(&describe(frame))).collect()
        }
    };
    CallError::Trapped { cause, backtrace, own_frames, runtime_output }
}

fn function_name(frame: &FrameInfo) -> String {
    let Some(name) = frame.func_name() else { return format!("function {}", frame.func_index()) };
    truncate(&format!("{:#}", rustc_demangle::demangle(&truncate(name))))
}

fn truncate(text: &str) -> String {
    one_line(&text[..text.floor_char_boundary(MAX_ERROR_BYTES)])
}
