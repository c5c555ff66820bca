//! Prints the costs of the WebApp job, and compares them with the targets.

use std::collections::BTreeSet;
use std::time::Duration;

use super::contender::Contender;
use super::requests::Purpose;
use super::trial::{Figures, Phase};
use crate::bench::report::{MIB, against_target, head, millis, row, spread};

/// A contender, and the figures of each of its trials.
type Column = (Contender, Vec<Figures>);

pub(super) fn print(columns: &[Column], webapps: usize, rest: Duration) {
    println!("\n{webapps} WebApps, and {} at rest", humantime::format_duration(rest));
    let show = |name: &str, decimals, read: &dyn Fn(&Figures) -> f64| {
        row(name, decimals, columns.iter().map(|(_, trials)| spread(trials.iter().map(read))));
    };
    head(columns.iter().map(|(contender, _)| contender.name()));
    show("Peak resident memory, MiB", 1, &peak_memory);
    show("Heap and stacks at rest, MiB", 1, &|figures| {
        figures[Phase::Rest as usize].memory.anonymous as f64 / MIB
    });
    show("CPU in all, ms", 0, &total_cpu);
    for phase in Phase::ALL {
        let name = format!("CPU {}, ms", phase.name());
        show(&name, 0, &|figures| millis(figures[phase as usize].cpu));
    }
    for phase in Phase::ALL {
        let trials = columns.iter().flat_map(|(_, trials)| trials);
        let sent = trials.flat_map(|figures| figures[phase as usize].requests.keys());
        for &purpose in sent.collect::<BTreeSet<_>>() {
            let name = format!("{}, {}", purpose.name(), phase.name());
            show(&name, 0, &|figures| count(figures, phase, |other| other == purpose));
        }
    }
    for ours in columns.iter().filter(|(contender, _)| contender.is_tributary()) {
        print_targets(ours, columns, webapps as f64);
    }
}

fn print_targets((contender, ours): &Column, columns: &[Column], webapps: f64) {
    let median =
        |trials: &[Figures], read: &dyn Fn(&Figures) -> f64| spread(trials.iter().map(read))[1];
    let show = |name: &str, value: f64, limit| {
        println!("| {name} | {value:.2} ({}) |", against_target(value, limit));
    };
    head([contender.name()].into_iter());
    for phase in [Phase::Rest, Phase::Restart] {
        let is_counted = |purpose| !matches!(purpose, Purpose::ListOrWatch | Purpose::Discovery);
        let sent = median(ours, &|figures| count(figures, phase, is_counted));
        show(&format!("Writes and GETs {}", phase.name()), sent, 0.0);
    }
    for (phase, children) in [(Phase::Create, 3.0 * webapps), (Phase::Change, webapps)] {
        let is_counted = |purpose| purpose == Purpose::ChildWrite;
        let writes = median(ours, &|figures| count(figures, phase, is_counted));
        show(&format!("Writes for each changed child, {}", phase.name()), writes / children, 1.0);
    }
    for (peer, theirs) in columns {
        let ratio = |read: fn(&Figures) -> f64| median(ours, &read) / median(theirs, &read);
        match peer {
            Contender::KubeRs => {
                show("Peak memory ÷ kube-rs", ratio(peak_memory), 0.5);
                show("CPU ÷ kube-rs", ratio(total_cpu), 1.0);
            }
            Contender::Kopf => show("CPU ÷ kopf", ratio(total_cpu), 0.1),
            _ => {}
        }
    }
}

fn peak_memory(figures: &Figures) -> f64 {
    figures.iter().map(|cost| cost.memory.peak as f64 / MIB).fold(0.0, f64::max)
}

fn total_cpu(figures: &Figures) -> f64 {
    millis(figures.iter().map(|cost| cost.cpu).sum())
}

fn count(figures: &Figures, phase: Phase, is_counted: impl Fn(Purpose) -> bool) -> f64 {
    let requests = figures[phase as usize].requests.iter();
    requests.filter(|(purpose, _)| is_counted(**purpose)).map(|(_, count)| count).sum::<usize>()
        as f64
}
