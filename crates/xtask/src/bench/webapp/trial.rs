//! Takes one contender through the phases of the WebApp job.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;
use tributary_testkit::{Daemon, Memory};

use super::cluster::Cluster;
use super::contender::{Contender, Programs};
use super::requests::Counts;
use crate::bench::cpu::cpu_time;
use crate::bench::trial::STATUS_TIMEOUT;

/// A contender is idle once it has sent nothing for this long, and used at most [`IDLE_CPU`].
const QUIET_PERIOD: Duration = Duration::from_millis(1500);
const IDLE_CPU: Duration = Duration::from_millis(10);
const LOG_LINES_SHOWN: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    /// From the start until every child exists, the Deployments are available, and all is `Ready`.
    Create,
    Rest,
    /// Every parent changes, in a field that one child depends on.
    Change,
    /// The process is killed and started again, with nothing to do.
    Restart,
}

impl Phase {
    pub(super) const ALL: [Self; 4] = [Self::Create, Self::Rest, Self::Change, Self::Restart];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Create => "creating",
            Self::Rest => "at rest",
            Self::Change => "changing",
            Self::Restart => "restarting",
        }
    }
}

/// What one phase cost.
pub(super) struct Cost {
    pub(super) cpu: Duration,
    /// The process's memory at the end of the phase.
    pub(super) memory: Memory,
    pub(super) requests: Counts,
}

/// The cost of each of [`Phase::ALL`].
pub(super) type Figures = Vec<Cost>;

pub(super) struct Trial<'a> {
    pub(super) contender: Contender,
    pub(super) figures: Figures,
    // It must stop before its cluster does.
    process: Option<Daemon>,
    /// The process's CPU time that earlier phases account for.
    counted: Duration,
    programs: &'a Programs,
    cluster: Cluster,
    cache: TempDir,
}

impl<'a> Trial<'a> {
    /// Creates the WebApps, and does not start the contender yet.
    pub(super) fn new(programs: &'a Programs, contender: Contender, count: usize) -> Result<Self> {
        let cluster = Cluster::new(count)?;
        programs.install(contender, &cluster.plane)?;
        Ok(Self {
            contender,
            figures: Vec::new(),
            process: None,
            counted: Duration::ZERO,
            programs,
            cluster,
            cache: tempfile::tempdir()?,
        })
    }

    /// Causes a phase's work, and returns when every status is right.
    pub(super) fn begin(&mut self, phase: Phase) -> Result<()> {
        match phase {
            Phase::Create => {
                self.start()?;
                self.cluster.await_statuses(usize::MAX)?;
                self.cluster.roll_out()
            }
            Phase::Rest => Ok(()),
            Phase::Change => self.cluster.change_greetings(usize::MAX),
            Phase::Restart => {
                self.start()?;
                self.await_idle()
            }
        }
    }

    /// Waits for whatever the phase still causes, such as Events, and records its cost.
    pub(super) fn end(&mut self) -> Result<()> {
        self.await_idle()?;
        let (id, requests) = (self.id()?, self.cluster.audit_log.take_counts());
        let cpu = cpu_time(id)? - self.counted;
        self.counted += cpu;
        self.figures.push(Cost { cpu, memory: Memory::of(id)?, requests });
        Ok(())
    }

    /// Returns [`Cluster::checked_children`], once one more change has shown that the contender works.
    pub(super) fn checked_children(&mut self) -> Result<Vec<Value>> {
        self.cluster.change_greetings(1)?;
        self.cluster.checked_children()
    }

    /// Names the contender for an error, with the end of its log.
    pub(super) fn describe(&self) -> String {
        let log = self.process.as_ref().map(Daemon::log).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        let tail = lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n");
        format!("{} failed. Its log ends:\n{tail}\n", self.contender.name())
    }

    fn start(&mut self) -> Result<()> {
        self.process = None;
        self.counted = Duration::ZERO;
        let process =
            self.programs.start(self.contender, &self.cluster.plane, self.cache.path())?;
        self.process = Some(process);
        Ok(())
    }

    fn await_idle(&mut self) -> Result<()> {
        let (id, since) = (self.id()?, Instant::now());
        self.cluster.audit_log.read()?;
        loop {
            let before = cpu_time(id)?;
            thread::sleep(QUIET_PERIOD);
            if !self.cluster.audit_log.read()? && cpu_time(id)? - before <= IDLE_CPU {
                return Ok(());
            }
            ensure!(since.elapsed() < STATUS_TIMEOUT, "it never comes to rest");
        }
    }

    fn id(&self) -> Result<u32> {
        self.process.as_ref().map(Daemon::id).context("it has not started")
    }
}
