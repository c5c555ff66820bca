//! `cargo xtask bench`: what it costs to keep a status.
//!
//! A `fleet` of Pods stands on one real control plane. In a `trial`, one `contender` counts them
//! into the parents of a `job` while Pods change, and the `meters` are read from outside it. Each
//! of the `parts` is some trials, and a `report` of their figures beside the targets.

mod chart;
mod contender;
mod fleet;
mod job;
mod meters;
mod parts;
mod report;
mod trial;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};

use self::contender::{Contender, Programs};
use self::fleet::Fleet;
use self::parts::Bench;

#[derive(Args)]
pub(crate) struct Options {
    /// What to measure. Default: everything.
    parts: Vec<Part>,
    /// How often each trial is repeated.
    #[arg(long, default_value = "5")]
    runs: NonZeroUsize,
    /// How many events of each kind a trial makes.
    #[arg(long, default_value = "500")]
    events: NonZeroUsize,
    /// How many ReplicaSets there are, with 100 Pods each. `scale` takes ten times as many.
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..1000))]
    owners: u16,
    /// Who is measured in `peers`. Default: all three.
    #[arg(long, value_delimiter = ',')]
    contenders: Vec<Contender>,
    /// Where `peers` draws its chart, as SVG.
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

/// In the order in which they run.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Projection and plugin calls, with no API server in the way.
    Micro,
    /// The ReplicaSet controller's job, beside that controller and a hand-written one.
    Peers,
    /// The same Pods, counted by Node and through their ReplicaSets.
    Joins,
    /// 200 Aggregations over the same Pods, at rest.
    Sharing,
    /// Ten times as many Pods, and a relist.
    Scale,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let programs = Programs::build()?;
    let fleet = Fleet::new(&programs.tributary, options.owners.into())?;
    let mut bench = Bench::new(options, programs, fleet);
    let wanted = |part: &&Part| options.parts.is_empty() || options.parts.contains(part);
    Part::value_variants().iter().filter(wanted).try_for_each(|part| match part {
        Part::Micro => bench.micro(),
        Part::Peers => bench.peers(),
        Part::Joins => bench.joins(),
        Part::Sharing => bench.sharing(),
        Part::Scale => bench.scale(),
    })
}
