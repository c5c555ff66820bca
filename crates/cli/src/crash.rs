//! Shows a plugin's crash to its author, without the frames and the output of its runtime.

use tributary_sandbox::{Call, CallError, Level, LogLine};

/// What is shown of a trap.
#[derive(PartialEq)]
pub(crate) struct Crash {
    /// The call's error, on one line.
    pub(crate) error: String,
    /// The frames, innermost first. Repeats of a frame are folded into one line.
    pub(crate) frames: Vec<String>,
    hidden_logs: Vec<String>,
}

impl Crash {
    /// Returns `None` unless the call trapped. Nothing is hidden if the log has `plugin=debug`.
    pub(crate) fn of<T>(call: &Call<T>) -> Option<Self> {
        let Err(error @ CallError::Trapped { backtrace, own_frames, runtime_output, .. }) =
            &call.result
        else {
            return None;
        };
        let error = error.to_string();
        if tracing::event_enabled!(target: "plugin", tracing::Level::DEBUG) {
            return Some(Self { error, frames: fold(backtrace), hidden_logs: Vec::new() });
        }
        let mut frames = fold(own_frames);
        if own_frames != backtrace {
            frames.push("(RUST_LOG=plugin=debug shows the runtime's frames)".to_owned());
        }
        Some(Self { error, frames, hidden_logs: runtime_output.clone() })
    }

    /// Whether a line of the call's log is the runtime's own report of this crash.
    pub(crate) fn hides(&self, line: &LogLine) -> bool {
        matches!(line.level, Level::Warn | Level::Error) && self.hidden_logs.contains(&line.message)
    }
}

fn fold(frames: &[String]) -> Vec<String> {
    let line = |run: &[String]| match run.len() {
        1 => format!("at {}", run[0]),
        times => format!("at {} ({times} times)", run[0]),
    };
    frames.chunk_by(|a, b| a == b).map(line).collect()
}
