//! Finds why a guest crashed in what it said before it did.

const MAX_KEPT: usize = 16 << 10;

/// The last error that a guest logged, and the end of its standard error.
#[derive(Default)]
pub(crate) struct LastWords {
    error: Option<String>,
    stderr: Vec<u8>,
}

impl LastWords {
    pub(crate) fn hear_error(&mut self, message: &str) {
        self.error = Some(message[..message.floor_char_boundary(MAX_KEPT)].to_owned());
    }

    pub(crate) fn hear_stderr(&mut self, bytes: &[u8]) {
        self.stderr.extend_from_slice(&bytes[bytes.len().saturating_sub(MAX_KEPT)..]);
        if self.stderr.len() > 2 * MAX_KEPT {
            self.stderr.drain(..self.stderr.len() - MAX_KEPT);
        }
    }

    /// The text of a panic or an exception. An SDK logs it, and a runtime prints it.
    pub(crate) fn report(&self) -> Option<String> {
        let stderr = String::from_utf8_lossy(&self.stderr);
        let lines = Vec::from_iter(stderr.lines().filter(|line| !line.trim().is_empty()));
        // Interpreters that are written in Rust panic over an exception, so that comes last.
        let printed = [python, go, javascript, c, rust].iter().find_map(|find| find(&lines));
        match (self.error.clone(), printed) {
            // Either may be the cause: JavaScript's glue code fails in its own way over an exception.
            (Some(logged), Some(printed))
                if !printed.starts_with(&logged) && !logged.contains(&printed) =>
            {
                Some(format!("{logged}, then: {printed}"))
            }
            (logged, printed) => logged.or(printed),
        }
    }

    pub(crate) fn last_line(&self) -> Option<String> {
        let stderr = String::from_utf8_lossy(&self.stderr);
        stderr.lines().rfind(|line| !line.trim().is_empty()).map(str::to_owned)
    }
}

/// The exception follows the indented frames of the last traceback.
fn python(lines: &[&str]) -> Option<String> {
    let start = lines.iter().rposition(|line| line.starts_with("Traceback (most recent call"))?;
    lines[start + 1..].iter().find(|line| !line.starts_with(' ')).map(|&line| line.to_owned())
}

fn go(lines: &[&str]) -> Option<String> {
    let is_it = |line: &&&str| line.starts_with("panic: ") || line.starts_with("fatal error: ");
    lines.iter().rfind(is_it).map(|&line| line.to_owned())
}

/// The exception stands above its stack.
fn javascript(lines: &[&str]) -> Option<String> {
    let stack = lines.iter().rposition(|line| line.trim() == "Stack:")?;
    lines[..stack].last().map(|&line| line.to_owned())
}

fn c(lines: &[&str]) -> Option<String> {
    lines.last().filter(|line| line.starts_with("Assertion failed")).map(|&line| line.to_owned())
}

/// The message is on the line below the place.
fn rust(lines: &[&str]) -> Option<String> {
    let start = |line: &&str| line.starts_with("thread '") && line.contains(" panicked at ");
    let at = lines.iter().rposition(start)?;
    let place = &lines[at][lines[at].find("panicked at ")?..];
    Some(format!("{place} {}", lines.get(at + 1).unwrap_or(&"")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runtimes_telling_line_is_found_after_any_amount_of_chatter() {
        let rust = "thread '<unnamed>' (1) panicked at src/lib.rs:1:2:\nno Pods\nnote: run with\n";
        let python = "Traceback (most recent call last):\n  File \"app.py\"\nKeyError: 'a'\n";
        for (stderr, expected) in [
            (rust, "panicked at src/lib.rs:1:2: no Pods"),
            (&format!("{python}\n{rust}"), "KeyError: 'a'"),
            ("panic: no Pods\n\ngoroutine 1 [running]:\nmain.apply()\n", "panic: no Pods"),
            ("a.js:1:2 Error: no Pods\nStack:\n  apply@a.js:1:2\n", "a.js:1:2 Error: no Pods"),
            ("Assertion failed: n (a.c: f: 3)\n", "Assertion failed: n (a.c: f: 3)"),
        ] {
            let mut words = LastWords::default();
            (0..10_000).for_each(|_| words.hear_stderr(b"chatter\n"));
            words.hear_stderr(stderr.as_bytes());
            assert_eq!(words.report().unwrap(), expected);
            assert!(words.stderr.len() <= 2 * MAX_KEPT);

            words.hear_error("logged");
            assert_eq!(words.report().unwrap(), format!("logged, then: {expected}"));
            words.hear_error(expected);
            assert_eq!(words.report().unwrap(), expected);
        }
    }
}
