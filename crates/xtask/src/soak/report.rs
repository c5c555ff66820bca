//! Collects the figures of a soak, and checks them against their limits.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, mem};

use tributary_testkit::proxy::{Request, Verb};

use super::churn::ChangeCounts;
use super::cluster::PARENTS;
use super::controller::{CONFIG_MAPS, Findings};
use super::faults::Fault;

/// The fraction by which memory may grow before it counts as a leak.
const MAX_MEMORY_GROWTH: f64 = 0.1;
const MEMORY_ROWS: usize = 15;
const WRONG_SHOWN: usize = 5;

#[derive(Clone, Copy)]
pub(super) enum Period {
    Calm,
    /// From the fault until the operator has recovered.
    Fault(Fault),
}

pub(super) struct Report {
    start: Instant,
    changes: ChangeCounts,
    faults: BTreeMap<Fault, usize>,
    audits: usize,
    /// What the last audit found.
    pub(super) wrong: Vec<String>,
    pub(super) controller: Option<Findings>,
    calm: Traffic,
    faulty: Traffic,
    /// The parents whose last request was made during a fault. A GET is the correct next request
    /// for them, however long their backoff delays it.
    disturbed: HashSet<String>,
    /// The last period's requests, some of which may not have been answered yet.
    unanswered: Vec<Arc<Request>>,
    conflicts: usize,
    memory: Vec<Sample>,
}

#[derive(Default)]
struct Traffic {
    writes: usize,
    reads: usize,
}

struct Sample {
    at: Duration,
    process: u32,
    bytes: u64,
}

impl Report {
    pub(super) fn new(controller: Option<Findings>) -> Self {
        Self {
            start: Instant::now(),
            changes: ChangeCounts::default(),
            faults: BTreeMap::new(),
            audits: 0,
            wrong: Vec::new(),
            controller,
            calm: Traffic::default(),
            faulty: Traffic::default(),
            disturbed: HashSet::new(),
            unanswered: Vec::new(),
            conflicts: 0,
            memory: Vec::new(),
        }
    }

    pub(super) fn sample(&mut self, process: u32, bytes: u64) {
        self.memory.push(Sample { at: self.start.elapsed(), process, bytes });
    }

    pub(super) fn audited(&mut self, wrong: Vec<String>) {
        self.audits += 1;
        self.wrong = wrong;
    }

    /// Records the operator's requests from one period.
    pub(super) fn record(&mut self, requests: Vec<Arc<Request>>, period: Period) {
        if let Period::Fault(fault) = period {
            *self.faults.entry(fault).or_default() += 1;
        }
        if let Some(controller) = &mut self.controller {
            let loses_replies = matches!(period, Period::Fault(fault) if fault.loses_replies());
            controller.record(&requests, loses_replies);
        }
        let to_parents = requests.iter().filter(|request| request.resource == PARENTS);
        for request in to_parents.filter(|request| matches!(request.verb, Verb::Get | Verb::Patch))
        {
            let in_fault = match period {
                Period::Calm => self.disturbed.remove(&request.name) && request.verb == Verb::Get,
                Period::Fault(_) => {
                    self.disturbed.insert(request.name.clone());
                    true
                }
            };
            let traffic = if in_fault { &mut self.faulty } else { &mut self.calm };
            *(if request.verb == Verb::Get { &mut traffic.reads } else { &mut traffic.writes }) +=
                1;
        }
        let answered = mem::replace(&mut self.unanswered, requests);
        // A write to a Controller's child has preconditions, so a 409 is its right answer in a race.
        let answered = answered.iter().filter(|request| request.resource != CONFIG_MAPS);
        self.conflicts += answered.filter(|request| request.code() == Some(409)).count();
    }

    pub(super) fn finish(&mut self, requests: Vec<Arc<Request>>, changes: ChangeCounts) {
        self.record(requests, Period::Calm);
        self.record(Vec::new(), Period::Calm);
        self.changes = changes;
    }

    /// Returns the last process's median memory in the second and in the fourth quarter of its
    /// life. The first quarter is skipped as warm-up.
    fn memory_trend(&self) -> Option<(u64, u64)> {
        let samples = self.memory.chunk_by(|a, b| a.process == b.process).last()?;
        let quarter = samples.len() / 4;
        Some((
            median(&samples[quarter..quarter * 2])?,
            median(&samples[samples.len() - quarter..])?,
        ))
    }

    pub(super) fn failed_checks(&self) -> Vec<&'static str> {
        let flat = |(early, late)| late as f64 <= early as f64 * (1.0 + MAX_MEMORY_GROWTH);
        let checks = [
            ("wrong statuses", self.wrong.is_empty()),
            ("409s", self.conflicts == 0),
            ("GETs per write", self.calm.reads == 0 && self.calm.writes > 0),
            ("memory", self.memory_trend().is_some_and(flat)),
        ];
        let failed = checks.into_iter().filter(|(_, fine)| !fine).map(|(figure, _)| figure);
        failed.chain(self.controller.iter().flat_map(Findings::failed_checks)).collect()
    }

    /// Whether something is wrong that no further fault can put right.
    pub(super) fn has_failed(&self) -> bool {
        let mut breaches = self.controller.iter().flat_map(Findings::failed_checks);
        !self.wrong.is_empty() || breaches.next().is_some()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (seconds, ChangeCounts { made, failed }) =
            (self.start.elapsed().as_secs(), &self.changes);
        let faults = self.faults.iter().map(|(fault, count)| format!("{} {count}", fault.name()));
        writeln!(f, "Changes         {made} in {seconds} s, and {failed} that failed")?;
        writeln!(f, "Faults          {}", faults.collect::<Vec<_>>().join(", "))?;
        writeln!(f, "Wrong statuses  {} in {} audits", self.wrong.len(), self.audits)?;
        for wrong in self.wrong.iter().take(WRONG_SHOWN) {
            writeln!(f, "  {wrong}")?;
        }
        writeln!(f, "409s            {}", self.conflicts)?;
        writeln!(f, "GETs per write  {} outside faults; {} in them", self.calm, self.faulty)?;
        if let Some(controller) = &self.controller {
            write!(f, "{controller}")?;
        }
        match self.memory_trend() {
            Some((early, late)) => writeln!(
                f,
                "Memory          {} to {}, from the last process's second quarter to its fourth",
                mebibytes(early),
                mebibytes(late),
            )?,
            None => writeln!(f, "Memory          the run was too short to tell")?,
        }
        for samples in self.memory.chunk_by(|a, b| a.process == b.process) {
            let rows = samples.chunks(self.memory.len().div_ceil(MEMORY_ROWS));
            for (number, row) in rows.enumerate() {
                let size = mebibytes(median(row).unwrap_or_default());
                let note = if number == 0 { "  new process" } else { "" };
                writeln!(f, "  {:>5} s  {size:>10}{note}", row[0].at.as_secs())?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} in {}", self.reads, self.writes)
    }
}

fn median(samples: &[Sample]) -> Option<u64> {
    let mut sizes: Vec<_> = samples.iter().map(|sample| sample.bytes).collect();
    sizes.sort_unstable();
    sizes.get(sizes.len() / 2).copied()
}

pub(super) fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_memory_check_fails_if_the_last_process_keeps_growing() {
        let fails = |size: fn(u64) -> u64| {
            let mut report = Report::new(None);
            (0..100).for_each(|_| report.sample(1, 10));
            (0..100).for_each(|second| report.sample(2, size(second)));
            report.failed_checks().contains(&"memory")
        };
        assert!(!fails(|second| 100 + 10 * second.min(20)));
        assert!(fails(|second| 100 + second));
    }
}
