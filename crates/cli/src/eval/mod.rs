//! `tributary eval`: the operator's engine, on files.
//!
//! The input is split into [`definitions`], which are our own resources, and a [`world`] of other
//! objects, which stands in for a cluster; [`members`] have one each. [`evaluate`] applies each
//! Aggregation's patches to that world, and [`output`] prints the parents.

mod definitions;
mod evaluate;
mod kinds;
mod members;
mod output;
mod world;

use std::path::PathBuf;

use anyhow::bail;
use jiff::Timestamp;

use self::members::Members;
use self::output::Format;
use self::world::World;
use crate::{console, input};

const EXAMPLES: &str = "\
Examples:
  tributary eval -f deploy/examples/app-health
  kubectl get apps,deployments -A -o yaml | tributary eval -f aggregation.yaml -f - -o diff";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Aggregations, Plugins and objects: YAML or JSON files, folders, or - for standard input
    #[arg(short, long, value_name = "PATH", required = true, num_args = 1..)]
    filename: Vec<PathBuf>,
    /// How to print the parents
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
    /// The time that plugins see, such as 2026-01-31T12:00:00Z [default: the present]
    #[arg(long, value_name = "TIME")]
    now: Option<Timestamp>,
    /// The namespace of objects that name none [default: default]
    #[arg(short, long, value_name = "NAME", value_parser = namespace)]
    namespace: Option<String>,
    #[command(flatten)]
    members: members::Args,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    console::start_log(false);
    let now = Timestamp::from_second(args.now.unwrap_or_else(Timestamp::now).as_second())?;
    let documents = input::read(&args.filename)?;
    let aggregations = definitions::aggregations(&documents)?;
    let mut members = Members::declared(&documents)?;
    let mut world = World::new(documents, &aggregations, args.namespace.as_deref())?;
    members.fill(&args.members, &world)?;

    let outcomes = evaluate::all(&aggregations, &mut world, &members, now)?;
    let parents = world.parents();
    console::print(&args.output.render(&parents)?)?;
    match output::remarks(&outcomes, now) {
        0 => Ok(()),
        1 => bail!("1 parent could not be computed, and is shown as it was"),
        failed => bail!("{failed} parents could not be computed, and are shown as they were"),
    }
}

fn namespace(name: &str) -> Result<String, String> {
    tributary_engine::check_namespace(name).map(|()| name.to_owned())
}
