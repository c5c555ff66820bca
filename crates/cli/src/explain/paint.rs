//! Colours text for a terminal, and escapes any control characters in it.

use std::fmt::Display;
use std::io::IsTerminal;

use anstyle::{AnsiColor, Style};

use crate::console::escape;

#[derive(Clone, Copy)]
pub(crate) enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Caution,
    Bad,
}

#[derive(Clone, Copy)]
pub(crate) struct Painter {
    in_colour: bool,
}

impl Painter {
    pub(crate) fn for_stdout() -> Self {
        Self::for_stream(&std::io::stdout())
    }

    pub(crate) fn for_stream(stream: &impl IsTerminal) -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let is_capable = stream.is_terminal() && variable("TERM").is_none_or(|term| term != "dumb");
        let is_forced = variable("CLICOLOR_FORCE").is_some_and(|value| value != "0");
        Self { in_colour: variable("NO_COLOR").is_none() && (is_capable || is_forced) }
    }

    /// Returns the parts of one line, each in its own tone.
    pub(super) fn join(self, parts: Vec<(Tone, String)>) -> String {
        let painted = parts.into_iter().map(|(tone, text)| self.paint(tone, text));
        painted.collect::<Vec<_>>().join("  ")
    }

    /// Returns `text` in a tone. The result is always a single line.
    pub(crate) fn paint(self, tone: Tone, text: impl Display) -> String {
        let style = match tone {
            _ if !self.in_colour => Style::new(),
            Tone::Plain => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Faint => Style::new().dimmed(),
            Tone::Good => AnsiColor::Green.on_default(),
            Tone::Caution => AnsiColor::Yellow.on_default(),
            Tone::Bad => AnsiColor::Red.on_default(),
        };
        format!("{style}{}{style:#}", escape(&text.to_string()))
    }
}
