//! `cargo xtask bench`: measures what it costs to keep a status up to date.
//!
//! A [`cluster`] holds the Pods on one real control plane. In a [`trial`], one [`contender`] counts
//! them into the parents of a [`job`] while Pods change, and its CPU time and memory are read from
//! outside. Each of the [`parts`] runs some trials, and prints a [`report`] that compares their
//! figures with the targets. The parts [`rollups`] and [`webapp`] have control planes of their own.

mod chart;
mod cluster;
mod contender;
mod cpu;
mod eval;
mod job;
mod large_parents;
mod million;
mod options;
mod parts;
mod projections;
mod report;
mod rollups;
mod selectors;
mod status;
mod stored;
mod trial;
mod webapp;

use anyhow::Result;
use clap::ValueEnum;

use self::cluster::Cluster;
use self::contender::Programs;
pub(crate) use self::options::Options;
use self::options::Part;
use self::parts::Bench;

pub(crate) fn run(options: &Options) -> Result<()> {
    // Only the parts that need the Pods and the other contenders wait for them to be made.
    let mut pods = None;
    let wanted = |part: &&Part| options.parts.is_empty() || options.parts.contains(part);
    for part in Part::value_variants().iter().filter(wanted) {
        let measure = match part {
            Part::Micro => |bench: &mut Bench| bench.micro(),
            Part::Peers => |bench: &mut Bench| bench.peers(),
            Part::Joins => |bench: &mut Bench| bench.joins(),
            Part::Sharing => |bench: &mut Bench| bench.sharing(),
            Part::Projections => |bench: &mut Bench| bench.projections(),
            Part::Scale => |bench: &mut Bench| bench.scale(),
            Part::LargeParents => |bench: &mut Bench| bench.large_parents(),
            Part::Selectors => {
                pods = None;
                selectors::measure()?;
                continue;
            }
            Part::Million => {
                pods = None;
                million::measure(&options.tributary()?, options.million, options.events.get())?;
                continue;
            }
            Part::Rollups => {
                // The Pods' control plane would compete for the machine.
                pods = None;
                rollups::measure(&options.tributary()?, &options.size)?;
                continue;
            }
            Part::Webapp => {
                pods = None;
                webapp::measure(options.binary.as_deref(), &options.webapp, options.runs.get())?;
                continue;
            }
            Part::Status => {
                pods = None;
                status::run(&options.tributary()?, options.runs)?;
                continue;
            }
            Part::Eval => {
                pods = None;
                eval::run(&options.tributary()?, options.eval_megabytes)?;
                continue;
            }
        };
        let mut bench = pods.take().map_or_else(|| with_pods(options), Ok)?;
        measure(&mut bench)?;
        pods = Some(bench);
    }
    Ok(())
}

fn with_pods(options: &Options) -> Result<Bench<'_>> {
    let mut programs = Programs::build()?;
    if let Some(binary) = &options.binary {
        programs.tributary.clone_from(binary);
    }
    let cluster = Cluster::new(&programs.tributary, options.owners.into())?;
    Ok(Bench::new(options, programs, cluster))
}
