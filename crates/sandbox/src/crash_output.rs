//! Finds the cause of a crash in what the guest logged or printed before it.

use crate::crash_frames::{self, SourceFrame};
use crate::log::one_line;

const MAX_BYTES: usize = 16 << 10;

/// A runtime prints lines that start with these around the message of a crash.
const RUNTIME_LINES: &[&str] = &[
    PYTHON_TRACEBACK,
    "  File \"",
    "  [Previous line repeated",
    "Python function threw an unexpected exception",
    "Redirecting call to abort()",
    "thread '",
    "note: run with `RUST_BACKTRACE",
];
const PYTHON_TRACEBACK: &str = "Traceback (most recent call";

/// The last error that a guest logged, and the end of its standard error.
#[derive(Default)]
pub(crate) struct CrashOutput {
    error: Option<String>,
    stderr: Vec<u8>,
}

impl CrashOutput {
    pub(crate) fn record_error(&mut self, message: &str) {
        self.error = Some(message[..message.floor_char_boundary(MAX_BYTES)].to_owned());
    }

    pub(crate) fn record_stderr(&mut self, bytes: &[u8]) {
        self.stderr.extend_from_slice(&bytes[bytes.len().saturating_sub(MAX_BYTES)..]);
        if self.stderr.len() > 2 * MAX_BYTES {
            self.stderr.drain(..self.stderr.len() - MAX_BYTES);
        }
    }

    /// The message of a panic or an exception, as an SDK logged it or a language runtime printed
    /// it.
    pub(crate) fn panic_message(&self) -> Option<String> {
        let stderr = String::from_utf8_lossy(&self.stderr);
        let lines = non_empty_lines(&stderr);
        if script_report(&lines).is_some() {
            return self.error.clone();
        }
        // Rust is tried last, because an interpreter written in Rust panics after it has printed
        // the exception that is the real cause.
        let printed = [python, go, javascript, c, rust].iter().find_map(|find| find(&lines));
        match (self.error.clone(), printed) {
            // Keep both, because either can be the cause. After an exception, JavaScript's glue
            // code prints an unrelated error of its own.
            (Some(logged), Some(printed))
                if !printed.starts_with(&logged) && !logged.contains(&printed) =>
            {
                Some(format!("{logged}, then: {printed}"))
            }
            (logged, printed) => logged.or(printed),
        }
    }

    /// The plugin's own frames in the stack trace that the runtime printed, innermost first.
    pub(crate) fn source_frames(&self) -> Vec<SourceFrame> {
        let stderr = String::from_utf8_lossy(&self.stderr);
        let lines = non_empty_lines(&stderr);
        match (python_traceback(&lines), go_stack(&lines)) {
            (Some((frames, _)), _) => crash_frames::python(frames),
            (None, Some(stack)) => crash_frames::go(stack),
            (None, None) => crash_frames::javascript(script_report(&lines).unwrap_or_default()),
        }
    }

    /// The lines that the runtime printed about the crash, as they appear in the log. The rest of a
    /// message of several lines is not among them, because the cause has only its first line.
    pub(crate) fn runtime_output(&self) -> Vec<String> {
        let stderr = String::from_utf8_lossy(&self.stderr);
        let lines = non_empty_lines(&stderr);
        let cause = self.panic_message().unwrap_or_default();
        let is_noise = |line: &&str| {
            RUNTIME_LINES.iter().any(|start| line.starts_with(start))
                || cause.ends_with(line.trim_end())
        };
        let noise = lines.iter().copied().filter(is_noise);
        let stack = go_stack(&lines).or_else(|| script_report(&lines));
        let stack = stack.unwrap_or_default().iter().copied();
        noise.chain(stack).chain(self.error.as_deref()).chain([""]).map(one_line).collect()
    }

    pub(crate) fn last_line(&self) -> Option<String> {
        let stderr = String::from_utf8_lossy(&self.stderr);
        stderr.lines().rfind(|line| !line.trim().is_empty()).map(str::to_owned)
    }
}

fn non_empty_lines(text: &str) -> Vec<&str> {
    text.lines().filter(|line| !line.trim().is_empty()).collect()
}

/// Returns the indented frames of the last traceback, and the exception that follows them.
fn python_traceback<'a>(lines: &'a [&'a str]) -> Option<(&'a [&'a str], &'a str)> {
    let start = lines.iter().rposition(|line| line.starts_with(PYTHON_TRACEBACK))?;
    let rest = &lines[start + 1..];
    let end = rest.iter().position(|line| !line.starts_with(' '))?;
    Some((&rest[..end], rest[end]))
}

fn python(lines: &[&str]) -> Option<String> {
    python_traceback(lines).map(|(_, exception)| exception.to_owned())
}

/// The goroutine that panicked is printed first.
fn go_stack<'a>(lines: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let is_heading = |line: &&str| line.starts_with("goroutine ") && line.ends_with("]:");
    Some(&lines[lines.iter().position(is_heading)?..])
}

fn go(lines: &[&str]) -> Option<String> {
    let is_panic = |line: &&&str| line.starts_with("panic: ") || line.starts_with("fatal error: ");
    lines.iter().rfind(is_panic).map(|&line| line.to_owned())
}

/// The JavaScript SDK logs an exception as an error, and then has the engine print its frames.
fn script_report<'a>(lines: &'a [&'a str]) -> Option<&'a [&'a str]> {
    Some(&lines[lines.iter().rposition(|line| line.ends_with("the plugin crashed in:"))?..])
}

/// The exception is on the line before its stack trace.
fn javascript(lines: &[&str]) -> Option<String> {
    let stack = lines.iter().rposition(|line| line.trim() == "Stack:")?;
    lines[..stack].last().map(|&line| line.to_owned())
}

fn c(lines: &[&str]) -> Option<String> {
    lines.last().filter(|line| line.starts_with("Assertion failed")).map(|&line| line.to_owned())
}

/// The message is on the line after the panic's source location.
fn rust(lines: &[&str]) -> Option<String> {
    let start = |line: &&str| line.starts_with("thread '") && line.contains(" panicked at ");
    let at = lines.iter().rposition(start)?;
    let location = &lines[at][lines[at].find("panicked at ")?..];
    Some(format!("{location} {}", lines.get(at + 1).unwrap_or(&"")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runtimes_panic_message_is_found_after_any_amount_of_other_output() {
        let rust = "thread '<unnamed>' (1) panicked at src/lib.rs:1:2:\nno Pods\nnote: run with\n";
        let python = "Traceback (most recent call last):\n  File \"app.py\"\nKeyError: 'a'\n";
        for (stderr, expected) in [
            (rust, "panicked at src/lib.rs:1:2: no Pods"),
            (&format!("{python}\n{rust}"), "KeyError: 'a'"),
            ("panic: no Pods\n\ngoroutine 1 [running]:\nmain.apply()\n", "panic: no Pods"),
            ("a.js:1:2 Error: no Pods\nStack:\n  apply@a.js:1:2\n", "a.js:1:2 Error: no Pods"),
            ("Assertion failed: n (a.c: f: 3)\n", "Assertion failed: n (a.c: f: 3)"),
        ] {
            let mut output = CrashOutput::default();
            (0..10_000).for_each(|_| output.record_stderr(b"other output\n"));
            output.record_stderr(stderr.as_bytes());
            assert_eq!(output.panic_message().unwrap(), expected);
            assert!(output.stderr.len() <= 2 * MAX_BYTES);

            output.record_error("logged");
            assert_eq!(output.panic_message().unwrap(), format!("logged, then: {expected}"));
            output.record_error(expected);
            assert_eq!(output.panic_message().unwrap(), expected);
        }
    }
}
