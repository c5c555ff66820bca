//! The WebApp job: a ConfigMap, a Deployment and a Service for each parent, and a `Ready` condition.
//!
//! Each [`contender`] has a [`cluster`] of its own, whose audit log gives its [`requests`]. They take
//! turns in each phase of a [`trial`], and rest at the same time.

mod cluster;
mod contender;
mod kopf;
mod report;
mod requests;
mod trial;

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use self::contender::{Contender, Programs};
use self::trial::{Figures, Phase, Trial};

#[derive(Args)]
#[command(next_help_heading = "For `webapp`")]
#[group(id = "webapp")]
pub(super) struct Options {
    /// How many WebApps there are.
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    webapps: u16,
    /// Who is measured. Default: all of them.
    #[arg(long, value_delimiter = ',')]
    controllers: Vec<Contender>,
    /// How long the controllers are measured at rest.
    #[arg(long, default_value = "1m", value_parser = humantime::parse_duration)]
    rest: Duration,
}

pub(super) fn measure(tributary: Option<&Path>, options: &Options, runs: usize) -> Result<()> {
    let mut contenders = Contender::value_variants().to_vec();
    let chosen = &options.controllers;
    contenders.retain(|contender| chosen.is_empty() || chosen.contains(contender));
    let programs = Programs::build(tributary, &contenders)?;
    let mut columns: Vec<_> = contenders.iter().map(|&contender| (contender, Vec::new())).collect();
    for _ in 0..runs {
        for ((_, trials), figures) in columns.iter_mut().zip(run(&programs, &contenders, options)?)
        {
            trials.push(figures);
        }
    }
    report::print(&columns, options.webapps.into(), options.rest);
    Ok(())
}

/// Runs one trial of each contender.
fn run(programs: &Programs, contenders: &[Contender], options: &Options) -> Result<Vec<Figures>> {
    eprintln!("bench: creating {} WebApps for each controller", options.webapps);
    let mut trials = thread::scope(|scope| {
        let prepare = |&contender| {
            scope.spawn(move || Trial::new(programs, contender, options.webapps.into()))
        };
        let threads: Vec<_> = contenders.iter().map(prepare).collect();
        let joined = threads.into_iter().map(|thread| thread.join().expect("it does not panic"));
        joined.collect::<Result<Vec<_>>>()
    })?;
    for phase in Phase::ALL {
        for trial in &mut trials {
            eprintln!("bench: {}, {}", trial.contender.name(), phase.name());
            trial.begin(phase).with_context(|| trial.describe())?;
        }
        if phase == Phase::Rest {
            thread::sleep(options.rest);
        }
        for trial in &mut trials {
            trial.end().with_context(|| trial.describe())?;
        }
    }

    let mut reference = None;
    for trial in &mut trials {
        let children = trial.checked_children().with_context(|| trial.describe())?;
        let reference = reference.get_or_insert_with(|| children.clone());
        for (child, expected) in children.iter().zip(reference) {
            let (name, first) = (trial.contender.name(), contenders[0].name());
            ensure!(child == expected, "{name} made {child}, but {first} made {expected}");
        }
    }
    Ok(trials.into_iter().map(|trial| trial.figures).collect())
}
