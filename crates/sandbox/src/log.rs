//! What a call says, through the `log` import or its standard streams, up to a cap.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::Level;
use crate::last_words::LastWords;

const MAX_BYTES: usize = 64 << 10;
const MAX_LINES: usize = 200;

/// One line from a plugin.
#[derive(Clone, Debug)]
pub struct LogLine {
    /// Standard output counts as `info`, and standard error as `warn`.
    pub level: Level,
    /// The text, with control characters replaced, so that it cannot pose as another line.
    pub message: String,
}

/// One call's log. What is over the cap is dropped, and the call goes on.
#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Collected>>);

#[derive(Default)]
struct Collected {
    lines: Vec<LogLine>,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    bytes: usize,
    cut: bool,
    /// Kept apart from the cap, so that a talkative plugin's crash still has its cause.
    last_words: LastWords,
}

#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

impl Log {
    pub(crate) fn write(&self, level: Level, message: &str) {
        let mut log = self.0.lock();
        if matches!(level, Level::Error) {
            log.last_words.hear_error(message);
        }
        let kept = log.admit(message.as_bytes());
        if !kept.is_empty() {
            log.push(level, &String::from_utf8_lossy(kept));
        }
    }

    pub(crate) fn write_stream(&self, stream: Stream, bytes: &[u8]) {
        let mut log = self.0.lock();
        let kept = log.admit(bytes);
        match stream {
            Stream::Stdout => log.stdout.extend_from_slice(kept),
            Stream::Stderr => {
                log.stderr.extend_from_slice(kept);
                log.last_words.hear_stderr(bytes);
            }
        }
    }

    pub(crate) fn take(&self) -> (Vec<LogLine>, LastWords) {
        let mut log = std::mem::take(&mut *self.0.lock());
        let streams =
            [(Level::Info, log.stdout.split_off(0)), (Level::Warn, log.stderr.split_off(0))];
        for (level, bytes) in streams {
            String::from_utf8_lossy(&bytes).lines().for_each(|line| log.push(level, line));
        }
        if log.cut {
            let message = format!("log cut: a call may write {MAX_LINES} lines and 64 KiB");
            log.lines.push(LogLine { level: Level::Warn, message });
        }
        (log.lines, log.last_words)
    }
}

impl Collected {
    fn admit<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let kept = &bytes[..bytes.len().min(MAX_BYTES - self.bytes)];
        self.bytes += kept.len();
        self.cut |= kept.len() < bytes.len();
        kept
    }

    fn push(&mut self, level: Level, message: &str) {
        match self.lines.len() < MAX_LINES {
            true => self.lines.push(LogLine { level, message: one_line(message) }),
            false => self.cut = true,
        }
    }
}

pub(crate) fn one_line(text: &str) -> String {
    text.trim().replace(char::is_control, " ")
}
