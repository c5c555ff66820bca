//! Prints the results of trials as Markdown tables.

use std::time::Duration;

use super::trial::Figures;

pub(super) const MIB: f64 = (1 << 20) as f64;

/// One thing that every trial measures.
#[derive(Clone, Copy)]
pub(super) struct Measure {
    pub(super) name: &'static str,
    decimals: usize,
    read: fn(&Figures) -> f64,
}

pub(super) const MEMORY: Measure =
    Measure::new("Peak resident memory, MiB", 1, |figures| figures.peak_memory as f64 / MIB);
pub(super) const START_CPU: Measure =
    Measure::new("CPU until all statuses are right, ms", 0, |figures| millis(figures.start_cpu));
pub(super) const CHANGING_CPU: Measure =
    Measure::new("CPU for an event that changes a status, µs", 0, |figures| {
        1e3 * millis(figures.changing_cpu)
    });
pub(super) const IDLE_CPU: Measure =
    Measure::new("CPU for an event that does not, µs", 0, |figures| {
        1e3 * millis(figures.idle_cpu)
    });
const P50: Measure = Measure::new("Delay from child to status, p50, ms", 2, |figures| {
    millis(percentile(&figures.delays, 50))
});
const P99: Measure = Measure::new("Delay from child to status, p99, ms", 2, |figures| {
    millis(percentile(&figures.delays, 99))
});
/// The measures on which the contenders are compared.
pub(super) const COSTS: [Measure; 6] = [MEMORY, START_CPU, CHANGING_CPU, IDLE_CPU, P50, P99];
const WRITES: Measure =
    Measure::new("Writes for each changed status", 3, |figures| figures.writes_per_change);
const GETS: Measure = Measure::new("GETs", 0, |figures| figures.gets);
const CONFLICTS: Measure = Measure::new("409s", 0, |figures| figures.conflicts);

impl Measure {
    const fn new(name: &'static str, decimals: usize, read: fn(&Figures) -> f64) -> Self {
        Self { name, decimals, read }
    }

    pub(super) fn show(&self, value: f64) -> String {
        format!("{value:.*}", self.decimals)
    }
}

/// The results of one or more runs of the same trial.
pub(super) struct Column {
    pub(super) name: String,
    pub(super) trials: Vec<Figures>,
}

impl Column {
    pub(super) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), trials: Vec::new() }
    }

    pub(super) fn spread(&self, measure: Measure) -> [f64; 3] {
        spread(self.trials.iter().map(measure.read))
    }
}

/// Prints each column's medians, with the range where there is one.
pub(super) fn figures(columns: &[&Column]) {
    head(columns.iter().map(|column| column.name.as_str()));
    for measure in COSTS.into_iter().chain([WRITES, GETS, CONFLICTS]) {
        row(measure.name, measure.decimals, columns.iter().map(|column| column.spread(measure)));
    }
}

/// Prints one row of a table, from the [`spread`] of each column.
pub(super) fn row(name: &str, decimals: usize, spreads: impl Iterator<Item = [f64; 3]>) {
    let cell = |spread: [f64; 3]| {
        let [least, median, most] = spread.map(|value| format!("{value:.decimals$}"));
        if least == most { median } else { format!("{median} ({least}–{most})") }
    };
    println!("| {name} | {} |", spreads.map(cell).collect::<Vec<_>>().join(" | "));
}

/// Returns the minimum, the median and the maximum.
pub(super) fn spread(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    [0, 50, 100].map(|share| percentile(&values, share))
}

/// Prints the ratios of two columns' medians, each beside its upper limit.
pub(super) fn ratios(
    column: &Column,
    base: &Column,
    limits: impl IntoIterator<Item = (Measure, f64)>,
) {
    head([&*format!("{} ÷ {}", column.name, base.name)].into_iter());
    for (measure, limit) in limits {
        let ratio = column.spread(measure)[1] / base.spread(measure)[1];
        println!("| {} | {ratio:.2} ({}) |", measure.name, against_target(ratio, limit));
    }
}

pub(super) fn against_target(value: f64, limit: f64) -> String {
    format!("target {limit}, {}", if value <= limit { "met" } else { "MISSED" })
}

pub(super) fn head<'a>(names: impl Iterator<Item = &'a str>) {
    let names: Vec<_> = names.collect();
    println!("\n| | {} |\n|{}", names.join(" | "), " --- |".repeat(names.len() + 1));
}

/// Uses the nearest-rank method.
fn percentile<T: Copy>(sorted: &[T], share: usize) -> T {
    sorted[(sorted.len() * share).div_ceil(100).saturating_sub(1)]
}

pub(super) fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_the_least_value_that_covers_its_share() {
        let thousand: Vec<_> = (1..=1000).collect();
        assert_eq!([0, 50, 99, 100].map(|share| percentile(&thousand, share)), [1, 500, 990, 1000]);
        assert_eq!(percentile(&[1, 2, 3, 4, 5], 50), 3);
    }
}
