//! Shows on standard error what the command is waiting for.

use std::collections::{HashMap, HashSet};
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use terminal_size::{Height, terminal_size_of};
use termtree::Tree;
use tributary_client::{Key, Kind};

use super::report::{Node, Report, Verdict};
use super::tree;
use crate::console::say;
use crate::explain::paint::{Painter, Tone};
use crate::time::format_duration;

/// Erases from the cursor to the end of the screen.
const ERASE: &str = "\x1b[J";
/// While wrapping is off, a long line takes one row, so the rows can be counted.
const WRAP_OFF: &str = "\x1b[?7l";
const WRAP_ON: &str = "\x1b[?7h";

pub(super) struct Progress<'a> {
    namespace: &'a str,
    painter: Painter,
    style: Style,
}

enum Style {
    /// A tree that is drawn again in its place, with the number of rows that it has now.
    Live { rows: usize },
    /// A line for each change.
    Lines(Reported),
}

/// What the lines so far have said.
#[derive(Default)]
struct Reported {
    summary: String,
    /// The lines that were last true of the children of each name.
    children: HashMap<(Kind, Key), Vec<String>>,
    /// A Pod goes back and forth between a few states, so each of them is reported only once.
    owned: HashSet<String>,
}

impl<'a> Progress<'a> {
    pub(super) fn new(namespace: &'a str) -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        // Some CI systems give a job a terminal, and then keep every frame in its log.
        let is_live = io::stderr().is_terminal()
            && variable("CI").is_none()
            && variable("TERM").is_none_or(|term| term != "dumb");
        let style =
            if is_live { Style::Live { rows: 0 } } else { Style::Lines(Reported::default()) };
        Self { namespace, painter: Painter::for_stream(&io::stderr()), style }
    }

    pub(super) fn show(&mut self, report: &Report, elapsed: Duration) {
        let (namespace, painter) = (self.namespace, self.painter);
        let elapsed = format_duration(Duration::from_secs(elapsed.as_secs()));
        let elapsed = painter.paint(Tone::Faint, format_args!("[{elapsed}]"));
        let summary = tree::verdict(report.health, &report.summary, painter);
        match &mut self.style {
            Style::Live { rows } => {
                let waiting =
                    report.children.iter().rev().filter(|one| one.health != Verdict::Healthy);
                let branches = waiting.map(|child| tree::branch(child, namespace, painter));
                let frame = Tree::new(format!("{elapsed} {summary}")).with_leaves(branches);
                redraw(rows, &frame.to_string());
            }
            Style::Lines(reported) => {
                let mut lines = reported.news(report, namespace, painter);
                if reported.summary != summary {
                    lines.push(summary.clone());
                    reported.summary = summary;
                }
                lines.iter().for_each(|line| say!("{elapsed} {line}"));
            }
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        if let Style::Live { rows } = &mut self.style {
            redraw(rows, "");
        }
    }
}

impl Reported {
    fn news(&mut self, report: &Report, namespace: &str, painter: Painter) -> Vec<String> {
        let line = |name: &str, node: &Node| {
            let verdict = tree::verdict(node.health, &node.message, painter);
            format!("{}  {verdict}", painter.paint(Tone::Plain, name))
        };
        let (mut lines, mut present) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for child in &report.children {
            let name = tree::name(child, namespace);
            let (id, own) = ((child.kind.clone(), child.key.clone()), line(&name, child));
            // What has been Healthy from the start is no news.
            let is_news = match self.children.get(&id) {
                Some(known) => !known.contains(&own),
                None => child.health != Verdict::Healthy,
            };
            lines.extend(is_news.then(|| own.clone()));
            present.entry(id).or_default().push(own);
            for cause in causes(child) {
                let text = line(&format!("{} of {name}", cause.name()), cause);
                lines.extend(self.owned.insert(text.clone()).then_some(text));
            }
        }
        self.children = present;
        lines
    }
}

/// The nodes below this one that say more than it does. A ReplicaSet that waits for Pods does not.
fn causes(node: &Node) -> Vec<&Node> {
    let mut found = Vec::new();
    for owned in &node.owned[..node.shown_count()] {
        found.extend((owned.is_pod() || owned.health > Verdict::Progressing).then_some(owned));
        found.extend(causes(owned));
    }
    found
}

/// Replaces the last `rows` rows with as much of `frame` as fits the terminal.
fn redraw(rows: &mut usize, frame: &str) {
    let height = terminal_size_of(io::stderr()).map_or(24, |(_, Height(height))| height);
    let lines: Vec<_> = frame.lines().take(usize::from(height).saturating_sub(1).max(1)).collect();
    let up = if *rows == 0 { String::new() } else { format!("\x1b[{rows}A") };
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let _ = io::stderr().write_all(format!("{up}\r{ERASE}{WRAP_OFF}{text}{WRAP_ON}").as_bytes());
    *rows = lines.len();
}
