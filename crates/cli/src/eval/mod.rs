//! `tributary eval`: the operator's engine, on files.
//!
//! The input is split into [`definitions`], which are our own resources, and a [`world`] of other
//! objects, which stands in for a cluster; [`members`] have one each. [`evaluate`] applies each
//! Aggregation's patches to that world, with [`answers`] to its plugin's queries, and [`output`]
//! prints the parents.

mod answers;
pub(crate) mod backtrace;
pub(crate) mod definitions;
mod endpoints;
mod evaluate;
mod kinds;
mod members;
mod output;
pub(crate) mod stage;
mod world;

use std::path::PathBuf;

use anyhow::bail;
use jiff::Timestamp;

use self::answers::Oracle;
use self::endpoints::Endpoints;
use self::members::Members;
use self::output::Format;
use self::world::World;
use crate::{cluster, console, input};

const EXAMPLES: &str = "\
Examples:
  tributary eval -f deploy/examples/app-health
  kubectl get apps,deployments -A -o yaml | tributary eval -f aggregation.yaml -f - -o diff";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_group("Flags", |group| group.requires("live")))]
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
    /// The namespace of objects that name none [default: default], and of the Secrets that --live reads [default: the context's]
    #[arg(short, long, value_name = "NAME", value_parser = cluster::namespace)]
    namespace: Option<String>,
    /// Answers to Prometheus queries: a list of {endpoint, expression} with a value, data or error
    #[arg(long, value_name = "FILE")]
    answers: Option<PathBuf>,
    /// Fetch what the files lack, and write nothing: ask the Prometheus endpoints, with Secrets from the cluster
    #[arg(long)]
    live: bool,
    #[command(flatten)]
    cluster: cluster::Flags,
    #[command(flatten)]
    members: members::Args,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    console::start_log(false);
    let now = Timestamp::from_second(args.now.unwrap_or_else(Timestamp::now).as_second())?;
    let documents = input::read(&args.filename)?;
    let aggregations = definitions::aggregations(&documents)?;
    let cluster = async || args.cluster.config(args.namespace.as_deref()).await;
    let live = args.live.then(|| Endpoints::new(&aggregations, &documents, cluster)).transpose()?;
    let mut oracle = Oracle::new(&aggregations, args.answers.as_deref(), live, now)?;
    let mut members = Members::declared(&documents)?;
    let mut world = World::new(documents, &aggregations, args.namespace.as_deref())?;
    members.fill(&args.members, &world)?;

    let outcomes = evaluate::all(&aggregations, &mut world, &members, &mut oracle, now)?;
    let parents = world.parents();
    console::print(&args.output.render(&parents)?)?;
    match output::remarks(&outcomes, now) {
        0 => Ok(()),
        1 => bail!("1 parent could not be computed, and is shown as it was"),
        failed => bail!("{failed} parents could not be computed, and are shown as they were"),
    }
}
